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
from kvclass.pending.terms import Services, Terms
from kvclass.store.changes import Proposer, Record, StoredChange

_NO_TERMS = Terms()


async def send(
    services: Services, actor: Actor, change: Change, options: Options, terms: Terms = _NO_TERMS
) -> Result:
    """With no terms this is an ordinary write, which leaves no record."""
    if terms == _NO_TERMS:
        result = await services.writer.submit(actor, change, options)
    else:
        result = await _store(services, actor, change, options, terms)
    if options.override and not options.dry_run:
        await moves.audit_override(services, actor.principal.name, options.comment, result)
    return result


async def _store(
    services: Services, actor: Actor, change: Change, options: Options, terms: Terms
) -> Result:
    if isinstance(change, PutFacts):
        raise Invalid("facts are stored at once; they take no propose, start or until")
    if options.change_id:
        raise Invalid("change_id cannot go with propose, start or until: the gateway makes the id")
    stored = StoredChange(new_id(), "", 0, _record(services, actor, change, options, terms))
    first_move: Document = {}

    async def review(context: Context, outlook: Outlook) -> Document:
        nonlocal first_move
        if terms.until or terms.lasts:
            _refuse_if_irreversible(change, outlook)
        context.result.affected = len(outlook.found.affected)
        first_move = await asyncio.to_thread(_first_move, stored, change, terms, context, outlook)
        return first_move

    step = Step(
        stored.change_id,
        review=review,
        has_approval=terms.propose,
        only_checks=terms.waits,
        is_temporary=bool(terms.until or terms.lasts),
    )
    result = await services.writer.submit(actor._replace(step=step), change, options)
    if options.dry_run or not first_move:  # Some writes find by themselves that all is so already.
        return result
    if terms.waits:
        result.changed, result.state = False, await services.changes.move(first_move)
    if result.state == "done":
        result.warnings.append("this changes no declaration, so there is nothing to wait for")
    if terms.propose and not services.follower.keyring.closed:
        result.warnings.append("this gateway has no tokens, so nobody else can approve it yet")
    result.change_id = stored.change_id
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
        return moves.made(stored, effect, body)  # The body finishes it, if it stops between steps.
    state = "done" if not keys else "proposed" if terms.propose else "scheduled"
    told = moves.event("sent", stored.record.proposer.name)
    due = terms.start if state == "scheduled" else None
    return stored.move(state, told, due=due, record=stored.record, effect=effect, body=body)
