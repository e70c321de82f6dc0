"""/attribute: resolved values across the fleet, and how each attribute merges."""

from aiohttp import web

from kvclass.access.secrets import REDACTED
from kvclass.changes.batch import SetAttributeSettings
from kvclass.changes.by_query import SetAttributeByQuery
from kvclass.errors import NotFound
from kvclass.formats import documents
from kvclass.search.pace import Pace
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, VALUE, WRITTEN, all_of
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

routes = Routes()


@routes.read(
    "/attribute",
    params.KIND,
    *params.PAGING,
    access=policy.read,
    reply=[{"attribute_id": NAME, "count": COUNT}],
)
async def list_attributes(call: Call) -> web.Response:
    """List attributes and count the nodes that have each."""
    async with index_snapshot(call) as (snapshot, graph):
        shown, headers = page(call, sorted({*graph.attribute_settings, *snapshot.attributes}))
        nodes, rows = snapshot.tables.of_kind(call.kind()), []
        for name in shown:
            key = snapshot.attributes.get(name)
            rows.append(
                {"attribute_id": name, "count": len(snapshot.having(key) & nodes) if key else 0}
            )
            if snapshot.pace.due():
                await snapshot.pace.rest()
    return reply(call, rows, headers=headers)


@routes.read(
    "/attribute/{attribute}",
    params.KIND,
    *params.PAGING,
    access=policy.read,
    reply={
        "attribute_id": NAME,
        "value": dict,
        "merge?": str,
        "sensitive?": bool,
        "by_facts?": bool,
        "schema?": dict | bool,
    },
)
async def read_attribute(call: Call) -> web.Response:
    """Read an attribute's resolved value on each node."""
    name = call.attribute_id
    async with index_snapshot(call) as (snapshot, graph):
        key = snapshot.attributes.get(name)
        if not key and name not in graph.attribute_settings:
            raise NotFound(f"there is no attribute {name!r}")
        nodes, graph = snapshot.tables.of_kind(call.kind()), graph.copy()
        holders = (
            snapshot.tables.numbering.sorted_names(snapshot.having(key) & nodes) if key else []
        )
    shown, headers = page(call, holders)
    value, pace = {}, Pace()
    for node_id in shown:
        held = graph.view(graph.nodes[node_id]).attribute[name]
        value[node_id] = REDACTED if name in snapshot.hidden else held
        if pace.due():
            await pace.rest()
    settings = graph.attribute_settings.get(name, {})
    return reply(call, {"attribute_id": name, "value": value, **settings}, headers=headers)


@routes.change("PUT", "/attribute/{attribute}", body=documents.AttributeDocument)
async def put_attribute_settings(call: Call) -> web.Response:
    """Change an attribute's settings."""
    settings = await call.body(lambda given: given, text_keys=documents.TEXT_KEYS)
    return written(call, await submit(call, SetAttributeSettings(call.attribute_id, settings)))


@routes.change(
    "PUT",
    "/attribute/{attribute}/value",
    Param("q", "The hosts to change; name:* is all", example="class:ntp", required=True),
    body=VALUE,
    reply=all_of(WRITTEN, {"hosts": COUNT, "updated": COUNT}),
)
async def put_value_on_matches(call: Call) -> web.Response:
    """Set an attribute on every host that matches a query."""
    name, value = call.attribute_id, await call.body(lambda given: given)
    result = await submit(call, SetAttributeByQuery(name, call.text("q") or "", value))
    return written(call, result, "hosts", "updated")
