"""Many temporary changes: what they cost while they wait, and how soon they are all undone."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Connection, Rig, Row, at_most, family, note, require
from tests.support import PREFIX, wait_until

EXPIRIES = 10_000
IDLE_SECONDS = 10


def _processor_seconds(rig: Rig) -> float:
    """Of the gateway and Redis together."""
    ticks = 0
    for pid in (*family(rig.gateway.process.pid), rig.redis.process.pid):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


def _idle_percent(rig: Rig) -> float:
    time.sleep(2)  # What the last writes set going.
    before = _processor_seconds(rig)
    time.sleep(IDLE_SECONDS)
    return 100 * (_processor_seconds(rig) - before) / IDLE_SECONDS


def _send(rig: Rig, count: int, terms: str, status: int) -> None:
    hosts, name = list(rig.fleet.hosts), terms.partition("=")[0]
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        for number in range(count):
            path = f"/node/{hosts[number % len(hosts)]}/attribute/{name}{number // len(hosts)}"
            reply = connection.ask("PUT", f"{path}?{terms}", b"1")
            require(reply.status == status, f"a write with {terms} got {reply.status}")


def _all_due(rig: Rig, state: str, count: int) -> float:
    """Seconds until that many have come to the state."""
    client, due = rig.redis.client, f"{PREFIX}:change_due"
    now = time.time()
    client.zadd(due, dict.fromkeys(client.zrange(due, 0, -1), now))
    wait_until(lambda: not client.exists(due), "the timer", 600)
    seconds = time.time() - now
    require(client.zcard(f"{PREFIX}:change_states:{state}") == count, f"not all are {state}")
    return seconds


def measure(rig: Rig) -> Iterator[Row]:
    exported, without = rig.gateway.get("/export", view="resolved").body, _idle_percent(rig)
    _send(rig, EXPIRIES, "until=7d", 200)
    waiting = _idle_percent(rig)
    note(f"idle: {without:.1f}% of a core with no expiry, {waiting:.1f}% with {EXPIRIES:,}")
    label = f"{EXPIRIES:,} pending expiries"
    yield at_most(
        f"{label}: more idle load on gateway and Redis", max(0, waiting - without), 0.3, "%"
    )
    yield at_most(f"{label}, all due at once", _all_due(rig, "expired", EXPIRIES), 20, "s")
    require(rig.gateway.get("/export", view="resolved").body == exported, "some were not undone")
    _send(rig, starts := EXPIRIES // 5, "start=7d", 202)
    rate = starts / _all_due(rig, "done", starts)
    yield Row("A backlog of starts", "500/s", f"{rate:,.0f}/s", rate >= 500)
