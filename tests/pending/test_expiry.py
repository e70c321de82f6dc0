"""Writes that are undone by themselves, and how other writes meet them."""

import json

import pytest

from tests.checks import declared, group, problem, revision
from tests.pending.test_approval import WRITES, send

RACK = "/node/db1/attribute/rack"


def rack(site, name="db1"):
    return declared(site.admin, name)["attribute"].get("rack")


def exception(site, name="db1", **query):
    query = {"until": "1h", "cancel": "true"} | query
    return site.admin.delete(f"/class/selinux/member/{name}", **query).ok()


def abort(site, sent):
    return site.act(site.admin, sent, "abort").ok()


@pytest.mark.parametrize("write", WRITES, ids=lambda it: " ".join(it[:2]))
def test_every_write_is_undone_and_no_export_shows_it(site, write):
    exported, before = site.export(), site.declarations()
    reply = send(site.admin, write, until="1h")
    assert (reply.status < 202, reply.ok()["state"]) == (True, "temporary")
    assert site.export() == exported or "/node/web/rename" in write
    assert abort(site, reply.ok())["state"] == "aborted"
    assert (site.export(), site.declarations(), site.leftovers()) == (exported, before, [])
    assert site.admin.get("/check").ok()["problem"] == []


def test_an_expiry_is_a_revision_of_its_change_and_is_reverted_by_itself(site):
    sent = site.team.put("/node/web1/attribute/rack", 2, until="1s", comment="moved").ok()
    refusal = problem(site.admin.post(f"/history/{sent['revision']}/revert"), 409, "abort")
    assert refusal["change_id"] == sent["change_id"]
    site.admin.delete("/token/team").ok()
    site.comes_to(sent, "expired")
    newest = site.admin.get("/history", limit=1).ok()[0]
    assert [newest[key] for key in ("actor", "change_id", "undoes")] == [
        "team",
        sent["change_id"],
        True,
    ]
    assert (rack(site, "web1"), site.leftovers()) == (None, [])
    assert site.admin.post(f"/history/{newest['revision']}/revert").ok()["reverted"] == [
        newest["revision"]
    ]
    assert rack(site, "web1") == 2


@pytest.mark.parametrize("value", [2, 3])
def test_a_later_write_ends_the_expiry(site, value):
    sent = site.admin.put(RACK, 2, until="1h").ok()
    site.admin.put(RACK, value).ok()
    assert (site.change(sent)["state"], rack(site), site.leftovers()) == ("done", value, [])


@pytest.mark.parametrize("value", [2, 3])
def test_a_later_temporary_write_restores_what_stood_before_both(site, value):
    first = site.admin.put(RACK, 2, until="1h").ok()
    second = site.admin.put(RACK, value, until="2h").ok()
    assert (site.change(first)["state"], second["state"]) == ("done", "temporary")
    site.expire(second)
    assert rack(site) == 1


def test_other_writes_to_the_node_leave_the_expiry_alone(site):
    sent = site.admin.patch(
        "/node/db1", {"class_parameter": {"ntp": {"a": 1}}, "cancel": ["selinux"]}, until="1h"
    ).ok()
    site.admin.patch(
        "/node/db1", {"class_parameter": {"ntp": {"b": 2}}, "cancel": ["selinux", "x"]}
    ).ok()
    site.admin.put("/node/db1", declared(site.admin, "db1")).ok()
    site.store.call(
        "kvclass_put", "db1", json.dumps(declared(site.admin, "db1") | {"description": "d"})
    )
    site.admin.put("/class/selinux", {"member": ["db1"]}).ok()
    abort(site, sent)
    after = declared(site.admin, "db1")
    assert (after["class_parameter"], after["cancel"], after["description"]) == (
        {"ntp": {"b": 2}},
        ["x"],
        "d",
    )


def test_redis_cli_ends_an_expiry_too(site):
    changed, same = exception(site), exception(site, "web1")
    site.store.call("kvclass_add_member", "selinux", "db1")
    site.store.call("kvclass_remove_member", "selinux", "web1", "CANCEL", "true")
    assert [site.change(it)["state"] for it in (changed, same)] == ["done", "done"]
    assert site.change(changed)["event"][-1]["actor"] == "redis-cli"


def test_a_later_write_ends_only_its_own_part(site):
    sent = site.admin.post("/class/mail", {"member": ["web1", "web2"]}, until="1h").ok()
    site.admin.put("/class/mail/member/web1").ok()
    site.expire(sent)
    assert site.store.client.smembers("{kvclass}:members:mail") == {"web1"}


