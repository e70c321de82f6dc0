"""Imports from a source, in a store that people also edit by hand."""

import json

import pytest
from click.testing import CliRunner

from kvclass.cli.main import main
from tests.access.office import holder
from tests.importers.test_sheets_commands import declared
from tests.support import ROOT

WEB = {"node_id": "web", "kind": "group", "class": ["nginx"], "attribute": {"port": 80}}
HOST = {"node_id": "h1", "parent": ["web"], "attribute": {"rack": 1}}
SOURCE = ("--source", "git", "--prune", "-")


def run(gateway, *arguments, given=(), status=0):
    result = CliRunner().invoke(
        main,
        list(map(str, arguments)),
        input="\n".join(map(json.dumps, given)),
        env={"KVCLASS_URL": gateway.url, "KVCLASS_TOKEN": getattr(gateway, "secret", None)},
        catch_exceptions=False,
    )
    assert result.exit_code == status, result.output
    return result


def sync(gateway, *documents, flags=(), status=0):
    return run(gateway, "import", *SOURCE, *flags, given=documents, status=status)


def with_port(port):
    return WEB | {"attribute": {"port": port}}


@pytest.fixture
def site(gateway):
    sync(gateway, WEB, HOST)
    return gateway


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        ("node set web -a port=81", "web: attribute port: 80 -> 81"),
        ("node set web --remove-class nginx", "web: - class nginx"),
        ("class delete nginx", "web: - class nginx"),
        ("node set h1 --unset rack", None),
        ("node set h1 --clear-parents", "h1: - parent web"),
        ("node delete h1", "h1: deleted"),
        ("node rename h1 h2", "h1: deleted"),
    ],
)
def test_a_hand_edit_is_listed_and_is_overwritten_only_by_force(site, edit, line):
    run(site, "diff", *SOURCE, given=[WEB, HOST])
    run(site, *edit.split(), "-m", "incident")
    shown = run(site, "diff", *SOURCE, given=[WEB, HOST], status=1).stdout
    if line:
        assert f"  {line}  (" in shown
        assert ": incident); an import would overwrite it" in shown
        before = site.get("/export").text
        for flags in ([], ["--dry-run"]):
            assert "would overwrite" in sync(site, WEB, HOST, flags=flags, status=1).stderr
        assert site.get("/export").text == before
    sync(site, WEB, HOST, flags=["--force"] if line else [])
    run(site, "diff", *SOURCE, given=[WEB, HOST])
    assert declared(site, "web")["attribute"] == {"port": 80}


def test_a_hotfix_that_git_takes_over_is_no_longer_drift(site):
    site.put("/node/web/attribute/port", 81).ok()
    sync(site, with_port(81), HOST)
    assert site.get("/drift").ok() == []
    assert "0 updated" in sync(site, with_port(81), HOST).stdout
    sync(site, with_port(82), HOST)
    assert declared(site, "web")["attribute"] == {"port": 82}


def test_an_added_class_is_listed_and_survives_an_import(site):
    site.put("/class/debug/member/web").ok()
    found = json.loads(run(site, "diff", "--json", *SOURCE, given=[WEB, HOST], status=1).stdout)
    assert found["change"] == []
    assert [(it["key"], it["overwritten"]) for it in found["drift"]] == [("class debug", False)]
    assert "2 unchanged" in sync(site, WEB, HOST).stdout
    run(site, "diff", *SOURCE, given=[WEB, HOST], status=1)
    assert "keeps web: class debug" in sync(site, WEB, HOST, flags=["--force"]).stderr
    run(site, "diff", *SOURCE, given=[WEB, HOST])
    assert declared(site, "web")["class"] == ["debug", "nginx"]


def test_an_edit_that_was_undone_is_no_drift_and_an_undone_import_is(site):
    run(site, "revert", site.put("/node/web/attribute/port", 81).ok()["revision"])
    done = json.loads(sync(site, with_port(82), flags=["--json"]).stdout)
    run(site, "revert", done["revision"])
    refusal = sync(site, with_port(82), status=1).stderr
    assert "web: attribute port" in refusal
    assert "h1: node" in refusal


