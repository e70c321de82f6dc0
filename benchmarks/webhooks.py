"""How soon a webhook leaves after its write, while another receiver hangs."""

import contextlib
import time
from collections.abc import Iterator

from benchmarks.harness import Rig, Row, at_most, require
from tests.webhooks.receiver import Receiver

TARGET_SECONDS = 1
REPEATS = 5


def measure(rig: Rig) -> Iterator[Row]:
    gateway, hosts = rig.gateway, list(rig.fleet.hosts)
    with contextlib.closing(Receiver()) as good, contextlib.closing(Receiver(None)) as hanging:
        gateway.put("/webhook/good", {"url": good.url}).ok()
        gateway.put("/webhook/hanging", {"url": hanging.url}).ok()
        for what, node, affected in (("one host", hosts[0], 1), ("the root", "base", len(hosts))):
            waits = []
            for number in range(REPEATS):
                count, start = len(good.posts), time.perf_counter()
                gateway.put(f"/node/{node}/attribute/told_of_{node[:4]}", number).ok()
                message = good.taken(count + 1)[count]
                require(message["affected"] == affected, f"a message has {message['affected']}")
                waits.append(good.posts[count].arrived - start)
            measured = f"From sending a write to {what} until its webhook arrives, slowest"
            yield at_most(measured, max(waits), TARGET_SECONDS, "s")
        gateway.delete("/webhook/hanging").ok()
