"""/openapi.json: the description of every route, from the YAML files in this folder."""

import asyncio

from aiohttp import web

from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.http.routing import Routes
from kvclass.web.openapi.expansion import document

routes = Routes()


@routes.read("/openapi.json")
async def describe(call: Call) -> web.Response:
    return reply(call, await asyncio.to_thread(document, call.gateway.extensions))
