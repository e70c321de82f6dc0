"""Notes that Puppet has been answered, so that writes which it cannot take are refused."""

import functools

from aiohttp import web

from kvclass.web.http.call import Call
from kvclass.web.routes.lookup_notes import is_only_a_look
from kvclass.web.routes.metrics import Lookup


def counts_as_puppet(lookup: Lookup) -> Lookup:
    @functools.wraps(lookup)
    async def noting(call: Call) -> web.StreamResponse:
        response = await lookup(call)
        use, replica = call.gateway.puppet_use, call.gateway.follower.replica
        if replica and use.is_due(replica.head.store) and not is_only_a_look(call):
            await use.note(replica.head.store)
        return response

    return noting
