"""/node/ID/retire, /node/ID/reinstate and /retired."""

from typing import TYPE_CHECKING

from aiohttp import web

from kvclass.access.narrowing import may_read
from kvclass.changes.retiring import ReinstateHost, RetireByQuery, RetireHost
from kvclass.model.times import time_text
from kvclass.store.retired import retirements
from kvclass.web.access import policy
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, WRITTEN, all_of
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

if TYPE_CHECKING:
    from prometheus_client import Metric

_ROW = {"name": NAME, "revision": COUNT, "time": str, "actor": str, "comment": str}

routes = Routes()


@routes.change("POST", "/node/{node}/retire", access=policy.edit_node, etag=True)
async def retire_host(call: Call) -> web.Response:
    """Take a host out of the fleet, so that checking in does not bring it back."""
    return written(call, await submit(call, RetireHost(call.node_id)))


@routes.change("POST", "/node/{node}/reinstate", params.FORCE, access=policy.edit_node)
async def reinstate_host(call: Call) -> web.Response:
    """Bring a retired host back as it was."""
    return written(call, await submit(call, ReinstateHost(call.node_id)))


@routes.change(
    "POST",
    "/retired",
    Param("q", "The hosts to retire", example="looked_up:>30d", required=True),
    reply=all_of(WRITTEN, {"hosts": COUNT}),
)
async def retire_matches(call: Call) -> web.Response:
    """Retire the hosts that match a query."""
    return written(call, await submit(call, RetireByQuery(call.text("q") or "")), "hosts")


@routes.read(
    "/retired",
    *params.PAGING,
    access=policy.read | policy.any_node | policy.any_source,
    reply=[_ROW],
    formats="json yaml csv",
)
async def list_retired(call: Call) -> web.Response:
    """List the retired hosts, with who retired each, when and why."""
    graph = (await call.current()).graph
    shown, headers = page(call, sorted(it for it in graph.retired if may_read(call.who, graph, it)))
    rows = [
        dict(zip(_ROW, (name, it.revision, time_text(it.time), it.actor, it.comment), strict=True))
        for name, it in (await retirements(call.gateway.store, shown)).items()
    ]
    return await table_reply(call, list(_ROW), rows, headers=headers)


async def retired_metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import GaugeMetricFamily as Gauge

    graph = (await gateway.follower.current()).graph
    return [Gauge("kvclass_retired_hosts", "Hosts that are retired.", len(graph.retired))]
