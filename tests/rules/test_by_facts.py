"""Sensitive values on groups that a host can claim its way into."""

import json

import pytest

from tests.checks import group, problem
from tests.rules.support import assert_sound, look_up, post_lookup, revert, rule, send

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
        assert host not in gateway.get("/class/db").text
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
