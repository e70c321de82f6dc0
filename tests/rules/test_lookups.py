"""Lookups that bring facts, and hosts that nobody has classified."""

import json

import pytest

from tests.checks import group, problem, unchanged
from tests.rules.support import (
    DEBIAN,
    REDHAT,
    WARNING,
    classes,
    look_up,
    parents,
    post_lookup,
    revert,
    rule,
    send,
)


@pytest.mark.parametrize("has_facts", [False, True])
def test_a_host_nobody_classified_gets_its_matches_else_default_else_404(fleet, has_facts):
    if has_facts:
        send(fleet, "web1", os="Other")
    assert look_up(fleet, "web1").status == fleet.get("/cfengine/web1").status == 404
    fleet.load(group("default", **{"class": ["base"]}))
    assert classes(look_up(fleet, "web1")) == ["base"]
    fleet.load(rule("web", "name:web*"))
    assert classes(look_up(fleet, "WEB1.")) == ["web"]
    assert "+web\n" in fleet.get("/cfengine/web1").text
    assert fleet.get("/node/web1").status == (200 if has_facts else 404)


def test_a_host_that_only_sent_facts_is_classified_once_someone_writes_it(fleet):
    for host in ("put", "member"):
        send(fleet, host, os="Other")
    writes = [fleet.put("/node/put", {}).ok(), fleet.put("/class/ntp/member/member").ok()]
    assert classes(look_up(fleet, "put")) == []
    assert classes(look_up(fleet, "member")) == ["ntp"]
    for written in writes:
        revert(fleet, written)
    assert look_up(fleet, "put").status == look_up(fleet, "member").status == 404
    send(fleet, "d1", os="Other")
    assert look_up(fleet, "d1").status == 404


def test_a_lookup_stores_its_facts_and_answers_by_them(fleet):
    body = {"certname": "new", "facts": {"os": "RedHat"}}
    assert classes(post_lookup(fleet, "new", body)) == ["redhat"]
    assert fleet.get("/node/new/facts").ok() == {"os": "RedHat"}
    assert classes(post_lookup(fleet, "new", {"fact": {"os": "Debian"}})) == ["debian"]


def test_a_lookup_stores_no_empty_facts_and_none_on_a_dry_run(fleet, store):
    with unchanged(store):
        for raw in ("", "{}", '{"certname": "d1"}', '{"certname": "d1", "facts": {}}'):
            assert classes(post_lookup(fleet, "d1", raw=raw)) == ["debian"]
            assert post_lookup(fleet, "new", raw=raw).status == 404
        for host in ("d1", "new"):
            tried = post_lookup(fleet, host, {"os": "RedHat"}, dry_run="true")
            assert classes(tried) == ["redhat"]
    assert classes(look_up(fleet, "d1")) == ["debian"]


@pytest.mark.parametrize(
    "raw",
    ['{"os": ', "[1]", '{"a":' * 99 + "1" + "}" * 99, json.dumps({"a": "x" * 9 * 2**20})],
    ids=["cut", "list", "deep", "large"],
)
def test_a_lookup_whose_facts_are_refused_fails_if_a_rule_reads_facts(fleet, store, raw):
    fleet.load(group("default", **{"class": ["base"]}))
    with unchanged(store):
        status = fleet.put("/node/d1/facts", raw=raw).status
        assert status in (400, 413, 422)
        assert {post_lookup(fleet, host, raw=raw).status for host in ("d1", "new")} == {status}
    for name in ("debian", "redhat"):
        fleet.delete(f"/node/{name}").ok()
    answer = post_lookup(fleet, "new", raw=raw)
    assert classes(answer) == ["base"]
    assert "not stored" in answer.headers[WARNING]


def test_a_lookup_with_facts_outlives_redis(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(DEBIAN, REDHAT, group("default"))
    send(gateway, "d1", os="Debian")
    look_up(gateway, "d1").ok()
    redis_server.kill()
    answer = post_lookup(gateway, "d1", {"os": "Debian"})
    assert classes(answer) == ["debian"]
    assert answer.headers["X-Kvclass-Stale"] == "true"
    assert "not stored" in answer.headers[WARNING]
    problem(post_lookup(gateway, "new", {"os": "Debian"}), 503)
    problem(gateway.put("/node/d1/facts", {"os": "RedHat"}), 503)


def test_bad_bytes_are_replaced_and_huge_facts_are_stored(fleet):
    reply = fleet.put("/node/h/facts", raw=b'{"os": "Debian", "serial": "a\xff\xfeb"}').ok()
    assert reply["warning"]
    assert fleet.get("/node/h/facts").ok()["serial"] == "a\ufffd\ufffdb"
    huge = {"os": "RedHat", "long": "x" * 10**6, "leaf": {f"k{n}": n for n in range(12_000)}}
    assert classes(post_lookup(fleet, "h", huge)) == ["redhat"]
    assert fleet.get("/node/h/facts").ok() == {**huge, "serial": "a\ufffd\ufffdb"}
    fleet.load(rule("last", "fact.leaf.k11999:11999"))
    assert parents(fleet, "h") == ["last", "redhat"]


def test_an_export_does_not_classify_a_host_that_only_sent_facts(gateway):
    gateway.put("/node/newcomer/facts", {"kernel": "Linux"}).ok()
    assert "newcomer" not in gateway.get("/export").text
