"""Which writes need approval, and how an admin overrides that."""

import pytest
import redis

from tests.checks import group, problem, unchanged
from tests.pe import support as pe
from tests.pending.test_approval import PORT, send


def require(site, **approve):
    site.admin.put("/policy", {"approve": approve}).ok()


def needs_approval(reply):
    return problem(reply, 409, "propose=true")["code"] == "needs-approval"


@pytest.mark.parametrize(
    "write",
    [
        ("PATCH", "/node/db1", {"description": "a note"}),
        ("PUT", PORT, 1),
        ("PUT", PORT + "?start=1h", 1),
        ("PUT", PORT + "?until=1h", 1),
        ("PUT", "/node/db2", {}),
        ("POST", "/node/db1/rename", {"to": "other"}),
        ("POST", "/node/web1/rename", {"to": "db9"}),
        ("DELETE", "/class/ntp", None),
        ("PUT", "/class/ntp", {"puppet": False}),
        ("POST", "/history/1/revert", None),
        ("POST", "/import", [{"node_id": "db1"}]),
    ],
    ids=lambda it: " ".join(it[:2]),
)
def test_a_protected_node_and_its_ancestors_need_approval(site, write):
    require(site, node="db*")
    with unchanged(site.store):
        assert needs_approval(send(site.admin, write))
        assert "db*" in send(site.admin, write, dry_run="true").ok()["needs_approval"]
    assert send(site.admin, write, propose="true").status == 202


def test_only_a_write_above_the_limit_needs_approval(site):
    require(site, above=10, node=["db1"])
    site.team.put("/node/web/attribute/a", 1).ok()
    site.admin.put("/node/db1/facts", {"os": "plan9"}).ok()
    site.admin.load({"node_id": "web11", "parent": "web"})
    assert problem(site.team.put("/node/web/attribute/a", 2), 409, "11 hosts")["affected"] == 11
    sent = site.team.put("/node/web/attribute/a", 2, propose="true", until="1h").ok()
    assert site.approve(sent)["state"] == "temporary"
    assert needs_approval(site.team.put("/node/web/attribute/a", 2))
    assert needs_approval(site.team.put("/node/web/attribute/a", 2, until="9d"))
    site.expire(sent)
    assert site.node("web1")["attribute"]["a"] == 1


@pytest.mark.parametrize(
    ("stands", "waits"),
    [
        ({}, ({"class": ["risky"]}, {"stages": "1"})),
        ({"class": ["risky"]}, ({"class": []}, {"until": "1h"})),
        ({"parent": "risks"}, ({"parent": []}, {"until": "1h"})),
    ],
    ids=["a rollout", "an expiry", "an expiry of a parent"],
)
def test_a_write_answers_for_the_hosts_that_it_brings_under_a_later_step(site, stands, waits):
    site.admin.load(group("risks", **{"class": ["risky"]}), group("small", **stands), group("idle"))
    site.admin.load({"node_id": "one", "parent": "small"}, {"node_id": "two", "parent": "small"})
    require(site, above=3)
    site.admin.patch("/node/small", waits[0], **waits[1]).ok()
    problem(site.admin.patch("/node/web", {"parent": ["base", "small"]}), 409, "10 hosts once")
    site.admin.patch("/node/web", {"parent": ["base", "idle"]}).ok()


@pytest.mark.parametrize(("was", "now", "terms"), [(22, 1, "stages=1"), (1, 22, "until=1h")])
def test_a_write_answers_for_the_hosts_that_it_stops_shielding(site, was, now, terms):
    site.admin.put(PORT, was).ok()
    site.admin.put("/node/web/attribute/port", 22).ok()
    require(site, above=3)
    site.admin.put(f"{PORT}?{terms}", now).ok()
    assert needs_approval(site.admin.request("DELETE", "/node/web/attribute/port"))
    site.admin.patch("/node/web", {"description": "a note"}).ok()


@pytest.mark.parametrize("approve", [{"node": "web1"}, {"above": 3}])
def test_a_parent_that_an_expiry_will_bring_back_is_held_to_the_policy(site, approve):
    site.admin.load(group("former"), group("idle"), group("web", parent=["base", "former"]))
    site.admin.patch("/node/web", {"parent": "base"}, until="1h").ok()
    require(site, **approve)
    assert needs_approval(site.admin.patch("/node/former", {"class": ["risky"]}))
    site.admin.patch("/node/idle", {"class": ["risky"]}).ok()


@pytest.mark.parametrize("approve", [{"node": "web1"}, {"above": 3}])
@pytest.mark.parametrize("kind", ["host", "group"])
def test_a_former_parent_of_any_kind_is_held_until_the_expiry_ends(site, approve, kind):
    site.admin.load({"node_id": "old", "kind": kind}, {"node_id": "old2", "kind": kind})
    site.admin.patch("/node/web", {"parent": ["base", "old"]}).ok()
    site.admin.patch("/node/web", {"parent": "base"}, until="1h").ok()
    site.admin.post("/node/old/rename", {"to": "former"}).ok()
    site.admin.post("/node/old2/rename", {"to": "old"}).ok()
    site.admin.post("/restore", raw=site.admin.get("/backup").body, force="true").ok()
    assert site.admin.get("/check").ok()["problem"] == []
    require(site, **approve)
    with unchanged(site.store):
        assert needs_approval(site.admin.patch("/node/former", {"class": ["risky"]}))
        with pytest.raises(redis.ResponseError, match="gets children back"):
            site.store.call("kvclass_add_member", "risky", "former")
    site.admin.patch("/node/old", {"class": ["risky"]}).ok()
    site.admin.patch("/node/web", {"parent": "base"}, override="true", comment="for good").ok()
    site.admin.patch("/node/former", {"class": ["risky"]}).ok()
    site.store.call("kvclass_add_member", "other", "former")
    assert site.leftovers() == []


