"""/openapi.json: the description of every route."""

import asyncio
import functools
from collections.abc import Sequence

from aiohttp import web

from kvclass.web.access import policy
from kvclass.web.description import document
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.routing import Route, Routes

_VARY = {"Vary": "Accept, Accept-Encoding"}


def describing(others: Sequence[Route]) -> Routes:
    routes = Routes()
    described = functools.cache(lambda: document([*others, *routes]))
    shape = {"openapi": str, "info": dict, "paths": dict, "components": dict}

    @routes.read("/openapi.json", access=policy.signed_in, reply=shape)
    async def describe(call: Call) -> web.Response:
        """This description."""
        response = reply(call, await asyncio.to_thread(described), headers=_VARY)
        response.enable_compression()  # It is large, and repeats itself.
        return response

    return routes
