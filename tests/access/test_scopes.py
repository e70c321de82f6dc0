"""Every route against every scope. A new route needs a row in TABLE."""

import contextlib
import http.client
import json
import re
from typing import NamedTuple

import pytest

from kvclass.pe.groups import ROOT_ID
from kvclass.server.app import ROUTES
from tests.access.office import SCOPES
from tests.jobs.by_http import sha256
from tests.pe import support as pe

# Each is within the reach of every narrow scope in office.py.
NAMES = {
    "node": "app-1",
    "class": "billing::db",
    "attribute": "rack",
    "revision": "1",
    "group": ROOT_ID,
    "report": "racks",
    "token": "enc",
    "person": "person:nobody",
    "environment": "production",
    "queue": "dns",
    "webhook": "chat",
    "job": "1",
    "sha256": sha256(b"dns"),
}


class Row(NamedTuple):
    allowed: str  # Besides admin.
    body: object = None
    query: str = ""
    admitted_as: int | None = None  # For a handler that refuses this request itself.
    names: dict | None = None  # In place of NAMES.


SIGNED_IN = " ".join(SCOPES)
LOOKUP = "read enc node host self"
FACTS = {"facts": {"os": "plan9"}}
STATE = "lease={lease}&handler=a"

TABLE = {
    "GET /healthz": Row(f"nobody {SIGNED_IN}"),
    "GET /readyz": Row(f"nobody {SIGNED_IN}"),
    "GET /openapi.json": Row(SIGNED_IN),
    "GET /session": Row(f"nobody {SIGNED_IN}"),
    "POST /session": Row(f"nobody {SIGNED_IN}", {}, admitted_as=422),
    "DELETE /session": Row(f"nobody {SIGNED_IN}"),
    "GET /session/oidc": Row(f"nobody {SIGNED_IN}", admitted_as=404),
    "GET /session/callback": Row(f"nobody {SIGNED_IN}", admitted_as=404),
    "GET /session/login": Row(f"nobody {SIGNED_IN}"),
    "POST /session/login": Row(SIGNED_IN, {"key": "0" * 64}, admitted_as=409),
    "GET /person": Row(""),
    "DELETE /person/{person}": Row("", admitted_as=404),
    "POST /token/{token}/rotate": Row(""),
    "GET /whoami": Row(SIGNED_IN),
    "GET /metrics": Row("read"),
    "GET /audit": Row(""),
    "GET /change": Row("read approve class node host self"),
    "GET /change/{change}": Row("read approve"),
    "GET /change/{change}/effect": Row("read approve"),
    "POST /change/{change}/approve": Row("approve", admitted_as=409),
    "POST /change/{change}/reject": Row("approve", admitted_as=409),
    "POST /change/{change}/pause": Row("approve"),
    "POST /change/{change}/resume": Row("approve", admitted_as=409),
    "POST /change/{change}/promote": Row("approve", admitted_as=409),
    "POST /change/{change}/abort": Row("approve"),
    "GET /policy": Row("read approve"),
    "PUT /policy": Row("", {"approve": {"above": 100}}),
    "POST /import": Row("", []),
    "GET /webhook": Row(""),
    "GET /webhook/{webhook}": Row("", admitted_as=404),
    "PUT /webhook/{webhook}": Row("", {"url": "no URL"}, admitted_as=422),
    "DELETE /webhook/{webhook}": Row("", admitted_as=404),
    "POST /webhook/{webhook}/test": Row("", admitted_as=404),
    "GET /token": Row(""),
    "POST /token": Row("", {"name": "new", "scope": "read"}),
    "DELETE /token/{token}": Row(""),
    "DELETE /token": Row("", query="name=enc"),
    "GET /freeze": Row(SIGNED_IN),
    "PUT /freeze": Row(""),
    "POST /freeze": Row(""),
    "DELETE /freeze": Row(""),
    "POST /enc": Row("enc", {"host": ["app-1"]}),
    "GET /enc/{node}": Row(LOOKUP),
    "POST /enc/{node}": Row(LOOKUP, FACTS),
    "GET /enc/node/{node}": Row(LOOKUP),
    "POST /enc/node/{node}": Row(LOOKUP, FACTS),
    "GET /v1/classify/{node}": Row(LOOKUP),
    "POST /v1/classify/{node}": Row(LOOKUP, FACTS),
    "POST /puppet/node/{node}": Row(LOOKUP, FACTS),
    "GET /cfengine/{node}": Row(LOOKUP),
    "GET /salt/pillar/{node}": Row(LOOKUP),
    "GET /salt/top/{node}": Row(LOOKUP),
    "GET /terraform/{node}": Row(LOOKUP),
    "POST /api/hosts/facts": Row("enc host self", {"name": "app-1", **FACTS}),
    "GET /classifier-api/v1/classified/nodes/{node}": Row(LOOKUP),
    "POST /classifier-api/v1/classified/nodes/{node}": Row(LOOKUP, FACTS),
    "POST /classifier-api/v1/classified/nodes/{node}/explanation": Row("read"),
    "POST /classifier-api/v2/classified/nodes/{node}": Row(LOOKUP, FACTS),
    "POST /classifier-api/v1/rules/translate": Row("read", pe.IS_DEBIAN),
    "GET /classifier-api/v1/groups/{group}/rules": Row("read"),
    "GET /classifier-api/v1/groups": Row("read"),
    "POST /classifier-api/v1/groups": Row("", pe.group(1), admitted_as=303),
    "GET /classifier-api/v1/groups/{group}": Row("read"),
    "PUT /classifier-api/v1/groups/{group}": Row("", pe.ROOT),
    "POST /classifier-api/v1/groups/{group}": Row("", {"variables": {"a": 1}}),
    "DELETE /classifier-api/v1/groups/{group}": Row("", admitted_as=422),
    "POST /classifier-api/v1/groups/{group}/pin": Row("", query="nodes=a", admitted_as=422),
    "POST /classifier-api/v1/groups/{group}/unpin": Row("", query="nodes=a"),
    "POST /classifier-api/v1/commands/unpin-from-all": Row("", query="nodes=a"),
    "POST /classifier-api/v1/import-hierarchy": Row("", [pe.ROOT]),
    "POST /classifier-api/v1/validate/group": Row("", pe.group(1)),
    "POST /classifier-api/v1/update-classes": Row(""),
    "GET /node": Row("read enc class node"),
    "GET /node/{node}": Row("read node host self"),
    "PUT /node/{node}": Row("node", {}),
    "POST /node/{node}": Row("node", {}),
    "PATCH /node/{node}": Row("node", {"environment": "test"}),
    "DELETE /node/{node}": Row("node"),
    "PUT /node/{node}/attribute/{attribute}": Row("node", 2),
    "DELETE /node/{node}/attribute/{attribute}": Row("node"),
    "POST /node/{node}/rename": Row("node", {"to": "app-9"}),
    "POST /node/{node}/retire": Row("node"),
    "POST /node/{node}/reinstate": Row("node", admitted_as=409),
    "GET /retired": Row("read node"),
    "POST /retired": Row("", query="q=name:app-2"),
    "GET /node/{node}/explain": Row("read"),
    "GET /node/{node}/temporary": Row("read node host self"),
    "GET /node/{node}/cancelled": Row("read node host self"),
    "GET /node/{node}/facts": Row("read node host self"),
    "PUT /node/{node}/facts": Row("enc host self", FACTS),
    "GET /node/{node}/run": Row("read node host self"),
    "POST /node/{node}/run": Row("enc host self", {"status": "failed"}),
    "POST /puppet/report": Row("enc host self", {"host": "app-1", "status": "failed"}),
    "GET /history/{revision}/runs": Row("read"),
    "GET /class": Row("read class"),
    "GET /class/{class}": Row("read class"),
    "PUT /class/{class}": Row("class", {"member": ["app-2"]}),
    "POST /class/{class}": Row("class", {"member": ["app-2"]}),
    "PATCH /class/{class}": Row("class node", {"remove": ["app-1"]}),
    "DELETE /class/{class}": Row(""),
    "POST /class/{class}/rename": Row("", {"to": "billing::sql"}),
    "PUT /class/{class}/member/{node}": Row("class node self", names={"class": "billing::new"}),
    "DELETE /class/{class}/member/{node}": Row("class node self"),
    "GET /attribute": Row("read"),
    "GET /attribute/{attribute}": Row("read"),
    "PUT /attribute/{attribute}": Row("", {"merge": "deep"}),
    "GET /search": Row("read class", query="q=class:billing::db&view=names"),
    "GET /search/fields": Row("read class"),
    "GET /search/values": Row("read class", query="field=name"),
    "GET /class/{class}/count": Row("read class"),
    "GET /class/{class}/member": Row("read class"),
    "PUT /attribute/{attribute}/value": Row("", 2, query="q=name:app-2"),
    "POST /inherited": Row("read node", {"node_id": "app-2"}),
    "POST /host-list": Row("read enc class node", "app-2"),
    "GET /report": Row("read", query="by=rack"),
    "GET /report/exceptions": Row("read"),
    "GET /environment": Row("read"),
    "GET /environment/{environment}": Row("read", admitted_as=404),
    "PUT /environment/{environment}": Row("", {"class": {}}),
    "DELETE /environment/{environment}": Row("", admitted_as=404),
    "POST /environment/{environment}/check": Row("read", {"class": {}}),
    "GET /classifier-api/v1/classes": Row("read"),
    "GET /classifier-api/v1/environments": Row("read"),
    **{
        f"GET /classifier-api/v1/environments/{{environment}}{rest}": Row("read", admitted_as=404)
        for rest in ("", "/classes", "/classes/{class}")
    },
    "GET /report/saved": Row("read"),
    "GET /report/saved/{report}": Row("read"),
    "GET /report/saved/{report}/result": Row("read"),
    "PUT /report/saved/{report}": Row("", {"by": ["class"]}),
    "DELETE /report/saved/{report}": Row(""),
    "GET /inventory/ansible": Row("read"),
    "GET /inventory/prometheus": Row("read"),
    "GET /lint": Row("read"),
    "GET /watch": Row(LOOKUP, query="node=app-1"),
    "GET /history": Row("read node", query="node=app-1"),
    "GET /history/{revision}": Row("read"),
    "POST /history/{revision}/revert": Row("", query="force=true"),
    "POST /batch": Row("node", [{"node_id": "app-9"}]),
    "POST /batch/preview": Row("node", [{"node_id": "app-9"}]),
    "GET /export": Row("read node"),
    "GET /drift": Row("read node"),
    "GET /backup": Row(""),
    "POST /restore": Row("", "not a backup", admitted_as=400),
    "GET /check": Row("read"),
    "POST /check": Row(""),
    "PUT /handler/{sha256}": Row("", 1, names={"sha256": sha256(b"1")}),
    "GET /handler/{sha256}": Row("worker"),
    "GET /queue": Row("read"),
    "GET /queue/{queue}": Row("read"),
    "PUT /queue/{queue}": Row("", {"when": "name:*", "manifest": "{manifest}"}),
    "DELETE /queue/{queue}": Row("", query="force=true"),
    "POST /queue/{queue}/run": Row(""),
    "POST /queue/{queue}/pause": Row(""),
    "POST /queue/{queue}/confirm": Row(""),
    "GET /job": Row("read"),
    "GET /job/{job}": Row("read"),
    "POST /job/{job}/retry": Row("", names={"job": "2"}),
    "DELETE /job/{job}": Row("", names={"job": "2"}),
    "POST /work/claim": Row("worker", {"worker": "w"}),
    "POST /work/report": Row("worker", {"worker": "w"}),
    "GET /work/state/{job}": Row("worker", query=STATE),
    "PUT /work/state/{job}": Row("worker", "state", STATE),
    "DELETE /work/state/{job}": Row("worker", query=STATE),
}


