"""This checkout against another one, such as a release: the same work on each, in one run."""

import contextlib
import itertools
import json
import math
import random
import resource
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import fact_sets, lookups, watchers, writes
from benchmarks.harness import (
    MB,
    Connection,
    Fleet,
    Rig,
    Row,
    note,
    require,
    resident_bytes,
    run,
    timed,
)
from benchmarks.scale import spent
from kvclass.model import limits
from tests.support import BIN, Gateway, RedisServer

_REQUESTS = 500
_STARTS = 7
_THROUGH_THE_CLIENT = """
import sys, time
from kvclass.client import Client
client, host, count = Client(), sys.argv[1], int(sys.argv[2])
client.node(host)
start = time.perf_counter()
for _ in range(count):
    client.node(host)
print((time.perf_counter() - start) / count)
"""


class GatewayOf(Gateway):
    """`kvclass serve` from the programs in `folder`."""

    def __init__(self, folder: Path, redis: RedisServer, *options: object) -> None:
        self.folder = folder
        super().__init__("--redis", redis.url, *options)

    def command(self) -> list[object]:
        return [self.folder / "kvclass", *super().command()[1:]]


class Side(NamedTuple):
    """One checkout, with a Redis and a gateway of its own."""

    folder: Path
    rig: Rig

    def run(self, program: str, *arguments: object, allow: int = 0) -> bytes:
        env = {"KVCLASS_URL": self.rig.gateway.url}
        return run(self.folder / program, *arguments, env=env, allow=allow)

    def seconds(self, program: str, *arguments: object, allow: int = 0) -> float:
        return timed(self.run, program, *arguments, allow=allow)[0]

    def each(self, method: str, requests: list[tuple[str, bytes | None]]) -> float:
        """The median time of these, on one connection."""
        with contextlib.closing(Connection(self.rig.gateway.port)) as connection:
            replies = [timed(connection.ask, method, *request) for request in requests]
        require(all(reply.status < 300 for _, reply in replies), f"{requests[0][0]} failed")
        return median(seconds for seconds, _ in replies)

    def poll(self, path: str) -> float:
        """Discards the body: making one string of 100 MB takes longer than serving it."""
        with contextlib.closing(Connection(self.rig.gateway.port)) as connection:
            connection.connect()
            room, start = bytearray(256 * 1024), time.perf_counter()
            connection.request("GET", path)
            response = connection.getresponse()
            while response.readinto(room):
                pass
            seconds = time.perf_counter() - start
        require(response.status == 200, f"{path} failed")
        return seconds

    def scratch(self, name: str) -> Path:
        return self.rig.fleet.folder / f"{name}-{self.rig.gateway.port}"

    @property
    def hosts(self) -> list[str]:
        return list(itertools.islice(self.rig.fleet.hosts, _REQUESTS))


Work = Callable[[Side], float]  # Gives the seconds that count.


@contextlib.contextmanager
def empty_side(folder: Path, fleet: Fleet) -> Iterator[Side]:
    with (
        contextlib.closing(RedisServer()) as redis,
        contextlib.closing(GatewayOf(folder, redis, "--workers", 1)) as gateway,
    ):
        yield Side(folder, Rig(fleet, redis, gateway, 0))


