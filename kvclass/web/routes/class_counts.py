"""/class/ID/count: how many hosts a class has had."""

import asyncio

from aiohttp import web

from kvclass.history import past
from kvclass.history.membership import ClassTrail
from kvclass.model.times import time_text
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.past import revision_asked
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, any_of
from kvclass.web.routing import Routes

_ROW = {"revision": COUNT, "time": str, "count": COUNT, "joined": COUNT, "left": COUNT}
_ROWS = 1000

routes = Routes()


@routes.read(
    "/class/{class}/count",
    Param("since", "Only after this revision or time", any_of(COUNT, str)),
    params.ROW_LIMIT,
    access=policy.read | policy.own_class,
    reply=[_ROW],
    formats="json yaml csv",
)
async def read_counts(call: Call) -> web.Response:
    """A class's number of hosts after each revision that changed them, newest first.

    Without a limit, it gives the newest 1,000.
    """
    store, replica = call.gateway.store, await call.current()
    start, graph, limit = replica.position, replica.graph.copy(), call.number("limit", least=1)
    since = await revision_asked(call, "since", start.revision)
    if since is not None:
        await past.require_kept(store, min(since, start.revision), start.revision)
    trail, rows = await asyncio.to_thread(ClassTrail, graph, call.class_id), []
    async for revision in past.newest_first(store, start, since or 0):
        count = len(trail.members)
        _, joined, left = trail.step_back(revision.change)
        if joined or left:
            row = (
                revision.position.revision,
                time_text(revision.time),
                count,
                len(joined),
                len(left),
            )
            rows.append(dict(zip(_ROW, row, strict=True)))
            if len(rows) == (limit or _ROWS):
                break
    return await table_reply(call, list(_ROW), rows)
