"""An attribute's JSON Schema."""

import json
import socket

import pytest

from tests.code.site import FLEET, refusal

PORT = {"type": "integer", "maximum": 65535}


@pytest.fixture
def fleet(gateway):
    gateway.load(*FLEET)
    return gateway


def test_values_must_fit(fleet):
    setting = fleet.put("/attribute/port", {"schema": PORT}).ok()["revision"]
    assert fleet.get("/attribute/port").ok()["schema"] == PORT
    problem = refusal(fleet.put("/node/base/attribute/port", "80"))
    assert problem["hosts"] == 3
    assert "'port' does not fit its schema: the value is not of type" in problem["detail"]
    refusal(fleet.put("/node/web1/attribute/port", 65536))
    refusal(fleet.put("/attribute/port/value", "x", q="parent:web"))
    refusal(fleet.put("/node/empty", {"kind": "group", "attribute": {"port": "x"}}))
    fleet.put("/node/base/attribute/port", 80).ok()
    fleet.post(f"/history/{setting}/revert").ok()
    fleet.put("/node/web1/attribute/port", "x").ok()


def test_a_schema_that_stored_values_do_not_fit(fleet):
    fleet.put("/node/web/attribute/port", "x").ok()
    assert refusal(fleet.put("/attribute/port", {"schema": PORT}))["hosts"] == 2
    fleet.put("/attribute/port", {"schema": PORT}, unchecked="true").ok()
    fleet.put("/node/web/attribute/other", 1).ok()
    fleet.put("/attribute/port", {"sensitive": False}).ok()
    assert refusal(fleet.patch("/node/db1", {"parent": "web"}))["hosts"] == 1
    assert [one["count"] for one in fleet.get("/lint").ok() if one["check"] == "schema"] == [3]
    fleet.put("/attribute/port", {"schema": None}).ok()
    assert "schema" not in fleet.get("/attribute/port").ok()


def test_it_is_the_merged_value_that_must_fit(fleet):
    fleet.put("/attribute/db", {"merge": "deep", "schema": {"required": ["host", "port"]}}).ok()
    refusal(fleet.put("/node/web/attribute/db", {"host": "a"}))
    fleet.put("/node/base/attribute/db", {"host": "a", "port": 1}).ok()
    fleet.put("/node/web/attribute/db", {"host": "b"}).ok()
    assert refusal(fleet.put("/attribute/db", {"merge": "replace"}))["hosts"] == 2


def test_no_message_tells_of_a_sensitive_value(fleet):
    schema = {"properties": {"a": {}}, "additionalProperties": False}
    fleet.put("/attribute/keys", {"sensitive": True, "schema": schema}).ok()
    reply = fleet.put("/node/web/attribute/keys", {"hunter2": "hunter2"})
    refusal(reply)
    fleet.put("/node/web/attribute/keys", {"hunter2": "hunter2"}, unchecked="true").ok()
    assert "hunter2" not in reply.text + fleet.get("/lint").text


def test_a_pattern_takes_linear_time(fleet):
    fleet.put("/attribute/name", {"schema": {"pattern": "^(a+)+$"}}).ok()
    refusal(fleet.put("/node/web1/attribute/name", "a" * 5000 + "!"))


@pytest.mark.parametrize(
    "schema",
    ["{}", {"type": "strin"}, {"pattern": "(?=a)"}, {"$ref": "#/no"}, {"title": "x" * 70_000}],
)
def test_a_bad_schema_is_refused(fleet, schema):
    reply = fleet.put("/attribute/port", {"schema": schema})
    assert (reply.status, reply.json()["detail"][:6]) == (422, "schema")


def doubling(levels, prefix="#/$defs/"):
    steps = {
        f"d{n}": {"$anchor": f"d{n}", "allOf": [{"$ref": f"{prefix}d{n + 1}"}] * 2}
        for n in range(levels)
    }
    return {"$defs": {**steps, f"d{levels}": {"$anchor": f"d{levels}"}}, "$ref": f"{prefix}d0"}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (doubling(20), "20,000 checks"),
        (doubling(20, "#"), "20,000 checks"),
        ({"allOf": [{"items": {"$ref": "#"}}] * 2}, "20,000 checks"),
        ({"anyOf": [{"$ref": "#"}]}, "loop"),
        ({"allOf": [{"$id": "inner", **doubling(20)}]}, "only its top"),
    ],
)
def test_a_schema_whose_references_multiply_is_refused(fleet, schema, cause):
    reply = fleet.put("/attribute/port", {"schema": schema}, dry_run="true")
    assert (reply.status, cause in reply.json()["detail"]) == (422, True)


def test_a_schema_may_refer_to_itself(fleet):
    again = {"$ref": "#"}
    pair = {"type": "object", "properties": {"left": again, "right": again}}
    fleet.put(
        "/attribute/tree", {"schema": {"anyOf": [PORT, pair, {"type": "array", "items": again}]}}
    ).ok()
    fleet.put("/node/web1/attribute/tree", {"left": [1, {"right": 2}]}).ok()
    refusal(fleet.put("/node/web1/attribute/tree", {"left": [1, {"right": "2"}]}))


def test_nothing_is_fetched(fleet, tmp_path):
    (file := tmp_path / "schema.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        for schema in ({"$ref": url}, {"$schema": url}, {"$ref": file.as_uri()}):
            assert fleet.put("/attribute/port", {"schema": schema}).status == 422
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    local = {"$defs": {"port": PORT}, "$ref": "#/$defs/port"}
    fleet.put("/attribute/port", {"schema": local}).ok()
    refusal(fleet.put("/node/web1/attribute/port", "x"))


def test_the_command_sets_it_and_export_and_backup_keep_it(fleet, tmp_path):
    schema = {"enum": [[], {}, 2**63 - 1, 1.5, None]}
    (file := tmp_path / "schema.json").write_text(json.dumps(schema))
    assert fleet.run("kvclass", "attribute", "set", "odd", "--schema", file).returncode == 0
    export, backup = fleet.run("kvclass", "export").stdout, fleet.get("/backup").body
    for bring_back in (
        lambda: fleet.run("kvclass", "import", "-", input=export),
        lambda: fleet.post("/restore", raw=backup, force="true"),
    ):
        assert fleet.run("kvclass", "attribute", "set", "odd", "--no-schema").returncode == 0
        assert fleet.get("/attribute/odd").status == 404
        bring_back()
        assert fleet.get("/attribute/odd").ok()["schema"] == schema
