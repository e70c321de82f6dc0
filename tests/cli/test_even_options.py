"""Options that every command of a kind takes. These walk the table of commands."""

import csv
import io
import json

import click
import pytest
from click.testing import CliRunner

from kvclass.cli.main import main


def commands(command=main, path=()):
    if not isinstance(command, click.Group):
        yield " ".join(path), command
        return
    for name in command.list_commands(None):
        yield from commands(command.get_command(click.Context(command), name), (*path, name))


def options(command):
    return {name for parameter in command.params for name in parameter.opts}


COMMANDS = dict(commands())
WRITES = [name for name, it in COMMANDS.items() if {"--dry-run", "--comment"} <= options(it)]
WRITES += ["token create", "token rotate", "token revoke", "person revoke", "freeze", "webhook set"]
WRITES += ["webhook delete", *(f"queue {verb}" for verb in ("run", "pause", "confirm", "delete"))]
LISTS = [
    name
    for name, it in COMMANDS.items()
    if it.name == "list" or (it.help or "").startswith("List ") or "--csv" in options(it)
]
# Those that need no argument are run as they are.
ARGUMENTS = {
    "attribute show": ["port"],
    "class show": ["ntp"],
    "node runs": ["web1"],
    "report count": ["--by", "name"],
    "search": ["name:*"],
}
RUNNABLE = [
    name
    for name in LISTS
    if name in ARGUMENTS or not any(parameter.required for parameter in COMMANDS[name].params)
]


def test_the_walk_finds_the_commands():
    assert {"import", "node set", "class add", "revert"} <= set(WRITES)
    assert {"history", "node list", "token list", "lint", *ARGUMENTS} <= set(RUNNABLE)


def test_every_write_takes_a_change_id():
    assert [name for name in WRITES if "--change-id" not in options(COMMANDS[name])] == []


def test_every_list_takes_limit_and_csv():
    """`listing.list_options` gives a command both."""
    assert [name for name in LISTS if not {"--limit", "--csv"} <= options(COMMANDS[name])] == []


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_list_is_limited_and_is_csv(name, site, gateway):
    def printed(*flags):
        arguments = [*name.split(), *ARGUMENTS.get(name, ()), *flags]
        env = {"KVCLASS_URL": gateway.url, "KVCLASS_TOKEN": None}
        return CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)

    headings, *rows = csv.reader(io.StringIO(printed("--csv").stdout))
    assert all(len(row) == len(headings) for row in rows)
    if name != "history":  # Its limit counts revisions.
        first = list(csv.reader(io.StringIO(printed("--csv", "--limit", "1").stdout)))
        assert first == [headings, *rows[:1]]
    if isinstance(whole := json.loads(printed("--json").stdout), list):
        assert json.loads(printed("--json", "--limit", "1").stdout) == whole[:1]
    assert printed("--csv", "--json").exit_code == 2


def test_cells_stay_text_in_a_spreadsheet(kv):
    kv("node", "set", "a", "-a", "@sum=1", "-m", "=1+1")
    assert kv("attribute", "list", "--csv").stdout.splitlines()[1] == "'@sum,1"
    assert ",'=1+1," in kv("history", "--csv").stdout


def test_writes_with_one_change_id_are_one_change(kv, site, gateway):
    before, mark = gateway.get("/export").text, ("--change-id", "chg-7")
    kv("node", "set", "web1", "-a", "x=1", *mark)
    kv("class", "add", "db", "web2", *mark)
    kv("import", "-", *mark, input="node_id: new")
    found = json.loads(kv("history", "--json", *mark).stdout)
    assert len(found) == 3
    kv("revert", found[0]["revision"])
    assert gateway.get("/export").text == before


def test_members_come_from_a_file_or_a_search(kv, site, gateway, tmp_path):
    listed = tmp_path / "hosts.txt"
    listed.write_text("web2\nghost\n")

    def members():
        return gateway.get("/class/db").ok()["member"]

    kv("class", "add", "db", "--from", listed, "--unknown", "skip")
    assert members() == ["web2"]
    kv("class", "add", "db", "--search", "rack:r1")
    assert members() == ["web1", "web2"]
    kv("class", "remove", "db", "--search", "-rakc:r1", status=1)
    kv("class", "remove", "db", "--search", "", status=2)
    kv("class", "set", "db", "--search", "name:nothing*", status=1)
    kv("class", "remove", "db", "--from", listed, status=1)
    assert members() == ["web1", "web2"]
    kv("class", "remove", "db", "--from", listed, "--unknown", "skip")
    assert members() == ["web1"]
    kv("class", "remove", "db", "--search", "class:db")
    assert members() == []


def test_node_set_takes_a_search_and_a_rule(kv, site, gateway, declared):
    done = kv("node", "set", "--search", "class:ntp", "-a", "tier=2", "--remove-class", "web")
    assert "2 hosts updated" in done.stdout
    assert (declared("web1")["attribute"], declared("web1")["class"]) == (
        {"rack": "r1", "tier": 2},
        [],
    )
    assert "tier" not in declared("base")["attribute"]
    kv("node", "set", "webs", "--match", "name:web*", "-c", "nginx")
    assert gateway.get("/class/nginx").ok()["member"] == ["web1", "web2"]
    kv("node", "set", "webs", "--match", "")
    assert gateway.get("/class/nginx").ok()["member"] == []


@pytest.mark.parametrize(
    "command",
    [
        "node show db1",
        "explain db1",
        "node delete db1",
        "class add ntp db1",
        "class remove ntp db1",
    ],
)
def test_a_short_host_name_gets_a_suggestion(kv, site, gateway, command):
    gateway.load({"node_id": "db1.example.com"})
    assert "did you mean 'db1.example.com'?" in kv(*command.split(), status=1).stderr
