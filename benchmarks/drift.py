"""`kvclass diff` of the whole fleet, behind a long history."""

import json
import subprocess
from collections.abc import Iterator

from benchmarks.harness import Rig, Row, at_most, require, run, timed
from tests.support import BIN

REVISIONS = 10_000


def measure(rig: Rig) -> Iterator[Row]:
    gateway, hosts = rig.gateway, rig.fleet.hosts
    source = ("--source", "git", "--prune", rig.fleet.file)
    run(BIN / "kvclass", "import", "--adopt", *source, env={"KVCLASS_URL": gateway.url})
    rig.redis.client.config_set("appendfsync", "no")  # Only to fill the history sooner.
    edited = list(hosts)[:100]
    for number in range(REVISIONS):
        gateway.put(f"/node/{edited[number % len(edited)]}/attribute/hotfix", number).ok()

    def diff() -> "subprocess.CompletedProcess[str]":
        done: subprocess.CompletedProcess[str] = gateway.run("kvclass", "diff", "--json", *source)
        return done

    for when in ("the first", "a later"):
        seconds, done = timed(diff)
        found = json.loads(done.stdout)
        require(len(found["drift"]) == len(edited) and not found["change"], "the diff is wrong")
        yield at_most(
            f"Diff of the fleet after {REVISIONS:,} revisions, {when} time", seconds, 3, "s"
        )
