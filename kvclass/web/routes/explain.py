"""/node/ID/explain, and the one part of it that a host may read of itself."""

import asyncio

from aiohttp import web

from kvclass.access.secrets import redacted_explanation
from kvclass.analysis.explain import explain
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.inheritance.cancels import cancelled_above
from kvclass.model import names
from kvclass.query.evaluate import Lookup
from kvclass.web.http.call import Call
from kvclass.web.http.past import graph_asked, hidden_now
from kvclass.web.http.replies import reply
from kvclass.web.http.routing import Routes

routes = Routes()


@routes.read("/node/{node}/explain", "class", "key", "at")
async def explain_node(call: Call) -> web.Response:
    node_id, class_name, key = call.node_id, call.text("class"), call.text("key")
    if class_name is not None:
        class_name = names.class_name(class_name)
    if key is not None:
        key = names.plain_name(key, "the key")
    # On a thread, and so on a copy: a wide ancestry must not hold up lookups.
    graph = (await graph_asked(call)).copy()
    node = graph.require(node_id)
    # Facts have no history, and today's would not explain an earlier match.
    facts = await _facts(call, node_id) if graph.rule_groups and call.text("at") is None else None
    explanation = await asyncio.to_thread(explain, graph, node, class_name, key, facts)
    return reply(call, redacted_explanation(hidden_now(call), explanation))


@routes.read("/node/{node}/cancelled")
async def read_cancelled(call: Call) -> web.Response:
    graph = (await call.current()).graph
    return reply(call, sorted(cancelled_above(graph, graph.require(call.node_id))))


async def _facts(call: Call, name: str) -> Lookup:
    stored = await call.gateway.store.facts.read(name)
    if stored is None:
        return subject(name, {}, {})
    return subject(name, Packed(stored.blob) if stored.blob else {}, stored.trusted)
