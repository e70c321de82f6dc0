import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    against,
    code,
    console,
    drift,
    expiries,
    facts,
    inventories,
    jobs,
    lookups,
    past,
    peers,
    questions,
    rollouts,
    rules,
    runs,
    scale,
    sheets,
    stages,
    transfer,
    watchers,
    webhooks,
    writes,
)
from benchmarks.harness import Fleet, Row, rig, run
from benchmarks.walk import timing
from tests.support import REDIS_PROGRAM

# Each section is given a Redis and a gateway of its own, with the fleet just imported.
SECTIONS = {
    "lookups": lookups.measure,
    "questions": questions.measure,
    "transfer": transfer.measure,
    "drift": drift.measure,
    "sheets": sheets.measure,
    "inventories": inventories.measure,
    "writes": writes.measure,
    "stages": stages.measure,
    "expiries": expiries.measure,
    "rollouts": rollouts.measure,
    "code": code.measure,
    "watchers": watchers.measure,
    "facts": facts.measure,
    "rules": rules.measure,
    "runs": runs.measure,
    "past": past.measure,
    "webhooks": webhooks.measure,
    "jobs": jobs.measure,
    "console": console.measure,
    "scale": scale.measure,
}
ON_REQUEST = {"scale"}
REFERENCE_HOSTS = 30_000


def print_table(heading: tuple[str, ...], *rows: tuple[str, ...]) -> None:
    lines = [heading, ("---",) * len(heading), *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Measure kvclass. The exit status is 1 after a miss."
    )
    parser.add_argument("--hosts", type=int, metavar="N")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="may be repeated")
    parser.add_argument(
        "--peers", action="store_true", help="compare with reclass and reclass-rs instead"
    )
    parser.add_argument(
        "--against", type=Path, metavar="DIR", help="compare with another checkout instead"
    )
    parser.add_argument(
        "--walk", action="store_true", help="time every command, route and client call instead"
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the walk's fleet")
    arguments = parser.parse_args()
    if arguments.walk:
        if arguments.only or arguments.peers or arguments.against:
            parser.error("--walk cannot go with --only, --peers or --against")
        if arguments.hosts is not None and arguments.hosts < timing.SIZES[0]:
            parser.error(f"the walk needs at least {timing.SIZES[0]} hosts")
        print(timing.FLOOR)
        for hosts in [arguments.hosts] if arguments.hosts else timing.SIZES:
            print(f"\n{hosts:,} hosts from seed {arguments.seed}, in milliseconds\n", flush=True)
            print_table(*timing.walk(hosts, arguments.seed))
        return 0
    if arguments.hosts is None:
        arguments.hosts = peers.HOSTS if arguments.peers else REFERENCE_HOSTS
    sections = arguments.only or [name for name in SECTIONS if name not in ON_REQUEST]
    if arguments.hosts < 1:
        parser.error("--hosts must be at least 1")
    if arguments.against:
        if arguments.only or arguments.peers:
            parser.error("--against cannot go with --only or --peers")
        if not (arguments.against / ".venv/bin/kvclass").exists():
            parser.error(f"{arguments.against} has no .venv with kvclass: run its scripts/test")
        sections = ["lookups"]  # For what it needs installed.
    if arguments.peers:
        if arguments.only:
            parser.error("--peers has no sections: leave out --only")
        peers.compare(arguments.hosts)
        return 0
    if {"lookups", "stages", "rollouts", "scale"} & {*sections} and not shutil.which("wrk"):
        parser.error("lookups are measured with wrk: apt install wrk, or brew install wrk")
    if "console" in sections and not shutil.which("chromium"):
        parser.error("the console section needs Chromium: apt install chromium")

    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="kvclass-bench") as folder:
        fleet = Fleet.make(arguments.hosts, Path(folder))
        if arguments.against:
            rows += against.compare(fleet, arguments.against.resolve())
        for name in () if arguments.against else sections:
            print(f"{name}:", file=sys.stderr)
            with rig(fleet) as running:
                rows += SECTIONS[name](running)
    redis_version = run(REDIS_PROGRAM, "--version").partition(b"v=")[2].split()[0].decode()
    print(
        f"\n{arguments.hosts:,} hosts, one worker unless a row says more, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, Redis {redis_version}"
    )
    if arguments.hosts != REFERENCE_HOSTS:
        print(f"The targets are meant for {REFERENCE_HOSTS:,} hosts.")
    print()
    lines = [(row.measure, row.target, row.figure, "met" if row.met else "MISS") for row in rows]
    print_table(("Measure", "Target", "Figure", "Result"), *lines)
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
