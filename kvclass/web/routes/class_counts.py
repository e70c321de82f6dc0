"""/class/ID/count: how many hosts a class has had."""

from aiohttp import web

from kvclass.history import past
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
    replica, limit = await call.current(), call.number("limit", least=1) or _ROWS
    newest = replica.position.revision
    since = await revision_asked(call, "since", newest)
    if since is not None:
        await past.require_kept(call.gateway.store, min(since, newest), newest)
    counts = await call.gateway.class_counts.newest_first(replica, call.class_id, since or 0, limit)
    rows = [
        dict(zip(_ROW, (number, time_text(time), *hosts), strict=True))
        for number, time, *hosts in counts
    ]
    return await table_reply(call, list(_ROW), rows)
