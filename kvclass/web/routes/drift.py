"""/drift: what others changed on the nodes of sources."""

from aiohttp import web

from kvclass.access.narrowing import may_read
from kvclass.access.secrets import hidden_from
from kvclass.changes import permanent
from kvclass.model import names
from kvclass.model.times import time_text
from kvclass.sources.declarations import in_words, shown_values
from kvclass.sources.drift import current_ledger
from kvclass.sources.ownership import source_name
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, VALUE, Schema
from kvclass.web.routing import Routes

routes = Routes()

_DRIFT = Schema({
    "source": str, "node_id": NAME, "key": str, "before?": VALUE, "after?": VALUE,
    "actor": str, "time": Schema(str, format="date-time"), "revision": COUNT, "comment": str,
}, name="Drift")  # fmt: skip


@routes.read(
    "/drift",
    Param("source", "Only this source's nodes", example="git"),
    Param("node", "Only this node", NAME),
    access=policy.read | policy.any_node | policy.any_source,
    reply=[_DRIFT],
)
async def list_drift(call: Call) -> web.Response:
    """List what others changed on each source's nodes since its last import, by node and key."""
    source, node, who = call.text("source"), call.text("node"), call.who
    source = None if source is None else source_name(source)
    only = None if node is None else [names.node_id(node)]
    ledger = await current_ledger(call.gateway.follower)
    graph, call.revision = await permanent.graph_of(call.gateway.follower)
    hidden = hidden_from(who, graph)
    rows = [
        {
            "source": it.source,
            "node_id": it.node_id,
            "key": in_words(it.declaration),
            **shown_values(hidden, it.declaration, it.edit.before, it.after),
            "actor": it.edit.actor,
            "time": time_text(it.edit.time),
            "revision": it.edit.revision,
            "comment": it.edit.comment,
        }
        for it in sorted(ledger.drift(graph, only), key=lambda it: it[:3])
        if source in (None, it.source) and may_read(who, graph, it.node_id)
    ]
    return reply(call, rows)
