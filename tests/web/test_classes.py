from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks import declared, group, members, problem, unchanged


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load(
        group("webfarm", **{"class": ["web"]}),
        {"node_id": "heir", "parent": "webfarm"},
        {"node_id": "own", "class": ["web"], "class_parameter": {"web": {"port": 80}}},
        {"node_id": "refuser", "parent": "webfarm", "cancel": ["web"]},
        {"node_id": "plain"},
    )


def test_members_are_hosts_with_inheritance_applied(gateway):
    assert gateway.get("/class").ok() == [{"class_id": "web", "count": 2}]
    expected = {"class_id": "web", "count": 2, "member": ["heir", "own"]}
    assert gateway.get("/class/web").ok() == expected
    assert gateway.get("/class/web", kind="group").ok()["member"] == ["webfarm"]
    assert gateway.get("/class/web", kind="all").ok()["member"] == ["heir", "own", "webfarm"]


def test_the_declared_view_lists_the_declaring_nodes(gateway):
    assert gateway.get("/class/web", view="declared").ok()["member"] == ["own", "webfarm"]


def test_a_class_stays_listed_until_it_is_deleted(gateway):
    gateway.put("/node/plain", {"class": ["brief"]}).ok()
    gateway.delete("/node/plain").ok()
    assert gateway.get("/class").ok()[0] == {"class_id": "brief", "count": 0}
    gateway.delete("/class/brief").ok()
    assert [row["class_id"] for row in gateway.get("/class").ok()] == ["web"]


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_settings_alone_leave_the_members(gateway, store, method):
    assert gateway.request(method, "/class/new", {}).status == 201
    assert gateway.get("/class/new").ok()["member"] == []
    assert gateway.request(method, "/class/web", {"description": "serves pages"}).status == 200
    assert gateway.get("/class/web").ok()["description"] == "serves pages"
    assert members(store, "web") == {"heir", "own"}


def test_post_adds_members(gateway, store):
    reply = gateway.post("/class/web", {"member": ["PLAIN.", "heir", "refuser"]}).ok()
    assert (reply["added"], reply["removed"], reply["skipped"]) == (1, 0, ["refuser"])
    assert members(store, "web") == {"heir", "own", "plain"}
    assert declared(gateway, "heir")["class"] == []


def test_put_takes_the_class_from_unlisted_hosts_but_never_from_a_group(gateway, store):
    reply = gateway.put("/class/web", {"member": ["plain", "refuser"]}).ok()
    assert (reply["added"], reply["removed"], reply["skipped"]) == (1, 1, ["refuser"])
    assert reply["revision"] == 2
    assert members(store, "web") == {"heir", "plain"}
    assert declared(gateway, "webfarm")["class"] == ["web"]


def test_a_listed_host_keeps_a_class_that_its_unlisted_parent_loses(gateway, store):
    gateway.put("/node/clone", {"parent": "own"}).ok()
    gateway.put("/class/web", {"member": ["clone"]}).ok()
    assert members(store, "web") == {"heir", "clone"}


def test_emptying_needs_saying_so(gateway, store):
    with unchanged(store):
        for reply in (
            gateway.put("/class/web", {"member": []}),
            gateway.put("/class/web", {"member": ["typo"]}, unknown="skip"),
        ):
            assert reply.status in (409, 422)
            assert "allow_empty" in reply.json()["detail"]
    gateway.put("/class/web", {"member": []}, allow_empty="true").ok()
    assert members(store, "web") == {"heir"}


def test_unknown_names(gateway, store):
    ghosts = [f"ghost{n:02}" for n in range(50)]
    body = {"member": ["plain", *ghosts]}
    with unchanged(store):
        refusal = gateway.put("/class/db", body)
    problem(refusal, 422)
    assert all(name in refusal.text for name in ghosts)
    assert gateway.put("/class/db", body, unknown="skip").ok()["unknown"] == ghosts
    assert members(store, "db") == {"plain"}
    gateway.put("/class/db", body, unknown="create").ok()
    assert members(store, "db") == {"plain", *ghosts}


