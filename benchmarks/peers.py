"""kvclass beside reclass and reclass-rs on one fleet. docs/performance.md gives the method."""

import contextlib
import importlib.metadata
import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.contenders import (
    KvclassCalls,
    KvclassCommands,
    Peer,
    PeerCalls,
    PeerCommands,
    reclass_peers,
    reclass_rs_peer,
)
from benchmarks.harness import Fleet, Rig, note, require, rig, run
from kvclass.client import Client
from tests.support import ROOT

HOSTS = 2_000
ROUNDS = 3
RACE_SECONDS = 14  # No round of a race starts later, so that a run stays short.
FRESH_LOOKUPS = 9
WARM_LOOKUPS = 200

Contenders = dict[str, Any]  # By name, kvclass first.
Line = tuple[str, ...]


def write_inventory(fleet: Fleet) -> Path:
    inventory = fleet.folder / "reclass"
    run(sys.executable, ROOT / "scripts/make-fleet", len(fleet.hosts), "--reclass", inventory)
    return inventory


def check_agreement(fleet: Fleet, contenders: Contenders) -> None:
    answers = {name: contender.hosts()[1] for name, contender in contenders.items()}
    ours = answers.pop("kvclass")
    require(ours.keys() == fleet.hosts.keys(), "kvclass did not resolve the fleet's hosts")
    for name, theirs in answers.items():
        unlike = sorted(host for host in {*ours, *theirs} if ours.get(host) != theirs.get(host))
        if unlike:
            note(f"kvclass: {ours.get(unlike[0])}\n  {name}: {theirs.get(unlike[0])}")
        require(not unlike, f"{name} and kvclass disagree on {len(unlike)} hosts: {unlike[:3]}")
    note(f"all agree on the classes, attributes and environment of {len(ours):,} hosts")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.2f} ms"


def against(ours: float, theirs: float) -> str:
    ratio = theirs / ours
    figure = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"
    return f"{milliseconds(theirs)}, {figure} times{' (a loss)' if ratio < 1 else ''}"


def race(title: str, contenders: Contenders, question: str, rounds: Sequence[Line]) -> Line:
    """Taking turns spreads any other load on the machine over all. Every answer is checked."""
    deadline = time.monotonic() + RACE_SECONDS
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for arguments in rounds:
        answers = {}
        for name, contender in contenders.items():
            seconds, answers[name] = getattr(contender, question)(*arguments)
            times[name].append(seconds)
            agreed = answers[name] and answers[name] == answers["kvclass"]
            require(agreed, f"{title}: {name} gave an empty or different answer to {arguments}")
        if time.monotonic() > deadline:
            break
    note(f"{title}: the median of {len(times['kvclass'])}")
    ours, *theirs = map(median, times.values())
    return (title, milliseconds(ours), *(against(ours, seconds) for seconds in theirs))


def fleet_races(how: str, contenders: Contenders) -> Iterator[Line]:
    yield race(f"{how}: every host resolved", contenders, "hosts", [()] * ROUNDS)
    classes = [(f"{how.lower()}{number}",) for number in range(ROUNDS)]
    yield race(f"{how}: an edit, then a class's members", contenders, "members", classes)


def measure(running: Rig, inventory: Path, peers: list[Peer]) -> Iterator[Line]:
    hosts = [(host,) for host in running.fleet.hosts]
    fresh: Contenders = {"kvclass": KvclassCommands(running)}
    fresh |= {peer.name: PeerCommands(peer, inventory) for peer in peers}
    check_agreement(running.fleet, fresh)
    yield race("Fresh: one lookup, `kvclass-enc`", fresh, "enc", hosts[-FRESH_LOOKUPS:])
    yield race("Fresh: one lookup, `kvclass node show`", fresh, "host", hosts[-FRESH_LOOKUPS:])
    yield from fleet_races("Fresh", fresh)

    with contextlib.ExitStack() as stack:
        client = stack.enter_context(Client(running.gateway.url))
        warm: Contenders = {"kvclass": KvclassCalls(client)}
        for peer in peers:
            warm[peer.name] = stack.enter_context(PeerCalls(peer, inventory).running())
        yield race("Warm: a host's first lookup", warm, "host", hosts[:WARM_LOOKUPS])
        yield race("Warm: the same lookup again", warm, "host", hosts[:WARM_LOOKUPS])
        yield from fleet_races("Warm", warm)


def compare(hosts: int) -> None:
    peers = [*reclass_peers(), reclass_rs_peer()]
    with tempfile.TemporaryDirectory(prefix="kvclass-bench") as folder:
        fleet = Fleet.make(hosts, Path(folder))
        with rig(fleet) as running:
            lines = list(measure(running, write_inventory(fleet), peers))
    print(
        f"\n{hosts:,} hosts, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"reclass {run('reclass', '--version').decode().strip()}, "
        f"reclass-rs {importlib.metadata.version('reclass-rs')}\n"
        f"kvclass first needed {running.import_seconds:.1f} s to import the fleet.\n"
        "A ratio is the peer's time over that of kvclass.\n"
    )
    head = ("Measure", "kvclass", *(peer.name for peer in peers))
    for line in (head, ("---",) * len(head), *lines):
        print("|", " | ".join(line), "|")
