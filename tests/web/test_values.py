"""What was written comes back, whichever way it goes in and out."""

import json

import pytest
import yaml

from tests.checks import declared, problem, resolve, unchanged
from tests.support import HARD_VALUES, PREFIX, exact

EDGES = [-(2**63), 2**64 - 1, -0.0, 5e-324, 1.7976931348623157e308, "\x00", "a/b", {"": {"<<": 1}}]
VALUES = {f"v{n:02}": value for n, value in enumerate(HARD_VALUES + EDGES)}
DOCUMENT = {"class": ["c"], "attribute": VALUES, "class_parameter": {"c": VALUES}, "meta": VALUES}


def put_each(gateway, store):
    gateway.put("/node/g", DOCUMENT | {"attribute": {}}).ok()
    for key, value in VALUES.items():
        gateway.put(f"/node/g/attribute/{key}", value).ok()


def put_our_own_yaml(gateway, store):
    gateway.put("/node/g", DOCUMENT).ok()
    text = gateway.get("/node/g", view="declared", format="yaml").body
    gateway.delete("/node/g").ok()
    gateway.put("/node/g", raw=text).ok()


WRITERS = {
    "json": lambda gateway, store: gateway.put("/node/g", DOCUMENT).ok(),
    "batch": lambda gateway, store: gateway.load(DOCUMENT | {"node_id": "g"}),
    "one attribute": put_each,
    "our yaml": put_our_own_yaml,
    "function": lambda gateway, store: store.call("kvclass_put", "g", json.dumps(DOCUMENT)),
    "function, raw and indented": lambda gateway, store: store.call(
        "kvclass_put", "g", json.dumps(DOCUMENT, ensure_ascii=False, indent=1)
    ),
}


def assert_intact(found):
    assert {k: exact(v) for k, v in found.items()} == {k: exact(v) for k, v in VALUES.items()}


@pytest.mark.parametrize("writer", WRITERS)
def test_hard_values_come_back_exactly(gateway, store, writer):
    WRITERS[writer](gateway, store)
    gateway.put("/node/h", {"parent": "g"}).ok()
    for entry in (
        declared(gateway, "g"),
        gateway.get("/node/h").ok(),
        yaml.safe_load(gateway.get("/node/h", format="yaml").body),
        resolve(store, "h"),
        *map(json.loads, gateway.get("/export", view="resolved").body.splitlines()),
    ):
        assert_intact(entry["attribute"])
        assert_intact(entry["class_parameter"]["c"])
    assert_intact(declared(gateway, "g")["meta"])
    stored = store.client.hgetall(f"{PREFIX}:attributes:g")
    assert_intact({key: json.loads(text) for key, text in stored.items()})


def test_hard_values_reach_the_enc_document(gateway):
    values = {f"v{n:02}": value for n, value in enumerate(HARD_VALUES)}
    gateway.put("/node/h", {"attribute": values}).ok()
    assert exact(yaml.safe_load(gateway.get("/enc/h").body)["parameters"]) == exact(
        {**values, "kvclass_tags": []}
    )


@pytest.mark.parametrize(
    "text", ["52:54:00:21:43:05", "0750", "2.10", "2031-04-09", "::1", "1e3", "0x1F", "1_000"]
)
def test_a_plain_scalar_that_would_not_print_back_stays_text(gateway, text):
    gateway.put("/node/h", raw=f"attribute:\n  v: {text}\n").ok()
    assert gateway.get("/node/h").ok()["attribute"] == {"v": text}
    assert yaml.safe_load(gateway.get("/enc/h").body)["parameters"] == {
        "v": text,
        "kvclass_tags": [],
    }
    assert text in gateway.get("/cfengine/h").text


def test_keys_and_names_are_text(gateway):
    body = """
- {node_id: 2031, kind: group, class: [no, 1.10], attribute: {windows: {2031-05-01: patch, 1: a}}}
- {node_id: 0417, parent: 2031}
- {node_id: no, parent: [2031]}
"""
    gateway.post("/batch", raw=body).ok()
    assert gateway.get("/class/no").ok()["member"] == ["0417", "no"]
    entry = gateway.get("/node/no").ok()
    assert entry["class"] == ["1.10", "no"]
    assert entry["attribute"] == {"windows": {"2031-05-01": "patch", "1": "a"}}


def test_a_doubtful_scalar_earns_a_warning_that_names_its_key(gateway):
    reply = gateway.put("/node/h", raw="attribute: {release: 1.10, country: no, port: 22}").ok()
    found = gateway.get("/node/h").ok()["attribute"]
    assert exact(found) == exact({"release": "1.10", "country": False, "port": 22})
    warnings = " ".join(reply["warning"])
    assert "release" in warnings
    assert "country" in warnings
    assert "port" not in warnings


def test_a_duplicate_yaml_key_is_an_error(gateway, store):
    with unchanged(store):
        problem(gateway.put("/node/h", raw="attribute:\n  rack: a\n  rack: b\n"), 400, "rack")


def test_null_empty_and_absent_are_three_things(gateway):
    def after(method, body):
        parameters = {"mail": {"relay": "r1", "port": 25}}
        gateway.put("/node/h", {"class": ["mail"], "class_parameter": parameters}).ok()
        gateway.request(method, "/node/h", body).ok()
        return gateway.get("/node/h").ok().get("class_parameter", {}).get("mail")

    assert after("PATCH", {"class_parameter": {"mail": {"relay": None}}}) == {"port": 25}
    to_null = [{"op": "replace", "path": "/class_parameter/mail/port", "value": None}]
    assert after("PATCH", to_null) == {"relay": "r1", "port": None}
    assert after("PATCH", {"class_parameter": {"mail": {}}}) == {"relay": "r1", "port": 25}
    assert after("PUT", {"class": ["mail"], "class_parameter": {"mail": {}}}) is None
