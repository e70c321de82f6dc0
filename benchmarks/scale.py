"""The same work on the fleet and on one ten times its size, each under Sentinel's watch.

Ratios are of processor time, which other load on the machine disturbs least. It is read from
/proc, so this section needs Linux.
"""

import contextlib
import functools
import itertools
import json
import os
import random
import resource
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks import rollouts, runs
from benchmarks.harness import MB, Fleet, Rig, Row, note, require, resident_bytes, run, timed
from benchmarks.lookups import ROUND_SECONDS, ROUNDS, wrk
from benchmarks.writes import Trial, attempt, count_members, numbered
from tests.ha.topologies import Sentinels
from tests.support import BIN, Gateway

FACTOR = 10
MOST_GROWTH = 12
LEAST_LOOKUP_RATE = 0.8
MOST_BLOCKED_SECONDS = 1.5  # Sentinel is usually told to wait 5.
# /proc counts in hundredths of a second, so short work is repeated for this long.
LEAST_SECONDS = 0.5
WARMED_AT_ONCE = 50_000
CUT_OFF = 100  # Requests that may be under way when wrk stops.
QUERIES = {
    "A count": ("/search", {"q": "site:ams -tier:staging rack:/r[0-3]7/", "view": "count"}),
    "The names of all hosts": ("/search", {"q": "has:rack", "view": "names"}),
    "A report by two fields": ("/report", {"by": "site,role_name"}),
    "The members of a root class": ("/class/profile::base00", {}),
    "The resolved export": ("/export", {"view": "resolved"}),
}


class Figures(NamedTuple):
    costs: dict[str, tuple[float, str]]  # With the unit.
    lookups_per_second: float
    root_edits: Row


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def spent(rig: Rig) -> float:
    """So far, by the gateway and the primary."""
    return sum(processor_seconds(server.process.pid) for server in (rig.gateway, rig.redis))


def cost(rig: Rig, action: Callable[[], object]) -> float:
    start, repeats = spent(rig), 0
    while (seconds := spent(rig) - start) < LEAST_SECONDS:
        action()
        repeats += 1
    return seconds / repeats


def ask(rig: Rig, path: str, query: dict[str, str]) -> None:
    require(rig.gateway.get(path, **query).status == 200, f"{path} {query} failed")


def require_all_hosts(fleet: Fleet, gateway: Gateway) -> None:
    """Also waits for the search index."""
    count = gateway.get("/search", q="has:rack", view="count").ok()["count"]
    require(count == len(fleet.hosts), "the gateway left hosts out")


def import_fleet(rig: Rig) -> float:
    def with_commands() -> float:
        return spent(rig) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = with_commands()
    run(BIN / "kvclass", "import", rig.fleet.file, env={"KVCLASS_URL": rig.gateway.url})
    require_all_hosts(rig.fleet, rig.gateway)
    return with_commands() - start


def start_gateway(rig: Rig) -> float:
    with contextlib.closing(Gateway(*rig.gateway.options)) as fresh:
        require_all_hosts(rig.fleet, fresh)
        return processor_seconds(fresh.process.pid)


def cache_misses(rig: Rig) -> float:
    lines = rig.gateway.get("/metrics").text.splitlines()
    lookups, hits = (
        sum(float(line.split()[-1]) for line in lines if line.startswith(name))
        for name in ("kvclass_lookups_total", "kvclass_cache_hits_total")
    )
    return lookups - hits


def cached_lookups(rig: Rig) -> float:
    """For each second of processor time, with every host cached."""
    paths, listing = [f"/enc/{host}" for host in rig.fleet.hosts], rig.fleet.folder / "paths"
    cached = 0
    while cached < len(paths):
        listing.write_text("\n".join(paths[cached : cached + WARMED_AT_ONCE]))
        answered = int(wrk(rig.gateway.port, listing).per_second * ROUND_SECONDS)
        require(answered > CUT_OFF, "the cache is not filling")
        cached += min(answered - CUT_OFF, WARMED_AT_ONCE)
    rates, answered, misses = [], 0, cache_misses(rig)
    for seed in range(ROUNDS):
        random.Random(seed).shuffle(paths)
        listing.write_text("\n".join(paths))
        start = spent(rig)
        load = wrk(rig.gateway.port, listing)
        require(not load.errors, "lookups failed")
        rates.append(load.per_second * ROUND_SECONDS / (spent(rig) - start))
        answered += int(load.per_second * ROUND_SECONDS)
    require(cache_misses(rig) - misses < CUT_OFF + answered / 100, "the lookups were not cached")
    return median(rates)


