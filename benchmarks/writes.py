"""Writes from the smallest to the worst, timed from request to reply."""

import contextlib
import http.client
import itertools
import threading
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import Connection, Rig, Row, at_most, note, require, timed
from kvclass.model import limits
from tests.support import NO_BODY, PREFIX

JOINS = 500
ROOT_CLASSES = 5
RULES = 50


class Trial(NamedTuple):
    seconds: float
    what: str
    status: int
    bad_lookups: int


class Reader(threading.Thread):
    """Looks hosts up until told to stop, and counts the answers that fail or are stale."""

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self.rig = rig
        self.stop = threading.Event()
        self.waits: list[float] = []
        self.bad = 0

    def run(self) -> None:
        with contextlib.closing(Connection(self.rig.gateway.port)) as connection:
            for host in itertools.cycle(self.rig.fleet.hosts):
                seconds, good = timed(self.look_up, connection, host)
                self.waits.append(seconds)
                self.bad += not good
                if self.stop.wait(0.002):
                    return

    @staticmethod
    def look_up(connection: Connection, host: str) -> bool:
        try:
            reply = connection.ask("GET", f"/enc/{host}")
        except (OSError, http.client.HTTPException):
            connection.close()
            return False
        return reply.status == 200 and "X-Kvclass-Stale" not in reply.headers


def count_members(rig: Rig, class_id: str) -> int:
    return rig.redis.client.scard(f"{PREFIX}:members:{class_id}")


def one_host_joins(rig: Rig) -> Row:
    hosts = list(rig.fleet.hosts)[:JOINS]
    rig.redis.client.config_set("appendfsync", "no")
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        times = [timed(connection.ask, "PUT", f"/class/joined/member/{host}")[0] for host in hosts]
    rig.redis.client.config_set("appendfsync", "always")
    require(count_members(rig, "joined") == len(hosts), "a host did not join")
    note(f"slowest of {len(hosts)} joins: {max(times) * 1000:.1f} ms")
    return at_most("One host joins a class, without fsync (median)", median(times) * 1000, 2, "ms")


def guarded_writes(rig: Rig, name: str, fleet: str = "") -> Iterator[Row]:
    """The three ways take turns, so that they meet the same noise."""
    writes = {
        "joins a class": ("/class/{name}/member/{host}", None),
        "sets an attribute": ("/node/{host}/attribute/{name}", b"1"),
    }
    rig.redis.client.config_set("appendfsync", "no")
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        for what, (path, body) in writes.items():
            times: dict[str, list[float]] = {"": [], "?max_affected=1": [], "?dry_run=true": []}
            for host, query in zip(list(rig.fleet.hosts)[:JOINS], itertools.cycle(times)):
                target = path.format(name=name, host=host) + query
                seconds, reply = timed(connection.ask, "PUT", target, body)
                require(reply.ok()["changed"], f"{target} changed nothing")
                times[query].append(seconds * 1000)
            plain, *guarded = map(median, times.values())
            note(f"{what}: {plain:.2f} ms; limited {guarded[0]:.2f}; dry run {guarded[1]:.2f}")
            measure = f"One host {what}{fleet}: max_affected or dry_run against neither"
            yield at_most(measure, max(guarded) / plain, 2, "times")
    rig.redis.client.config_set("appendfsync", "always")


def guarded_writes_among_rules(rig: Rig) -> Iterator[Row]:
    rules = [
        {"node_id": f"rule{n}", "kind": "group", "match": f"fact.rack:{n}", "class": [f"rack{n}"]}
        for n in range(RULES)
    ]
    secret = {"node_id": "vault", "kind": "group", "match": "name:*", "attribute": {"key": "k"}}
    rig.gateway.load(*rules, secret, {"attribute_id": "key", "sensitive": True})
    yield from guarded_writes(rig, "ruled", ", with rules and secrets")
    rig.gateway.load(*({"node_id": it["node_id"], "delete": True} for it in (*rules, secret)))
    rig.gateway.put("/attribute/key", {"sensitive": False}).ok()