def test_the_gateway_itself_refuses(site):
    sent = declared(site, "web")
    site.put("/node/web/attribute/port", 81).ok()
    for path in ("/batch", "/batch/preview"):
        assert site.post(path, [sent], source="git").json()["code"] == "overwrites-drift"


def test_drift_that_history_may_have_lost_is_not_overwritten(start_gateway):
    gateway = start_gateway("--history-revisions", 3)
    sync(gateway, WEB, HOST)
    gateway.put("/node/web/attribute/port", 81).ok()
    for number in range(5):
        gateway.put(f"/node/other{number}", {}).ok()
    gateway.stop()
    gateway.start()
    assert "history no longer reaches" in sync(gateway, WEB, HOST, status=1).stderr
    sync(gateway, WEB, HOST, flags=["--force"])
    sync(gateway, with_port(82), HOST)


def test_the_scope_imports_as_its_source_and_no_more(start_gateway):
    gateway = start_gateway()
    gateway.load({"node_id": "mine", "class": ["hand"], "attribute": {"pw": "hush"}})
    gateway.put("/attribute/pw", {"sensitive": True}).ok()
    admin = holder(gateway, "admin", "admin")
    ci = holder(admin, "ci", "source:git")
    shared = {"node_id": "mine", "class": ["ntp"]}
    secret = HOST | {"attribute": {"pw": "one"}}
    sync(ci, WEB, secret, shared, {"attribute_id": "port", "merge": "deep"})
    assert declared(admin, "mine")["attribute"] == {"pw": "hush"}
    run(ci, "diff", *SOURCE, given=[WEB, secret, shared])

    admin.put("/node/h1/attribute/pw", "two").ok()
    shown = run(ci, "diff", *SOURCE, given=[WEB, secret, shared], status=1).output
    assert "h1: attribute pw" in shown
    assert "(admin, " in shown
    assert '"one"' not in shown
    assert "two" not in shown + ci.get("/export").text
    sync(ci, WEB, secret, shared, status=1)

    mine, before = declared(admin, "mine") | {"attribute": {}}, admin.get("/export").text
    whole = mine | {"attribute": {"pw": "<kvclass:redacted>"}}
    records = mine["meta"]["kvclass_source"]
    for document in (
        mine,
        whole | {"class": ["ntp"]},
        whole | {"environment": "test"},
        whole | {"kind": "group"},
        whole | {"meta": {"kvclass_source": records | {"other": {}}}},
        whole | {"meta": {"kvclass_source": {"git": records["git"] | {"node": True}}}},
        {"node_id": "mine", "delete": True},
        {"node_id": "new"},
        {"attribute_id": "pw", "sensitive": False},
    ):
        assert ci.post("/batch", [document], source="git", force="true").status == 403, document
    assert ci.post("/batch", [whole]).status == 403
    assert ci.post("/batch", [whole], source="other").status == 403
    assert ci.put("/node/web/attribute/port", 1).status == 403
    assert ci.get("/enc/h1").status == 403
    run(admin, "freeze")
    assert "froz" in sync(ci, with_port(1), secret, shared, flags=["--force"], status=1).stderr
    assert admin.get("/export").text == before
    run(admin, "freeze", "--lift")
    sync(ci, WEB, flags=["--force"])
    assert admin.get("/node", view="names").ok() == ["mine", "web"]


def test_a_class_sync_leaves_hand_made_members_alone(start_gateway):
    gateway = start_gateway()
    gateway.load(*({"node_id": name} for name in "abc"), {"node_id": "hand", "class": ["paid"]})
    sync(gateway, WEB, HOST)
    admin = holder(gateway, "admin", "admin")
    tool = holder(admin, "crm", "class:paid")

    def members(*listed, status=0, source="crm"):
        run(tool, "class", "set", "paid", "--source", source, *listed, status=status)
        return admin.get("/class/paid").ok()["member"]

    assert members("a", "b", "h1", "hand") == ["a", "b", "h1", "hand"]
    assert members("b", source="erp") == ["a", "b", "h1", "hand"]
    assert admin.get("/drift").ok() == []
    assert members("c") == ["b", "c", "hand"]
    assert "meta" not in declared(admin, "a")
    assert members("nobody", status=1) == ["b", "c", "hand"]
    assert members("nobody", "--unknown", "skip", status=1) == ["b", "c", "hand"]
    assert members("nobody", "--unknown", "create", status=1) == ["b", "c", "hand"]
    assert members("h1", source="git", status=1) == ["b", "c", "hand"]
    assert members("--empty") == ["b", "hand"]
    assert admin.get("/drift").ok() == []
    assert admin.get("/check").ok()["problem"] == []


