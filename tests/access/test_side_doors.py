"""Requests that a scope admits, and that must not take it further."""

import pytest

from tests.access.office import holder, watch
from tests.checks import declared, group, problem, unchanged

FOREIGN = ("vault", "hush")


def keeps_quiet(reply):
    assert not [word for word in FOREIGN if word in reply.text + str(reply.headers)], reply.text
    return reply


@pytest.mark.parametrize("path", ["/batch", "/batch?dry_run=true", "/batch/preview"])
@pytest.mark.parametrize(
    "document",
    [
        {"node_id": "app-1", "parent": "vault-servers"},
        {"node_id": "app-1", "parent": "/node/VAULT-servers"},
        {"node_id": "app-new", "parent": ["app-web", "db1"]},
        {"node_id": "db1", "parent": "app-web"},
        {"node_id": "db1", "delete": True},
        group("app-shared", cancel=["vault"]),
        group("app-all", match="name:*"),
        group("default"),
        {"class_id": "nginx", "puppet": False},
        {"attribute_id": "key", "merge": "deep"},
    ],
)
def test_a_batch_stays_among_its_own_nodes(office, path, document):
    with unchanged(office.store):
        problem(office["node"].post(path, [{"node_id": "app-fine"}, document]), 403)


def test_parents_by_patch_and_rename(office):
    team = office["node"]
    problem(team.patch("/node/app-1", {"parent": "vault-servers"}), 403, "parent")
    problem(team.post("/node/app-1/rename", {"to": "db2"}), 403)
    office["admin"].patch("/node/app-2", {"parent": ["app-web", "vault-servers"]}).ok()
    team.patch("/node/app-2", {"environment": "test"}).ok()
    team.post("/node/app-2/rename", {"to": "app-3"}).ok()
    team.post("/node/app-web/rename", {"to": "app-www"}).ok()
    assert len(declared(team, "app-3")["parent"]) == 2


def test_matched_groups_cannot_be_declared(office):
    office["node"].put("/node/app-2", {"matched": ["debian"]})
    assert "apt" not in office["admin"].get("/node/app-2").ok()["class"]


def test_nothing_above_a_rule_or_default_is_editable(office):
    admin, team = office["admin"], office["node"]
    admin.load(group("app-top"), group("app-rule", parent="app-top", match="fact.role:app"))
    for name in ("app-top", "app-rule"):
        problem(team.patch(f"/node/{name}", {"class": ["root"]}), 403)
        problem(team.put(f"/class/root/member/{name}"), 403)
    problem(team.patch("/node/app-rule", {"match": None}), 403)
    problem(team.delete("/node/app-rule"), 403)
    problem(holder(admin, "all", "node:*").patch("/node/default", {"class": ["root"]}), 403)


def test_a_class_scope_changes_only_hosts_in_its_classes(office):
    tool = office["class"]
    with unchanged(office.store):
        problem(tool.put("/class/billing::db/member/default"), 403)
        problem(tool.delete("/class/billing::audit/member/vault-servers"), 403)
        problem(tool.delete("/class/vault/member/db1", cancel=True), 403)
        problem(tool.post("/class/billing::db", {"member": ["app-web"]}), 403)
        problem(tool.post("/class/billing::db", {"member": ["new"]}, unknown="create"), 403)
        problem(tool.post("/class/billing::db", {"puppet": False}), 403)
        problem(tool.put("/class/billing::db/member/new"), 404)
    tool.put("/class/billing::audit", {"member": ["app-2"]}).ok()
    assert declared(office["admin"], "vault-servers")["class"] == ["billing::audit", "vault"]
    tool.delete("/class/billing::audit/member/db1", cancel=True).ok()
    assert tool.get("/class/billing::audit").ok()["member"] == ["app-2"]


