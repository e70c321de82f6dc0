"""Sensitive values on groups that a host can claim its way into."""

import json

import pytest

from tests.checks import group, problem, unchanged
from tests.rules.support import assert_sound, look_up, parents, post_lookup, revert, rule, send

MARK = {"attribute_id": "pw", "sensitive": True}
SECRET = {"attribute": {"pw": "hunter2"}}
DB = rule("db", "fact.role:db", **SECRET)


def password(reply):
    return reply.ok()["parameters"].get("pw")


@pytest.fixture
def marked_late(gateway):
    gateway.load(DB, group("default"))
    send(gateway, "old", role="db")
    send(gateway, "web", role="web")
    gateway.load(MARK)
    yield gateway
    assert_sound(gateway)


def test_hosts_already_matched_keep_their_answer_and_new_ones_fail(marked_late):
    gateway = marked_late
    assert password(post_lookup(gateway, "old", {"role": "db", "uptime": 2})) == "hunter2"
    assert password(look_up(gateway, "web")) is None
    problem(post_lookup(gateway, "tried", {"role": "db"}, dry_run="true"), 409, "by_facts")
    for host in ("new", "web"):
        problem(post_lookup(gateway, host, {"role": "db"}), 409, "by_facts")
        for path in ("/enc", "/cfengine", "/classifier-api/v1/classified/nodes"):
            assert gateway.get(f"{path}/{host}").status == 409
        assert parents(gateway, host) == ["default"]
    assert "by_facts" in send(gateway, "put", role="db")["warning"][0]
    gateway.load(rule("other", "name:nobody"))  # Matches every host anew.
    assert (look_up(gateway, "new").status, password(look_up(gateway, "old"))) == (409, "hunter2")
    assert password(post_lookup(gateway, "web", {"role": "web"})) is None


@pytest.mark.parametrize(
    ("decision", "given"),
    [
        ({"attribute_id": "pw", "by_facts": True}, "hunter2"),
        ({"attribute_id": "pw", "sensitive": False}, "hunter2"),
        (rule("db", "fact.role:db"), None),
        (DB | {"match": "fact.role:db name:new"}, "hunter2"),
    ],
)
def test_a_decision_lets_waiting_hosts_in(marked_late, decision, given):
    send(marked_late, "new", role="db")
    (finding,) = (it for it in marked_late.get("/lint").ok() if it["check"] == "exposed-secret")
    assert "--by-facts" in finding["message"]
    marked_late.load(decision)
    assert password(look_up(marked_late, "new")) == given
    assert "new" in marked_late.get("/class/db").text
    assert "exposed-secret" not in marked_late.get("/lint").text


def test_a_host_that_has_the_value_by_right_is_not_held_back(gateway):
    either = rule("db", "fact.role:db OR trusted.role:db", parent=["vault"])
    gateway.load(group("vault", **SECRET), either, {"node_id": "placed", "parent": ["vault"]}, MARK)
    send(gateway, "signed", {"role": "db"}, kernel="Linux")
    send(gateway, "placed", role="db")
    for host in ("signed", "placed"):
        assert list(look_up(gateway, host).ok()["classes"]) == ["db"]


def test_serve_says_what_to_decide_and_an_outage_gives_nothing_away(start_gateway, redis_server):
    start_gateway().load(DB, MARK, group("default"))
    gateway = start_gateway()
    send(gateway, "new", role="db")
    assert "the fact rule of 'db' gives the sensitive attribute 'pw'" in gateway.log.read_text()
    look_up(gateway, "new")
    redis_server.kill()
    assert look_up(gateway, "new").status == 503
    assert post_lookup(gateway, "new", {"role": "db"}).status == 503


def test_the_setting_is_exported_restored_and_reverted(gateway):
    def settings():
        return json.loads(gateway.get("/export").text.splitlines()[0])

    assert (
        gateway.run("kvclass", "attribute", "set", "pw", "--sensitive", "--by-facts").returncode
        == 0
    )
    assert settings() == MARK | {"by_facts": True}
    revert(gateway, gateway.put("/attribute/pw", {"by_facts": False}).ok())
    assert gateway.get("/attribute/pw").ok()["by_facts"] is True
    backup = gateway.get("/backup").body
    gateway.put("/attribute/pw", {"by_facts": False}).ok()
    assert settings() == MARK
    gateway.post("/restore", raw=backup, force="true").ok()
    assert settings() == MARK | {"by_facts": True}


@pytest.mark.parametrize(
    ("stored", "write"),
    [
        ([], ("PUT", "/node/db", DB)),
        ([], ("PUT", "/node/db?force=true", DB)),
        ([], ("PUT", "/node/db?dry_run=true", DB)),
        ([], ("POST", "/batch", [DB | {"match": "fact.role:db name:* -name:test*"}])),
        ([], ("POST", "/batch", [DB | {"match": "fact.role:db OR trusted.role:db"}])),
        ([group("db", **SECRET)], ("PATCH", "/node/db", {"match": "fact.role:db"})),
        ([rule("db", "fact.role:db")], ("PUT", "/node/db/attribute/pw", "x")),
        (
            [rule("db", "fact.role:db"), group("v", **SECRET)],
            ("PATCH", "/node/db", {"parent": "v"}),
        ),
        ([group("v"), rule("db", "fact.role:db", parent="v")], ("PATCH", "/node/v", SECRET)),
        (
            [rule("db", "fact.role:db"), group("v")],
            ("PATCH", "/node/v", {"class_parameter": {"db": {"pw": "x"}}}),
        ),
        (
            [rule("db", "fact.role:db"), group("v", class_parameter={"sql": {"pw": "x"}})],
            ("PUT", "/class/sql/member/db"),
        ),
    ],
)
def test_a_write_that_would_give_it_by_facts_needs_the_setting(gateway, store, stored, write):
    gateway.load(MARK, *stored)
    with unchanged(store):
        problem(gateway.request(*write), 422, "'db'", "'pw'", "by_facts")
    gateway.put("/attribute/pw", {"by_facts": True}).ok()
    gateway.request(*write).ok()


@pytest.mark.parametrize("guard", ["name:db*", "trusted.extensions.pp_role:db"])
def test_a_guarded_rule_may_give_it(gateway, guard):
    gateway.load(MARK)
    gateway.load(DB | {"match": f"fact.role:db {guard}"})
    send(gateway, "db1", {"extensions": {"pp_role": "db"}}, role="db")
    assert password(look_up(gateway, "db1")) == "hunter2"
    assert post_lookup(gateway, "liar", {"role": "db"}).status == 404


def test_marking_warns_and_then_only_the_exposure_cannot_grow(gateway):
    gateway.load(DB)
    assert "by_facts" in gateway.put("/attribute/pw", {"sensitive": True}).ok()["warning"][0]
    gateway.patch("/node/db", {"description": "Databases"}).ok()
    problem(gateway.patch("/node/db", {"match": "fact.role:*"}), 422, "by_facts")
    problem(gateway.put("/node/db/attribute/pw", "another"), 422, "by_facts")
    removed = gateway.delete("/node/db/attribute/pw").ok()
    problem(gateway.post(f"/history/{removed['revision']}/revert"), 422, "by_facts")


def test_an_export_with_an_undecided_exposure_imports_whole(marked_late, start_gateway):
    other, exported = start_gateway(), marked_late.get("/export").text
    assert other.run("kvclass", "import", "-", input=exported).returncode == 0
    assert other.get("/export").text == exported