def root_edits(rig: Rig, watched: Sentinels) -> Row:
    blocked = []

    def edit(what: str, method: str, path: str, *body: Any) -> Trial:
        rig.redis.client.slowlog_reset()
        trial = attempt(rig, what, method, path, *body)
        blocked.append(
            max((e["duration"] for e in rig.redis.client.slowlog_get()), default=0) / 1e6
        )
        note(f"{what} held Redis for {blocked[-1]:.2f} s")
        return trial

    member = "/class/everywhere/member/base"
    trials = [edit("a class on the root", "PUT", member)]
    require(count_members(rig, "everywhere") == len(rig.fleet.hosts), "a host did not join")
    trials.append(edit("taking it off", "DELETE", member))
    require(count_members(rig, "everywhere") == 0, "a host did not leave")
    trials.append(edit("an attribute on the root", "PUT", "/node/base/attribute/ssh_port", 2022))
    present = rig.gateway.get("/node/base", view="declared").ok()["class"]
    for count in (64, 3):  # At 300,000 hosts, too many, and the most that one write may add.
        patch = {"class": present + numbered("many", count)}
        trials.append(edit(f"{count} classes on the root", "PATCH", "/node/base", patch))
    accepted = all(trial.status < 300 for trial in trials[:3])
    bad = sum(trial.bad_lookups for trial in trials)
    suspected = any("+sdown master" in sentinel.log.read_text() for sentinel in watched.sentinels)
    figure = f"{max(blocked):.2f} s ({blocked[0]:.2f} s for one class), {bad} failed or stale"
    figure += ", a Sentinel took it for down" * suspected + ", refused" * (not accepted)
    return Row(
        f"Root edits at {len(rig.fleet.hosts):,} hosts hold Redis",
        f"{MOST_BLOCKED_SECONDS} s, no lookup fails, no failover",
        figure,
        accepted and max(blocked) <= MOST_BLOCKED_SECONDS and not bad and not suspected,
    )


def runs_and_a_rollout(rig: Rig) -> Iterator[tuple[str, float]]:
    """Each with its processor seconds."""

    def once(action: Callable[..., object], *arguments: object) -> float:
        start = spent(rig)
        action(*arguments)
        return spent(rig) - start

    def count_behind() -> None:
        rig.gateway.put("/node/base/attribute/behind", next(edits)).ok()
        count = rig.gateway.get("/search", q="is:behind", view="count").ok()["count"]
        require(count == len(hosts.names), f"only {count} hosts were behind")

    def begin_and_abort() -> None:
        rig.gateway.post(f"{hosts.edit()}/abort").ok()

    hosts, edits = rollouts.Hosts(rig), itertools.count()
    yield "A run of every host", once(runs.post, rig, hosts.names)
    count_behind()  # Reads every host's last run.
    yield "A root edit, and a count of `is:behind`", cost(rig, count_behind)
    yield "A rollout's first stage, and its abort", cost(rig, begin_and_abort)


def inventory_with_own_names(rig: Rig) -> float:
    """Hosts then share no list of attribute names, which defeats what is kept for each list."""
    file = rig.fleet.folder / "own-names.jsonl"
    hosts = enumerate(rig.fleet.hosts.values())
    own = (host | {"attribute": {**host["attribute"], f"own_{n}": n}} for n, host in hosts)
    file.write_text("\n".join(map(json.dumps, own)))
    run(BIN / "kvclass", "import", "--yes", file, env={"KVCLASS_URL": rig.gateway.url})
    require_all_hosts(rig.fleet, rig.gateway)
    start = spent(rig)
    ask(rig, "/inventory/ansible", {})
    return spent(rig) - start


def figures(fleet: Fleet) -> Figures:
    with (
        contextlib.closing(Sentinels(down_after_ms=5000)) as watched,
        contextlib.closing(Gateway("--redis", watched.url, "--workers", 1)) as gateway,
    ):
        rig = Rig(fleet, watched.primary(), gateway, 0)
        costs: dict[str, tuple[float, str]] = {}

        def record(measure: str, figure: float, unit: str) -> None:
            costs[measure] = figure, unit
            note(f"{len(fleet.hosts):,} hosts: {measure}: {figure:,.2f} {unit}")

        record("Import, with the search index", import_fleet(rig), "s")
        memory = rig.redis.client.info("memory")
        record("Redis memory", (memory["used_memory"] + memory["used_memory_vm_total"]) / MB, "MB")
        record("A fresh gateway, up to its first search", start_gateway(rig), "s")
        for measure, (path, query) in QUERIES.items():
            record(measure, cost(rig, functools.partial(ask, rig, path, query)) * 1000, "ms")
        rate = cached_lookups(rig)
        record("Gateway memory, every host cached", resident_bytes(gateway.process.pid) / MB, "MB")
        for measure, seconds in runs_and_a_rollout(rig):
            record(measure, seconds, "s")
        record("The Ansible inventory, with hosts' own names", inventory_with_own_names(rig), "s")
        return Figures(costs, rate, root_edits(rig, watched))


def measure(rig: Rig) -> Iterator[Row]:
    folder = rig.fleet.folder / "larger"
    folder.mkdir()
    small = figures(rig.fleet)
    seconds, large = timed(figures, Fleet.make(FACTOR * len(rig.fleet.hosts), folder))
    note(f"the larger fleet took {seconds:.0f} s")
    ratio = large.lookups_per_second / small.lookups_per_second
    yield Row(
        "Cached lookups, at ten times the hosts",
        f"at least {LEAST_LOOKUP_RATE} times",
        f"{ratio:.2f} times ({large.lookups_per_second:,.0f} against "
        f"{small.lookups_per_second:,.0f} a processor second)",
        ratio >= LEAST_LOOKUP_RATE,
    )
    for name, (before, unit) in small.costs.items():
        after, _ = large.costs[name]
        figure = f"{after / before:.1f} times ({after:,.2f} against {before:,.2f} {unit})"
        met = after <= MOST_GROWTH * before
        yield Row(f"{name}, at ten times the hosts", f"at most {MOST_GROWTH} times", figure, met)
    yield large.root_edits
