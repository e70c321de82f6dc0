"""/attribute: resolved values across the fleet, and how each attribute merges."""

from operator import itemgetter

from aiohttp import web

from kvclass import documents, limits, values
from kvclass.access.secrets import REDACTED
from kvclass.errors import NotFound, TooLarge
from kvclass.fleet.search.pace import Pace
from kvclass.model import Node
from kvclass.render.omissions import omissions
from kvclass.store import operations
from kvclass.store.operations import Operation
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.replies import page, reply
from kvclass.web.routing import PAGING, Routes
from kvclass.web.search import reading_index
from kvclass.web.search_writes import commit_to_matches
from kvclass.web.writes import commit, written

routes = Routes()


@routes.read("/attribute", "kind", *PAGING)
async def list_attributes(call: Call) -> web.Response:
    async with reading_index(call) as (reading, graph):
        known = sorted({*graph.attribute_settings, *reading.attributes})
        nodes, rows = reading.tables.of_kind(call.kind()), []
        for name in known:
            key = reading.attributes.get(name)
            rows.append(
                {"attribute_id": name, "count": len(reading.having(key) & nodes) if key else 0}
            )
            if reading.pace.due():
                await reading.pace.rest()
    shown, headers = page(call, rows, itemgetter("attribute_id"))
    return reply(call, shown, headers=headers)


@routes.read("/attribute/{attribute}", "kind", *PAGING)
async def read_attribute(call: Call) -> web.Response:
    name = call.attribute_id
    async with reading_index(call) as (reading, graph):
        key = reading.attributes.get(name)
        if not key and name not in graph.attribute_settings:
            raise NotFound(f"there is no attribute {name!r}")
        nodes, graph = reading.tables.of_kind(call.kind()), graph.copy()
        holders = reading.tables.numbering.sorted_names(reading.having(key) & nodes) if key else []
    shown, headers = page(call, holders)
    value, pace = {}, Pace()
    for node_id in shown:
        held = graph.view(graph.nodes[node_id]).attribute[name]
        value[node_id] = REDACTED if name in reading.hidden else held
        if pace.due():
            await pace.rest()
    settings = graph.attribute_settings.get(name, {})
    return reply(call, {"attribute_id": name, "value": value, **settings}, headers=headers)


@routes.write("PUT", "/attribute/{attribute}")
async def put_attribute_settings(call: Call) -> web.Response:
    name = call.attribute_id
    settings = await call.body(
        lambda document: documents.read_attribute_settings(document, name),
        text_keys=documents.TEXT_KEYS,
    )
    return written(call, await commit(call, operations.batch([settings])))


@routes.write("PUT", "/attribute/{attribute}/value", "q")
async def put_value_on_matches(call: Call) -> web.Response:
    name = call.attribute_id
    alone = await call.body(lambda value: documents.read_node({"attribute": {name: value}}, "any"))
    value = alone.attribute[name]
    outcome = await commit_to_matches(call, lambda hosts: _setting(hosts, name, value))
    call.warnings += omissions(alone.document())
    return written(call, outcome, "hosts", "updated")


def _setting(hosts: list[Node], name: str, value: Json) -> Operation:
    changing = [
        host
        for host in hosts
        if name not in host.attribute or not values.same(host.attribute[name], value)
    ]
    advice = "narrow q, or set it on a group that they share"
    if len(changing) > limits.BATCH_DOCUMENTS:
        raise TooLarge(
            f"setting {name} on {len(changing):,} hosts is over the limit of "
            f"{limits.BATCH_DOCUMENTS:,} in one write; {advice}"
        )
    if len(changing) * len(values.text(value)) > limits.BATCH_BYTES:
        raise TooLarge(f"this value is too large to copy to {len(changing):,} hosts; {advice}")
    edited = (documents.with_attribute(host.document(), name, value) for host in changing)
    return operations.batch(map(documents.read_node, edited))