def class_on_the_root(rig: Rig) -> Row:
    times = []
    for number in range(ROOT_CLASSES):
        name = f"everywhere{number}"
        times.append(timed(rig.gateway.put, f"/class/{name}/member/base")[0] * 1000)
        require(count_members(rig, name) == len(rig.fleet.hosts), "not every host was indexed")
    note("a class on the root: " + ", ".join(f"{time:.0f} ms" for time in times))
    return at_most("Add a class on the root, all indexed (median)", median(times), 50, "ms")


def attempt(rig: Rig, what: str, method: str, path: str, body: Any = NO_BODY) -> Trial:
    reader = Reader(rig)
    reader.start()
    try:
        seconds, reply = timed(rig.gateway.request, method, path, body)
        reader.stop.wait(0.3)  # The gateway may still be catching up.
    finally:
        reader.stop.set()
        reader.join()
    require(reply.status >= 300 or reply.json()["changed"], f"{what} changed nothing")
    note(
        f"{what}: {seconds:.2f} s, status {reply.status}; {reader.bad} of {len(reader.waits)} "
        f"lookups failed or were stale, the slowest took {max(reader.waits):.2f} s"
    )
    return Trial(seconds, what, reply.status, reader.bad)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:03}" for number in range(count)]


def everyday_trials(rig: Rig) -> Iterator[Trial]:
    """Large writes that must be accepted."""
    hosts, root = rig.fleet.hosts, rig.fleet.groups["base"]
    rig.gateway.put("/node/other_root", root | {"node_id": None, "class": numbered("o", 16)}).ok()
    yield attempt(rig, "moving a region", "PATCH", "/node/region_emea", {"parent": "other_root"})
    rig.gateway.patch("/node/region_emea", {"parent": "base"}).ok()

    replaced = root | {"class": numbered("new", 16)}
    yield attempt(rig, "replacing the root's classes", "PUT", "/node/base", replaced)

    moved = [
        host | {"parent": ["site_ams", "env_staging", f"role_{number % 200:03}"]}
        for number, host in enumerate(itertools.islice(hosts.values(), limits.BATCH_DOCUMENTS))
    ]
    yield attempt(rig, f"a batch that moves {len(moved):,} hosts", "POST", "/batch", moved)
    yield attempt(rig, "a class PUT of all hosts", "PUT", "/class/all", {"member": list(hosts)})
    yield attempt(rig, "renaming that class", "POST", "/class/all/rename", {"to": "each"})
    yield attempt(rig, "deleting a class that all hosts declare", "DELETE", "/class/each")
    yield attempt(rig, "deleting a class of the root", "DELETE", "/class/new000")


def largest_root_trials(rig: Rig) -> Iterator[Trial]:
    """Ever fewer new classes on the root, down to the first write that is not refused as costly."""
    present = rig.gateway.get("/node/base", view="declared").ok()["class"]
    for count in (128, 96, 80, 64, 56, 48, 40, 32, 24, 16):
        patch = {"class": present + numbered("many", count)}
        trial = attempt(rig, f"{count} more classes on the root", "PATCH", "/node/base", patch)
        yield trial
        if trial.status != 413:
            return


def worst_write(rig: Rig) -> Row:
    everyday, largest = list(everyday_trials(rig)), list(largest_root_trials(rig))
    worst = max(everyday + largest)
    bad_lookups = sum(trial.bad_lookups for trial in everyday + largest)
    refused = [trial for trial in [*everyday, largest[-1]] if trial.status >= 300]
    figure = f"{worst.seconds:.2f} s ({worst.what}), {bad_lookups} failed or stale"
    figure += "".join(f"; {trial.status} for {trial.what}" for trial in refused)
    met = worst.seconds <= 2 and not bad_lookups and not refused
    require(refused or count_members(rig, "many000") == len(rig.fleet.hosts), "a host was missed")
    return Row("The worst single write", "2 s, no lookup fails", figure, met)


def measure(rig: Rig) -> Iterator[Row]:
    yield one_host_joins(rig)
    yield from guarded_writes(rig, "guarded")
    yield from guarded_writes_among_rules(rig)
    yield class_on_the_root(rig)
    yield worst_write(rig)
