"""Lookups that bring facts, with many rules on a long list, and beside the largest uploads."""

import contextlib
import json
import os
import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import fact_sets
from benchmarks.fact_sets import Facts
from benchmarks.harness import Connection, Rig, Row, at_most, family, note, require, timed
from benchmarks.writes import Reader
from kvclass.model import limits

LOOKUPS = 200
RULES, PACKAGES = 200, 2000
UPLOAD_RULES, UPLOAD_ITEMS = 20, 480_000


def add_rules(rig: Rig, numbers: range) -> None:
    rig.gateway.load(
        *(
            {
                "node_id": f"tool{number}",
                "kind": "group",
                "match": rf"fact.packages:/(lib)?tool{number}-[0-9]+\.[0-9]+$/",
                "class": [f"tool{number}"],
            }
            for number in numbers
        )
    )


def encoded(facts: Facts) -> bytes:
    return json.dumps({"fact": facts}, separators=(",", ":")).encode()


def look_up(connection: Connection, host: str, body: bytes) -> list[str]:
    """The classes that the rules gave."""
    reply = connection.ask("POST", f"/enc/{host}?format=json", body)
    require("X-Kvclass-Warning" not in reply.headers, f"{host}: {reply.headers}")
    return [name for name in reply.ok()["classes"] if name.startswith("tool")]


def processor_seconds(rig: Rig) -> float:
    """Of the gateway, the processes that it started, and Redis."""
    if not Path("/proc/self/stat").exists():
        return time.perf_counter()  # The lookups go one by one, so this does not flatter.
    ticks = 0
    for pid in (*family(rig.gateway.process.pid), rig.redis.process.pid):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


def cost(rig: Rig, bodies: list[bytes], given: list[list[str]]) -> float:
    """Milliseconds of processor time for each lookup."""
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        before, waits = processor_seconds(rig), []
        for number, (body, wanted) in enumerate(zip(bodies, given, strict=True)):
            seconds, classes = timed(look_up, connection, f"packaged{number}", body)
            require(classes == wanted, f"a host got {classes}, not {wanted}")
            waits.append(seconds)
        spent = (processor_seconds(rig) - before) * 1000 / len(bodies)
    size, wait = len(bodies[0]) / 1000, median(waits) * 1000
    note(f"lookups with {size:.0f} kB: {spent:.1f} ms of processor time, {wait:.1f} ms of waiting")
    return spent


def with_facts(rig: Rig, model: Facts) -> Iterator[Row]:
    chance = random.Random(1)

    def packages(number: int) -> list[str]:
        others = (f"pkg{chance.getrandbits(32):x}-{n % 9}.{n % 31}" for n in range(PACKAGES - 1))
        return [*others, f"tool{number % RULES}-1.0"]

    given = [[f"tool{number % RULES}"] for number in range(LOOKUPS)]
    bodies = [encoded(model | {"packages": packages(number)}) for number in range(LOOKUPS)]
    measure = f"Processor time of a lookup, {RULES} regex rules on {PACKAGES:,} items"
    yield at_most(f"{measure}: new facts", cost(rig, bodies, given), 20, "ms")
    yield at_most(f"{measure}: the same again", cost(rig, bodies, given), 5, "ms")
    usual = [encoded(model | {"packages": names[0] + "-1.0"}) for names in given]
    cost(rig, usual, given)


def largest_uploads(rig: Rig) -> Row:
    """Both are random, so that Redis is sent nearly as much as it can be."""
    chance, wanted = random.Random(2), "tool7-1.0"

    def listed(items: int) -> bytes:
        digits = (limits.FACTS_BYTES - 100) // items - len('"",')
        names = [chance.randbytes(digits).hex()[:digits] for _ in range(items - 1)]
        return encoded({"packages": [*names, wanted]})

    bodies = [listed(UPLOAD_ITEMS), listed(limits.BODY_VALUES - 10)]
    reader = Reader(rig)
    reader.start()
    try:
        time.sleep(0.3)
        with contextlib.closing(Connection(rig.gateway.port)) as connection:
            for body in bodies:
                seconds, classes = timed(look_up, connection, "largest", body)
                require(classes == ["tool7"], f"the largest upload gave {classes}")
                note(f"an upload of {len(body) / limits.MIB:.1f} MiB took {seconds:.2f} s")
        time.sleep(0.3)
    finally:
        reader.stop.set()
        reader.join()
    require(not reader.bad, f"{reader.bad} lookups failed or were stale")
    note(f"{len(reader.waits):,} lookups meanwhile")
    measure = f"Slowest lookup during the largest uploads, {UPLOAD_RULES} regex rules"
    return at_most(measure, max(reader.waits) * 1000, 50, "ms")


def measure(rig: Rig) -> Iterator[Row]:
    add_rules(rig, range(UPLOAD_RULES))
    yield largest_uploads(rig)
    add_rules(rig, range(UPLOAD_RULES, RULES))
    yield from with_facts(rig, fact_sets.models()[1][0])