def test_listings_hold_only_what_the_scope_covers(office):
    tool, team = office["class"], office["node"]
    assert tool.get("/node", view="names").ok() == ["app-1", "app-2", "db1"]
    assert team.get("/node", view="names").ok() == ["app-1", "app-2", "app-web"]
    assert [row["class_id"] for row in tool.get("/class").ok()] == ["billing::audit", "billing::db"]
    assert tool.get("/class/billing::audit", view="declared").ok()["member"] == []
    problem(tool.get("/class/billing::audit", kind="all"), 403)
    for view in ("declared", "resolved"):
        assert len(keeps_quiet(team.get("/export", view=view)).text.splitlines()) == 3


@pytest.mark.parametrize(
    "query",
    ["key:hush", "hush", "class:vault", "class:*", "class:/billing::db|vault/", "-class:vault",
     "class:billing::db OR under:vault-servers", "fact.os:plan9", "has:key"],
)  # fmt: skip
def test_a_search_is_no_oracle(office, query):
    office["read"].get("/search", q=query, view="count").ok()
    problem(office["class"].get("/search", q=query, view="count"), 403)
    problem(office["class"].get("/watch", q=query), 403)


def test_a_search_gives_a_class_scope_only_host_names(office):
    tool, query = office["class"], "class:billing::db name:db*"
    assert tool.get("/search", q=query, view="names").ok() == ["db1"]
    for options in ({}, {"fields": "key"}, {"view": "names", "kind": "all"}):
        problem(tool.get("/search", q=query, **options), 403)


def test_history_is_narrowed(office):
    admin = office["admin"]
    admin.patch("/node/app-2", {"parent": "app-shared"}).ok()
    admin.load(
        {"node_id": "db2", "class": ["billing::db", "vault"], "attribute": {"key": "hush"}},
        group("app-shared", attribute={"key": "hush"}),
    )
    of_class = keeps_quiet(office["class"].get("/history", **{"class": "billing::db"})).ok()
    after = {"class": ["billing::db"]}
    assert of_class[0]["change"] == [{"node_id": "db2", "before": None, "after": after}]
    assert keeps_quiet(office["class"].get("/history", **{"class": "billing::audit"})).ok() == []
    of_node = keeps_quiet(office["node"].get("/history", node="app-2")).ok()
    assert {item["node_id"] for entry in of_node for item in entry["change"]} == {
        "app-2",
        "app-web",
    }
    for name in ("class", "node", "host"):
        problem(office[name].get("/history"), 403)
        problem(office[name].get("/node/app-1", at=1), 403)
        problem(office[name].get("/enc/app-1", at=1), 403)


@pytest.mark.parametrize("successor", [None, "deleted-first", "in-place"])
def test_history_of_a_class_hides_a_group_that_is_gone(office, successor):
    admin, tool, query = office["admin"], office["class"], {"class": "billing::new"}
    admin.load(group("merger"), {"node_id": "db2"})
    admin.put("/class/billing::new/member/db2").ok()
    admin.put("/class/billing::new/member/merger").ok()
    last = admin.delete("/class/billing::new/member/merger").ok()["revision"]
    if successor != "in-place":
        admin.delete("/node/merger").ok()
    if successor:
        admin.put("/node/merger", {"kind": "host"}).ok()
    admin.put("/node/db2", {"kind": "group", "class": ["billing::new"]}).ok()
    for paging in ({}, {"before": last + 1}):
        shown = tool.get("/history", **query, **paging).ok()
        assert [item["node_id"] for entry in shown for item in entry["change"]] == ["db2"]


def test_previews_and_refusals_tell_nothing_of_other_values(office):
    office["admin"].patch("/node/db1", {"class_parameter": {"billing::db": {"pw": "hush"}}}).ok()
    tool, path = office["class"], "/class/billing::db/member/db1"
    assert keeps_quiet(tool.delete(path, dry_run=True)).ok()["affected"] == 1
    problem(keeps_quiet(tool.delete(path, max_affected=0)), 409, "max_affected")
    inherited = "/class/billing::audit/member/db1"
    problem(keeps_quiet(tool.delete(inherited)), 409, "would still inherit")
    problem(office["admin"].delete(inherited), 409, "vault-servers")
    near_miss = [{"node_id": "app-1", "parent": "app-servers"}]
    for route in ("/batch", "/batch/preview"):
        problem(keeps_quiet(office["node"].post(route, near_miss)), 422, "unknown parent")


