import ast
import gzip
import json
import re
import subprocess
import uuid

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from kvclass import errors
from kvclass.server.app import ROUTES
from kvclass.web.description import document
from tests.jobs import by_http
from tests.support import BIN, ROOT

FLEET = [
    {"node_id": "default", "kind": "group", "class": ["base"]},
    {"node_id": "web", "kind": "group", "class": ["ntp"], "class_parameter": {"ntp": {"a": [1]}}},
    {"node_id": "web1", "parent": "web", "attribute": {"rack": "r1"}, "environment": "live"},
    {"node_id": "web2", "parent": ["web", "default"], "cancel": ["ntp"], "unset": ["rack"]},
]
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
# Most requests name something that exists; the rest keep their generated names.
CONFIG = """
[dictionaries]
nodes = {values = ["web1", "web2", "web", "default"]}
classes = {values = ["ntp", "base"]}
attributes = {values = ["rack"]}
revisions = {values = [1, 2, 3]}
queues = {values = ["dns"]}
jobs = {values = ["1", "2"]}
[parameters]
"path.queue" = {dictionary = "queues", probability = 0.8}
"path.job" = {dictionary = "jobs", probability = 0.8}
"path.node" = {dictionary = "nodes", probability = 0.8}
"path.class" = {dictionary = "classes", probability = 0.8}
"path.attribute" = {dictionary = "attributes", probability = 0.8}
"path.revision" = {dictionary = "revisions", probability = 0.8}
"""


def operations():
    return {
        f"{method.upper()} {path}": operation
        for path, by_method in document(ROUTES)["paths"].items()
        for method, operation in by_method.items()
    }


def query_names(operation):
    return {each["name"] for each in operation["parameters"] if each["in"] == "query"}


def test_the_served_description_is_valid(gateway):
    served = gateway.get("/openapi.json").ok()
    assert served == document(ROUTES)
    OpenAPIV31SpecValidator(served).validate()


def test_the_description_is_compressed_for_those_who_ask(gateway):
    packed = gateway.get("/openapi.json", headers={"Accept-Encoding": "gzip"})
    assert json.loads(gzip.decompress(packed.body)) == document(ROUTES)


def test_every_member_that_a_refusal_is_given_is_described():
    refusals = {*filter(lambda name: name[0].isupper(), vars(errors)), "BadTable"}
    given = {
        keyword.arg
        for path in (ROOT / "kvclass").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in refusals
        for keyword in node.keywords
    }
    for path in (ROOT / "lua").glob("*.lua"):
        for call in re.findall(r"refusal\.raise\(.*?\)\n", path.read_text(), re.DOTALL):
            given.update(re.findall(r"(\w+) = ", call))
    assert {"new_class", "child"} <= given
    assert given <= {None, *document(ROUTES)["components"]["schemas"]["Problem"]["properties"]}


def test_routes_and_description_agree():
    routed = {f"{route.method} {route.path}": set(route.query) for route in ROUTES}
    described = {name: query_names(operation) for name, operation in operations().items()}
    differences = [
        f"{name}: routed {routed.get(name)}, described {described.get(name)}"
        for name in sorted(routed | described)
        if routed.get(name) != described.get(name)
    ]
    assert not differences, "\n".join(differences)
    assert all(operation["summary"] for operation in operations().values())


# Reads have a fleet to themselves, which no generated write has emptied.
@pytest.mark.parametrize("methods", ["GET", "PUT|POST|PATCH|DELETE"])
def test_generated_requests_get_the_described_replies(start_gateway, tmp_path, methods):
    gateway = start_gateway()
    gateway.load(*FLEET)
    by_http.report(gateway, by_http.passed(by_http.running_job(gateway, gateway), ip="10.0.0.1"))
    by_http.start(gateway, "dns", "web2")
    # Under a name that no generated request will revoke. An admin also writes in a freeze.
    holder = {"name": f"fuzzer-{uuid.uuid4()}", "scope": "admin"}
    credential = f"Authorization: Bearer {gateway.post('/token', holder).ok()['token']}"
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [BIN / "schemathesis", "run", f"{gateway.url}/openapi.json", "--url", gateway.url]
    command += ["--seed", "1", "--max-examples", "15", "--phases", "examples,fuzzing"]
    command += ["--checks", CHECKS, "--include-method-regex", methods, "--no-shrink"]
    command += ["--generation-database", "none", "--suppress-health-check", "all"]
    command += ["--max-redirects", "0", "--request-timeout", "30", "--header", credential]
    for name, operation in operations().items():
        # The gateway would send to whatever URL was made up for a webhook.
        if operation.get("x-endless") or name == "PUT /webhook/{webhook}":
            command += ["--exclude-name", name]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr + gateway.log.read_text()