def test_an_expiry_follows_renames_and_drops_a_deleted_host(site):
    moved = site.admin.patch("/node/web1", {"parent": "base"}, until="1h").ok()
    cancelled, gone = exception(site, "web2"), exception(site, "web3")
    site.admin.post("/node/web1/rename", {"to": "www1"}).ok()
    site.admin.post("/node/web/rename", {"to": "www"}).ok()
    site.admin.post("/class/selinux/rename", {"to": "apparmor"}).ok()
    site.admin.delete("/node/web3").ok()
    assert [abort(site, it)["state"] for it in (moved, cancelled)] == ["aborted"] * 2
    assert declared(site.admin, "www1")["parent"] == ["www"]
    assert "apparmor" in site.node("web2")["class"]
    assert (site.change(gone)["state"], site.leftovers()) == ("done", [])


@pytest.mark.parametrize(
    "later",
    [
        ("DELETE", "/node/db1", None),
        ("POST", "/node/db1/retire", None),
        ("PUT", "/node/db1", {"parent": "base", "attribute": {"rack": 3}}),
    ],
)
def test_a_revert_brings_back_no_temporary_value(site, later):
    before = declared(site.admin, "db1")
    site.admin.put(RACK, 2, until="1h").ok()
    exception(site)
    site.admin.request(*later).ok()
    reverted = site.admin.post(f"/history/{revision(site.store)}/revert").ok()
    assert (declared(site.admin, "db1"), site.leftovers()) == (before, [])
    assert "temporary edits of db1" in reverted["warning"][0]


def test_a_deleted_class_comes_back_without_its_exceptions(site):
    exception(site)
    site.admin.delete("/class/selinux").ok()
    site.admin.post(f"/history/{revision(site.store)}/revert").ok()
    assert "selinux" in site.node("db1")["class"]


def test_a_temporary_host_comes_back_for_good_only_by_force(site):
    site.admin.put("/node/new", {"parent": "web"}, until="1h").ok()
    site.admin.delete("/node/new").ok()
    path = f"/history/{revision(site.store)}/revert"
    assert (site.admin.post(path).status, site.admin.get("/node/new").status) == (409, 404)
    site.admin.post(path, force="true").ok()
    assert declared(site.admin, "new")["parent"] == ["web"]


def test_an_expiry_keeps_a_new_host_that_others_have_written_since(site):
    sent = site.admin.put("/node/new", {"parent": "web", "cancel": ["ntp"]}, until="1h").ok()
    site.admin.put("/node/new/attribute/rack", 4).ok()
    abort(site, sent)
    assert (site.node("new")["class"], rack(site, "new")) == (["ntp", "selinux"], 4)


def test_a_new_host_lasts_as_long_as_any_of_its_temporary_edits(site):
    first = site.admin.put("/node/new", {"parent": "web", "cancel": ["ntp"]}, until="1h").ok()
    second = site.admin.put("/node/new/attribute/rack", 4, until="2h").ok()
    abort(site, first)
    assert site.node("new")["class"] == ["ntp", "selinux"]
    abort(site, second)
    assert (site.admin.get("/node/new").status, site.leftovers()) == (404, [])


def test_a_host_that_had_only_sent_facts_gets_no_empty_answer_afterwards(site):
    site.admin.put("/node/new/facts", {"os": "plan9"}).ok()
    abort(site, site.admin.put("/class/ntp/member/new", until="1h").ok())
    assert site.admin.get("/enc/new").status == 404


def test_an_expiry_that_cannot_be_made_is_a_conflict(site):
    site.admin.load(group("old"), {"node_id": "db1", "parent": "old"})
    sent = site.admin.patch("/node/db1", {"parent": "web"}, until="1h").ok()
    site.admin.delete("/node/old").ok()
    site.make_due(sent)
    assert "old" in site.comes_to(sent, "conflict")["cause"]
    assert (declared(site.admin, "db1")["parent"], site.leftovers()) == (["web"], [])


def test_an_import_leaves_temporary_edits_in_place(site):
    exported = [json.loads(line) for line in site.export().splitlines()]
    sent = [exception(site), site.admin.delete("/node/web1", until="1h").ok()]
    at = revision(site.store)
    assert "keeps the temporary edits" in site.admin.load(*exported)["warning"][0]
    assert revision(site.store) == at
    site.admin.load({"node_id": "db1", "parent": "base", "attribute": {"rack": 5}})
    assert (rack(site), declared(site.admin, "db1")["cancel"]) == (5, ["selinux"])
    assert [site.change(it)["state"] for it in sent] == ["temporary"] * 2
    site.admin.post("/batch", [declared(site.admin, "db1")], from_export="true").ok()
    assert site.change(sent[0])["state"] == "done"
