"""/class/ID/member: a class's hosts, and how each comes to be in it."""

from aiohttp import web
from pyroaring import BitMap

from kvclass.analysis.host_overrides import Origins, Setting
from kvclass.errors import NotFound
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import HOST, Document, Node
from kvclass.search.snapshot import IndexSnapshot
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, OPTIONAL_TEXT, Schema
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes

_MEMBERSHIP = Schema(name="Membership", enum=["direct", "inherited", "cancelled"])

routes = Routes()

_WAYS = ("direct", "inherited", "cancelled")
_COLUMNS = ("name", "how", "inherits", "source")


@routes.read(
    "/class/{class}/member",
    Param("how", "Only these hosts; without it the direct and the inherited", _MEMBERSHIP),
    Param("contains", "Only hosts with this in their name"),
    params.OFFSET,
    *params.PAGING,
    access=policy.read | policy.own_class,
    reply={
        "class_id": NAME,
        "count": COUNT,
        "direct": COUNT,
        "inherited": COUNT,
        "cancelled": COUNT,
        "member": [{"name": NAME, "how": _MEMBERSHIP, "inherits": bool, "source": OPTIONAL_TEXT}],
        "description?": str,
        "puppet?": bool,
    },
    formats="json yaml csv",
)
async def list_members(call: Call) -> web.Response:
    """List a class's hosts, with how each comes to be in it."""
    class_id, how = call.class_id, call.choice("how", _WAYS, "")
    part = names.fold(call.text("contains") or "")
    async with index_snapshot(call) as (snapshot, graph):
        if class_id not in graph.class_settings and class_id not in graph.staged_classes():
            raise NotFound(f"there is no class {class_id!r}")
        graph, ways = graph.copy(), _hosts_by_way(snapshot, graph, class_id)
        members = ways["direct"] | ways["inherited"]
        listed = snapshot.tables.numbering.sorted_names(ways[how] if how else members)
    shown, headers = page(call, [name for name in listed if part in name])
    origins, rows = Origins(graph), []
    async for name in in_turns(shown):
        rows.append(_row(*origins.seen_by(graph.nodes[name]), class_id))
        if not call.who.reads:
            rows[-1]["source"] = None
    document = {
        "class_id": class_id,
        "count": len(members),
        **{way: len(hosts) for way, hosts in ways.items()},
        "member": rows,
        **graph.class_settings.get(class_id, {}),
    }
    return await table_reply(call, _COLUMNS, rows, document, headers)


def _hosts_by_way(snapshot: IndexSnapshot, graph: Graph, class_id: str) -> dict[str, BitMap]:
    key = snapshot.tables.keys["class"].get(class_id)
    if key is None:
        return dict.fromkeys(_WAYS, BitMap())
    hosts, given = snapshot.tables.of_kind(HOST), key.own.root.present
    declaring, inheriting = key.own.declarers, BitMap()
    # The index has what a reached host inherits from staged edits as the host's own.
    for name in {name for staged in graph.staged.values() for name in staged.reached}:
        host = graph.as_reached(graph.nodes[name])
        if class_id not in host.classes + host.cancel:
            inheriting.add(snapshot.tables.numbering.numbers[name])
    given, declaring = given - inheriting, declaring - inheriting
    found = (given, snapshot.having(key) - given, declaring - given)
    return {way: nodes & hosts for way, nodes in zip(_WAYS, found, strict=True)}


def _row(origins: Origins, host: Node, class_id: str) -> Document:
    source = origins.inherited(host, Setting("class", class_id))
    inherits = source is not None and class_id in origins.graph.nodes[source].classes
    how = "cancelled" if class_id in host.cancel else "inherited"
    return {
        "name": host.node_id,
        "how": "direct" if class_id in host.classes else how,
        "inherits": inherits,
        "source": source if inherits else None,
    }
