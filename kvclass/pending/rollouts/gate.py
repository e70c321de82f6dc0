"""Looks at a rollout's runs each time that it is due, and promotes it or rolls it back."""

import contextlib
import logging

from msgspec.structs import replace

from kvclass.changes.base import PASSING, Result
from kvclass.errors import KvclassError
from kvclass.pending import moves
from kvclass.pending.rollouts import steps
from kvclass.pending.stages.judging import Decision, cause_of_roll_back, judge
from kvclass.pending.terms import Services
from kvclass.store.changes import StoredChange
from kvclass.store.rollouts import Progress

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.4
# Each look goes through all reached hosts, and must leave the gateway's time to lookups.
_MORE_SECONDS_PER_HOST = 0.00002
_LONGEST_SECONDS = 1.0
_PAUSED_SECONDS = 2.0
_OUTAGE_SECONDS = 2.0
_KEPT_OUTAGES = 20


async def begin(services: Services, result: Result) -> None:
    """Brings a change that has just been staged to its first hosts. Otherwise the timer does."""
    if result.state != "rolling":
        return
    with contextlib.suppress(*PASSING):
        stored = await services.changes.require(result.change_id)
        progress = stored.record.progress
        if stored.state == "rolling" and progress and not progress.stage:
            await look(services, stored, await services.changes.now())
    with contextlib.suppress(*PASSING):
        stored = await services.changes.require(result.change_id)
        result.state = stored.state
        result.position = (await services.follower.current()).position


async def look(services: Services, stored: StoredChange, now: float) -> None:
    """A paused rollout is only counted. One that cannot go on is paused, so it can be aborted."""
    try:
        _, progress = steps.rollout_of(stored)
        await (_look if progress.stage else _look_first)(services, stored, now)
    except PASSING:
        raise
    except Exception as error:
        if isinstance(error, KvclassError):
            told = moves.event("stuck", cause=f"it was refused: {error.code}", detail=error.detail)
        else:
            log.exception("the rollout %s could not go on", stored.change_id)
            told = moves.event("stuck", cause="the gateway failed; its log has the cause")
        await services.changes.move(stored.move("paused", told))


async def _look_first(services: Services, stored: StoredChange, now: float) -> None:
    """The write's request and the timer both come for the first stage, which is long work."""
    async with services.watch.first_stage:
        if (await services.changes.require(stored.change_id)).version == stored.version:
            await _look(services, stored, now)


async def _look(services: Services, stored: StoredChange, now: float) -> None:
    (plan, progress), record = steps.rollout_of(stored), stored.record
    runs, replica = await services.watch.runs(), await services.follower.current()
    is_frozen = bool(services.follower.keyring.freeze)
    if record.until and not record.lasts and record.until <= now and not is_frozen:
        await steps.withdraw(
            services, stored, "expired", moves.event("expired"), "its time is over"
        )
        return
    if not (staged := replica.graph.staged.get(stored.change_id)):
        told = moves.event("refused", cause="its staged edits are gone")
        await services.changes.move(stored.move("conflict", told))
        return
    progress = _with_gaps(progress, stored, replica.head.store, now)
    words, _ = await services.watch.words(stored, staged.reached, runs, progress.runs_from)
    decision = Decision.PROMOTE
    if progress.stage:
        began = max(it["time"] for it in stored.events if "stage" in it or it["event"] == "resumed")
        decision, progress = judge(plan, progress, words, began, now)
    if stored.state == "paused":
        decision, progress = Decision.WAIT, replace(progress, waits_for="resume, promote or abort")
    elif decision is Decision.PROMOTE and is_frozen:
        decision, progress = Decision.WAIT, replace(progress, waits_for="the end of the freeze")
    stored = stored._replace(record=replace(record, progress=progress, reached=len(words)))
    if decision is Decision.PROMOTE:
        await steps.advance(services, stored, now)
    elif decision is Decision.ROLL_BACK:
        told = moves.event("rolled_back", cause=cause_of_roll_back(plan, progress))
        await steps.withdraw(services, stored, "rolled_back", told, "its hosts failed")
    elif decision is Decision.PAUSE:
        cause = f"stage {progress.stage} was undecided for a day, waiting for {progress.waits_for}"
        told = moves.event("undecided", cause=cause)
        await services.changes.move(stored.move("paused", told, due=now, record=stored.record))
    else:
        rest = min(_LOOK_SECONDS + _MORE_SECONDS_PER_HOST * len(words), _LONGEST_SECONDS)
        due = now + (_PAUSED_SECONDS if stored.state == "paused" else rest)
        move = stored.move(stored.state, None, due=due, record=stored.record)
        await services.changes.move(move | {"quiet": True})


def _with_gaps(progress: Progress, stored: StoredChange, store: str, now: float) -> Progress:
    """Notes a restore, and a time in which no gateway looked: hosts could not report then."""
    if progress.store not in ("", store):
        progress = replace(progress, store=store, runs_from=now)
    if stored.due and now - stored.due > _OUTAGE_SECONDS:
        progress = replace(
            progress, outages=(*progress.outages, (stored.due, now))[-_KEPT_OUTAGES:]
        )
    return progress
