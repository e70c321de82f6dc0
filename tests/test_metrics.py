import os
import signal
from pathlib import Path

from tests.support import wait_until


def test_any_worker_gives_the_totals_even_without_redis(start_gateway, redis_server):
    gateway = start_gateway("--workers", 2)
    gateway.load({"node_id": "h", "class": ["ntp"]})
    for _ in range(20):
        assert gateway.get("/enc/h").status == 200
    assert gateway.get("/cfengine/nobody").status == 404
    for _ in range(6):
        text = gateway.get("/metrics").text
        assert 'kvclass_lookups_total{consumer="puppet",result="ok"} 20.0' in text
        assert 'kvclass_lookups_total{consumer="cfengine",result="not_found"} 1.0' in text
        assert 'kvclass_class_members{class="ntp"} 1.0' in text
    redis_server.kill()
    assert 'kvclass_lookup_seconds_count{consumer="puppet"} 20.0' in gateway.get("/metrics").text


def test_counters_survive_the_workers(start_gateway):
    gateway = start_gateway("--workers", 2)
    gateway.load({"node_id": "h"})
    for _ in range(10):
        gateway.get("/enc/h")
    pid = gateway.process.pid
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert len(workers) == 2
    for worker in workers:
        os.kill(int(worker), signal.SIGKILL)
    wait_until(lambda: gateway.get("/readyz").status == 200, "a new worker")
    assert 'consumer="puppet",result="ok"} 10.0' in gateway.get("/metrics").text
