"""/inherited: what a node that is still being edited would inherit. It stores nothing."""

import asyncio
from typing import Annotated, Any, Literal

from aiohttp import web

from kvclass.access.scopes import fits
from kvclass.access.secrets import REDACTED, is_sensitive
from kvclass.analysis.drafts import inherited_by
from kvclass.errors import Forbidden
from kvclass.formats.structs import Body, told
from kvclass.model import limits, names
from kvclass.model.nodes import HOST, Node
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.past import hidden_now
from kvclass.web.http.replies import reply
from kvclass.web.openapi.schemas import NAME, VALUE, enum
from kvclass.web.routing import Routes

routes = Routes()


class Draft(Body):
    what = "a draft"
    node_id: Annotated[str | None, told("the node's name, if it has one yet")] = None
    kind: Annotated[Literal["host", "group"], told("host or group")] = "host"
    parent: Annotated[tuple[str, ...], told("a list of parents")] = ()
    attribute: Annotated[dict[str, Any] | None, told("a mapping of its own values")] = None


@routes.read(
    "/inherited",
    methods="POST",
    access=policy.read | policy.any_node,
    body=Draft,
    reply={
        "parent": [NAME],
        "matched": [NAME],
        "missing": [NAME],
        "inherited": [
            {
                "field": enum("class", "attribute", "class_parameter", "environment"),
                "name": str,
                "parameter": str,
                "value": VALUE,
                "source": [NAME],
            }
        ],
        "merged": dict,
    },
)
async def read_inherited(call: Call) -> web.Response:
    """What a node would inherit from these parents.

    It stores nothing. A node: token may ask about its own nodes, and is not told the sources.
    """
    given = await call.struct(Draft, limits.BATCH_BYTES)
    name = names.node_id(given.node_id) if given.node_id else ""
    parents = tuple(dict.fromkeys(map(names.node_id, given.parent)))
    replica = await call.current()
    graph = replica.graph
    stored = graph.nodes.get(name)
    if not call.who.reads:
        _require_own(call, name, stored, parents)
    matched: tuple[str, ...] = ()
    if name and given.kind == HOST:
        rules = call.gateway.rules.rules(replica)
        matched = stored.matched if stored and stored.kind == HOST else rules.by_name(name)
    draft = Node(name, given.kind, parents, attribute=given.attribute or {}, matched=matched)
    found = await asyncio.to_thread(inherited_by, graph.part((*parents, *matched)), draft)
    hidden = hidden_now(call)
    for item in found["inherited"]:
        owner, key = (
            (item["name"], item["parameter"]) if item["parameter"] else (None, item["name"])
        )
        if item["field"] in ("attribute", "class_parameter") and is_sensitive(hidden, owner, key):
            item["value"] = REDACTED
        if not call.who.reads:
            item["source"] = []
    found["merged"] |= dict.fromkeys(found["merged"].keys() & hidden, REDACTED)
    return reply(call, found)


def _require_own(call: Call, name: str, stored: Node | None, parents: tuple[str, ...]) -> None:
    """A node: token may read its nodes, and what they get from the parents that they have."""
    had = stored.parent if stored else ()
    for asked in (name, *(parent for parent in parents if parent not in had)):
        if not fits(call.who.nodes, asked):
            raise Forbidden(f"this needs the scope read or node:{asked or 'NAME'}")
