"""Completion, members and lists of hosts tell each caller only what it may know."""

from tests.access.office import watch


def values(caller, field):
    return [row["value"] for row in caller.get("/search/values", field=field).ok()["value"]]


def test_a_class_scope_learns_only_of_hosts_and_its_classes(office):
    owner = office["class"]
    assert [row["name"] for row in owner.get("/search/fields").ok()["field"]] == ["class", "name"]
    assert values(owner, "class") == ["billing::db", "billing::audit"]
    assert values(owner, "name") == ["app-1", "app-2", "db1"]
    for query in ({"field": "rack"}, {"field": "parent"}, {"field": "name", "kind": "all"}):
        assert owner.get("/search/values", **query).status == 403
    assert owner.get("/class/billing::audit/member").ok()["member"] == [
        {"name": "db1", "how": "inherited", "inherits": True, "source": None}
    ]


def test_a_class_scope_adds_only_by_a_query_that_it_may_search(office):
    for q in ("rack:1", "class:vault", "is:default"):
        assert office["class"].post("/class/billing::new", q=q).status == 403
    assert office["class"].post("/class/billing::new", q="class:billing::db").ok()["added"] == 2


def test_a_host_list_knows_only_what_the_caller_may_list(office):
    for scope, names in (("class", "vault-servers vault-server"), ("node", "db1 db1.test")):
        checked = office[scope].post("/host-list", raw=names).ok()
        assert checked["unknown"] == [{"name": it, "did_you_mean": []} for it in names.split()]
        assert checked["invalid"] == []


def test_nothing_of_a_sensitive_value_is_suggested(office):
    admin, reader = office["admin"], office["read"]
    admin.put("/node/db1/attribute/key", [{"inner": "hush"}, "shush"]).ok()
    admin.put("/attribute/key", {"sensitive": True}).ok()
    assert (values(admin, "key"), values(admin, "key.inner")) == (["shush"], ["hush"])
    assert values(reader, "key") == values(reader, "key.inner") == []
    fields = reader.get("/search/fields", prefix="key").ok()["field"]
    assert [row["name"] for row in fields] == ["key"]


def test_a_watch_follows_is(office):
    feed = watch(office["read"], q="is:default")
    office["admin"].put("/node/bare", {}).ok()
    office["admin"].put("/node/bare", {"class": ["base"]}).ok()
    assert [next(feed).data[key] for key in ("enter", "leave")] == [["bare"], ["bare"]]
    feed.close()
