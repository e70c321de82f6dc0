"""Which hosts a stage takes, and what they were like before it."""

import math
import statistics
import zlib
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from kvclass.model.runs import Run
from kvclass.model.times import UNIT_SECONDS
from kvclass.store.rollouts import Amount, Before

Runs = Mapping[str, Sequence[Run]]  # By host, newest first.

DAY = UNIT_SECONDS["d"]
# Two missed runs, and half an interval for a run that is late or slow.
SILENT_INTERVALS = 2.5
_SHORTEST_INTERVAL = 2.0
_PREFERRED = {"good": 0, "old": 1, "none": 2, "failed": 3}


def interval_of(runs: Sequence[Run]) -> float | None:
    """The longest gap, so that a few runs by hand do not pass for a host's schedule."""
    gaps = [newer.received - older.received for newer, older in pairwise(runs)]
    return round(max(*gaps, _SHORTEST_INTERVAL), 1) if gaps else None


def before_of(stage: int, runs: Sequence[Run], now: float) -> Before:
    if not runs or not runs[0].is_good:
        return Before(stage, "failed" if runs and runs[0].failed else "none")
    age, interval = now - runs[0].received, interval_of(runs)
    was_silent = age > (SILENT_INTERVALS * interval if interval else DAY)
    return Before(stage, "good" if age <= DAY else "old", interval, was_silent)


def quotas(size: str, groups: Sequence[int]) -> list[int]:
    """How many hosts of each group have the change once a stage of that size has begun."""
    amount = Amount.read(size)
    if amount.is_share:
        return [math.ceil(amount.of(hosts)) for hosts in groups]
    # A number is kept exactly: one from each group first, and the rest in proportion.
    turns = sorted(
        (taken / hosts, -hosts, place)
        for place, hosts in enumerate(groups)
        for taken in range(min(hosts, int(amount.size)))
    )
    found = [0] * len(groups)
    for *_, place in turns[: int(amount.size)]:
        found[place] += 1
    return found


def choose(
    change_id: str,
    stage: int,
    size: str,
    groups: Sequence[Collection[str]],
    reached: Collection[str],
    runs: Runs,
    now: float,
) -> dict[str, Before]:
    """The hosts to add. `groups` has the affected hosts, apart by the field of `spread`."""

    def rank(host: str) -> tuple[int, bool, int]:
        # Mixed with the id, so that the same hosts are not the first for every change.
        order = zlib.crc32(f"{host}{change_id}".encode()) * mixer % 2**32
        return _PREFERRED[befores[host].last_run], befores[host].was_silent, order

    mixer = zlib.crc32(change_id.encode()) | 1
    chosen: dict[str, Before] = {}
    for hosts, quota in zip(groups, quotas(size, [*map(len, groups)]), strict=True):
        befores = {it: before_of(stage, runs.get(it, ()), now) for it in hosts if it not in reached}
        wanted = max(0, quota - (len(hosts) - len(befores)))
        chosen |= {host: befores[host] for host in sorted(befores, key=rank)[:wanted]}
    if not (known := [it.interval for it in chosen.values() if it.interval]):
        return chosen
    # A host with few runs, or only hasty ones, is given as long as its fellows.
    common = statistics.median_low(known)
    return {
        host: Before(stage, it.last_run, max(it.interval or 0, common), it.was_silent)
        for host, it in chosen.items()
    }
