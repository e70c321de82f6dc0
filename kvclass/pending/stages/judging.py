"""What the runs of the reached hosts say about a change."""

import enum
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kvclass.errors import counted, some
from kvclass.model.runs import Run
from kvclass.model.times import age_seconds, time_text
from kvclass.pending.stages.choosing import DAY, SILENT_INTERVALS, interval_of
from kvclass.store.rollouts import Amount, Before, Failure, Plan, Progress, Tally

_DEFAULT_SOAK_SECONDS = 600
_MOST_LISTED = 100


class Start(NamedTuple):
    """Of a stage."""

    time: float
    revision: int


class Word(NamedTuple):
    """What one host has said since it was reached."""

    stage: int
    last_run: str  # As in `Before`.
    good_runs: int = 0  # With the change, since its last failure.
    failed_class: tuple[str, ...] | None = None  # None unless it fails now.
    last_heard: float = 0.0
    patience: float = math.inf  # The seconds of silence that count against the change.


class Decision(enum.Enum):
    WAIT = enum.auto()
    PROMOTE = enum.auto()
    ROLL_BACK = enum.auto()
    PAUSE = enum.auto()


def word_of(before: Before, start: Start, runs: Sequence[Run], runs_from: float) -> Word:
    last_run, good_runs, failed_class = before.last_run, 0, None
    has_failed = False
    for run in runs:
        has_it = run.revision is not None and run.revision >= start.revision
        if run.began < runs_from:
            break
        if not (has_it or run.began >= start.time):
            if run.failed:  # It may have been under way when the host was chosen.
                last_run = "failed"
            break
        if run.failed and not (has_failed or good_runs):
            failed_class = run.failed_class
        has_failed |= run.failed
        good_runs += run.is_good and has_it and not has_failed
    interval = before.interval
    if interval or len(runs) > 2:
        interval = max(interval or 0, interval_of(runs) or 0)
    last_heard = max(runs[0].received if runs else 0, start.time)
    is_watched = last_run in ("good", "old") and (last_heard > start.time or not before.was_silent)
    patience = SILENT_INTERVALS * interval if interval and is_watched else math.inf
    return Word(
        before.stage, last_run, good_runs, failed_class, max(last_heard, runs_from), patience
    )


def judge(
    plan: Plan, progress: Progress, words: Mapping[str, Word], waits_since: float, now: float
) -> tuple[Decision, Progress]:
    """`waits_since` is when the stage began, or was last resumed."""
    counts: list[Counter[str]] = [Counter() for _ in range(progress.stage)]
    against: dict[str, tuple[str, ...] | None] = {}
    present = []
    for host, word in words.items():
        stage, last_run, good_runs, failed_class, last_heard, patience = word
        kind = "applied" if good_runs else "waiting"
        if failed_class is not None and last_run in ("good", "old"):
            kind, against[host] = "failing", failed_class
        elif now - last_heard > patience and _silence(progress, last_heard, now) > patience:
            kind, against[host], word = "silent", None, word._replace(good_runs=0)
        elif last_run == "failed" and not good_runs:
            kind = "failing_before"
        counts[stage - 1][kind] += 1
        if stage == progress.stage:
            present.append(word)
    classes = Counter(name for failed in against.values() for name in failed or ())
    progress = replace(
        progress,
        tallies=tuple(
            Tally(it.total(), it["applied"], it["failing"], it["silent"], it["failing_before"])
            for it in counts
        ),
        failures=tuple(
            Failure(host, "silent" if against[host] is None else "failed", against[host] or ())
            for host in sorted(against)[:_MOST_LISTED]
        ),
        failed_class=dict(classes.most_common(_MOST_LISTED)),
        waits_for="",
    )
    if len(against) > _allowed(plan, progress):
        return Decision.ROLL_BACK, progress
    progress, is_undecided = _awaiting(plan, progress, present, now)
    if not progress.waits_for:
        return Decision.PROMOTE, progress
    return Decision.PAUSE if is_undecided and now - waits_since > DAY else Decision.WAIT, progress


def _silence(progress: Progress, last_heard: float, now: float) -> float:
    unheard = sum(max(0, end - max(start, last_heard)) for start, end in progress.outages)
    return now - last_heard - unheard


def _allowed(plan: Plan, progress: Progress) -> int:
    reached = sum(tally.reached for tally in progress.tallies)
    return math.floor(Amount.read(plan.max_failed).of(reached))


def _awaiting(
    plan: Plan, progress: Progress, words: Sequence[Word], now: float
) -> tuple[Progress, bool]:
    """With what the stage still waits for, and whether that is for runs and not only for time."""
    if not words:  # They have all left, and promoting fills the stage again.
        return progress, False
    heard = [it for it in words if it.good_runs or it.failed_class is not None]
    # Where no host is known to be healthy, those that speak up stand in.
    voters = [it for it in words if it.last_run == "good"] or [
        it for it in heard if it.good_runs or it.last_run != "failed"
    ]
    needed = math.ceil(Amount.read(plan.quorum).of(len(voters)))
    if not (voters or (heard and any(tally.applied for tally in progress.tallies))):
        waits_for = "a good run with the change, or promote"
        return replace(progress, quorum_met=None, waits_for=waits_for), True
    if (missing := needed - sum(it.good_runs > 0 for it in voters)) > 0:
        waits_for = f"a good run from {counted(missing, 'more host')}"
        return replace(progress, quorum_met=None, waits_for=waits_for), True
    progress = replace(progress, quorum_met=(met := progress.quorum_met or now))
    if plan.soak is None and (missing := needed - sum(it.good_runs > 1 for it in voters)) > 0:
        waits_for = f"a second good run from {counted(missing, 'more host')}"
        return replace(progress, waits_for=waits_for), True
    end = met + (_DEFAULT_SOAK_SECONDS if plan.soak is None else age_seconds(plan.soak) or 0)
    waits_for = f"the end of the soak, at {time_text(end)[:19]}Z" if now < end else ""
    return replace(progress, waits_for=waits_for), False


def cause_of_roll_back(plan: Plan, progress: Progress) -> str:
    failing = sum(tally.failing for tally in progress.tallies)
    silent = sum(tally.silent for tally in progress.tallies)
    parts = [
        f"{counted(hosts, 'host')} {what}"
        for hosts, what in ((failing, "failed"), (silent, "went silent"))
        if hosts
    ]
    hosts = ", ".join(failure.node_id for failure in progress.failures[:5])
    classes = f"; the classes: {some(list(progress.failed_class), 5)}"
    return (
        f"{' and '.join(parts)}, and max_failed allows {_allowed(plan, progress):,}: {hosts}"
        f"{', ...' if failing + silent > 5 else ''}{classes if progress.failed_class else ''}"
    )
