"""Writes, held to the code."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.access.office import holder
from tests.checks import group
from tests.code.site import PRODUCTION, give, load, refusal
from tests.pe import support as pe

UNCHECKED = {"unchecked": "true"}


def test_a_mistyped_class_is_refused_and_a_dry_run_says_the_same(site, store):
    stored = store.contents()
    problem = refusal(site.put("/class/porfile::audit/member/base"))
    assert problem["detail"] == (
        "this would break 3 hosts: production has no class 'porfile::audit'; "
        "did you mean 'profile::audit'? To write it anyway, add unchecked=true"
    )
    assert (problem["hosts"], problem["cause"][0]["node"]) == (3, ["db1", "web1", "web2"])
    assert refusal(site.put("/class/porfile::audit/member/base", dry_run="true")) == problem
    assert store.contents() == stored
    assert site.put("/class/profile::audit/member/base").ok()["warning"] == []


def test_unchecked_writes_anyway_and_history_says_so(site):
    revision = site.put("/class/nope/member/base", **UNCHECKED).ok()["revision"]
    assert site.get(f"/history/{revision}").ok()["unchecked"] is True
    assert "unchecked" not in site.get(f"/history/{revision - 1}").ok()
    assert site.run("kvclass", "class", "add", "nada", "db1").returncode == 1
    assert site.run("kvclass", "class", "add", "nada", "db1", "--unchecked").returncode == 0
    assert site.run("kvclass", "history").stdout.count("(unchecked)") == 2


@pytest.mark.parametrize("node", ["web", "web1"])
def test_parameters(site, node):
    assert "did you mean 'port'?" in refusal(give(site, node, "ntp", prot=1))["detail"]
    assert "expects Stdlib::Port" in refusal(give(site, node, "ntp", port="80"))["detail"]
    refusal(give(site, node, "ntp", port=65536))
    give(site, node, "ntp", port=80, stage="main").ok()
    give(site, node, "absent", anything=1).ok()  # No host has the class.


def test_only_the_resolved_value_counts(site):
    assert refusal(give(site, "base", "ntp", port="x"))["cause"][0]["node"] == ["db1"]
    give(site, "db1", "ntp", port=1).ok()
    give(site, "base", "ntp", port="x").ok()
    assert refusal(give(site, "web", "ntp", port=None))["hosts"] == 2  # The patch uncovers it.


def test_config_data_counts_where_puppet_would_look_it_up(site):
    def configure(host, **data):
        return site.put(pe.url(1), pe.group(1, rule=["=", "name", host], config_data=data))

    configure("db1", ntp={"port": 1, "spare": 1}, absent={"any": 1}).ok()
    refused = configure("db1", ntp={"port": "x"})
    assert (refused.status, "expects Stdlib::Port" in refused.text) == (422, True), refused.text
    configure("web1", ntp={"port": "x"}).ok()  # Its class parameter wins.
    assert refusal(give(site, "web", "ntp", port=None))["cause"][0]["node"] == ["web1"]
    configure("db1", db={"user": 1}).ok()
    assert "'user' of 'db'" in refusal(site.put("/class/db/member/base"))["detail"]
    configure("db1", db={"user": "me"}).ok()
    assert site.put("/class/db/member/db1").ok()["warning"] == []


def test_moves_are_checked(site):
    assert refusal(site.patch("/node/web", {"environment": "staging"}))["hosts"] == 2
    refusal(site.patch("/node/try1", {"parent": ["trial", "web"]}))
    refusal(site.put("/node/new1", {"parent": ["trial", "web"]}))
    site.patch("/node/try1", {"parent": ["trial", "base"]}).ok()
    site.patch("/node/web", {"environment": "never_synced"}).ok()
    site.put("/class/nope/member/web").ok()


def test_a_rule_edit_is_checked_but_facts_are_never_refused(site):
    site.put("/node/db1/facts", {"os": "debian"}).ok()
    made = site.put("/node/odd", group("odd", match="fact.os:bsd", **{"class": ["nope"]})).ok()
    assert "production has no class 'nope' (1 group)" in made["warning"]
    assert refusal(site.patch("/node/odd", {"match": "fact.os:debian"}))["hosts"] == 1
    site.put("/node/db1/facts", {"os": "bsd"}).ok()
    assert "nope" in site.get("/node/db1").ok()["class"]


def test_what_is_broken_already_stops_nothing_and_lint_lists_it(site):
    site.put("/class/nope/member/web", **UNCHECKED).ok()
    give(site, "web", "ntp", port=80).ok()
    site.put("/class/nope/member/web1").ok()
    site.patch("/node/web1", {"parent": ["base", "web"]}).ok()
    site.post("/node/web2/rename", {"to": "web3"}).ok()
    site.post("/node/web/rename", {"to": "www"}).ok()
    assert refusal(site.put("/class/nope/member/base"))["hosts"] == 1
    refusal(site.put("/class/nada/member/www"))
    (finding,) = [one for one in site.get("/lint").ok() if one["check"] == "breaks-code"]
    assert (finding["message"], finding["node"]) == (
        "production has no class 'nope'",
        ["web1", "web3"],
    )


def test_plain_tags_are_never_checked(site):
    site.put("/class/eu", {"puppet": False, "member": ["web1"]}).ok()
    site.put("/class/eu/member/base").ok()
    site.put("/class/rack-7/member/base").ok()
    assert refusal(site.put("/class/eu", {"puppet": True}))["hosts"] == 3


def test_every_way_to_give_a_class(site):
    refusal(site.put("/class/nope", {"member": ["web1"]}))
    refusal(site.post("/class/nope", {"member": ["new1"]}, unknown="create"))
    refusal(site.post("/class/nope", q="parent:web"))
    hosts = [{"node_id": f"new{number}", "class": ["nope"]} for number in range(150)]
    assert refusal(site.post("/batch", hosts))["hosts"] == 150
    assert refusal(site.post("/batch/preview", hosts))["hosts"] == 150
    site.patch("/node/web", {"cancel": ["nope"]}).ok()
    site.patch("/node/db1", {"cancel": ["nope"]}).ok()
    site.put("/class/nope/member/base").ok()
    assert refusal(site.patch("/node/web", {"cancel": []}))["hosts"] == 2


def test_a_revert_is_checked(site):
    site.put("/class/profile::audit/member/base").ok()
    removal = site.delete("/class/profile::audit/member/base").ok()["revision"]
    site.put(
        "/environment/production", {**PRODUCTION, "class": {"ntp": PRODUCTION["class"]["ntp"]}}
    )
    refusal(site.post(f"/history/{removal}/revert"))
    site.post(f"/history/{removal}/revert", **UNCHECKED).ok()


def test_a_missing_required_parameter_is_a_warning(site):
    (warning,) = site.put("/class/db/member/base").ok()["warning"]
    assert warning == "the class 'db' in production requires user, which Hiera must give (3 hosts)"
    assert "missing-parameter" in [one["check"] for one in site.get("/lint").ok()]
    assert give(site, "base", "db", user="app").ok()["warning"] == []


def test_sensitive_parameters(site):
    site.put("/class/db/member/db1").ok()
    refusal(give(site, "db1", "db", password="short"))
    (warning,) = give(site, "db1", "db", user="a", password="long enough", token="t").ok()[
        "warning"
    ]
    assert "an exec ENC cannot" in warning
    assert "needs-terminus" in [one["check"] for one in site.get("/lint").ok()]
    for form in ("json", "yaml"):
        reply = site.get("/enc/db1", sensitive="list", format=form)
        assert reply.headers["X-Kvclass-Sensitive"] == "db::password"
    unchanged = {"If-None-Match": reply.headers["ETag"]}
    reply = site.get("/enc/db1", headers=unchanged, sensitive="list", format="yaml")
    assert (reply.status, reply.headers["X-Kvclass-Sensitive"]) == (304, "db::password")
    assert site.get("/enc/web1", sensitive="list").headers["X-Kvclass-Sensitive"] == ""
    assert "X-Kvclass-Sensitive" not in site.get("/enc/db1").headers


def test_secrets_are_checked_but_not_told(start_gateway):
    admin = holder(load(start_gateway()), "admin", "admin")
    admin.put("/attribute/port", {"sensitive": True}).ok()
    editor, reader = holder(admin, "editor", "node:web*"), holder(admin, "reader", "read")
    for query in ({"dry_run": "true"}, {"max_affected": 5}):
        give(editor, "web1", "ntp", query, port=80).ok()
        reply = give(editor, "web1", "ntp", query, port="hunter2")
        assert refusal(reply)["cause"][0]["node"] == []
        assert "hunter2" not in reply.text
    guess = {"class": {"ntp": {"parameter": {"port": {"type": "Integer[0, 1]", "default": "0"}}}}}
    assert reader.post("/environment/production/check", guess).ok()["hosts"] == 0
    assert admin.post("/environment/production/check", guess).ok()["hosts"] == 2
    assert reader.put("/environment/production", guess).status == 403


@pytest.mark.parametrize("moved", ["db1", "web"])
def test_two_writes_at_once_cannot_break_a_host_together(site, moved):
    move = partial(
        site.patch, f"/node/{moved}", {"environment": "staging", "class_parameter": None}
    )
    add = partial(site.put, "/class/profile::audit/member/base")  # Staging lacks it.
    with ThreadPoolExecutor() as pool:
        for _ in range(10):
            replies = [each.result() for each in [pool.submit(move), pool.submit(add)]]
            assert sorted(reply.status < 300 for reply in replies) == [False, True]
            site.patch("/node/base", {"class": ["ntp"]}).ok()
            site.patch(f"/node/{moved}", {"environment": None}).ok()