def test_a_misspelt_key_is_refused(gateway, store):
    with unchanged(store):
        problem(gateway.put("/class/web", {"members": ["plain"]}), 422, "did you mean")


def test_delete_removes_every_mention(gateway, store):
    assert gateway.delete("/class/web").ok()["revision"] == 2
    assert "web" not in gateway.get("/export", view="declared").text.replace("webfarm", "")
    assert members(store, "web") == set()
    problem(gateway.get("/class/web"), 404)


def test_joining_clears_a_cancel(gateway, store):
    gateway.put("/class/web/member/refuser").ok()
    assert "cancel" not in declared(gateway, "refuser")
    assert "refuser" in members(store, "web")


def test_a_group_joins_and_leaves_with_its_hosts(gateway, store):
    gateway.put("/class/db/member/webfarm").ok()
    assert members(store, "db") == {"heir", "refuser"}
    gateway.delete("/class/db/member/webfarm").ok()
    assert members(store, "db") == set()


def test_leaving_an_inherited_class_names_the_source_or_cancels(gateway, store):
    gateway.put("/node/grandchild", {"parent": "heir", "class": ["web"]}).ok()
    with unchanged(store):
        problem(gateway.delete("/class/web/member/grandchild"), 409, "webfarm")
    gateway.delete("/class/web/member/grandchild", cancel="true").ok()
    assert declared(gateway, "grandchild")["cancel"] == ["web"]
    assert members(store, "web") == {"heir", "own"}


def test_listing_only_a_group_without_hosts_is_emptying(gateway, store):
    gateway.load(group("idle"), {"node_id": "lone", "class": ["rare"]})
    with unchanged(store):
        problem(gateway.put("/class/rare", {"member": ["idle"]}), 409, "allow_empty")


def test_the_list_is_filtered_paged_and_described(gateway):
    gateway.put("/class/Webmail", {"description": "Mail", "puppet": False}).ok()
    gateway.put("/class/db", {}).ok()
    assert gateway.get("/class", contains="WEB", settings="true").ok() == [
        {"class_id": "Webmail", "count": 0, "description": "Mail", "puppet": False},
        {"class_id": "web", "count": 2, "description": "", "puppet": True},
    ]
    second = gateway.get("/class", contains="web", offset=1, limit=1)
    assert second.ok() == [{"class_id": "web", "count": 2}]
    assert second.headers["X-Kvclass-Total"] == "2"


def if_unchanged(gateway):
    return {"If-Match": gateway.get("/class/web", view="declared", limit=1).headers["ETag"]}


@pytest.mark.parametrize(
    "meanwhile",
    [
        ("PUT", "/class/web/member/plain"),
        ("DELETE", "/class/web/member/own"),
        ("POST", "/class/web", {"description": "new"}),
        ("DELETE", "/class/web"),
    ],
)
def test_if_match_keeps_a_write_from_undoing_another(gateway, meanwhile):
    condition = if_unchanged(gateway)
    revision = gateway.request(*meanwhile).ok()["revision"]
    assert gateway.put("/class/web", {"member": ["own"]}, headers=condition).status == 412
    assert gateway.delete("/class/web", headers=condition).status == 412
    assert gateway.get("/history", limit=1).ok()[0]["revision"] == revision


def test_of_replacements_from_one_reading_only_one_is_made(gateway):
    hosts = [f"new{number}" for number in range(8)]
    condition = if_unchanged(gateway)
    gateway.load(*({"node_id": name} for name in hosts))  # No change to the class.

    def replace(name):
        return gateway.put("/class/web", {"member": [name]}, headers=condition).status

    with ThreadPoolExecutor(len(hosts)) as pool:
        statuses = list(pool.map(replace, hosts))
    assert sorted(statuses) == [200] + [412] * 7
    assert gateway.get("/class/web").ok()["member"] == ["heir", hosts[statuses.index(200)]]


def test_if_none_match_only_creates(gateway):
    only_new = {"If-None-Match": "*"}
    assert gateway.post("/class/web", {"description": "mine"}, headers=only_new).status == 412
    assert gateway.post("/class/db", {}, headers=only_new).status == 201
    assert gateway.post("/class/dns", q="name:*", headers=only_new).status == 422
