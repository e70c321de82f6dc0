"""The real readers, in a store that others write to as well."""

import pytest

from tests.access.office import holder
from tests.importers.test_sheets_commands import declared, kvclass

INPUTS = {
    "csv": ("host,classes\na,{}\n", []),
    "kvclass": ("node_id: a\nclass: [{}]\n", []),
    "henc": ("+{}\n", ["--node", "a"]),
}


@pytest.mark.parametrize("form", INPUTS)
def test_a_sync_keeps_memberships_from_before_and_after(gateway, form):
    text, flags = INPUTS[form]
    sync = ["import", "-", "--from", form, "--source", "git", "--prune", *flags]
    gateway.load({"node_id": "a", "class": ["before"]})
    kvclass(gateway, *sync, input=text.format("before"))
    gateway.put("/class/after/member/a").ok()
    kvclass(gateway, *sync, input=text.format("ntp"))
    assert gateway.get("/node/a").ok()["class"] == ["after", "before", "ntp"]


def test_one_hosts_files_do_not_prune_the_other_hosts(gateway):
    sync = ["import", "-", "--source", "enc", "--prune", "--node"]
    kvclass(gateway, *sync, "a", input="+ntp\n")
    done = gateway.run("kvclass", *sync, "b", input="+ntp\n")
    assert done.returncode == 1
    assert "--prune would remove a" in done.stderr
    assert gateway.get("/class/ntp").ok()["member"] == ["a"]


def test_a_no_without_effect_is_refused_or_warned_of(gateway):
    gateway.load(
        {"node_id": "g", "kind": "group", "class": ["web"]},
        *({"node_id": name, "parent": ["g"]} for name in ("heir", "blank", "cancelled")),
        {"node_id": "theirs", "class": ["web"]},
    )
    sheet = "host,class:web,cancel\nnew,no,\nheir,No,\nblank,,\ncancelled,no,web\ntheirs,0,\n"
    command = ("kvclass", "import", "-", "--from", "csv", "--source", "s")
    done = gateway.run(*command, input=sheet)
    assert (done.returncode, gateway.get("/node/new").status) == (1, 404)
    assert "input:3: web is marked no but would stay on heir: it is inherited" in done.stderr
    done = gateway.run(*command, input=sheet.replace("No", ""))
    assert [line for line in done.stderr.splitlines() if line.startswith("warning")] == [
        "warning: standard input:6: web is marked no but stays on theirs: it is declared elsewhere",
    ]


def test_a_team_imports_its_host_under_an_admins_group(start_gateway):
    gateway = start_gateway()
    gateway.load(
        {"node_id": "base", "kind": "group"},
        {"node_id": "t-1", "parent": ["base"], "attribute": {"pw": "hush"}},
    )
    gateway.put("/attribute/pw", {"sensitive": True}).ok()
    admin = holder(gateway, "admin", "admin")
    team = {"KVCLASS_TOKEN": holder(admin, "team", "node:t-*").secret}
    sheet = "host,class:db,rack\nt-1,no,r1\n"
    kvclass(gateway, "import", "-", "--from", "csv", input=sheet, env=team)
    now = declared(admin, "t-1")
    assert (now["parent"], now["attribute"]) == (["base"], {"pw": "hush", "rack": "r1"})
    done = gateway.run("kvclass", "import", "-", input="{node_id: t-2, parent: base}", env=team)
    assert done.returncode == 1
    assert admin.get("/node/t-2").status == 404
