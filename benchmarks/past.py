"""Questions about time, on a long history."""

import contextlib
import json
from collections.abc import Iterator

from benchmarks.harness import Connection, Rig, Row, at_most, note, require
from benchmarks.questions import RUNS, SLOW_RUNS, ask, typical

REVISIONS = 10_000
BACK = 1000
EDITS_PER_ROOT_EDIT = 100


def fill_history(rig: Rig, connection: Connection) -> int:
    """Gives the newest revision. Most writes edit a host, and some the root of the fleet."""
    hosts = list(rig.fleet.hosts)
    rig.redis.client.config_set("appendfsync", "no")
    for number in range(REVISIONS):
        node = hosts[number % len(hosts)] if number % EDITS_PER_ROOT_EDIT else "base"
        reply = connection.ask("PUT", f"/node/{node}/attribute/edit", json.dumps(number).encode())
        require(reply.status == 200, f"an edit of {node} answered {reply.status}")
    return int(json.loads(reply.body)["revision"])


def measure(rig: Rig) -> Iterator[Row]:
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        newest = fill_history(rig, connection)
        path = f"/node/{list(rig.fleet.hosts)[-1]}/explain"
        first, _ = ask(connection, path)
        note(f"the first explain, which reads all of history: {first:.0f} ms")
        blamed, answer = typical(connection, RUNS, path)
        require(all("changed" in item for item in answer["attribute"]), "blame is missing")
        plain, _ = typical(connection, RUNS, path, blame="false")
        yield at_most(
            f"Blame in an explain, after {REVISIONS:,} revisions", blamed - plain, 20, "ms"
        )

        question = {"by": "site,tier", "q": "edit:>=0", "at": str(newest - BACK)}
        milliseconds, answer = typical(connection, SLOW_RUNS, "/report", **question)
        require(answer["total"] == len(rig.fleet.hosts), "the report left hosts out")
        yield at_most(f"A report as of {BACK:,} revisions ago", milliseconds / 1000, 2, "s")
        typical(connection, SLOW_RUNS, "/class/profile::base00/count")