def processor_time(side: Side) -> float:
    """So far, by the gateway, Redis, this process and the commands that it ran."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return spent(side.rig) + time.process_time() + commands.ru_utime + commands.ru_stime


def compared(sides: list[Side], measure: str, faster: float, work: Work) -> Row:
    seconds, costs = [], []
    for side in sides:
        start = processor_time(side)
        seconds.append(work(side))
        costs.append(processor_time(side) - start)
    note(f"{measure}: processor time {costs[0]:.2f} s against {costs[1]:.2f} s")
    ours, theirs = seconds
    figure = f"{theirs / ours:.2f} times ({ours * 1000:,.2f} ms against {theirs * 1000:,.2f} ms)"
    return Row(measure, f"{faster:g} times as fast", figure, theirs >= faster * ours)


def command(*words: object, allow: int = 0) -> Work:
    return lambda side: side.seconds("kvclass", *words, allow=allow)


def polled(path: str) -> Work:
    def work(side: Side) -> float:
        side.poll(path)
        return median(side.poll(path) for _ in range(3))

    return work


def polled_after_an_edit(path: str) -> Work:
    def work(side: Side) -> float:
        times = []
        for host in side.hosts[:3]:
            side.rig.gateway.put(f"/node/{host}/attribute/polled", path).ok()
            times.append(side.poll(path))
        return median(times)

    return work


def look_up(side: Side) -> float:
    return side.each("GET", [(f"/enc/{host}", None) for host in side.hosts])


def with_facts(method: str, path: str, wrapping: bytes = b"%b") -> Work:
    def work(side: Side) -> float:
        template = fact_sets.Template(fact_sets.synthetic("Debian", "6.1.0-18"))
        chance = random.Random(path)
        bodies = (template.body(host, n, chance) for n, host in enumerate(side.hosts))
        pairs = zip(side.hosts, bodies, strict=True)
        return side.each(method, [(path.format(host), wrapping % body) for host, body in pairs])

    return work


def small_writes(path: str, body: bytes | None = None) -> Work:
    return lambda side: side.each("PUT", [(path.format(host), body) for host in side.hosts])


def root_edits(side: Side) -> float:
    return side.each("PUT", [(f"/class/everywhere{n}/member/base", None) for n in range(5)])


def through_the_client(side: Side) -> float:
    return float(side.run("python", "-P", "-c", _THROUGH_THE_CLIENT, side.hosts[0], _REQUESTS))


def mirror(side: Side) -> float:
    return side.seconds("kvclass", "mirror", "--once", side.scratch("mirror"))


def restore(side: Side) -> float:
    side.run("kvclass", "backup", side.scratch("backup"))
    with empty_side(side.folder, side.rig.fleet) as empty:
        return empty.seconds("kvclass", "restore", side.scratch("backup"))


def serve(side: Side) -> float:
    seconds, gateway = timed(GatewayOf, side.folder, side.rig.redis, "--workers", 1)
    gateway.close()
    return seconds


def last_watcher(side: Side) -> float:
    hosts = list(side.rig.fleet.hosts)
    workers = watchers.processes_for(len(hosts))
    with (
        contextlib.closing(GatewayOf(side.folder, side.rig.redis, "--workers", workers)) as gateway,
        contextlib.closing(watchers.Crowd(gateway.port, hosts, workers)) as crowd,
    ):
        crowd.hear("ready", hosts, 60)
        watchers.settled_bytes(gateway)
        start = time.monotonic()
        gateway.put("/class/pushed/member/base").ok()
        told = watchers.first_times(crowd.hear("change", hosts, 15), "change")
    return max(told.get(host, math.inf) for host in hosts) - start


def longest_wait(side: Side) -> float:
    """Of a lookup, during the batch that is the worst write."""
    hosts = itertools.islice(side.rig.fleet.hosts.values(), limits.BATCH_DOCUMENTS)
    moved = [
        host | {"parent": ["site_ams", "env_staging", f"role_{number % 200:03}"]}
        for number, host in enumerate(hosts)
    ]
    body, reader = json.dumps(moved), writes.Reader(side.rig)
    reader.start()
    try:
        side.rig.gateway.post("/batch", raw=body).ok()
    finally:
        reader.stop.set()
        reader.join()
    return max(reader.waits)


def uncached_against_bare(side: Side) -> float:
    paths = [f"/enc/{host}" for host in side.rig.fleet.hosts]
    side.scratch("paths").write_text("\n".join(paths))
    with (
        contextlib.closing(GatewayOf(side.folder, side.rig.redis, "--cache-mb", 0)) as gateway,
        lookups.bare_server(lookups.look_up(gateway.port, paths[:1])[0]) as bare_port,
    ):
        gateway.get("/search", view="count").ok()  # Waits for the replica and its index.
        ours, bare = (lookups.wrk(it, side.scratch("paths")) for it in (gateway.port, bare_port))
    require(not ours.errors + bare.errors, "lookups failed")
    return ours.per_second / bare.per_second


def start_up(sides: list[Side], *words: str) -> Row:
    floor = ("python", "-c", "import click, json, socket")
    rounds = [
        [sides[0].seconds(*floor), *(side.seconds("kvclass", *words) for side in sides)]
        for _ in range(_STARTS)
    ]
    least, ours, theirs = map(median, zip(*rounds, strict=True))
    figure = f"{ours / least:.2f} times ({ours * 1000:.0f} ms against {theirs * 1000:.0f} ms)"
    measure = f"`kvclass {' '.join(words[:2])}`, against importing click, json and socket"
    return Row(measure, "at most 1.3 times", figure, ours <= 1.3 * least)


def memory(sides: list[Side]) -> Iterator[Row]:
    def in_redis(side: Side) -> int:
        used = side.rig.redis.client.info("memory")
        return int(used["used_memory"] + used["used_memory_vm_total"])

    for measure, (ours, theirs) in {
        "Gateway memory": [resident_bytes(side.rig.gateway.process.pid) for side in sides],
        "Redis memory": [in_redis(side) for side in sides],
    }.items():
        figure = f"{ours / MB:.0f} MB against {theirs / MB:.0f} MB"
        yield Row(measure, "no more", figure, ours <= theirs)


# Each with how many times as fast this checkout should be. 0.9 stands for no slower, within noise.
ON_THE_IMPORTED_FLEET: list[tuple[str, float, Work]] = [
    ("`kvclass history`, after an import", 8, command("history")),
    ("A host's first lookup", 0.9, look_up),
    ("A cached lookup", 0.9, look_up),
    ("`GET /node/ID` again, through the client", 2.5, through_the_client),
    ("`mirror --once`", 4, mirror),
]
ONCE_ALL_ARE_CACHED: list[tuple[str, float, Work]] = [
    ("`/metrics`, nothing changed", 20, polled("/metrics")),
    ("`/metrics`, after an edit", 4, polled_after_an_edit("/metrics")),
    ("`/inventory/prometheus`, nothing changed", 20, polled("/inventory/prometheus")),
    ("`/inventory/prometheus`, after an edit", 4, polled_after_an_edit("/inventory/prometheus")),
    ("`kvclass-inventory --list`", 2.5, lambda side: side.seconds("kvclass-inventory", "--list")),
    ("`lint`", 4, command("lint", allow=1)),
    ("`export --format puppet`", 4, command("export", "--format", "puppet")),
    ("`check`", 2, command("check")),
    ("`restore`", 2, restore),
    ("The start of `serve`", 0.9, serve),
    ("One host joins a class", 0.9, small_writes("/class/joined/member/{}")),
    ("One host gets an attribute", 0.9, small_writes("/node/{}/attribute/set", b"1")),
    ("A class on the root", 0.9, root_edits),
    ("An upload of facts", 0.9, with_facts("PUT", "/node/{}/facts")),
    ("A lookup that posts changed facts", 2, with_facts("POST", "/enc/{}", b'{"fact":%b}')),
    ("A root edit reaches the last watcher", 1.7, last_watcher),
]


def compare(fleet: Fleet, other: Path) -> Iterator[Row]:
    """`other` is a checkout with a `.venv` of its own."""
    with empty_side(BIN, fleet) as ours, empty_side(other / ".venv/bin", fleet) as theirs:
        sides = [ours, theirs]
        yield compared(sides, "`import`", 2, command("import", fleet.file))
        yield from (compared(sides, *row) for row in ON_THE_IMPORTED_FLEET)
        for side in sides:
            lookups.look_up(side.rig.gateway.port, [f"/enc/{host}" for host in fleet.hosts])
        yield from memory(sides)
        for words in (
            ("node", "show", ours.hosts[0]),
            ("search", "--count", "name:*"),
            ("--help",),
        ):
            yield start_up(sides, *words)
        yield from (compared(sides, *row) for row in ONCE_ALL_ARE_CACHED)
        rate, other_rate = map(uncached_against_bare, sides)
        figure = f"{rate:.2f} times, against {other_rate:.2f}"
        yield Row("Uncached lookups, against bare aiohttp", "at least 0.5", figure, rate >= 0.5)
        wait, other_wait = map(longest_wait, sides)
        figure = f"{wait:.2f} s against {other_wait:.2f} s"
        yield Row("The slowest lookup during the worst write", "1.5 s", figure, wait <= 1.5)