def test_returning_nodes_are_followed_down_without_reading_all_expiries(site):
    site.admin.load(group("top"), group("former", parent="top"), group("lone"))
    site.admin.load(*({"node_id": f"h{n}", "parent": "lone"} for n in range(1001)))
    site.admin.patch("/node/db1", {"parent": "former"}).ok()
    site.admin.patch("/node/former", {"parent": "h7"}).ok()
    for name in ("db1", "former"):
        site.admin.patch(f"/node/{name}", {"parent": "top"}, until="1h").ok()
    require(site, node="db1")
    with site.store.client.monitor() as monitor:
        for name in ("h7", "lone"):
            assert needs_approval(site.admin.patch(f"/node/{name}", {"class": ["risky"]}))
        site.store.client.echo("the end")
        while "the end" not in (command := monitor.next_command()["command"]):
            assert command != "HGETALL {kvclass}:temporary"
    site.admin.patch("/node/h8", {"class": ["risky"]}).ok()
    site.store.client.delete("{kvclass}:temporary_parents")
    assert "puts db1 back under former" in site.admin.get("/check").text


def test_the_functions_count_staged_children(site):
    site.admin.load(group("new"))
    site.admin.patch("/node/db1", {"parent": "new"}, stages="1").ok()
    require(site, node="db1")
    with pytest.raises(redis.ResponseError, match="has children"):
        site.store.client.fcall("kvclass_add_member", 1, "{kvclass}", "ntp", "new")


def test_hosts_move_by_their_facts_without_approval(site):
    site.admin.load(group("plan9", match="fact.os:plan9", attribute={"shell": "rc"}))
    require(site, above=0, node="*")
    assert site.admin.put("/node/new/facts", {"os": "plan9"}).ok()["matched"] == ["plan9"]


def test_a_scheduled_change_is_held_to_the_policy_of_its_time(site):
    sent = site.admin.put(PORT, 1, start="1h").ok()
    require(site, above=5)
    site.make_due(sent)
    assert "policy allows 5" in site.comes_to(sent, "proposed")["cause"]
    assert site.node("db1")["attribute"]["port"] == 22


def test_an_override_takes_an_admin_and_a_comment_and_is_audited(site):
    require(site, node="web")
    path = "/node/web/attribute/a"
    problem(site.team.put(path, 1, override="true", comment="now"), 403, "only an admin")
    problem(site.admin.put(path, 1, override="true"), 422, "needs a comment")
    made = site.admin.put(path, 1, override="true", comment="outage").ok()
    assert site.admin.get("/history", limit=1).ok()[0]["override"] is True
    override, policy = site.admin.get("/audit").ok()[:2]
    assert (override["action"], override["comment"]) == ("write.override", "outage")
    assert override["detail"]["revision"] == made["revision"]
    assert (policy["action"], policy["detail"]) == ("policy.set", {"approve": {"node": ["web"]}})


def test_the_functions_need_an_override_for_a_protected_node_or_one_with_children(site):
    require(site, node=["d*1", "*.vault", "a*b*a"])
    for name in ("web1", "db12", "vault", "ab"):
        site.store.call("kvclass_put", name, '{"description": "free"}')
    for name in ("db1", "web", "x.vault", "aba"):
        for more in ((), ("OVERRIDE", "true"), ("COMMENT", "why")):
            with unchanged(site.store), pytest.raises(redis.ResponseError, match="NEEDS-APPROVAL"):
                site.store.call("kvclass_put", name, "{}", *more)
    site.store.call("kvclass_add_member", "mail", "db1", "OVERRIDE", "true", "COMMENT", "why")
    newest = site.admin.get("/audit").ok()[0]
    assert [newest[key] for key in ("action", "actor", "subject")] == [
        "write.override",
        "redis-cli",
        "db1",
    ]


def test_a_pe_write_is_held_to_the_policy(site):
    groups = "/classifier-api/v1/groups"
    site.admin.put(f"{groups}/{pe.ROOT['id']}", pe.ROOT).ok()
    require(site, node="*")
    refused = site.admin.post(groups, pe.group(1))
    assert (refused.status, "needs approval" in refused.json()["msg"]) == (409, True)


def test_a_refusal_confirms_no_guess_at_a_secret(site):
    site.admin.put("/node/web1/attribute/key", "right").ok()
    require(site, node="web1")
    assert needs_approval(site.team.put("/node/web1/attribute/key", "right"))


def test_the_policy_is_read_back_checked_and_cleared(site):
    assert site.reader.get("/policy").ok() == {}
    warned = site.admin.put("/policy", {"approve": {"node": "Basee", "above": 3}}).ok()
    assert "did you mean 'base'" in warned["warning"][0]
    assert site.reader.get("/policy").ok() == {"approve": {"node": ["basee"], "above": 3}}
    for bad in (
        {"aprove": {}},
        {"approve": {"above": -1}},
        {"approve": {"node": ["a b"]}},
        {"approve": 1},
    ):
        problem(site.admin.put("/policy", bad), 422)
    site.admin.put("/policy", {"approve": {}}).ok()
    assert site.reader.get("/policy").ok() == {}
    site.admin.put(PORT, 1).ok()