def test_a_watch_tells_a_class_scope_only_who_enters_and_leaves(office):
    feed = watch(office["class"], q="class:billing::db")
    office["admin"].put("/node/db1/attribute/key", "other").ok()
    office["admin"].put("/class/billing::db/member/app-web").ok()
    told = next(feed).data
    assert (told["enter"], told["change"]) == (["app-2"], [])
    for name in ("class", "node", "host"):
        problem(office[name].get("/watch"), 403)


def test_a_host_scope_is_never_for_a_group(office):
    admin = office["admin"]
    for name in ("vault-servers", "default"):
        impostor = holder(admin, name, f"host:{name}", "self-class:*")
        for path in (f"/enc/{name}", f"/node/{name}", f"/watch?node={name}"):
            problem(impostor.get(path), 403)
        problem(impostor.put(f"/class/root/member/{name}"), 403)
    feed = watch(holder(admin, "later", "host:later"), node="later")
    admin.load(group("later", attribute={"key": "hush"}))
    assert list(feed) == []


def test_a_host_cannot_claim_trusted_values(office):
    admin, host = office["admin"], office["host"]
    admin.load(group("keys", match="trusted.role:vault", attribute={"key": "hush"}))
    claim = {"role": "vault"}
    vouched, bare = {"facts": {"a": 1}, "trusted": claim}, {"a": 1, "trusted": claim}
    problem(host.put("/node/app-1/facts", vouched), 403, "trusted")
    host.put("/node/app-1/facts", bare).ok()
    for body in (vouched, bare):
        for query in ({}, {"dry_run": True}):
            assert "hush" not in host.post("/enc/app-1", body, **query).text
    host.put("/node/app-1/facts", {"trusted.role": "vault"}).ok()
    assert "hush" not in host.get("/enc/app-1").text
    assert "hush" in office["enc"].post("/enc/app-1", {"facts": {"a": 1}, "trusted": claim}).text


@pytest.mark.parametrize("name", ["read", "node"])
def test_a_lookup_takes_no_facts_from_a_reader(office, name):
    with unchanged(office.store):
        for query in ({}, {"dry_run": True}):
            reply = office[name].post("/enc/app-1", {"facts": {"os": "debian"}}, **query)
            problem(reply, 403, "may not send the facts")
            assert (
                office[name].post("/enc/app-1", {"facts": {"os": "haiku"}}, **query).status == 200
            )


def test_a_host_cannot_reach_the_hosts_below_it(office):
    office["admin"].load({"node_id": "guest", "parent": "app-1"})
    host = office["self"]
    problem(host.put("/class/billing::new/member/app-1"), 403)
    problem(host.delete("/class/billing::db/member/app-1"), 403)
    problem(host.put("/node/app-1/facts", {"os": "debian"}), 403, "inherit")
    problem(host.get("/enc/guest"), 403)
    problem(office["node"].put("/node/app-1/attribute/rack", 2), 403)
    host.put("/node/app-1/facts", {"os": "haiku"}).ok()
    assert office["admin"].get("/node/guest").ok()["class"] == ["billing::db", "nginx"]


@pytest.mark.parametrize("view", ["", "&view=resolved"])
def test_an_enc_clients_way_to_a_node_is_a_lookup(office, view):
    office["admin"].put("/attribute/key", {"sensitive": True}).ok()
    problem(office["read"].get(f"/node/db1?format=yml{view}"), 403)
    assert "hush" in office["enc"].get(f"/node/db1?format=yml{view}").text
