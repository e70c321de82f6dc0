"""Makes a change whose time has come, and undoes one whose time is over.

Each write carries its record's move, which Lua takes only from the version that was read. So of
all who try a step, one makes it, and the others get ChangeMoved.
"""

import asyncio
import time

import msgspec

from kvclass.access.scopes import ADMIN, Principal
from kvclass.changes import permanent
from kvclass.changes.base import PASSING, Actor, Context, Options, Outlook, Result, Step
from kvclass.changes.edits import Edits, Expire
from kvclass.errors import Forbidden, KvclassError
from kvclass.model.nodes import Document
from kvclass.pending import moves
from kvclass.pending.baseline import Baseline, edited_keys
from kvclass.pending.body import Body, followed
from kvclass.pending.rollouts import gate
from kvclass.pending.rollouts.policy import by_policy
from kvclass.pending.rollouts.steps import in_stages
from kvclass.pending.terms import Services
from kvclass.store.changes import Proposer, StoredChange
from kvclass.store.rollouts import Plan

_MOST_SECONDS_LATE = 3600
_BLOCKED_SECONDS = 1
_FEW_EDITS = 10  # Handing these to a thread costs more than the work.


class _ProposeAgain(Exception):
    def __init__(self, move: Document) -> None:
        self.move = move


async def start(services: Services, stored: StoredChange, now: float) -> None:
    """`stored` is scheduled, and was read with its body."""
    record, move = stored.record, services.changes.move
    if record.until and not record.lasts and record.until <= now and not stored.is_begun:
        told = moves.event("expired", cause="its end came before it could be made")
        await move(stored.move("expired", told))
    elif now - (stored.due or now) > _MOST_SECONDS_LATE:
        told = moves.event("missed", cause="its start was missed by over an hour")
        await move(stored.move("paused", told))
    else:
        try:
            await _make(services, stored)
        except _ProposeAgain as again:
            await move(again.move)
        except PASSING:
            raise
        except KvclassError as error:
            await give_up(services, stored, error)


async def expire(services: Services, stored: StoredChange, now: float) -> None:
    step = Step(stored.change_id, stored.move("expired", moves.event("expired")), is_by_timer=True)
    await undo(services, stored, step, "its time is over")


async def undo(services: Services, stored: StoredChange, step: Step, cause: str) -> None:
    """Puts back what stood before a temporary change. Only the timer's is held by a freeze."""
    record = stored.record
    step.undoes, step.approved_by = True, record.approved_by or ""
    who = Principal(record.proposer.name, (ADMIN,))
    actor = Actor(who, obeys_freeze=step.is_by_timer, is_up_to_date=step.is_by_timer, step=step)
    comment = f"undone, since {cause}" + (f": {record.comment}" if record.comment else "")
    try:
        await services.writer.submit(actor, Expire(_to_put_back(stored)), Options(comment))
    except PASSING:
        raise
    except KvclassError as error:
        if "change_id" in error.extra:  # A rollout is in the way: it supersedes this, or is undone.
            if not step.is_by_timer:
                raise
            later = stored.move(stored.state, None, due=time.time() + _BLOCKED_SECONDS)
            await services.changes.move(later | {"quiet": True})
            return
        await give_up(services, stored, error)


async def give_up(services: Services, stored: StoredChange, error: KvclassError) -> None:
    """A refusal may quote a value, so its `detail` is kept apart from the cause that all see."""
    # Only its own steps may have raised the version: another gateway's must void this verdict.
    stored = stored._replace(version=error.extra.get("version", stored.version))
    told = moves.event("refused", cause=f"it was refused: {error.code}", detail=error.detail)
    await services.changes.move(stored.move("conflict", told))


def _to_put_back(stored: StoredChange) -> Edits:
    edits = {}
    for subject, entries in stored.temporary.items():
        own = {key: it for key, it in entries.items() if it.change_id == stored.change_id}
        texts = permanent.old_texts(own) | ({"name": own["name"].old} if "name" in own else {})
        if len(own) < len(entries):  # Another change still needs the node; Lua passes these on.
            is_new = "kind" in texts and texts["kind"] is None
            for key in ("kind", "parent", "unclassified") if is_new else ("unclassified",):
                texts.pop(key, None)
        edits[subject] = texts
    return edits