def test_a_split_export_imports_as_it_is(site, tmp_path):
    site.load(
        {"node_id": ".hidden", "attribute": {"mode": "0644"}},
        {"node_id": "x" * 250},
        {"class_id": "app::web", "description": "Serves"},
        {"attribute_id": "Port", "merge": "deep"},
        {"attribute_id": "port", "merge": "deep"},
    )
    folder = tmp_path / "nodes"
    run(site, "export", "--split", folder)
    assert len({str(file).lower() for file in folder.glob("*/*.yaml")}) == 7
    assert "kvclass_source" not in (folder / "groups/web.yaml").read_text()
    run(site, "import", "--source", "git", "--adopt", folder)
    run(site, "diff", "--source", "git", "--prune", folder)
    assert "is not empty" in run(site, "export", "--split", folder, status=1).stderr


def test_a_dry_run_names_groups_and_its_effect_covers_them(gateway):
    gateway.load({"node_id": "empty", "kind": "group", "attribute": {"a": 1}})
    tried = gateway.put("/node/empty/attribute/a", 2, dry_run="true").ok()
    assert tried["affected"] == 0
    assert tried["group"] == [{"node_id": "empty", "change": "changed", "key": ["attribute a"]}]
    other = gateway.put("/node/empty/attribute/a", 3, if_effect=tried["effect"])
    assert other.json()["code"] == "effect-changed"
    gateway.put("/node/empty/attribute/a", 2, if_effect=tried["effect"]).ok()
    for command, line in (
        ("class add ntp empty", "group empty is changed: class ntp"),
        ("node delete empty", "group empty is deleted"),
        ("node rename empty full", "group full is created"),
    ):
        assert line in run(gateway, *command.split(), "--dry-run").stdout
    assert "group web is created" in sync(gateway, WEB, flags=["--dry-run"]).stdout


def test_a_source_that_the_first_release_recorded_goes_on(gateway):
    """There, git imported the port 79 and then 80, and someone set the rack of h1 to 7."""
    run(gateway, "restore", ROOT / "tests/durability/store-1-source/backup.jsonl.gz")
    drift = [(it["node_id"], it["before"], it["after"]) for it in gateway.get("/drift").ok()]
    assert drift == [("h1", 1, 7)]
    sync(gateway, WEB, HOST, status=1)
    sync(gateway, with_port(81), HOST | {"attribute": {"rack": 7}})
    assert "1 deleted" in sync(gateway, with_port(81)).stdout


def test_a_henc_tree_gives_location_defaults_to_hosts_without_a_file(gateway, tmp_path):
    files = {"defaults": "+base", "oslo/defaults": "=ntp=oslo", "nodes/a.oslo.net": "+web"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    for name in ("b.oslo.net", "c.rome.net"):
        gateway.put(f"/node/{name}/facts", {"os": "linux"}).ok()
    gateway.load({"node_id": "theirs.oslo.net", "class": ["hand"]})
    layout = [f"--layout={it}" for it in ("defaults", "{host.2}/defaults", "nodes/{host}")]
    command = ("import", "--source", "enc", "--prune", *layout, tmp_path)
    assert "b.oslo.net" in run(gateway, *command).stderr
    found = gateway.get("/node/b.oslo.net").ok()
    assert (found["class"], found["attribute"]) == (["base"], {"ntp": "oslo"})
    assert gateway.get("/class/base").ok()["member"] == ["a.oslo.net", "b.oslo.net"]
    gateway.put("/class/extra/member/b.oslo.net").ok()
    assert "0 created, 0 updated, 5 unchanged" in run(gateway, *command).stdout
