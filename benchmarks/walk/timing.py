"""Makes each sample call, and sorts them by how far they are from their floor."""

import contextlib
import json
import math
import re
import resource
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Connection, require, run, timed
from benchmarks.walk.calls import SAMPLES
from benchmarks.walk.site import Site, site
from kvclass.client import Client
from tests.support import BIN

SIZES = (300, 30_000)
FLOOR = (
    "A floor is a round trip to /healthz, or for a command a Python that imports click, json and "
    "socket,\nplus the time that json.loads takes over as many bytes as were sent and received."
)
_REPEATED_BELOW_SECONDS = 1
_IDLE_SECONDS = 0.02

Call = Callable[[], object]  # Gives what it sent and received.


class Timing(NamedTuple):
    sample: str
    seconds: float
    again: float | None  # Only for a GET.
    processor: float  # Of the caller, the gateway and Redis, with the work that follows.
    floor: float


class Walker:
    def __init__(self, site: Site, connection: Connection, client: Client) -> None:
        self._site, self._connection, self._client = site, connection, client
        self._env = {"KVCLASS_URL": site.admin.url, "KVCLASS_TOKEN": site.token}
        self._env |= {
            "EDITOR": "sed -i s/ssd/nvme/",
            "VISUAL": "",
            "XDG_CACHE_HOME": str(site.folder),
        }
        start = (sys.executable, "-c", "import click, json, socket")
        self._start = min(timed(run, *start)[0] for _ in range(5))
        self._trip = min(timed(self._request, "GET", "/healthz")[0] for _ in range(100))
        text = site.documents
        self._byte = min(timed(json.loads, text)[0] for _ in range(5)) / len(text)

    def _request(self, method: str, path: str, body: str = "") -> bytes:
        self._connection.request(method, path, body.encode() or None, self._site.admin.headers)
        response = self._connection.getresponse()
        reply = response.read()
        require(response.status < 400, f"{method} {path} got {response.status}: {reply[:400]!r}")
        return body.encode() + reply

    def _command(self, words: list[str]) -> bytes:
        # Status 1 is also a refusal, so only commands that report findings by it may give it.
        finds = words[0] in ("lint", "diff") or words[:2] == ["node", "diff"]
        printed = run(BIN / "kvclass", *words, env=self._env, allow=int(finds))
        require(printed or not finds, f"kvclass {shlex.join(words)} was refused")
        return printed

    def _prepared(self, sample: str) -> Call:
        filled = re.sub(r"\$(\w+)", lambda name: str(getattr(self._site, name[1])), sample)
        first, _, rest = filled.partition(" ")
        if first == "kvclass":
            return lambda: self._command(shlex.split(rest))
        if not first.startswith("client."):
            return lambda: self._request(first, *rest.split(" ", 1))
        method, arguments = getattr(self._client, first.partition(".")[2]), json.loads(f"[{rest}]")

        def call() -> object:
            result = method(*arguments)
            return [rest, list(result) if isinstance(result, Iterator) else result]

        return call

    def _processor(self) -> float:
        servers = (self._site.rig.gateway, self._site.rig.redis)
        # Linux's clock for another process, which is finer than the ticks in /proc.
        clocks = (time.CLOCK_PROCESS_CPUTIME_ID, *(~it.process.pid << 3 | 2 for it in servers))
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(map(time.clock_gettime, clocks)) + commands.ru_utime + commands.ru_stime

    def _processor_once_idle(self) -> float:
        """What a call leaves the gateway to do counts for that call, and does not slow the next."""
        earlier, now = -math.inf, self._processor()
        while now - earlier > _IDLE_SECONDS / 4:
            time.sleep(_IDLE_SECONDS)
            earlier, now = now, self._processor()
        return now

    def time(self, sample: str) -> Timing:
        call, before = self._prepared(sample), self._processor_once_idle()
        seconds, moved = timed(call)
        processor = self._processor_once_idle() - before
        size = len(moved if isinstance(moved, bytes) else repr(moved))
        is_repeated = sample.startswith("GET") and seconds < _REPEATED_BELOW_SECONDS
        floor = (self._start if sample.startswith("kvclass") else self._trip) + size * self._byte
        return Timing(sample, seconds, timed(call)[0] if is_repeated else None, processor, floor)


@contextlib.contextmanager
def walker(hosts: int, seed: int) -> Iterator[Walker]:
    with (
        tempfile.TemporaryDirectory(prefix="kvclass-bench") as folder,
        site(hosts, seed, Path(folder)) as ready,
        contextlib.closing(Connection(ready.admin.port)) as connection,
        Client(ready.admin.url, token=ready.token) as client,
    ):
        yield Walker(ready, connection, client)


def walk(hosts: int, seed: int) -> list[tuple[str, ...]]:
    """A table in milliseconds, with the widest gap first."""
    with walker(hosts, seed) as it:
        timings = list(map(it.time, SAMPLES))
    table: list[tuple[str, ...]] = [("Call", "Gap", "Time", "Again", "Processor", "Floor")]
    for each in sorted(timings, key=lambda each: each.floor - each.seconds):
        figures = (each.seconds - each.floor, *each[1:])
        cells = ("" if seconds is None else f"{seconds * 1000:,.1f}" for seconds in figures)
        table.append((each.sample[:70], *cells))
    return table