def _rights_now(services: Services, proposer: Proposer) -> Principal:
    if proposer.is_stored:
        who = services.follower.keyring.holder_named(proposer.name)
    else:
        who = Principal(proposer.name, proposer.scopes, None, proposer.expires, proposer.people)
    if who is None or who.has_expired:
        raise Forbidden(f"{proposer.name} has no rights any more: they were revoked, or expired")
    return who


async def _make(services: Services, stored: StoredChange) -> None:
    services.follower.store.link.expect_write()
    record, replica = stored.record, await services.follower.current()
    who = _rights_now(services, record.proposer)
    body = await followed(msgspec.convert(stored.body, Body), services.follower.store, replica)
    if body is None:
        told = moves.event("dropped", cause="the hosts that it edits are gone")
        await services.changes.move(stored.move("done", told))
        return
    if not stored.is_begun:
        body.baseline.check(replica.graph)

    async def review(context: Context, outlook: Outlook) -> Document:
        is_small = len(outlook.impact.edited) + len(outlook.taken) <= _FEW_EDITS
        keys = edited_keys(outlook) if is_small else await asyncio.to_thread(edited_keys, outlook)
        _check_again(stored, body, context, outlook, keys)
        if stored.is_begun:  # The record has the effect of the whole, and this is only the rest.
            return moves.made(stored, outlook, None)
        effect = moves.effect_of(context, outlook, keys)
        cause: str | None = context.result.needs_approval
        if record.approved_by is not None:
            cause = body.baseline.outgrown(outlook, record.affected)
        if not cause:
            return moves.made(moves.with_affected(stored, outlook), outlook, effect)
        unapproved = {"approved_by": None, "approver_token_made_by": None}
        again = moves.with_affected(stored, outlook, needs_approval=True, **unapproved).record
        baseline = Baseline.of(outlook, keys, context.result.position.revision)
        kept = Body(body.change, body.options, baseline).document()
        told = moves.event("proposed_again", cause=cause)
        raise _ProposeAgain(stored.move("proposed", told, record=again, effect=effect, body=kept))

    step = Step(
        stored.change_id,
        review=review,
        approved_by=record.approved_by or "",
        has_approval=record.approved_by is not None or stored.is_begun,
        may_ask_approval=True,
        is_temporary=bool(record.until or record.lasts),
        is_by_timer=True,
    )
    limits = [it for it in (body.options.max_affected, who.max_affected) if it is not None]
    options = msgspec.structs.replace(body.options, max_affected=min(limits, default=None))
    actor = Actor(who, obeys_freeze=True, is_up_to_date=True, step=step)

    async def attempt(plan: Plan | None, unstageable: str) -> Result:
        nonlocal stored
        stored = stored._replace(record=msgspec.structs.replace(record, plan=plan))
        step.unstageable = unstageable
        return await services.writer.submit(actor, in_stages(stored, body.change), options)

    if record.plan or stored.is_begun:
        result = await attempt(record.plan, "a part of it is written already")
    else:
        result = await by_policy(services, {}, attempt)
    if not result.state:
        told = moves.event("dropped", cause="nothing was left to write")
        await services.changes.move(stored.move("done", told))
    result.change_id = stored.change_id
    await moves.audit_override(services, who.name, record.comment, result)
    await gate.begin(services, result)


def _check_again(
    stored: StoredChange, body: Body, context: Context, outlook: Outlook, keys: dict[str, list[str]]
) -> None:
    baseline = body.baseline
    if stored.is_begun:  # What is written already is not among the edits that are left.
        left = {subject: baseline.found[subject] for subject in keys.keys() & baseline.found.keys()}
        baseline = msgspec.structs.replace(baseline, found=left)
    baseline.check(context.graph)
    if not body.is_open_ended:
        baseline.check_covers(keys)
