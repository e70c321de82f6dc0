"""/attribute: resolved values across the fleet, and how each attribute merges."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from operator import itemgetter

from aiohttp import web

from kvclass import documents
from kvclass.errors import NotFound
from kvclass.fleet.graph import Graph
from kvclass.model import Entry
from kvclass.store import operations
from kvclass.web.call import Call
from kvclass.web.replies import page, reply
from kvclass.web.routing import PAGING, Routes
from kvclass.web.writes import commit, written

routes = Routes()

_NODES_PER_TURN = 200


@routes.read("/attribute", "kind", *PAGING)
async def list_attributes(call: Call) -> web.Response:
    graph = (await call.current()).graph.copy()
    counts = Counter(dict.fromkeys(_known_attributes(graph), 0))
    async for entry in _entries(graph, call.kind()):
        counts.update(entry["attribute"].keys())
    rows = [{"attribute_id": name, "count": count} for name, count in sorted(counts.items())]
    shown, headers = page(call, rows, itemgetter("attribute_id"))
    return reply(call, shown, headers=headers)


@routes.read("/attribute/{attribute}", "kind", *PAGING)
async def read_attribute(call: Call) -> web.Response:
    name = call.attribute_id
    graph = (await call.current()).graph.copy()
    if name not in _known_attributes(graph):
        raise NotFound(f"there is no attribute {name!r}")
    pairs = [
        (entry["node_id"], entry["attribute"][name])
        async for entry in _entries(graph, call.kind())
        if name in entry["attribute"]
    ]
    shown, headers = page(call, pairs, itemgetter(0))
    settings = graph.attribute_settings.get(name, {})
    return reply(call, {"attribute_id": name, "value": dict(shown), **settings}, headers=headers)


@routes.write("PUT", "/attribute/{attribute}")
async def put_attribute_settings(call: Call) -> web.Response:
    name = call.attribute_id
    settings = await call.body(
        lambda document: documents.read_attribute_settings(document, name),
        text_keys=documents.TEXT_KEYS,
    )
    return written(call, await commit(call, operations.batch([settings])))


def _known_attributes(graph: Graph) -> set[str]:
    return set(graph.attribute_settings).union(*(node.attribute for node in graph.nodes.values()))


async def _entries(graph: Graph, kind: str) -> AsyncIterator[Entry]:
    for count, node in enumerate(graph.of_kind(kind), 1):
        yield graph.entry(node)
        if count % _NODES_PER_TURN == 0:
            await asyncio.sleep(0)
