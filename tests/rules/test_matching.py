"""Which hosts a rule takes, and in what order."""

import json

import pytest
import redis

from tests.checks import declared, group, members, problem, revision, unchanged
from tests.rules.support import (
    DEBIAN,
    WARNING,
    classes,
    look_up,
    parents,
    post_lookup,
    revert,
    rule,
    send,
)
from tests.support import wait_until


def test_matches_come_by_priority_then_name_and_before_declared_parents(gateway):
    ranks = {"b": 0, "a": 0, "high": 10, "nine": 9, "z": -1}
    gateway.load(
        *(rule(name, "name:*", priority=n, attribute={"by": name}) for name, n in ranks.items()),
        group("chosen", attribute={"by": "chosen"}, cancel=["high"]),
        {"node_id": "free"},
        {"node_id": "placed", "parent": "chosen"},
    )
    assert parents(gateway, "free") == ["z", "a", "b", "nine", "high"]
    assert look_up(gateway, "free").ok()["parameters"]["by"] == "high"
    assert parents(gateway, "placed") == ["z", "a", "b", "nine", "high", "chosen"]
    assert look_up(gateway, "placed").ok()["parameters"]["by"] == "chosen"
    assert "high" not in classes(look_up(gateway, "placed"))
    assert declared(gateway, "placed")["parent"] == ["chosen"]
    gateway.patch("/node/a", {"priority": 11}).ok()
    assert look_up(gateway, "free").ok()["parameters"]["by"] == "a"


def test_a_group_both_matched_and_declared_counts_once_as_declared(fleet):
    fleet.load(rule("all", "name:*", priority=5), {"node_id": "d1", "parent": "debian"})
    assert parents(fleet, "d1") == ["all", "debian"]
    send(fleet, "d1", os="Other")
    assert parents(fleet, "d1") == ["all", "debian"]


def test_a_match_above_another_is_skipped_for_as_long_as_it_is_above(fleet):
    fleet.load(rule("all", "name:*", priority=9), group("between", parent="all"))
    assert parents(fleet, "d1") == ["debian", "all"]
    fleet.patch("/node/debian", {"parent": ["between"]}).ok()
    assert parents(fleet, "d1") == ["debian"]
    fleet.patch("/node/between", {"parent": []}).ok()
    assert parents(fleet, "d1") == ["debian", "all"]


def test_membership_follows_the_facts_both_ways(fleet, store):
    assert classes(look_up(fleet, "d1")) == ["debian"]
    assert send(fleet, "d1", os="RedHat")["matched"] == ["redhat"]
    assert classes(look_up(fleet, "d1")) == ["redhat"]
    assert (members(store, "debian"), members(store, "redhat")) == ({"d2"}, {"d1", "r1"})
    send(fleet, "d1", os="Debian")
    assert members(store, "debian") == {"d1", "d2"}


def test_facts_make_a_revision_only_to_register_or_move_and_are_no_attributes(fleet, store):
    start = revision(store)
    assert fleet.put("/node/new/facts", {"os": "Debian"}).status == 201
    assert send(fleet, "new", os="Debian", uptime=7)["changed"] is False
    assert revision(store) == start + 1
    assert fleet.get("/node/new/facts").ok() == {"os": "Debian", "uptime": 7}
    assert fleet.get("/node/new").ok()["attribute"] == {}
    assert "uptime" not in look_up(fleet, "new").text
    fleet.load({"node_id": "guest", "parent": "new"})
    assert fleet.get("/node/guest/facts").status == 404
    problem(fleet.put("/node/debian/facts", {"os": "Debian"}), 422, "group")


def test_trusted_facts_are_apart_from_facts_and_outlast_an_upload_without_them(gateway):
    gateway.load(rule("db", "trusted.extensions.role:db"))
    assert send(gateway, "h", extensions={"role": "db"})["matched"] == []
    assert send(gateway, "h", {"extensions": {"role": "db"}}, os="x")["matched"] == ["db"]
    assert send(gateway, "h", os="y")["matched"] == ["db"]
    assert send(gateway, "h", {"extensions": {"role": "web"}}, os="y")["matched"] == []
    gateway.patch("/node/db", {"match": "trusted.extensions.role:web"}).ok()
    assert parents(gateway, "h") == ["db"]


@pytest.mark.parametrize(
    "match", ["", "  ", "()", "class:ntp", "site:ams", "word", "seen:>1h", "fact.a:/(/", 7, []]
)
def test_a_match_that_is_empty_or_not_about_the_host_is_refused(fleet, store, match):
    with unchanged(store):
        assert fleet.patch("/node/debian", {"match": match}).status in (400, 422)
        assert fleet.put("/node/new", group("new", match=match)).status in (400, 422)


def test_only_a_group_has_a_match(fleet, store):
    with unchanged(store):
        problem(fleet.put("/node/new", {"match": "name:*"}), 422, "group")
        problem(fleet.patch("/node/d1", {"match": "name:*"}), 422, "group")
        problem(fleet.patch("/node/debian", {"kind": "host"}), 422, "group")


