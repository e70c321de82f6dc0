"""Runs of every host: taking them in, keeping them, and asking who is behind."""

import asyncio
import contextlib
import json
import time
from collections.abc import Iterator
from statistics import median

import uvloop

from benchmarks import fact_sets
from benchmarks.facts import redis_bytes, upload
from benchmarks.harness import Connection, Rig, Row, at_most, note, require
from benchmarks.questions import RUNS, ask, typical
from benchmarks.raw_http import GATEWAY_ADDRESS, read_head, request
from benchmarks.upload_client import CONNECTIONS
from kvclass.model.limits import KEPT_RUNS

SAMPLED_HOSTS = 2000
ROOT_GROUP = "base"
FAILURE = {"status": "failed", "failed_class": ["profile::ntp"], "message": "x" * 200}


async def _post(port: int, hosts: list[str], run: dict[str, object]) -> float:
    waiting, body = iter(hosts), json.dumps(run).encode()

    async def send_some() -> None:
        reader, writer = await asyncio.open_connection(GATEWAY_ADDRESS, port)
        with contextlib.closing(writer):
            for host in waiting:
                writer.write(request("POST", f"/node/{host}/run", {}, body))
                status, headers = await read_head(reader)
                reply = await reader.readexactly(int(headers["content-length"]))
                require(status == 201, f"a run of {host} got {status}: {reply[:300]!r}")

    start = time.perf_counter()
    await asyncio.gather(*(send_some() for _ in range(CONNECTIONS)))
    return len(hosts) / (time.perf_counter() - start)


def post(rig: Rig, hosts: list[str], **more: object) -> float:
    """Runs a second."""
    lookup = rig.gateway.get(f"/enc/{hosts[0]}", dry_run="true").headers
    run = {"status": "changed", "revision": int(lookup["X-Kvclass-Revision"]), "duration": 23.456}
    return uvloop.run(_post(rig.gateway.port, hosts, run | more))


def storing(rig: Rig) -> Iterator[Row]:
    hosts = list(rig.fleet.hosts)
    sample = hosts[:SAMPLED_HOSTS]
    facts_rate, _ = upload(rig, sample, fact_sets.models()[1], seed=1)
    before = redis_bytes(rig)
    for number in range(KEPT_RUNS):
        post(rig, sample, **(FAILURE if number in (5, 15) else {}))
    size = (redis_bytes(rig) - before) / len(sample)
    require(size > 0, "Redis did not grow with the runs")
    rate = post(rig, hosts)
    target = f"as many as fact uploads ({facts_rate:,.0f}/s)"
    yield Row("Runs stored", target, f"{rate:,.0f}/s", rate >= facts_rate)
    yield at_most(f"Redis memory for a host's {KEPT_RUNS} runs, two failed", size / 1000, 2, "kB")


def counting(rig: Rig, connection: Connection) -> Iterator[Row]:
    hosts = list(rig.fleet.hosts)
    post(rig, failing := hosts[::10], **FAILURE)
    first, answer = ask(connection, "/search", q="is:applied", view="count")
    require(answer["count"] == len(hosts), f"only {answer['count']} hosts were applied")
    note(f"the first question, which reads every host's last run: {first:.0f} ms")
    after_edits = []
    for number in range(RUNS):
        rig.gateway.put(f"/node/{ROOT_GROUP}/attribute/bench", number).ok()
        milliseconds, answer = ask(connection, "/search", q="is:behind", view="count")
        require(answer["count"] == len(hosts), f"only {answer['count']} hosts were behind")
        after_edits.append(milliseconds)
    counts = [
        typical(connection, RUNS, "/search", q=query, view="count")
        for query in ("is:behind", "is:failing")
    ]
    require(counts[1][1]["count"] == len(failing), "the count of failing hosts is wrong")
    yield at_most("A count of is:behind or is:failing", max(t for t, _ in counts), 5, "ms")
    yield at_most("The first is:behind after a root edit (median)", median(after_edits), 300, "ms")


def measure(rig: Rig) -> Iterator[Row]:
    yield from storing(rig)
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        yield from counting(rig, connection)
