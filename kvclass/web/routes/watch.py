"""/watch: changes as server-sent events."""

import functools
import re

from aiohttp import HttpVersion11, web

from kvclass.errors import Malformed
from kvclass.model import names
from kvclass.search.doubts import doubts
from kvclass.store.records import Position
from kvclass.watch.result_changes import Search, parse_followed
from kvclass.watch.watcher import Watcher
from kvclass.web.access import policy
from kvclass.web.access.gate import is_admitted
from kvclass.web.http.call import Call
from kvclass.web.http.replies import REVISION, warning_headers
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import NAME, enum
from kvclass.web.routing import Routes

routes = Routes()

_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
}


@routes.read(
    "/watch",
    Param("node", "Only when this host's classification changes", NAME),
    params.Q,
    Param("view", "A notice leaves the entry out", enum("entry", "notice")),
    access=policy.watch,
    media={"text/event-stream": str},
    endless=True,
)
async def watch(call: Call) -> web.StreamResponse:
    """Follow changes as server-sent events."""
    request, node = call.request, call.text("node")
    name = None if node is None else names.node_id(node)
    text = call.text("q")
    if name is not None and text is not None:
        raise Malformed("a watch takes node or q, not both")
    search = None if text is None else Search(parse_followed(text), call.who.is_admin)
    view = call.choice("view", ("entry", "notice"), "entry")
    last_id = request.headers.get("Last-Event-ID")
    if last_id and not re.fullmatch(r"[0-9]{1,18}-\w*", last_id):
        raise Malformed(f"Last-Event-ID must be an event's id, REV-TAG, not {last_id!r:.60}")
    if search is not None:
        async with call.gateway.index.snapshot(call.who) as (snapshot, _):
            call.warnings += await doubts(snapshot, search.query)
    revision = (await call.current()).position.revision
    response = web.StreamResponse(headers={**_HEADERS, REVISION: str(revision)})
    response.headers.extend(warning_headers(call))
    await response.prepare(request)
    if request.method == "HEAD" or request.transport is None:
        return response
    watcher = Watcher(request.transport, chunked=request.version >= HttpVersion11)
    watcher.position = Position.parse(last_id) if last_id else None
    watcher.wants_entry = view == "entry"
    watcher.sees_secrets = call.who.is_admin
    watcher.wants_changes = call.who.reads or call.who.enc
    watcher.is_allowed = functools.partial(is_admitted, call, policy.watch)
    if not watcher.is_allowed():  # Revoked meanwhile, before the hub knew of the watcher.
        return response
    watcher.expires = call.who.expires
    hub = call.gateway.watches
    if name is not None:
        await hub.follow_node(watcher, name)
    elif search is not None:
        await hub.follow_search(watcher, search, call.warnings)
    else:
        await hub.follow_all(watcher)
    return response
