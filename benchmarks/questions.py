"""Searches, reports and previews, timed from request to the reply's last byte."""

import contextlib
import json
from collections.abc import Iterator
from statistics import median
from typing import Any
from urllib.parse import urlencode

from benchmarks.harness import Connection, Rig, Row, at_most, note, require, timed
from benchmarks.writes import Reader
from tests.support import Gateway

RUNS = 9
SLOW_RUNS = 3
COUNTED = (
    "class:profile::base00",
    "class:role::app1*",
    "site:ams -tier:staging",
    "ssh_port:>22",
    "limits.nofile:>=32768",
    "asset_tag:A0000000",
    "asset_tag:A00*",
    "rack:/r[0-3]7/",
    "production",
    '"example.com"',
)


def ask(connection: Connection, path: str, **query: str) -> tuple[float, Any]:
    """Milliseconds, and the answer."""
    seconds, reply = timed(connection.ask, "GET", f"{path}?{urlencode(query)}")
    require(reply.status == 200, f"{path} {query} answered {reply.status}: {reply.body[:200]!r}")
    return seconds * 1000, json.loads(reply.body)


def typical(connection: Connection, runs: int, path: str, **query: str) -> tuple[float, Any]:
    times = []
    for _ in range(runs):
        milliseconds, answer = ask(connection, path, **query)
        times.append(milliseconds)
    note(f"{path} {query}: first {times[0]:.2f} ms, median {median(times):.2f} ms")
    return median(times), answer


def steady(rig: Rig, connection: Connection) -> Iterator[Row]:
    hosts = len(rig.fleet.hosts)
    ask(connection, "/search", view="count")
    counts = [typical(connection, RUNS, "/search", q=q, view="count") for q in COUNTED]
    require(any(answer["count"] for _, answer in counts), "no query matched anything")
    yield at_most(
        f"Count, the slowest of {len(COUNTED)} queries", max(t for t, _ in counts), 5, "ms"
    )
    time, names = typical(connection, RUNS, "/search", q="has:rack", view="names")
    require(set(names) == set(rig.fleet.hosts), "the search left hosts out")
    yield at_most(f"The names of {hosts:,} matches", time, 30, "ms")
    time, entries = typical(connection, SLOW_RUNS, "/search", q="has:rack")
    require(len(entries) == hosts, "the search left entries out")
    yield at_most(f"The resolved entries of {hosts:,} matches", time / 1000, 2, "s")
    time, report = typical(connection, RUNS, "/report", by="site,role_name")
    require(sum(row["count"] for row in report["row"]) == hosts, "the report does not add up")
    yield at_most("A report by two fields", time, 30, "ms")


def first_query_after_edit(rig: Rig, connection: Connection, node: str, reached: int) -> float:
    times = []
    for run in range(RUNS):
        value = f"{reached}-{node}-{run}"
        rig.gateway.put(f"/node/{node}/attribute/bench", value).ok()
        time, answer = ask(connection, "/search", q=f"bench:{value}", view="count")
        require(answer["count"] == reached, f"a search missed the edit of {node}")
        times.append(time)
    note(f"first query after {node} changed: slowest {max(times):.2f} ms")
    return median(times)


def dry_run(rig: Rig) -> Row:
    times = []
    for _ in range(SLOW_RUNS):
        seconds, reply = timed(rig.gateway.put, "/class/profile::audit/member/base", dry_run="true")
        require(reply.ok()["affected"] == len(rig.fleet.hosts), "the dry run left hosts out")
        times.append(seconds)
    return at_most("Dry run of a root edit", median(times), 1, "s")


def fresh_gateway(rig: Rig) -> Iterator[Row]:
    lookup = f"/enc/{next(iter(rig.fleet.hosts))}"
    ready, gateway = timed(Gateway, "--redis", rig.redis.url, "--workers", 1, ready_path=lookup)
    with contextlib.closing(gateway), contextlib.closing(Connection(gateway.port)) as connection:
        search, answer = ask(connection, "/search", q="has:rack", view="count")
    require(answer["count"] == len(rig.fleet.hosts), "the fresh gateway left hosts out")
    yield at_most("A fresh gateway answers lookups", ready, 2, "s")
    yield at_most("A fresh gateway answers searches", ready + search / 1000, 5, "s")


def lookups_during(rig: Rig, what: str, path: str) -> Row:
    reader = Reader(rig)
    reader.start()
    try:
        # Not parsed: that would hold up the reader, which shares this interpreter.
        statuses = {rig.gateway.get(path, q="has:rack").status for _ in range(SLOW_RUNS)}
    finally:
        reader.stop.set()
        reader.join()
    require(statuses == {200} and not reader.bad, f"{path} or a lookup failed")
    waits = sorted(reader.waits)
    note(f"{len(waits):,} lookups during {path}, the slowest {waits[-1] * 1000:.1f} ms")
    p99 = waits[len(waits) * 99 // 100] * 1000
    return at_most(f"Lookups while {what} is being sent, p99", p99, 50, "ms")


def measure(rig: Rig) -> Iterator[Row]:
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        yield from steady(rig, connection)
        time = first_query_after_edit(rig, connection, "base", len(rig.fleet.hosts))
        yield at_most("First query after the root changed", time, 300, "ms")
        time = first_query_after_edit(rig, connection, next(iter(rig.fleet.hosts)), 1)
        yield at_most("First query after one host changed", time, 10, "ms")
    yield dry_run(rig)
    yield from fresh_gateway(rig)
    yield lookups_during(rig, "every entry", "/search")
