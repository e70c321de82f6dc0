"""/metrics, for Prometheus."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from itertools import accumulate
from time import perf_counter_ns
from typing import TYPE_CHECKING

from aiohttp import web

from kvclass.errors import KvclassError, Unavailable
from kvclass.fleet.follower import State
from kvclass.web import counters
from kvclass.web.access import policy
from kvclass.web.gateway import STORE_STATES
from kvclass.web.http.call import Call
from kvclass.web.routes.lookup_notes import is_only_a_look, note_lookup
from kvclass.web.routing import Routes

if TYPE_CHECKING:
    from prometheus_client import Metric

routes = Routes()

Lookup = Callable[[Call], Awaitable[web.StreamResponse]]


def measured(consumer: str, stale_header: str) -> Callable[[Lookup], Lookup]:
    start, is_puppets = counters.START[consumer], consumer == "puppet"

    def wrap(lookup: Lookup) -> Lookup:
        @functools.wraps(lookup)
        async def measure(call: Call) -> web.StreamResponse:
            began, result, gateway = perf_counter_ns(), counters.ERROR, call.gateway
            try:
                response = await lookup(call)
                result = counters.STALE if stale_header in response.headers else counters.OK
                noted = gateway.runs.lookups.noted[is_puppets]
                if result != counters.OK or noted.get(call.node_id) != call.revision:
                    note_lookup(call, is_puppets=is_puppets, is_stale=result == counters.STALE)
                # From then on, writes that Puppet cannot take are refused.
                use, replica = gateway.puppet_use, is_puppets and gateway.follower.replica
                if replica and use.is_due(replica.head.store) and not is_only_a_look(call):
                    await use.note(replica.head.store)
                return response
            except KvclassError as error:
                if error.status < 500:
                    result = counters.NOT_FOUND if error.status == 404 else counters.REFUSED
                raise
            finally:
                gateway.counters.record(
                    start, result, perf_counter_ns() - began, gateway.lookups.hits
                )

        return measure

    return wrap


@routes.read("/metrics", access=policy.read, media={"text/plain": str}, formats="text")
async def metrics(call: Call) -> web.Response:
    """Metrics for Prometheus."""
    from prometheus_client import generate_latest
    from prometheus_client.core import GaugeMetricFamily as Gauge
    from prometheus_client.registry import Collector

    follower = call.gateway.follower
    with contextlib.suppress(Unavailable):
        await follower.check()
    state = Gauge("kvclass_store_state", "1 for the store's present state.", labels=["state"])
    for each in STORE_STATES:
        state.add_metric([each], each == call.gateway.store_state())
    families = [state, *_lookup_families(call.gateway.counters.totals())]
    if replica := follower.replica:
        families.append(Gauge("kvclass_revision", "The revision.", replica.position.revision))
        hosts, by_class = replica.graph.hosts, await call.gateway.index.class_sizes()
        members = Gauge("kvclass_class_members", "Hosts in a class.", labels=["class"])
        for name, count in sorted(by_class.items()):
            members.add_metric([name], count)
        families += [Gauge("kvclass_hosts", "Hosts.", hosts), members]
    for source in call.gateway.metrics:
        if follower.state is not State.AWAY:
            with contextlib.suppress(Unavailable):
                families += await source(call.gateway)

    class Scrape(Collector):
        def collect(self) -> "list[Metric]":
            return families

    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=generate_latest(Scrape()), headers=headers)


def _lookup_families(totals: list[int]) -> "Iterator[Metric]":
    from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

    lookups = CounterMetricFamily("kvclass_lookups", "Lookups.", labels=["consumer", "result"])
    latency = HistogramMetricFamily("kvclass_lookup_seconds", "Lookup time.", labels=["consumer"])
    bounds = [*map(str, counters.BOUNDS), "+Inf"]
    for consumer, start in counters.START.items():
        own = totals[start:]
        for place, result in enumerate(counters.RESULTS):
            lookups.add_metric([consumer, result], own[place])
        counts = accumulate(own[counters.BUCKETS : counters.NANOSECONDS])
        buckets = list(zip(bounds, counts, strict=True))
        latency.add_metric([consumer], buckets, own[counters.NANOSECONDS] / 1e9)
    refused = CounterMetricFamily(
        "kvclass_refused_credentials", "Requests refused for their credential.", labels=["status"]
    )
    for status, place in counters.REFUSALS.items():
        refused.add_metric([str(status)], totals[place])
    yield from (lookups, latency, refused)
    yield CounterMetricFamily("kvclass_cache_hits", "Lookups answered from the cache.", totals[0])
