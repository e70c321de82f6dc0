import json

import pytest

from tests.checks import group, members, problem, unchanged


def test_any_order_makes_one_revision(gateway, store):
    gateway.load(group("old"), {"node_id": "moved", "parent": "old"})
    reply = gateway.load(
        {"node_id": "old", "delete": True},
        {"node_id": "moved", "parent": "middle"},
        group("middle", parent="top"),
        group("top", **{"class": ["c"]}),
    )
    assert [reply[key] for key in ("revision", "created", "updated", "deleted")] == [2, 2, 1, 1]
    assert members(store, "c") == {"moved"}


def test_a_parent_and_its_child_can_swap_places(gateway, store):
    gateway.load({"node_id": "a", "class": ["x"]}, {"node_id": "b", "parent": "a"})
    gateway.load({"node_id": "a", "parent": "b"}, {"node_id": "b", "class": ["y"]})
    assert (members(store, "x"), members(store, "y")) == (set(), {"a", "b"})


@pytest.mark.parametrize(
    ("bad", "status", "word"),
    [
        ([{"node_id": "x", "parent": "ghost"}], 422, "ghost"),
        ([{"node_id": "xx", "parent": "yy"}, {"node_id": "yy", "parent": "xx"}], 409, "yy"),
        ([{"node_id": "top", "delete": True}], 409, "kid"),
        ([{"node_id": "culprit", "clas": []}], 422, "culprit"),
        ([{"class": ["c"]}], 422, "node_id"),
        ([{"node_id": "OAK", "class": ["a"]}, {"node_id": "oak", "class": ["b"]}], 422, "oak"),
    ],
)
def test_one_bad_document_refuses_them_all(gateway, store, bad, status, word):
    gateway.load(group("top"), {"node_id": "kid", "parent": "top"})
    good = [{"node_id": "fine", "class": ["c"]}, {"attribute_id": "v", "merge": "deep"}]
    with unchanged(store):
        problem(gateway.post("/batch", good + bad), status, word)


def test_an_export_loads_into_an_empty_store(gateway, start_gateway):
    gateway.load(
        {"node_id": "a", "parent": "z", "attribute": {"v": ["2.10"]}},
        group("z", attribute={"v": [1.0]}, **{"class": ["tag"]}),
        {"attribute_id": "v", "merge": "unique"},
        {"class_id": "tag", "puppet": False},
    )
    exported = gateway.get("/export", view="declared").body
    items = [json.loads(line) for line in exported.splitlines()]
    assert [item.get("node_id") for item in items] == [None, None, "z", "a"]
    other = start_gateway()
    other.load(*items)
    assert other.get("/export", view="declared").body == exported
    assert other.get("/enc/a").body == gateway.get("/enc/a").body
