"""Takes a write with its terms: checks it now, and stores its record."""

import asyncio
import time

import msgspec

from kvclass.changes.base import Actor, Change, Context, Options, Outlook, Result, Step
from kvclass.changes.facts import PutFacts
from kvclass.changes.rename import RenameNode
from kvclass.errors import Invalid
from kvclass.model.changes import new_id
from kvclass.model.nodes import Document
from kvclass.pending import moves
from kvclass.pending.baseline import Baseline, edited_keys
from kvclass.pending.body import Body, kept
from kvclass.pending.rollouts import gate
from kvclass.pending.rollouts.policy import by_policy, options_for
from kvclass.pending.rollouts.steps import in_stages
from kvclass.pending.stages import spreading
from kvclass.pending.terms import Services, Terms
from kvclass.store.changes import Proposer, Record, StoredChange
from kvclass.store.rollouts import Plan

_NO_TERMS = Terms()


async def send(
    services: Services, actor: Actor, change: Change, options: Options, terms: Terms = _NO_TERMS
) -> Result:
    """With no terms this is an ordinary write, which leaves no record."""
    given, terms = await options_for(services, change, terms.rollout), terms._replace(rollout={})

    async def attempt(plan: Plan | None, unstageable: str) -> Result:
        if terms == _NO_TERMS and not plan:
            plain = actor._replace(step=Step("", unstageable=unstageable)) if unstageable else actor
            return await services.writer.submit(plain, change, options)
        # The policy's stages take the place of the caller's own id.
        is_unasked = terms == _NO_TERMS and "stages" not in given
        own = msgspec.structs.replace(options, change_id="") if is_unasked else options
        return await _store(services, actor, change, own, terms, plan, unstageable)

    if "stages" in given:
        result = await attempt(Plan(**given), "")
    else:
        result = await by_policy(services, given, attempt)
    if options.override and not options.dry_run:
        await moves.audit_override(services, actor.principal.name, options.comment, result)
    return result


async def _store(
    services: Services,
    actor: Actor,
    change: Change,
    options: Options,
    terms: Terms,
    plan: Plan | None,
    unstageable: str,
) -> Result:
    if isinstance(change, PutFacts):
        raise Invalid("facts are stored at once; they take no propose, start, until or stages")
    if options.change_id:
        raise Invalid(
            "change_id cannot go with propose, start, until or stages: the gateway makes the id"
        )
    record = _record(services, actor, change, options, terms)
    stored = StoredChange(new_id(), "", 0, msgspec.structs.replace(record, plan=plan))
    first_move: Document = {}

    async def review(context: Context, outlook: Outlook) -> Document:
        nonlocal first_move
        if terms.until or terms.lasts:
            _refuse_if_irreversible(change, outlook)
        context.result.affected = len(outlook.found.affected)
        if plan:
            await spreading.check(context, plan, outlook.found.affected)
            context.result.stages = plan.stages
        first_move = await asyncio.to_thread(_first_move, stored, change, terms, context, outlook)
        return first_move

    step = Step(
        stored.change_id,
        review=review,
        has_approval=terms.propose,
        only_checks=terms.waits,
        unstageable=unstageable,
        is_temporary=bool(terms.until or terms.lasts),
    )
    sent = in_stages(stored, change)
    result = await services.writer.submit(actor._replace(step=step), sent, options)
    if options.dry_run or not first_move:  # Some writes find by themselves that all is so already.
        return result
    if terms.waits:
        result.changed, result.state = False, await services.changes.move(first_move)
    if result.state == "done":
        result.warnings.append("this changes no declaration, so there is nothing to wait for")
    if terms.propose and not services.follower.keyring.closed:
        result.warnings.append("this gateway has no tokens, so nobody else can approve it yet")
    result.change_id = stored.change_id
    await gate.begin(services, result)
    return result


def _refuse_if_irreversible(change: Change, outlook: Outlook) -> None:
    if outlook.renames and not isinstance(change, RenameNode):
        raise Invalid("the revert of a rename takes no until; rename the node with it instead")
    if outlook.before.retired - outlook.after.retired:
        raise Invalid("a reinstatement takes no until; retire the host with start instead")


def _record(
    services: Services, actor: Actor, change: Change, options: Options, terms: Terms
) -> Record:
    who, keyring = actor.principal, services.follower.keyring
    is_stored = keyring.holder_named(who.name) is not None
    return Record(
        Proposer(who.name, who.scopes, who.people, is_stored, who.expires),
        type(change).__name__,
        time.time(),
        options.comment,
        terms.start,
        terms.until,
        terms.lasts,
        needs_approval=terms.propose,
    )


def _first_move(
    stored: StoredChange, change: Change, terms: Terms, context: Context, outlook: Outlook
) -> Document:
    keys, stored = edited_keys(outlook), moves.with_affected(stored, outlook)
    effect = moves.effect_of(context, outlook, keys)
    # What held for the moment of sending, such as If-Match, is not asked again.
    options = msgspec.structs.replace(
        context.options, if_effect=None, if_match=None, if_none_match=None
    )
    baseline = Baseline.of(outlook, keys, context.result.position.revision)
    body = Body(kept(change, outlook, keys), options, baseline).document()  # type: ignore[arg-type]
    if not terms.waits:
        return moves.made(
            stored, outlook, effect, body
        )  # The body finishes it, if it stops between steps.
    state = "done" if not keys else "proposed" if terms.propose else "scheduled"
    told = moves.event("sent", stored.record.proposer.name)
    due = terms.start if state == "scheduled" else None
    return stored.move(state, told, due=due, record=stored.record, effect=effect, body=body)
