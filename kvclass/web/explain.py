"""/node/ID/explain"""

import asyncio

from aiohttp import web

from kvclass import names
from kvclass.fleet.explain import explain
from kvclass.web.call import Call
from kvclass.web.past import graph_asked
from kvclass.web.replies import reply
from kvclass.web.routing import Routes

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
    return reply(call, await asyncio.to_thread(explain, graph, node, class_name, key))
