"""Facts for every host: taking them in, asking about them, and classifying by them."""

import contextlib
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks import fact_sets
from benchmarks.fact_sets import Facts
from benchmarks.harness import Connection, Rig, Row, at_most, note, require, timed
from benchmarks.questions import RUNS, ask
from benchmarks.upload_client import CONNECTIONS
from benchmarks.writes import Reader, count_members
from tests.support import ROOT

SECOND_UPLOADS = 2000
SEARCH_LAG_SECONDS = 1


def upload(rig: Rig, hosts: list[str], models: list[Facts], seed: int) -> tuple[float, float]:
    """Uploads a second, and the average size of one."""
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.upload_client"],
        input=json.dumps([rig.gateway.port, hosts, models, seed]).encode(),
        capture_output=True,
        cwd=ROOT,
        timeout=600,
        check=False,
    )
    require(done.returncode == 0, f"uploading failed: {done.stderr.decode()}")
    seconds, size = json.loads(done.stdout)
    return len(hosts) / seconds, size / len(hosts)


def redis_bytes(rig: Rig) -> int:
    """Without Lua's heap and passing buffers: they shrink after the import, and would flatter."""
    memory = rig.redis.client.info("memory")
    return int(memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"])


def uploads(rig: Rig, origin: str, models: list[Facts]) -> Iterator[Row]:
    hosts, before = list(rig.fleet.hosts), redis_bytes(rig)
    rate, size = upload(rig, hosts, models, seed=1)
    stored = (redis_bytes(rig) - before) / len(hosts)
    require(stored > 0, "Redis did not grow with the facts")
    last = rig.gateway.get(f"/node/{hosts[-1]}/facts").ok()
    require(last["networking"]["fqdn"] == hosts[-1], "a host's facts did not come back")
    note(f"facts varied from {origin}, {size / 1000:.1f} kB a host, on {CONNECTIONS} connections")
    measure = f"Uploads of facts ({size / 1000:.1f} kB, from {origin})"
    yield Row(measure, "at least 500/s", f"{rate:,.0f}/s", rate >= 500)
    yield at_most("Redis memory for a host's facts", stored / 1000, 8, "kB")


def first_and_again(
    connection: Connection, path: str, **query: str
) -> tuple[float, float, dict[str, Any]]:
    """Milliseconds for each, and the answer."""
    first, answer = ask(connection, path, **query)
    repeats = [ask(connection, path, **query) for _ in range(RUNS)]
    require(all(repeat == answer for _, repeat in repeats), f"the answer to {query} changed")
    again = median(milliseconds for milliseconds, _ in repeats)
    note(f"{path} {query}: first {first:.0f} ms, again {again:.2f} ms")
    return first, again, answer


def questions(rig: Rig, models: list[Facts]) -> Iterator[Row]:
    """Each is about another fact, so that each first time reads every host's facts."""
    sent = [models[number % len(models)] for number in range(len(rig.fleet.hosts))]
    counts = {
        "fact.os.family:Debian": sum(facts["os"]["family"] == "Debian" for facts in sent),
        f"fact.networking.ip:{fact_sets.address_of(len(sent) - 1)}": 1,
    }
    times = []
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        for query, count in counts.items():
            first, again, answer = first_and_again(connection, "/search", q=query, view="count")
            require(answer["count"] == count, f"{query} found {answer['count']}, not {count}")
            times.append((first, again))
        first, again, report = first_and_again(connection, "/report", by="fact.kernelrelease")
        times.append((first, again))
    rows = {row["fact.kernelrelease"]: row["count"] for row in report["row"]}
    require(rows == Counter(facts["kernelrelease"] for facts in sent), "the report is wrong")
    first, again = map(max, zip(*times, strict=True))
    measure = f"A query or report on one fact, the slowest of {len(times)}"
    yield at_most(f"{measure}: first time", first / 1000, 3, "s")
    yield at_most(f"{measure}: again (median)", again, 10, "ms")


def new_rule(rig: Rig) -> Row:
    """The worst case: it reads a fact of every host, and moves them all."""
    hosts = len(rig.fleet.hosts)
    group = {"kind": "group", "match": "fact.memory.system.total_bytes:>0", "class": ["ruled"]}
    reader = Reader(rig)
    reader.start()
    try:
        seconds, reply = timed(rig.gateway.put, "/node/has_memory", group)
        members = count_members(rig, "ruled")
        reader.stop.wait(0.3)  # The gateway may still be catching up.
    finally:
        reader.stop.set()
        reader.join()
    moved = reply.ok().get("moved")
    require(moved == members == hosts, f"the rule moved {moved} hosts, and {members} had its class")
    note(f"{len(reader.waits):,} lookups meanwhile, the slowest took {max(reader.waits):.2f} s")
    return Row(
        f"A new rule moves {hosts:,} known hosts",
        "5 s, no lookup fails",
        f"{seconds:.2f} s, {reader.bad} failed or stale",
        seconds <= 5 and not reader.bad,
    )


def measure(rig: Rig) -> Iterator[Row]:
    origin, models = fact_sets.models()
    yield from uploads(rig, origin, models)
    time.sleep(SEARCH_LAG_SECONDS)
    yield from questions(rig, models)
    yield new_rule(rig)
    rate, _ = upload(rig, list(rig.fleet.hosts)[:SECOND_UPLOADS], models, seed=2)
    note(f"newer facts for hosts that had some, with the rule in place: {rate:,.0f}/s")
