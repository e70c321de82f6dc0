"""Rollouts with nobody watching, on simulated hosts that look up and report."""

import asyncio
import contextlib
import itertools
import json
import math
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import uvloop

from benchmarks.harness import Rig, Row, at_most, note, require, timed
from benchmarks.lookups import ROUNDS, Load, compared, look_up, wrk
from benchmarks.raw_http import GATEWAY_ADDRESS, read_head, request
from benchmarks.upload_client import CONNECTIONS
from tests.support import Gateway

STAGES = "1%,10%,50%"
GOOD = {"status": "changed"}
FAILED = {"status": "failed", "failed_class": ["profile::ssh"]}
NOT_COMPILED = {"status": "failed", "revision": 1}
_MOST_SECONDS = 600

# From a host, and whether its answer had the edit, to its report.
Outcome = Callable[[str, bool], dict[str, Any]]


class Hosts:
    def __init__(self, rig: Rig) -> None:
        self._gateway, self.names = rig.gateway, list(rig.fleet.hosts)
        self._edit = 0
        self.reached: set[str] = set()  # Whose lookups have had the edit.
        self.failures: list[float] = []  # When each failure with the edit was acknowledged.

    def edit(self, **options: str) -> str:
        """Gives the path of the change."""
        self._edit, self.reached, self.failures = self._edit + 1, set(), []
        path = f"/node/base/attribute/rollout_{self._edit}"
        seconds, sent = timed(self._gateway.put, path, 1, stages=STAGES, **options)
        note(f"the write and its first stage: {seconds:.2f} s")
        return f"/change/{sent.ok()['change_id']}"

    def having(self) -> list[str]:
        return list(self._gateway.get("/search", q=f"rollout_{self._edit}:1", view="names").ok())

    def run(self, hosts: list[str], outcome: Outcome = lambda host, has_it: GOOD) -> None:
        """No lookup and no report may fail."""
        uvloop.run(self._run(iter(hosts), outcome))

    async def _run(self, waiting: Iterator[str], outcome: Outcome) -> None:
        async def run_some() -> None:
            reader, writer = await asyncio.open_connection(GATEWAY_ADDRESS, self._gateway.port)

            async def ask(
                method: str, path: str, body: bytes = b""
            ) -> tuple[dict[str, str], bytes]:
                writer.write(request(method, path, {}, body))
                status, headers = await read_head(reader)
                reply = await reader.readexactly(int(headers["content-length"]))
                require(status < 300, f"{method} {path} got {status}: {reply[:300]!r}")
                return headers, reply

            with contextlib.closing(writer):
                for host in waiting:
                    headers, answer = await ask("GET", f"/enc/{host}")
                    if has_it := b"rollout_%d" % self._edit in answer:
                        self.reached.add(host)
                    run = {"revision": int(headers["x-kvclass-revision"])} | outcome(host, has_it)
                    await ask("POST", f"/node/{host}/run", json.dumps(run).encode())
                    if has_it and run["status"] == "failed":
                        self.failures.append(time.time())

        await asyncio.gather(*(run_some() for _ in range(CONNECTIONS)))


def _ended(rig: Rig, path: str, meanwhile: Callable[[], object]) -> dict[str, Any]:
    deadline = time.monotonic() + _MOST_SECONDS
    while (change := rig.gateway.get(path).ok())["state"] == "rolling":
        require(time.monotonic() < deadline, f"it still waits for {change['rollout']['waits_for']}")
        meanwhile()
    return dict(change)


