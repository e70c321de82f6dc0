"""The writes of a rollout. Each carries its record's move, so it is made once or not at all."""

import time
from typing import cast

import msgspec
from msgspec.structs import replace

from kvclass.access.scopes import ADMIN, Principal
from kvclass.changes.base import Actor, Change, Options, Step
from kvclass.changes.kinds import AnyChange
from kvclass.changes.staging import Complete, Reach, Stage, Withdraw, effect_of
from kvclass.errors import ChangeMoved
from kvclass.model.nodes import Document
from kvclass.pending import moves
from kvclass.pending.stages.choosing import choose
from kvclass.pending.stages.spreading import groups_of
from kvclass.pending.terms import Services
from kvclass.store.changes import StoredChange
from kvclass.store.rollouts import Plan, Progress, Tally


def rollout_of(stored: StoredChange) -> tuple[Plan, Progress]:
    plan, progress = stored.record.plan, stored.record.progress
    assert plan is not None and progress is not None
    return plan, progress


def in_stages(stored: StoredChange, change: Change) -> Change:
    """What to submit for it, which is `change` itself unless it has a plan."""
    return Stage(stored.change_id, cast(AnyChange, change)) if stored.record.plan else change


async def advance(
    services: Services, stored: StoredChange, now: float, told: Document | None = None
) -> None:
    """Begins the next stage that adds a host, or else makes the change whole.

    `told` is the event of whoever asked for it. Hosts that have come under the change since the
    last stage count among those that it affects.
    """
    (plan, progress), change_id = rollout_of(stored), stored.change_id
    runs, replica = await services.watch.runs(), await services.follower.current()
    graph = replica.graph.copy()
    if change_id not in graph.staged:
        raise ChangeMoved(f"the change {change_id} has moved on; look at it again")
    affected = (await effect_of(graph, change_id, examples=0)).affected
    reached = graph.staged[change_id].reached
    _, befores = await services.watch.words(stored, reached, runs, progress.runs_from)
    groups = await groups_of(services.index, _maker(stored), plan.spread, affected.keys())
    # A stage whose hosts have all left has shown nothing, so it takes others.
    is_deserted = progress.stage and all(it.stage != progress.stage for it in befores.values())
    record = replace(stored.record, affected=len(affected))
    for stage in range(progress.stage + (not is_deserted), len(plan.sizes) + 1):
        if chosen := choose(change_id, stage, plan.sizes[stage - 1], groups, reached, runs, now):
            tallies = (*progress.tallies, *[Tally()] * stage)[: stage - 1]
            progress = replace(
                progress,
                stage=stage,
                tallies=(*tallies, Tally(len(chosen))),
                waits_for="the first runs with the change",
                quorum_met=None,
                store=progress.store or replica.head.store,
            )
            record = replace(record, progress=progress, reached=len(reached) + len(chosen))
            event = (told or moves.event("reached")) | {"stage": stage, "hosts": len(chosen)}
            move = stored.move("rolling", event, due=now, record=record)
            move["hosts"] = msgspec.json.encode(befores | chosen).decode()
            step = Step(change_id, move)
            await _write(services, stored, Reach(change_id, list(chosen)), step, f"stage {stage}")
            return
    until = time.time() + record.lasts if record.lasts else record.until
    progress = replace(progress, waits_for="")
    record = replace(record, until=until, reached=len(affected), progress=progress)
    state, event = "temporary" if until else "done", told or moves.event("completed")
    move = stored.move(state, event, due=until, record=record)
    step = Step(change_id, move, is_temporary=bool(until))
    await _write(services, stored, Complete(change_id), step, "completed")
    services.watch.end(change_id)


async def withdraw(
    services: Services, stored: StoredChange, state: str, told: Document, why: str
) -> None:
    """Takes the change from every host, also in a freeze."""
    step = Step(stored.change_id, stored.move(state, told, record=stored.record), undoes=True)
    change = Withdraw(stored.change_id)
    await _write(services, stored, change, step, f"undone, since {why}")
    services.watch.end(stored.change_id)


def _maker(stored: StoredChange) -> Principal:
    """The proposer's rights were checked when the change was staged."""
    return Principal(stored.record.proposer.name, (ADMIN,))


async def _write(
    services: Services, stored: StoredChange, change: Change, step: Step, what: str
) -> None:
    record = stored.record
    step.approved_by = record.approved_by or ""
    actor = Actor(_maker(stored), obeys_freeze=not isinstance(change, Withdraw), step=step)
    comment = f"{what}: {record.comment}" if record.comment else what
    await services.writer.submit(actor, change, Options(comment))
