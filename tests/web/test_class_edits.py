"""PATCH and rename of a class."""

import pytest

from tests.access.office import holder
from tests.checks import declared, group, members, problem, resolve, revision, unchanged
from tests.jobs import by_http


@pytest.fixture(autouse=True)
def site(gateway):
    load_site(gateway)


@pytest.fixture
def admin(start_gateway):
    """On a gateway of its own, since a token closes it for good."""
    gateway = start_gateway()
    load_site(gateway)
    return holder(gateway, "ops", "admin")


def load_site(gateway):
    gateway.load(
        group("base", **{"class": ["db"]}, class_parameter={"db": {"password": "hush"}}),
        {"node_id": "child", "parent": "base", "class": ["db"]},
        {"node_id": "heir", "parent": "base"},
        {"node_id": "out", "parent": "base", "cancel": ["db"]},
        {"node_id": "own", "class": ["db"]},
        {"node_id": "other"},
        {"class_id": "db", "description": "Data", "puppet": False},
        {"attribute_id": "db::password", "sensitive": True},
    )


def test_a_patch_adds_and_removes_in_one_revision(gateway, store):
    done = gateway.patch("/class/db", {"add": ["other", "out"], "remove": "own"}).ok()
    assert (done["added"], done["removed"], done["skipped"]) == (1, 1, ["out"])
    assert (members(store, "db"), revision(store)) == ({"child", "heir", "other"}, 2)


def test_a_parent_and_its_child_leave_together(gateway, store):
    done = gateway.patch("/class/db", {"remove": ["child", "base"], "add": ["heir"]}).ok()
    assert (done["removed"], members(store, "db")) == (2, {"heir", "own"})


def test_an_inherited_class_needs_cancel(gateway, store):
    with unchanged(store):
        problem(gateway.patch("/class/db", {"remove": ["own", "child"]}), 409, "child", "base")
    gateway.patch("/class/db", {"remove": ["own", "child", "out"]}, cancel="true").ok()
    assert (members(store, "db"), declared(gateway, "own")["cancel"]) == ({"heir"}, ["db"])


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/class/db", {"add": ["own"], "remove": ["OWN"]}, "both"),
        ("/class/db", {"remove": ["own", "ghost"]}, "ghost"),
        ("/class/db", {"member": ["own"]}, "member"),
        ("/class/db", {"add": [{}]}, "in add"),
        ("/class/bd", {"remove": ["own"]}, "no class"),
    ],
)
def test_a_bad_patch_changes_nothing(gateway, store, path, body, words):
    with unchanged(store):
        refusal = gateway.patch(path, body)
    assert 400 <= refusal.status < 500 and words in refusal.text


def test_a_patch_stays_within_the_scopes(admin, redis_server):
    store = redis_server
    by_class, by_node = holder(admin, "a", "class:db"), holder(admin, "b", "node:o*")
    with unchanged(store):
        problem(by_class.patch("/class/db", {"remove": ["base"]}), 403)
        problem(by_node.patch("/class/db", {"remove": ["own", "child"]}, cancel="true"), 403)
        assert (
            "base" not in problem(by_class.patch("/class/db", {"remove": ["heir"]}), 409)["detail"]
        )
    by_node.patch("/class/db", {"remove": ["own"], "add": ["other"]}).ok()
    assert members(store, "db") == {"child", "heir", "other"}


def test_all_of_a_class_follows_its_name_and_comes_back(gateway, store):
    before = gateway.get("/export", kind="host").text, declared(gateway, "base")
    preview = gateway.post("/class/db/rename", {"to": "sql"}, dry_run="true").ok()
    gateway.post("/class/db/rename", {"to": "sql"}, if_effect=preview["effect"]).ok()
    assert (members(store, "sql"), members(store, "db")) == ({"child", "heir", "own"}, set())
    assert declared(gateway, "out")["cancel"] == ["sql"]
    assert resolve(store, "heir")["class_parameter"] == {"sql": {"password": "hush"}}
    listed = gateway.get("/class", settings="true").ok()
    assert listed == [{"class_id": "sql", "count": 3, "description": "Data", "puppet": False}]
    assert gateway.post("/history/2/revert").ok()["revision"] == 3
    assert (gateway.get("/export", kind="host").text, declared(gateway, "base")) == before
    assert gateway.get("/class/db").ok()["puppet"] is False
    assert gateway.get("/class/sql").status == 404
    assert gateway.get("/check").ok()["problem"] == []


def test_a_secret_stays_hidden_through_a_rename_and_its_revert(admin):
    plan, _ = holder(admin, "ci", "plan"), holder(admin, "owner", "class:db")
    assert "hush" not in str(plan.post("/class/db/rename", {"to": "sql"}, dry_run="true").ok())
    done = admin.post("/class/db/rename", {"to": "sql"}).ok()
    assert "owner" in done["warning"][0]
    assert "hush" not in plan.get("/export").text
    admin.post(f"/history/{done['revision']}/revert").ok()
    assert "hush" not in str(plan.get("/history").ok())


def test_a_rename_does_not_merge_or_strand_a_stored_query(gateway, store):
    gateway.load({"node_id": "other", "cancel": ["taken"]})
    by_http.define(gateway, "backup", when="class:db", on=[]).ok()
    gateway.put("/report/saved/all", {"by": ["class"], "q": "class:d*"}).ok()
    with unchanged(store):
        problem(gateway.post("/class/db/rename", {"to": "taken"}, force="true"), 409, "already")
        problem(gateway.post("/class/db/rename", {"to": "sql"}), 409, "queue backup", "report all")
        problem(gateway.post("/class/none/rename", {"to": "new"}), 404)
    by_http.define(gateway, "backup", when="class:db OR class:data", on=[]).ok()
    assert gateway.post("/class/db/rename", {"to": "data"}).ok()["changed"]


def test_a_whole_fleet_is_renamed_and_reverted_in_one_revision_each(gateway, store):
    hosts = [f"h{number}" for number in range(30_000)]
    gateway.put("/class/all", {"member": hosts}, unknown="create").ok()
    assert gateway.post("/class/all/rename", {"to": "each"}).ok()["revision"] == 3
    assert len(members(store, "each")) == len(hosts)
    assert gateway.post("/history/3/revert").ok()["revision"] == 4
    assert (len(members(store, "all")), members(store, "each")) == (len(hosts), set())