def harmful(rig: Rig, hosts: Hosts) -> Iterator[Row]:
    most = math.ceil(len(hosts.names) / 100)

    def contained(what: str, change: dict[str, Any]) -> Row:
        reached = sum(stage["reached"] for stage in change["rollout"]["stages"])
        require(len(hosts.reached) <= reached, "hosts had the edit that no stage had reached")
        note(str(change["cause"]))
        is_met = reached <= most and change["state"] == "rolled_back" and not hosts.having()
        figure = f"{reached:,} hosts, {change['state']}"
        return Row(f"A root edit that {what}", f"{most:,} hosts at most, undone", figure, is_met)

    def until_ended(outcome: Outcome) -> dict[str, Any]:
        """The whole fleet takes turns, whether it has the edit or not."""
        path, turns = hosts.edit(), itertools.cycle(hosts.names)
        return _ended(rig, path, lambda: hosts.run([*itertools.islice(turns, 500)], outcome))

    for what, report in (("fails every host", FAILED), ("fails the compile", NOT_COMPILED)):
        change = until_ended(lambda host, has_it: report if has_it else GOOD)  # noqa: B023
        yield contained(what, change)
        undone = datetime.fromisoformat(change["event"][-1]["time"]).timestamp()
        deciding = hosts.failures[most * 2 // 100]
        yield at_most("It is undone after the deciding report", undone - deciding, 2, "s")
    path = hosts.edit()
    hosts.run(hosts.having())
    yield contained("silences hosts after one good run", _ended(rig, path, lambda: time.sleep(0.5)))


def healthy(rig: Rig, hosts: Hosts) -> Iterator[Row]:
    broken = set(hosts.names[::20])

    def run_newly_reached() -> None:
        waiting = [host for host in hosts.having() if host not in hosts.reached]
        hosts.run(waiting, lambda host, has_it: FAILED if host in broken else GOOD)
        time.sleep(0.2)

    hosts.run(sorted(broken), lambda host, has_it: FAILED)
    state = _ended(rig, hosts.edit(soak="0s"), run_newly_reached)["state"]
    is_met = state == "done" and len(hosts.having()) == len(hosts.names)
    yield Row("A healthy edit while 5% of the hosts fail already", "done", state, is_met)


def stepping(rig: Rig, hosts: Hosts) -> Iterator[Row]:
    """Hosts look up and report meanwhile, and `run` stops at a lookup that fails."""

    async def amid_runs(path: str) -> float:
        running = asyncio.create_task(asyncio.to_thread(hosts.run, hosts.names[:2000]))
        seconds, reply = await asyncio.to_thread(timed, rig.gateway.post, path)
        await running
        reply.ok()
        return seconds

    path = hosts.edit(soak="1h", max_failed="100%")
    seconds = max(asyncio.run(amid_runs(f"{path}/promote")) for _ in range(2))
    yield at_most("A step of a stage, amid lookups (the slower of two)", seconds, 1, "s")
    yield at_most(
        "An abort from 50%, amid lookups", asyncio.run(amid_runs(f"{path}/abort")), 1, "s"
    )


def looking_up(rig: Rig, hosts: Hosts) -> Iterator[Row]:
    """The gateway that is measured also judges the rollout."""
    paths = [f"/enc/{host}" for host in hosts.names]
    listing = rig.fleet.folder / "paths"
    listing.write_text("\n".join(paths))

    def rounds(gateway: Gateway) -> Iterator[tuple[Load, Load]]:
        def load() -> Load:
            look_up(gateway.port, paths)
            return wrk(gateway.port, listing)

        for number in range(ROUNDS):
            without = load()
            options = {"stages": "50%", "soak": "1h", "max_failed": "100%"}
            sent = gateway.put("/node/base/attribute/measured", number, **options).ok()
            yield load(), without
            gateway.post(f"/change/{sent['change_id']}/abort").ok()

    yield compared("Cached /enc lookups during a rollout", "none", 0.9, [*rounds(rig.gateway)])
    rig.gateway.stop()
    with contextlib.closing(Gateway("--redis", rig.redis.url, "--cache-mb", 0)) as uncached:
        yield compared("Uncached /enc lookups during a rollout", "none", 0.9, [*rounds(uncached)])
    rig.gateway.start()


def measure(rig: Rig) -> Iterator[Row]:
    hosts = Hosts(rig)
    for _ in range(2):
        hosts.run(hosts.names)
    for section in (harmful, healthy, stepping, looking_up):
        yield from section(rig, hosts)
