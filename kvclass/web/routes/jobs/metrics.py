"""What queues add to /metrics."""

from typing import TYPE_CHECKING

from kvclass.web.gateway import Gateway

if TYPE_CHECKING:
    from prometheus_client import Metric


async def queue_metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import GaugeMetricFamily as Gauge

    counts = Gauge("kvclass_jobs", "Stored jobs.", labels=["queue", "status"])
    paused = Gauge("kvclass_queue_paused", "1 while a queue is paused.", labels=["queue"])
    for queue in await gateway.jobs.queues():
        paused.add_metric([queue["name"]], bool(queue["paused"]))
        for status, count in queue["count"].items():
            counts.add_metric([queue["name"], status], count)
    return [counts, paused]
