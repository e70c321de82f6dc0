"""The command line of scripts/chaos."""

import argparse
import asyncio
import functools
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from chaos import fleet
from chaos.checks import CHECKERS
from chaos.faults import KINDS
from chaos.history import History
from chaos.run import run

_SHOWN = 5
say = functools.partial(print, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/chaos",
        description="Throws faults at Redis, Sentinels and gateways of its own, on loopback, "
        "and checks what their clients saw. Exits with 1 if a guarantee was broken.",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="default: a random one")
    parser.add_argument(
        "--faults", type=int, default=len(KINDS), metavar="N", help="default: each kind once"
    )
    parser.add_argument("--history", type=Path, metavar="FILE", help="keep it, as JSON Lines")
    parser.add_argument(
        "--history-revisions",
        type=int,
        metavar="N",
        help="for the gateways; 100 keeps the restores of a very long run quick",
    )
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    if sys.platform != "linux":
        parser.error("this needs Linux, for prlimit")
    if options.history:
        try:
            options.history.touch()
        except OSError as error:
            parser.error(f"cannot write {options.history}: {error.strerror}")
    seed = random.randrange(1_000_000) if options.seed is None else options.seed
    folder = Path(tempfile.mkdtemp(prefix="kvclass-chaos-"))
    say(f"seed {seed}, {options.faults} faults, logs in {folder}")
    kept = options.history_revisions
    serving = ["--history-revisions", str(kept)] if kept else []
    try:
        history = asyncio.run(_until_signalled(seed, options.faults, folder, serving))
    except (KeyboardInterrupt, asyncio.CancelledError):
        shutil.rmtree(folder)
        return 130
    if options.history:
        history.save(options.history)
    _summarise(history)
    if _judge(history):
        shutil.rmtree(folder)
        return 0
    history.save(folder / "history.jsonl")
    say(f"The logs and the history are kept in {folder}")
    return 1


async def _until_signalled(seed: int, faults: int, folder: Path, serving: list[str]) -> History:
    task = asyncio.create_task(run(seed, faults, folder, serving, say))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await task


def _summarise(history: History) -> None:
    outcomes = Counter(write.outcome for write in history.writes)
    lookups = [read for read in history.reads if read.subject in fleet.HOSTS]
    slowest = max((read.end - read.start for read in lookups), default=0)
    resets = sum(event.kind == "reset" for event in history.events)
    failovers = sum(fault.promoted for fault in history.faults)
    say(f"\n{len(history.faults)} faults in {history.now():.0f} s, with {failovers} failovers")
    say("writes: " + ", ".join(f"{n:,} {outcome}" for outcome, n in sorted(outcomes.items())))
    stale = sum(read.stale for read in lookups)
    say(f"lookups: {len(lookups):,}, {stale:,} marked stale, the slowest in {slowest:.1f} s")
    states = Counter(change["state"] for change in history.changes)
    say("stored changes: " + ", ".join(f"{n:,} {state}" for state, n in sorted(states.items())))
    say(f"watch events: {len(history.events):,}, with {resets:,} resets\n")


def _judge(history: History) -> bool:
    passed = True
    for checker in CHECKERS:
        found = list(checker(history))
        say(f"FAILED {checker.__name__}: {len(found):,}" if found else f"ok     {checker.__name__}")
        for violation in found[:_SHOWN]:
            say(f"         {violation}")
        passed = passed and not found
    return passed


if __name__ == "__main__":
    sys.exit(main())
