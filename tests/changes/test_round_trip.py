"""A node that is read and sent back, and notes on hosts that have only sent facts."""

import json

import pytest
import redis

from tests.checks import declared, group, problem, resolve, unchanged

HOST = {
    "node_id": "h",
    "parent": "base",
    "class": ["own"],
    "cancel": ["selinux"],
    "unset": ["proxy"],
    "attribute": {"rack": 1},
    "meta": {"owner": "billing"},
}


@pytest.fixture
def fleet(gateway):
    gateway.load(
        group("base", attribute={"port": 22, "proxy": "p"}, meta={"a": 1})
        | {"class": ["ntp", "selinux"]},
        group("all", match="name:h", **{"class": ["motd"]}),
        HOST,
    )
    return gateway


@pytest.mark.parametrize("name", ["h", "base", "all"])
def test_an_unedited_entry_changes_nothing(fleet, store, name):
    with unchanged(store):
        assert not fleet.put(f"/node/{name}", fleet.get(f"/node/{name}").ok()).ok()["changed"]
        store.call("kvclass_put", name, json.dumps(resolve(store, name)))


@pytest.mark.parametrize("name", ["h", "base"])
def test_an_edited_entry_is_refused(fleet, store, name):
    entry = fleet.get(f"/node/{name}").ok()
    entry["attribute"]["rack"] = 2
    with unchanged(store):
        problem(fleet.put(f"/node/{name}", entry), 422, "view=declared")
        with pytest.raises(redis.ResponseError, match="view=declared"):
            store.call("kvclass_put", name, json.dumps(entry))
    fleet.put(f"/node/{name}", entry | {"meta": {}}).ok()
    assert declared(fleet, name)["attribute"]["rack"] == 2


def test_a_resolved_export_imports_as_no_change(fleet, store):
    exported = fleet.get("/export", view="resolved").text
    with unchanged(store):
        assert fleet.run("kvclass", "import", "-", input=exported).returncode == 0
        edited = fleet.run("kvclass", "import", "-", input=exported.replace('"rack":1', '"rack":2'))
    assert (edited.returncode, "view=declared" in edited.stderr) == (1, True)


def test_a_batch_takes_meta_from_a_root_group(fleet):
    bare = {key: value for key, value in declared(fleet, "base").items() if key != "meta"}
    fleet.load(bare)
    assert declared(fleet, "base") == bare


@pytest.mark.parametrize("name", ["h", "new"])
def test_a_written_document_with_uris_creates_and_replaces(fleet, name):
    written = {"node_id": name, "class": ["web"], "attribute": {"a": 1}}
    fleet.put(f"/node/{name}", written | {"parent": f"{fleet.url}/node/base"}).ok()
    assert declared(fleet, name) == written | {"kind": "host", "parent": ["base"]}


def test_notes_leave_a_host_unclassified(gateway, store):
    gateway.put("/node/ghost/facts", {"a": 1}).ok()
    edits = [
        lambda: gateway.put("/node/ghost", declared(gateway, "ghost")).ok(),
        lambda: gateway.patch("/node/ghost", {}).ok(),
        lambda: gateway.delete("/node/ghost/attribute/none").ok(),
        lambda: gateway.patch("/node/ghost", {"description": "in the cellar"}).ok(),
        lambda: gateway.put("/node/ghost", {"meta": {"ticket": 7}}).ok(),
        lambda: store.call("kvclass_put", "ghost", '{"description": "moved"}'),
        lambda: gateway.post("/restore", raw=gateway.get("/backup").body, force="true").ok(),
        lambda: gateway.patch("/node/ghost", {"description": None}).ok(),
    ]
    for number, edit in enumerate(edits):
        edit()
        assert gateway.get("/enc/ghost").status == 404, number
    assert gateway.get("/check").ok()["problem"] == []
    noted = gateway.post("/batch/preview", [{"node_id": "ghost", "description": "x"}]).ok()
    assert [each["kind"] for each in noted["difference"]] == ["other"]


def test_a_preview_counts_every_host_whose_lookup_changes(gateway):
    gateway.put("/node/ghost/facts", {"a": 1}).ok()
    gateway.load({"node_id": "h", "class": ["ntp"]}, {"node_id": "other"})
    summaries = [
        [each["summary"] for each in reply.ok()["difference"]]
        for reply in (
            gateway.put("/node/ghost", {}, dry_run="true"),
            gateway.put("/class/ntp", {"puppet": False}, dry_run="true"),
            gateway.post("/batch/preview", [{"class_id": "ntp", "puppet": False}]),
        )
    ]
    assert summaries == [
        ["1 gets an answer where it had a 404"],
        ["1 gets ntp as a plain tag"],
        ["1 gets ntp as a plain tag"],
    ]
