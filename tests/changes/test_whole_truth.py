"""Writes that once did less, or told more, than they said."""

import pytest

from tests.checks import declared, group, problem, unchanged


def test_a_revert_takes_only_its_actors_revisions(start_gateway):
    gateway = start_gateway()
    tokens = {}
    for name in ("ann", "bob"):
        secret = gateway.post("/token", {"name": name, "scope": "admin"}, headers=tokens.get("ann"))
        tokens[name] = {"Authorization": f"Bearer {secret.ok()['token']}"}
        for host in ("1", "2"):
            gateway.put(f"/node/{name}{host}", {}, change_id="42", headers=tokens[name]).ok()
    assert gateway.post("/history/4/revert", headers=tokens["ann"]).ok()["reverted"] == [4, 3]
    assert gateway.get("/node", view="names", headers=tokens["ann"]).ok() == ["ann1", "ann2"]
    env = {"KVCLASS_TOKEN": tokens["ann"]["Authorization"].split()[1]}
    assert "ann  (change 42)" in gateway.run("kvclass", "history", env=env).stdout


def test_deleted_hosts_come_back_whole_though_one_checked_in(gateway):
    gateway.load(
        group("db", match="trusted.role:db", **{"class": ["postgres"]}),
        *({"node_id": name, "attribute": {"rack": 1}} for name in ("a", "b")),
    )
    gateway.put("/node/a/facts", {"fact": {"n": 1}, "trusted": {"role": "db"}}).ok()
    before = gateway.get("/export", view="resolved").text
    deletion = gateway.load(*({"node_id": name, "delete": True} for name in ("a", "b")))
    gateway.put("/node/a/facts", {"n": 2}).ok()
    gateway.post(f"/history/{deletion['revision']}/revert").ok()
    assert gateway.get("/export", view="resolved").text == before
    facts = gateway.get("/node/a/facts", view="full").ok()
    assert (facts["fact"], facts["trusted"]) == ({"n": 2}, {"role": "db"})


def test_a_search_deletes_a_host_that_has_only_sent_facts(gateway):
    gateway.put("/node/ghost/facts", {"a": 1}).ok()
    done = gateway.run("kvclass", "node", "delete", "--search", "name:ghost*", "--yes")
    assert done.stdout.startswith("1 host deleted")
    assert gateway.get("/node", view="names").ok() == []


def test_the_preview_of_a_rename_says_what_is_lost(start_gateway):
    gateway = start_gateway()
    gateway.load(group("web", match="name:web*", **{"class": ["nginx"]}), {"node_id": "web1"})
    secret = gateway.post("/token", {"name": "boss", "scope": "admin"}).ok()["token"]
    gateway.headers["Authorization"] = f"Bearer {secret}"
    gateway.post("/token", {"name": "web1-agent", "scope": "host:web1"}).ok()
    preview = gateway.post("/node/web1/rename", {"to": "app1"}, dry_run="true").ok()
    summaries = {each["summary"] for each in preview["difference"]}
    assert summaries == {"1 is renamed", "1 loses nginx", "1 changes parents"}
    assert (preview["affected"], preview["unaffected"]) == (1, 0)
    assert "web1-agent" in preview["warning"][0]


def test_unset_does_not_pretend_to_reach_into_a_hash(gateway, store):
    gateway.load(
        {"attribute_id": "users", "merge": "deep"},
        group("base", attribute={"users": {"bo": 1}, "net.ipv4": 1}),
    )
    with unchanged(store):
        refused = gateway.put("/node/h", {"parent": "base", "unset": ["users.bo"]})
    problem(refused, 422, "users.bo", "whole attributes")
    gateway.put("/node/h", {"parent": "base", "unset": ["net.ipv4"]}).ok()
    assert declared(gateway, "h")["unset"] == ["net.ipv4"]


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "remove", "path": "/attribute/nope/deeper"},
        {"op": "replace", "path": "/attribute/nope", "value": 1},
        {"op": "add", "path": "/attribute/pw/x/y", "value": 1},
        {"op": "test", "path": "/attribute/pw", "value": "guess"},
        {"op": "copy", "from": "/attribute/nope", "path": "/attribute/b"},
        {"op": "copy", "from": "/attribute/pw", "path": "/kind"},
        {"op": "move", "from": "/attribute/pw", "path": "/priority"},
    ],
)
def test_no_refused_patch_quotes_a_stored_value(gateway, operation):
    gateway.load({"node_id": "h", "attribute": {"pw": "hunter2"}})
    reply = gateway.patch("/node/h", [operation])
    assert reply.status in (409, 422)
    assert "hunter2" not in reply.text
