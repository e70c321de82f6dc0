"""One edit of the root makes a job for every host, and two workers run them."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Rig, Row, note, require
from benchmarks.writes import Reader
from kvclass.client import Client
from kvclass.jobs.client import Jobs
from tests.jobs.support import push, running_worker, write_queue

TARGET_SECONDS = 60
LONGEST_SECONDS = 600


def jobs_made(rig: Rig) -> int:
    """Ids count from 1. The queue's own counts leave out old jobs that it no longer keeps."""
    return max((int(job["job_id"]) for job in rig.gateway.get("/job", limit=1).ok()), default=0)


def wait_for_jobs(rig: Rig, start: float) -> float:
    while True:
        all_made = jobs_made(rig) >= len(rig.fleet.hosts)
        count = rig.gateway.get("/queue/trivial").ok()["count"]
        seconds = time.perf_counter() - start
        require(not count["FAILED"], "a job failed")
        if all_made and not (count["WAITING"] or count["RUNNING"]):
            return seconds
        require(seconds < LONGEST_SECONDS, f"the jobs did not finish: {count}")
        time.sleep(0.1)


def measure(rig: Rig) -> Iterator[Row]:
    hosts = len(rig.fleet.hosts)
    files = {
        "queue.yaml": f"when: class:everywhere\non: enter\nlimit: {hosts}\n",
        "10-greet.py": "def handle(entry):\n    return entry['after']['node_id']\n",
    }
    push(rig.gateway, write_queue(rig.fleet.folder / "trivial", files))
    reader = Reader(rig)
    with running_worker(rig.gateway, "--count", 2):
        reader.start()
        try:
            start = time.perf_counter()
            rig.gateway.put("/class/everywhere/member/base").ok()
            seconds = wait_for_jobs(rig, start)
        finally:
            reader.stop.set()
            reader.join()

    with Client(rig.gateway.url, token="") as client:
        ran = list(Jobs(client).jobs(queue="trivial"))
    once = jobs_made(rig) == hosts and len({job["host"] for job in ran}) == len(ran)
    require(once, "a host had more than one job")
    require(ran and all(job["message"].endswith(job["host"]) for job in ran), "no handler ran")
    figure = f"{seconds:.1f} s ({hosts / seconds:,.0f}/s)"
    measured = f"{hosts:,} jobs from one root edit pass on two workers"
    yield Row(measured, f"{TARGET_SECONDS} s", figure, seconds <= TARGET_SECONDS)

    waits = sorted(wait * 1000 for wait in reader.waits)
    note(f"a lookup's median was {median(waits):.1f} ms, and the slowest took {waits[-1]:.0f} ms")
    p99 = waits[len(waits) * 99 // 100]
    figure = f"{reader.bad} of {len(waits):,} failed or stale, p99 {p99:.0f} ms"
    yield Row("Lookups while those jobs run", "none fails", figure, not reader.bad)
