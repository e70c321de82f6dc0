"""The keys, functions, history and announcements that people use from redis-cli."""

import json

import pytest
import redis

from tests.checks import announcements, declared, group, members, resolve, revision, unchanged
from tests.support import PREFIX

WRITES = [
    ["kvclass_put", "H.", '{"parent": "g"}'],
    ["kvclass_delete", "H."],
    ["kvclass_add_member", "::db", "H."],
    ["kvclass_remove_member", "::own", "H."],
    ["kvclass_remove_member", "role::web", "H.", "CANCEL", "true"],
]


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load(
        group("g", attribute={"site": "ams"}, **{"class": ["role::web"]}),
        {"node_id": "h", "parent": "g", "class": ["own"], "attribute": {"rack": "r1", "u": [1]}},
        {"node_id": "other", "parent": "g"},
    )


def last_history(store):
    ((entry_id, fields),) = store.client.xrevrange(f"{PREFIX}:history", count=1)
    return entry_id, " ".join(fields.values())


def test_keys(store):
    client = store.client
    assert all(key.startswith(f"{PREFIX}:") for key in client.scan_iter())
    assert members(store, "role::web") == {"h", "other"}
    assert client.sdiff(f"{PREFIX}:members:role::web", f"{PREFIX}:members:own") == {"other"}
    assert client.smembers(f"{PREFIX}:classes:h") == {"own"}
    assert client.hgetall(f"{PREFIX}:attributes:h") == {"rack": '"r1"', "u": "[1]"}
    assert revision(store) == 1


def test_resolve(store):
    assert resolve(store, "H.") == {
        "node_id": "h",
        "parent": "/node/g",
        "class": ["own", "role::web"],
        "attribute": {"rack": "r1", "site": "ams", "u": [1]},
    }
    assert list(resolve(store, "h")["attribute"]) == ["rack", "site", "u"]
    with pytest.raises(redis.ResponseError, match=r"^NOT-FOUND .*ghost"):
        resolve(store, "ghost")


def test_listings_are_sorted_alike_whatever_the_locale_of_redis(gateway, store):
    names = ["B", "Z_", "a", "a-b", "a::b", "ab", "é"]
    gateway.put("/node/h", {"class": names[::-1], "attribute": dict.fromkeys(names[::-1])}).ok()
    assert resolve(store, "h")["class"] == list(resolve(store, "h")["attribute"]) == names


@pytest.mark.parametrize("call", WRITES, ids=" ".join)
def test_a_write_is_recorded_and_announced(store, call):
    with announcements(store) as heard:
        assert store.call(*call, "ACTOR", "night-job", "COMMENT", "ticket 4711") == 2
    entry_id, recorded = last_history(store)
    assert (entry_id, revision(store)) == ("2-0", 2)
    assert "night-job" in recorded
    assert "ticket 4711" in recorded
    (message,) = heard
    assert message["revision"] == 2
    assert '"h"' in json.dumps(message)


def test_history_holds_before_and_after(gateway, store):
    gateway.put("/node/h/attribute/rack", "r2", comment="moved it").ok()
    _, recorded = last_history(store)
    assert all(text in recorded for text in ('"r1"', '"r2"', "moved it"))


def test_an_announcement_names_the_edited_node_not_its_descendants(gateway, store):
    with announcements(store) as heard:
        gateway.put("/class/new/member/g").ok()
    assert '"g"' in json.dumps(heard)
    assert '"other"' not in json.dumps(heard)


def test_an_announcement_stays_small(gateway, store):
    with announcements(store) as heard:
        gateway.load(*({"node_id": f"host{n}.example.com"} for n in range(2000)))
    assert len(heard) == 1
    assert len(json.dumps(heard)) < 16_000


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (["kvclass_delete", "g"], "^HAS-CHILDREN "),
        (["kvclass_delete", "ghost"], "^NOT-FOUND .*ghost"),
        (["kvclass_add_member", "c", "ghost"], "^NOT-FOUND .*ghost"),
        (["kvclass_remove_member", "role::web", "h"], r"^STILL-INHERITED .*\bg\b"),
        (["kvclass_put", "g", '{"parent": "h"}'], r"^CYCLE .*\bg\b.*\bh\b"),
    ],
)
def test_a_refusal_changes_and_announces_nothing(store, call, error):
    with unchanged(store), announcements(store) as heard:  # noqa: SIM117
        with pytest.raises(redis.ResponseError, match=error):
            store.call(*call)
    assert heard == []


@pytest.mark.parametrize(
    "document",
    [
        {"kind": "GROUP", "parent_id": "https://kv.example.com/api/node/G/", "class": "::a"},
        {"parent": "/node/%67", "class": ["b", "a", "b"], "cancel": "c", "unset": "d"},
        dict.fromkeys(["node_id", "kind", "parent", "class", "attribute", "environment", "meta"]),
        {"description": "", "meta": {}, "class_parameter": {"::a": {"x": []}, "b": {}, "c": None}},
        {"attribute": {"é": {"z": "é/\x7f", "a": 1e22}}, "description": "two\nlines"},
    ],
    ids=ascii,
)
def test_lua_and_python_read_a_document_alike(gateway, store, document):
    store.call("kvclass_put", "new", json.dumps(document))
    by_function = declared(gateway, "new")
    assert not gateway.put("/node/new", document).ok()["changed"]
    assert gateway.put("/node/twin", document).status == 201
    assert declared(gateway, "twin") == by_function | {"node_id": "twin"}


def test_check_finds_and_repairs_a_raw_edit(gateway, store):
    assert gateway.get("/check").ok()["problem"] == []
    store.client.srem(f"{PREFIX}:members:role::web", "other")
    store.client.sadd(f"{PREFIX}:members:own", "intruder")
    with unchanged(store):
        found = " ".join(gateway.get("/check").ok()["problem"])
    assert "other" in found
    assert "intruder" in found
    gateway.post("/check").ok()
    assert (members(store, "role::web"), members(store, "own")) == ({"h", "other"}, {"h"})
    assert gateway.get("/check").ok()["problem"] == []


def test_namespaces_keep_stores_apart(redis_server, start_gateway):
    usual, second = start_gateway(), start_gateway("--namespace", "lab")
    second.put("/node/h", {"class": ["c"]}).ok()
    assert redis_server.client.smembers("{lab}:members:c") == {"h"}
    assert usual.get("/node").ok() == []


def test_another_spelling_of_a_value_is_no_change(store):
    first = store.call("kvclass_put", "h", '{"attribute": {"k": {"a": [1.50, "\\u00e9", 1]}}}')
    assert store.call("kvclass_put", "h", '{"attribute":{"k":{"a":[1.5,"é",1]}}}') == first
    assert store.call("kvclass_put", "h", '{"attribute":{"k":{"a":[1.5,"é",1.0]}}}') == first + 1
