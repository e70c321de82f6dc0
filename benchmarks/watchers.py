"""A watcher for every host: how soon each hears of an edit, and what it costs to keep."""

import contextlib
import json
import math
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator
from statistics import median

from benchmarks.harness import MB, Connection, Rig, Row, at_most, note, require, resident_bytes
from benchmarks.watch_client import Heard
from benchmarks.writes import Reader
from kvclass.server.processes import raise_open_files_limit
from tests.support import ROOT, Gateway

HOSTS_PER_ADDRESS = 2000
MOST_PROCESSES = 8
SPARE_FILES = 64
ROOT_EDITS = 3
HOST_EDITS = 25
POLL_SECONDS = 0.25


class Crowd:
    """The client processes."""

    def __init__(self, port: int, hosts: list[str], processes: int) -> None:
        sources = [(host, f"127.0.1.{1 + n // HOSTS_PER_ADDRESS}") for n, host in enumerate(hosts)]
        command = [sys.executable, "-m", "benchmarks.watch_client"]
        self.children = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
            for _ in range(processes)
        ]
        for number, child in enumerate(self.children):
            self.tell(child, [port, dict(sources[number::processes])])

    @staticmethod
    def tell(child: subprocess.Popen[bytes], message: object) -> None:
        assert child.stdin
        require(child.poll() is None, "a process of watchers died")
        child.stdin.write(json.dumps(message).encode() + b"\n")
        child.stdin.flush()

    def news(self) -> Iterator[Heard]:
        for child in self.children:
            assert child.stdout
            self.tell(child, "news")
            line = child.stdout.readline()
            require(line, "a process of watchers died")
            yield from map(Heard._make, json.loads(line))

    def hear(self, kind: str, hosts: Collection[str], seconds: float) -> list[Heard]:
        """All that is heard until each of `hosts` has had such an event, and for a moment more."""
        heard: list[Heard] = []
        silent, deadline = set(hosts), time.monotonic() + seconds
        while True:
            is_last = not silent or time.monotonic() > deadline
            time.sleep(POLL_SECONDS)
            news = list(self.news())
            heard += news
            silent -= {item.host for item in news if item.kind == kind}
            if is_last:
                return heard

    def close(self) -> None:
        for child in self.children:
            child.kill()
            child.communicate()


class NewConnectionReader(Reader):
    """Like kvclass-enc, each lookup has to get in among the watchers that are connecting."""

    @staticmethod
    def look_up(connection: Connection, host: str) -> bool:
        with contextlib.closing(connection):
            return Reader.look_up(connection, host)


def processes_for(watchers: int) -> int:
    """Of clients, and of workers: a watch is an open file at both ends."""
    raise_open_files_limit()
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The kernel spreads connections over the workers only roughly evenly.
    room = watchers if limit == resource.RLIM_INFINITY else max(1, limit * 0.9 - SPARE_FILES)
    count = math.ceil(watchers / room)
    require(count <= MOST_PROCESSES, f"{limit:,} open files a process are too few: see ulimit -Hn")
    note(
        f"a process may open {limit:,} files, so {watchers:,} watchers take {count} client "
        f"process(es) and {count} gateway worker(s), "
        f"from {math.ceil(watchers / HOSTS_PER_ADDRESS)} source address(es)"
    )
    return count


def settled_bytes(gateway: Gateway) -> int:
    """Once the workers have finished what they do at their start."""
    size = resident_bytes(gateway.process.pid)
    for _ in range(15):
        time.sleep(1)
        before, size = size, resident_bytes(gateway.process.pid)
        if size == before:
            break
    return size


def losses(heard: list[Heard]) -> dict[int | str, int]:
    return dict(Counter(item.detail for item in heard if item.kind == "lost"))


def first_times(heard: list[Heard], kind: str) -> dict[str, float]:
    return {item.host: item.at for item in reversed(heard) if item.kind == kind}


def unexpected(heard: list[Heard], revisions: dict[str, int]) -> int:
    """Anything but one change for each host, at its revision: strays, repeats, lost watches."""
    due = {item.host for item in heard if item[::2] == ("change", revisions.get(item.host))}
    return len(heard) - len(due)