def status_of(caller, route, row, **names):
    """Does not wait for the body, which may be endless."""
    method, pattern = route.split()
    names = NAMES | (row.names or {}) | names

    def filled(text):
        return re.sub(r"\{(\w+)\}", lambda it: names[it[1]], text.replace("app-1", names["node"]))

    path, query = filled(pattern), filled(row.query)
    body = None if row.body is None else filled(json.dumps(row.body))
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", caller.port, 30)) as link:
        link.request(method, f"{path}?{query}" if query else path, body, caller.headers)
        return link.getresponse().status


def test_every_route_is_in_the_table():
    assert {f"{route.method} {route.path}" for route in ROUTES} == set(TABLE)


@pytest.mark.parametrize("route", TABLE)
def test_only_the_listed_scopes_may(office, route):
    row = TABLE[route]
    allowed = {"admin", *row.allowed.split()}
    assert allowed <= office.keys()
    before = office.store.contents()
    refused = {
        name: status_of(office[name], route, row, **office.names)
        for name in office.keys() - allowed
    }
    assert refused == {name: 401 if name == "nobody" else 403 for name in refused}
    assert office.store.contents() == before
    for name in sorted(allowed):
        status = status_of(office[name], route, row, **office.names)
        assert status == row.admitted_as if row.admitted_as else status < 300, (name, status)
        if not route.startswith("GET"):
            office.rewind()


@pytest.mark.parametrize(
    "route", [route for route, row in TABLE.items() if "{node}" in route or "app-1" in str(row)]
)
def test_no_route_reaches_another_node(office, route):
    before = office.store.contents()
    for name in ("node", "host", "self"):
        for node in ("db1", "vault-servers", "default", "app-shared", "unknown"):
            assert status_of(office[name], route, TABLE[route], node=node) == 403, (name, node)
    assert office.store.contents() == before


@pytest.mark.parametrize("route", [route for route in TABLE if "{class}" in route])
def test_no_route_reaches_another_class(office, route):
    for name in ("class", "self"):
        assert status_of(office[name], route, TABLE[route], **{"class": "nginx"}) == 403
