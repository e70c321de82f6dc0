"""Python checks what comes by HTTP and Lua what comes from redis-cli. They must refuse alike."""

import json

import pytest
import redis

from tests.checks import declared, group, unchanged

BAD_DOCUMENTS = [
    ([], "invalid"),
    ("text", "invalid"),
    ({"clas": ["a"]}, "invalid"),
    ({"node_id": "another"}, "invalid"),
    ({"node_id": 7}, "invalid"),
    ({"kind": "robot"}, "invalid"),
    ({"parent": "ghost"}, "unknown-parent"),
    ({"parent": "h"}, "cycle"),
    ({"parent": ["g", "G."]}, "invalid"),
    ({"parent": "g", "parent_id": "g"}, "invalid"),
    ({"parent": {"g": 1}}, "invalid"),
    ({"parent": {}}, "invalid"),
    ({"parent": [None]}, "invalid"),
    ({"parent": "http://localhost/class/g"}, "invalid"),
    ({"class": [""]}, "invalid"),
    ({"class": ["::"]}, "invalid"),
    ({"class": ["::::a"]}, "invalid"),
    ({"class": [["a"]]}, "invalid"),
    ({"class": ["a\nb"]}, "invalid"),
    ({"class": ["a\x85b"]}, "invalid"),
    ({"class": ["a"], "cancel": ["::a"]}, "invalid"),
    ({"attribute": []}, "invalid"),
    ({"attribute": {"": 1}}, "invalid"),
    ({"attribute": {"a\x00": 1}}, "invalid"),
    ({"attribute": {"a": None}, "unset": ["a"]}, "invalid"),
    ({"attribute": {"a": 2**64}}, "over-limit"),
    ({"attribute": {"a": [-(2**63) - 1]}}, "over-limit"),
    ({"class_parameter": {"a": [1]}}, "invalid"),
    ({"class_parameter": {"a": {"x": 1}, "::a": {"y": 1}}}, "invalid"),
    ({"environment": ""}, "invalid"),
    ({"environment": ["a"]}, "invalid"),
    ({"description": {}}, "invalid"),
    ({"meta": []}, "invalid"),
    ({"kind": "group", "match": " "}, "invalid"),
    ({"kind": "group", "priority": 1.5}, "invalid"),
    ({"kind": "group", "priority": 2**31}, "invalid"),
]
BAD_TEXTS = [
    b"",
    b'{"class": ["a"]',
    b'{"class": ["a"]} {}',
    b'{"class": ["a"], "class": ["b"]}',
    b'{"attribute": {"a": {"x": 1, "x": 2}}}',
    b'{"attribute": {"a": "\xff"}}',
    b'{"attribute": {"a": "\xed\xa0\x80"}}',
    rb'{"attribute": {"a": "\ud800"}}',
    rb'{"attribute": {"a": "\q"}}',
]
# YAML has a reading for these, so only Lua must refuse them.
NOT_JSON = ["NaN", "Infinity", "0x10", "01", "1.", "+1", "1e999", "[1,]", "tru", '"a\nb"']
BAD_NAMES = ["", ".", "a..", "a b", "a/b", "a\tb", "a\x7f", "a\x85", "a\xa0b", "a\u2028", "n" * 256]


@pytest.fixture(autouse=True)
def nothing_changes(gateway, store):
    gateway.load(group("g"), {"node_id": "h", "class": ["kept"]})
    with unchanged(store):
        yield
    assert declared(gateway, "h")["class"] == ["kept"]


def refusal_code(store, *call):
    with pytest.raises(redis.ResponseError, match=r"^[A-Z][A-Z-]+ ") as refusal:
        store.call(*call)
    return str(refusal.value).split()[0].lower()


@pytest.mark.parametrize(("document", "code"), BAD_DOCUMENTS, ids=ascii)
def test_a_bad_document(gateway, store, document, code):
    assert gateway.put("/node/h", document).json().get("code") == code
    assert refusal_code(store, "kvclass_put", "h", json.dumps(document)) == code


@pytest.mark.parametrize("text", BAD_TEXTS)
def test_bad_json(gateway, store, text):
    assert gateway.put("/node/h", raw=text).status in (400, 422)
    assert refusal_code(store, "kvclass_put", "h", text) in ("malformed", "invalid")


@pytest.mark.parametrize("value", NOT_JSON)
def test_lua_stores_nothing_that_gateways_could_not_read(store, value):
    code = refusal_code(store, "kvclass_put", "h", '{"attribute": {"a": ' + value + "}}")
    assert code in ("malformed", "invalid", "over-limit")


@pytest.mark.parametrize("name", BAD_NAMES, ids=lambda name: ascii(name[:8]))
def test_a_bad_node_name(gateway, store, name):
    code = gateway.post("/batch", [{"node_id": name}]).json().get("code")
    assert code in ("invalid", "over-limit")
    assert refusal_code(store, "kvclass_put", name, "{}") == code


def test_an_unknown_key_gets_a_suggestion(gateway, store):
    assert "did you mean 'attribute'" in gateway.put("/node/h", {"attributes": {}}).json()["detail"]
    with pytest.raises(redis.ResponseError, match=r"did you mean .attribute"):
        store.call("kvclass_put", "h", '{"attributes": {}}')


def test_functions_refuse_to_change_a_rule(store):
    with pytest.raises(redis.ResponseError, match="match"):
        store.call("kvclass_put", "g", '{"match": "name:*"}')


@pytest.mark.parametrize(
    "call",
    [
        ["kvclass_put"],
        ["kvclass_put", "h"],
        ["kvclass_put", "h", "{}", "ACTOR"],
        ["kvclass_put", "h", "{}", "ACTRO", "me"],
        ["kvclass_put", "h", "{}", "COMMENT", b"\xff"],
        ["kvclass_put", b"\xff", "{}"],
        ["kvclass_delete"],
        ["kvclass_add_member", "c"],
        ["kvclass_add_member", "", "h"],
        ["kvclass_remove_member", "kept", "h", "CANCEL", "perhaps"],
        ["kvclass_resolve"],
    ],
    ids=ascii,
)
def test_a_bad_call(store, call):
    assert refusal_code(store, *call) in ("invalid", "malformed")


def test_a_mistyped_namespace_is_not_a_new_store(store):
    with pytest.raises(redis.ResponseError, match=r"^[A-Z][A-Z-]+ "):
        store.client.fcall("kvclass_put", 1, "{kvclas}", "h", "{}")
