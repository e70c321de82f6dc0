"""A change that is saved as JSON text, and made later with no request, does what its route does."""

import asyncio
import json
import typing
from typing import NamedTuple

import pytest

from kvclass.access.scopes import LOCAL_ADMIN
from kvclass.changes import kinds
from kvclass.changes.base import Actor
from kvclass.errors import Invalid
from kvclass.store.connection import Address
from kvclass.web.config import GatewayConfig
from kvclass.web.gateway import Gateway
from tests.checks import group
from tests.pe import support as pe
from tests.support import NO_BODY


class Case(NamedTuple):
    fields: tuple
    route: str
    body: object = NO_BODY


NODE = {"class": ["db"], "attribute": {"é": [1.5, None, "01"]}}
DOCUMENTS = [{"node_id": "new", "parent": "base"}, {"node_id": "web2", "delete": True}]
PATCH = {"add": ["web2"], "remove": ["web1"]}
GROUP = pe.group(2, variables={"a": 1})
CASES = {
    "PutNode": Case(("web1", NODE), "PUT /node/web1", NODE),
    "PatchNode": Case(("web1", NODE), "PATCH /node/web1", NODE),
    "DeleteNode": Case(("web1",), "DELETE /node/web1"),
    "RetireHost": Case(("web1",), "POST /node/web1/retire"),
    "RetireByQuery": Case(("class:web",), "POST /retired?q=class:web"),
    "ReinstateHost": Case(("old",), "POST /node/old/reinstate"),
    "RenameNode": Case(("base", "root"), "POST /node/base/rename", {"to": "root"}),
    "SetAttribute": Case(("web1", "rack", 2), "PUT /node/web1/attribute/rack", 2),
    "RemoveAttribute": Case(("web1", "rack"), "DELETE /node/web1/attribute/rack"),
    # A job's outputs have no route of their own.
    "SetOutputs": Case(("web1", {"ip": "a"}), "PUT /node/web1/attribute/ip", "a"),
    "Batch": Case((DOCUMENTS,), "POST /batch", DOCUMENTS),
    "Import": Case((DOCUMENTS,), "POST /import", DOCUMENTS),
    "ApplyEdits": Case(({"web1": {"attribute\track": "2"}},), "PUT /node/web1/attribute/rack", 2),
    "SetAttributeSettings": Case(("a", {"merge": "deep"}), "PUT /attribute/a", {"merge": "deep"}),
    "SetAttributeByQuery": Case(("a", "class:web", 1), "PUT /attribute/a/value?q=class:web", 1),
    "Revert": Case((1,), "POST /history/1/revert"),
    "PutFacts": Case(("new", {"os": "plan9"}), "PUT /node/new/facts", {"os": "plan9"}),
    "AddMember": Case(("web", "web2"), "PUT /class/web/member/web2"),
    "RemoveMember": Case(("ntp", "web2", True), "DELETE /class/ntp/member/web2?cancel=true"),
    "SetMembers": Case(("web", {"member": "web2"}, True), "PUT /class/web", {"member": "web2"}),
    "SyncMembers": Case(
        ("web", {"member": "web2"}, "git"), "PUT /class/web?source=git", {"member": "web2"}
    ),
    "PatchMembers": Case(("web", PATCH), "PATCH /class/web", PATCH),
    "AddMembersByQuery": Case(("db", "class:web", {}), "POST /class/db?q=class:web"),
    "DeleteClass": Case(("web",), "DELETE /class/web"),
    "RenameClass": Case(("web", "www"), "POST /class/web/rename", {"to": "www"}),
    "PutGroup": Case((GROUP,), f"PUT {pe.url(2)}", GROUP),
    "EditGroup": Case((pe.uid(1), {"name": "B"}), f"POST {pe.url(1)}", {"name": "B"}),
    "DeleteGroup": Case((pe.uid(1),), f"DELETE {pe.url(1)}"),
    "PinNodes": Case((pe.uid(1), ["web2"]), f"POST {pe.url(1)}/pin?nodes=web2"),
    "UnpinNodes": Case((pe.uid(1), ["web1"]), f"POST {pe.url(1)}/unpin?nodes=web1"),
    "ImportHierarchy": Case(
        ([pe.ROOT, GROUP],), f"POST {pe.API}/import-hierarchy", [pe.ROOT, GROUP]
    ),
}


def load_site(gateway):
    gateway.load({"node_id": "first"})
    gateway.load(
        group("base", **{"class": ["ntp"]}),
        {"node_id": "web1", "parent": "base", "class": ["web"], "attribute": {"rack": 1}},
        {"node_id": "web2", "parent": "base"},
    )
    gateway.load({"node_id": "old", "parent": "base"})
    gateway.post("/node/old/retire").ok()
    pe.put(gateway, 1, rule=["or", ["=", "name", "web1"]])


def fleet(gateway):
    """Without the times at which PE's groups were edited."""
    views = [gateway.get("/export", view=view).text for view in ("declared", "resolved")]
    documents = [json.loads(line) for text in views for line in text.splitlines()]
    for document in documents:
        document.get("meta", {}).get("pe", {}).pop("last_edited", None)
    return documents


async def make(url, text):
    parts = Gateway(GatewayConfig(Address(url)))  # It serves nothing.
    async with parts.running():
        return await parts.writer.submit(Actor(LOCAL_ADMIN), kinds.read_change(json.loads(text)))


@pytest.mark.parametrize("kind", typing.get_args(kinds.AnyChange), ids=lambda it: it.__name__)
def test_a_saved_change_does_what_its_route_does(gateway, store, kind):
    fields, route, body = CASES[kind.__name__]
    text = json.dumps(kind(*fields).document())
    load_site(gateway)
    start, backup = fleet(gateway), gateway.get("/backup").body
    assert gateway.request(*route.split(), body).status < 300
    by_route = fleet(gateway)
    assert by_route != start
    gateway.request("POST", "/restore", raw=backup, force="true").ok()
    assert asyncio.run(make(store.url, text)).changed
    assert fleet(gateway) == by_route


@pytest.mark.parametrize("given", [[], {"type": "Explode"}, {"type": "DeleteNode", "node": "a"}])
def test_what_is_no_change_is_refused(given):
    with pytest.raises(Invalid, match="not a change"):
        kinds.read_change(given)