def test_a_rule_edit_answers_once_the_known_hosts_have_moved(fleet, store):
    start = revision(store)
    edit = fleet.patch("/node/debian", {"match": "fact.os:RedHat"}).ok()
    assert members(store, "debian") == {"r1"}
    assert (edit["revision"], edit["moved"]) == (start + 1, 3)
    assert fleet.get("/history").ok()[0]["actor"] == "rules"
    revert(fleet, edit)
    assert members(store, "debian") == {"d1", "d2"}
    fleet.patch("/node/debian", {"match": None}).ok()
    assert members(store, "debian") == set()


def test_a_rule_edit_has_a_dry_run_and_a_limit(fleet, store):
    wider = {"match": "name:* -name:d1"}
    with unchanged(store):
        foreseen = fleet.patch("/node/debian", wider, dry_run="true").ok()
        problem(fleet.patch("/node/debian", wider, max_affected=1), 409, "2 hosts")
        assert fleet.put("/node/a", rule("a", "name:*"), dry_run="true").ok()["affected"] == 3
        assert fleet.delete("/node/debian", dry_run="true").ok()["affected"] == 2
    assert foreseen["affected"] == 2
    assert {"1 gains debian", "1 loses debian"} <= {d["summary"] for d in foreseen["difference"]}
    fleet.patch("/node/debian", wider, max_affected=2).ok()
    assert members(store, "debian") == {"d2", "r1"}


def test_facts_have_a_dry_run_and_a_limit(fleet, store):
    with unchanged(store):
        foreseen = fleet.put("/node/d1/facts", {"os": "RedHat"}, dry_run="true").ok()
        problem(fleet.put("/node/d1/facts", {"os": "RedHat"}, max_affected=0), 409)
    assert (foreseen["affected"], foreseen["matched"]) == (1, ["redhat"])


def test_hosts_made_later_in_any_way_fall_under_a_name_rule(fleet, store):
    fleet.load(rule("web", "name:web*"), group("web_group"))
    assert fleet.put("/node/web1", {}, dry_run="true").ok()["affected"] == 1
    fleet.put("/node/web1", {}).ok()
    fleet.load({"node_id": "web2"})
    fleet.put("/class/ntp", {"member": ["web3"]}, unknown="create").ok()
    assert members(store, "web") == {"web1", "web2", "web3"}
    store.call("kvclass_put", "web4", "{}")
    assert classes(look_up(fleet, "web4")) == ["web"]
    wait_until(lambda: "web4" in members(store, "web"), "web4 to be matched")
    fleet.patch("/node/web_group", {"kind": "host"}).ok()
    fleet.patch("/node/web1", {"kind": "group"}).ok()
    assert members(store, "web") == {"web2", "web3", "web4", "web_group"}


def test_redis_cli_may_edit_a_rule_group_but_not_its_match(fleet, store):
    refused = [
        ("kvclass_put", "new", json.dumps(rule("new", "name:*"))),
        ("kvclass_put", "debian", json.dumps(rule("debian", "name:*"))),
        ("kvclass_put", "debian", json.dumps(group("debian"))),
        ("kvclass_put", "debian", json.dumps({**DEBIAN, "kind": "host"})),
        ("kvclass_put", "d1", '{"matched": ["redhat"]}'),
        ("kvclass_delete", "debian"),
    ]
    for call in refused:
        with unchanged(store), pytest.raises(redis.ResponseError, match="match"):
            store.call(*call)
    fleet.load(rule("every", "name:*"))
    store.call("kvclass_put", "d1", "{}")
    store.call("kvclass_put", "debian", json.dumps({**DEBIAN, "priority": 1}))
    wait_until(lambda: parents(fleet, "d1") == ["every", "debian"], "the new order")


def test_a_host_never_goes_under_its_own_descendant(fleet):
    fleet.load(rule("guests", "name:*", parent="d1"))
    assert parents(fleet, "d1") == ["debian"]
    assert parents(fleet, "d2") == ["guests"]
    send(fleet, "d1", os="RedHat")
    wait_until(lambda: parents(fleet, "d2") == ["debian", "guests"], "d2 to follow", 10)
    assert parents(fleet, "r1") == ["guests"]


def test_a_host_that_would_be_too_deep_is_held_back_while_others_move(fleet):
    line = [group(f"c{n}", parent=[f"c{n - 1}"] if n else []) for n in range(63)]
    fleet.load(*line, {"node_id": "guest", "parent": "d1"})
    assert classes(look_up(fleet, "d1")) == ["debian"]
    fleet.load(rule("deep", "name:d*", parent="c62"))
    assert classes(look_up(fleet, "d1")) == ["debian", "deep"]
    assert parents(fleet, "guest") == ["d1"]
    assert "deep" not in classes(look_up(fleet, "guest"))
    assert parents(fleet, "d2") == ["debian", "deep"]
    answer = post_lookup(fleet, "d1", {"os": "Debian"})
    assert classes(answer) == ["debian", "deep"]
    assert "depth" in answer.headers[WARNING]
