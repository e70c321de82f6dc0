"""What queues add to a gateway."""

import contextlib
from collections.abc import AsyncIterator
from importlib import resources
from typing import TYPE_CHECKING

from kvclass.jobs.dispatcher import Dispatcher
from kvclass.jobs.store import JobStore
from kvclass.web.access.policy import Rule, read
from kvclass.web.extension import Extension
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.routes.jobs import claims, files, jobs, queues, work

if TYPE_CHECKING:
    from prometheus_client import Metric


def _worker(call: Call) -> bool:
    return bool(call.who.queues)


_POLICY: dict[str, Rule] = {
    "GET /queue": read,
    "GET /queue/{queue}": read,
    "GET /job": read,
    "GET /job/{job}": read,
    "GET /handler/{sha256}": _worker,
    "POST /work/claim": _worker,
    "POST /work/report": _worker,
    "GET /work/state/{job}": _worker,
    "PUT /work/state/{job}": _worker,
    "DELETE /work/state/{job}": _worker,
}


@contextlib.asynccontextmanager
async def _running(gateway: Gateway) -> AsyncIterator[JobStore]:
    async with Dispatcher(gateway).running():
        yield JobStore(gateway.store)


async def _metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import GaugeMetricFamily as Gauge

    counts = Gauge("kvclass_jobs", "Stored jobs.", labels=["queue", "status"])
    paused = Gauge("kvclass_queue_paused", "1 while a queue is paused.", labels=["queue"])
    for queue in await gateway.service(JobStore).queues():
        paused.add_metric([queue["name"]], bool(queue["paused"]))
        for status, count in queue["count"].items():
            counts.add_metric([queue["name"], status], count)
    return [counts, paused]


EXTENSION = Extension(
    routes=[*files.routes, *queues.routes, *jobs.routes, *claims.routes, *work.routes],
    policy=_POLICY,
    openapi=resources.files("kvclass.web.routes.jobs") / "openapi.yaml",
    running=_running,
    metrics=_metrics,
)