def root_edits(gateway: Gateway, crowd: Crowd, hosts: list[str], workers: int) -> Row:
    times, missed, extra = [], 0, 0
    for number in range(ROOT_EDITS):
        start = time.monotonic()
        revision = gateway.put(f"/class/pushed{number}/member/base").ok()["revision"]
        heard = crowd.hear("change", hosts, 15)
        told = first_times(heard, "change")
        times.append(max(told.values(), default=math.inf) - start)
        missed += len(hosts) - len(told)
        extra += unexpected(heard, dict.fromkeys(hosts, revision))
    note("a root edit reached the last after " + ", ".join(f"{each:.2f} s" for each in times))
    return Row(
        f"A root edit reaches the last of {len(hosts):,} watchers on {workers} worker(s) (slowest)",
        "3 s, none missed",
        f"{max(times):.2f} s, {missed} missed" + (f", {extra} unexpected events" if extra else ""),
        max(times) <= 3 and not missed and not extra,
    )


def host_edits(gateway: Gateway, crowd: Crowd, hosts: list[str]) -> Row:
    started, revisions = {}, {}
    with contextlib.closing(Connection(gateway.port)) as connection:
        for host in hosts[:: math.ceil(len(hosts) / HOST_EDITS)]:
            started[host] = time.monotonic()
            reply = connection.ask("PUT", f"/class/woken/member/{host}")
            revisions[host] = reply.ok()["revision"]
            time.sleep(0.05)
    heard = crowd.hear("change", started, 5)
    told = first_times(heard, "change")
    times = [(told.get(host, math.inf) - start) * 1000 for host, start in started.items()]
    missed, extra = len(started.keys() - told.keys()), unexpected(heard, revisions)
    note(f"slowest of {len(times)} host edits: {max(times):.1f} ms")
    return Row(
        "One host's edit wakes its watcher (median)",
        "20 ms, no other",
        f"{median(times):.2f} ms, {extra} others" + (f", {missed} missed" if missed else ""),
        median(times) <= 20 and not missed and not extra,
    )


def restart(rig: Rig, gateway: Gateway, crowd: Crowd, hosts: list[str]) -> Row:
    """Timed from the signal that stops the gateway."""
    start = time.monotonic()
    gateway.stop()
    stopped = time.monotonic() - start
    # So that every watcher comes back behind, and one of them has something to catch up on.
    rig.redis.call("kvclass_add_member", "meanwhile", hosts[0])
    gateway.start()
    up = time.monotonic() - start
    reader = NewConnectionReader(rig._replace(gateway=gateway))
    reader.start()
    try:
        heard = crowd.hear("ready", hosts, 60)
    finally:
        reader.stop.set()
        reader.join()
    back = first_times(heard, "ready")
    seconds = max(back.values(), default=math.inf) - start
    told = [(item.kind, item.host) for item in heard if item.kind not in ("ready", "lost")]
    resumed = told == [("change", hosts[0])]
    note(f"restart: stopped after {stopped:.1f} s, up after {up:.1f} s; retries: {losses(heard)}")
    note(f"{len(reader.waits):,} lookups meanwhile, the slowest took {max(reader.waits):.2f} s")
    figure = f"{seconds:.2f} s, {reader.bad} failed or stale"
    if len(back) < len(hosts):
        figure += f", {len(hosts) - len(back):,} never came back"
    if not resumed:
        figure += f", resumed wrongly ({len(told):,} events, 1 due)"
    met = seconds <= 30 and not reader.bad and len(back) == len(hosts) and resumed
    return Row("All reconnect after a gateway restart", "30 s, no lookup fails", figure, met)


def measure(rig: Rig) -> Iterator[Row]:
    hosts = list(rig.fleet.hosts)
    workers = processes_for(len(hosts))
    # The memory that the import freed in this one would hide what the watchers take.
    rig.gateway.stop()
    with contextlib.closing(Gateway("--redis", rig.redis.url, "--workers", workers)) as gateway:
        before, start = settled_bytes(gateway), time.monotonic()
        with contextlib.closing(Crowd(gateway.port, hosts, workers)) as crowd:
            heard = crowd.hear("ready", hosts, 60)
            ready = first_times(heard, "ready")
            require(len(ready) == len(hosts), f"{len(ready):,} watches opened: {losses(heard)}")
            note(f"all were connected after {max(ready.values()) - start:.1f} s")
            idle = settled_bytes(gateway)
            yield root_edits(gateway, crowd, hosts, workers)
            yield host_edits(gateway, crowd, hosts)
            note(
                f"gateway, resident: {before / MB:.0f} MB alone, {idle / MB:.0f} MB with watchers, "
                f"{resident_bytes(gateway.process.pid) / MB:.0f} MB after the edits"
            )
            each = (idle - before) / len(hosts) / 1000
            yield at_most("Gateway memory (resident) per idle watcher", each, 25, "kB")
            yield restart(rig, gateway, crowd, hosts)
