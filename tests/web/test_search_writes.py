from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.model import limits
from tests.checks import declared, group, problem, revision, unchanged
from tests.support import exact


@pytest.fixture
def fleet(gateway):
    gateway.load(
        group("web", attribute={"site": "ams", "rack": 0}),
        {"node_id": "web1", "parent": "web", "unset": ["rack"], "description": "kept"},
        {"node_id": "web2", "parent": "web", "cancel": ["ntp"]},
        {"node_id": "db1"},
    )
    return gateway


def test_a_class_is_given_to_the_matching_hosts(fleet, store):
    with unchanged(store):
        assert fleet.post("/class/ntp", q="name:*", dry_run="true").ok()["affected"] == 2
        problem(fleet.post("/class/ntp", q="name:*", max_affected=1), 409, "max_affected")
        problem(fleet.post("/class/ntp", {"member": ["db1"]}, q="site:ams"), 422, "not both")
        problem(fleet.put("/class/ntp", q="site:ams"), 400, "'q'")
    reply = fleet.post("/class/ntp", q="site:ams").ok()
    assert (reply["hosts"], reply["added"], reply["skipped"]) == (2, 1, ["web2"])
    assert fleet.get("/class/ntp").ok()["member"] == ["web1"]
    assert fleet.post("/class/ntp", q="site:osl").ok()["warning"] == ["no host matches q"]


def test_an_attribute_is_set_in_one_revision(fleet, store):
    value, path, before = [9007199254740993, 1.0], "/attribute/rack/value", revision(store)
    with unchanged(store):
        assert fleet.put(path, value, q="site:ams", dry_run="true").ok()["affected"] == 2
        problem(fleet.put(path, value, q="site:ams", max_affected=1), 409, "max_affected")
        problem(fleet.put(path, "<kvclass:redacted>", q="site:ams"), 422, "marker")
    reply = fleet.put(path, value, q="site:ams").ok()
    assert (reply["revision"], reply["hosts"], reply["updated"]) == (before + 1, 2, 2)
    assert exact(fleet.get("/attribute/rack").ok()["value"]) == exact(
        {"web1": value, "web2": value}
    )
    assert declared(fleet, "web1")["description"] == "kept"
    assert not fleet.put(path, value, q="site:ams").ok()["changed"]


@pytest.mark.parametrize(
    ("q", "word"), [("", "name:*"), (" ", "name:*"), ("-sight:ams", "sight"), ("-fact.x:1", "x")]
)
def test_a_doubtful_query_changes_nothing(fleet, store, q, word):
    with unchanged(store):
        problem(fleet.post("/class/ntp", q=q), 422, word)
        problem(fleet.put("/attribute/rack/value", 1, q=q), 422, word)
        problem(fleet.put("/attribute/rack/value", 1), 422, "name:*")


def test_racing_writes_are_all_kept(fleet):
    def write(n):
        if n % 2:
            return fleet.put(f"/attribute/a{n}/value", n, q="site:ams").ok()
        return fleet.put(f"/node/web1/attribute/a{n}", n).ok()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(16)))
    assert declared(fleet, "web1")["attribute"] == {f"a{n}": n for n in range(16)}


def test_too_much_for_one_revision_is_refused(gateway, store):
    gateway.load(*({"node_id": f"h{n}"} for n in range(70)))
    with unchanged(store):
        large = "x" * (limits.DOCUMENT_BYTES // 2)
        problem(gateway.put("/attribute/a/value", large, q="name:*"), 413, "group")
