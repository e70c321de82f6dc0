"""Makes a change.

The order is: build, authorise, check, keep secrets, plan, limit, review, stage or commit, settle
the rules, warn. `AtOnce` and `InSteps` are the two ways to plan and to commit.
"""

import asyncio
import random
import time
from itertools import count, islice

from kvclass.changes import checks, effects, review
from kvclass.changes.advice import advice, revocations
from kvclass.changes.at_once import AtOnce
from kvclass.changes.base import Actor, Change, Context, Options, Result, Step, StoredQueries, Write
from kvclass.changes.in_steps import InSteps
from kvclass.changes.rule_advice import new_rules, warn_of_rules
from kvclass.errors import Forbidden, Outdated, TooLarge, Unavailable
from kvclass.fleet.follower import Follower
from kvclass.fleet.matcher import Matcher
from kvclass.history.preview import nothing
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import Edit
from kvclass.model import limits
from kvclass.search.index import Index
from kvclass.store import operations
from kvclass.store.records import Guard, Head, Note, Outcome

_RETRY_SECONDS = 5
MOST_WARNINGS = 100
_PLAIN = Options()
_NO_STEP = Step("")


class Writer:
    def __init__(
        self, follower: Follower, rules: Matcher, index: Index, queries: StoredQueries
    ) -> None:
        self._follower, self._rules, self._index = follower, rules, index
        self._queries = queries

    async def submit(self, actor: Actor, change: Change, options: Options = _PLAIN) -> Result:
        """Starts again, for a while, when what the change was worked out from moves under it."""
        began, attempts = time.monotonic(), count(1)
        while True:
            try:
                return await self._attempt(actor, change, options, began)
            except Outdated:
                if time.monotonic() - began > _RETRY_SECONDS:
                    raise
                actor = actor._replace(is_up_to_date=False)
                await asyncio.sleep(random.uniform(0, 0.002 * next(attempts)))

    async def settle_rules(self, result: Result, *, tell_cause: bool) -> None:
        """Waits until hosts are in the groups that they now match."""
        moved = self._rules.moved
        try:
            if await self._rules.settle():
                await self._follower.current()
                result.moved = self._rules.moved - moved
        except Unavailable as error:
            cause = f": {error.detail}" if tell_cause else ""
            result.warnings.append(f"hosts will follow the rules when the store is back{cause}")

    async def _attempt(
        self, actor: Actor, change: Change, options: Options, began: float
    ) -> Result:
        if not actor.is_up_to_date:
            self._follower.store.link.expect_write()
        who, replica = actor.principal, await self._follower.current(actor.is_up_to_date)
        head, result = replica.head, Result(replica.position)
        parts = self._follower, self._rules, self._index, self._queries
        context = Context(who, options, replica, *parts, result, began, actor.step)
        if options.override and not (who.is_admin or context.only_plans):
            raise Forbidden("only an admin may override the policy or a staged change")
        write = await change.build(context)
        change = write.stages or change
        if not (write.operation or write.transition):
            result.changed, result.effect = False, nothing(replica.graph)
            effects.require_effect(options, result.effect, result.effect.digest)
            return result
        if actor.confirm:
            await actor.confirm()
        _authorise(context, write)
        await checks.check_write(context, change, write)
        rules = new_rules(context.graph, write.nodes)
        after = await _make(context, change, write, _note(actor, context, write), head)
        if actor.step and actor.step.is_by_timer:
            return result
        leaves_matching = write.operation is None or write.operation.leaves_matching
        if result.changed and leaves_matching and not (context.stores_nothing or result.is_settled):
            await self.settle_rules(result, tell_cause=who.is_admin)
        if write.nodes:
            await _collect_warnings(context, write, after)
        if rules:
            await warn_of_rules(context, rules)
        return result


def _authorise(context: Context, write: Write) -> None:
    if write.operation:
        if not write.is_authorised:
            context.authorise(write.operation)
        context.warn(*revocations(context.who, context.follower.keyring, write.operation))


def _note(actor: Actor, context: Context, write: Write) -> Note:
    who, options, step = actor.principal, context.options, actor.step or _NO_STEP
    is_admin = (who.is_admin or context.only_plans) and not actor.obeys_freeze
    return Note(
        who.name,
        options.comment or write.comment,
        options.change_id or step.change_id or write.change_id,
        is_admin or step.only_checks,
        unchecked=options.unchecked,
        override=options.override,
        approved_by=step.approved_by,
        undoes=step.undoes,
        is_temporary=step.is_temporary,
        named=write.named,
        move=step.move,
        source=write.source,
        reverts=" ".join(map(str, write.reverts)),
    )


async def _make(
    context: Context, change: Change, write: Write, note: Note, head: Head
) -> Graph | None:
    """As one revision where Redis can take that. A dry run gives the fleet after it."""
    transition, operation = write.transition, write.operation
    if operation and not (transition and operation.documents > limits.BATCH_DOCUMENTS):
        try:
            at_once = AtOnce(context, change, write, note, head)
            return await _make_by(at_once, context, change, write, note)
        except TooLarge:
            if not (transition and transition.is_divisible):
                raise
    return await _make_by(InSteps(context, write), context, change, write, note)


async def _make_by(
    way: AtOnce | InSteps, context: Context, change: Change, write: Write, note: Note
) -> Graph | None:
    edits = await way.prepare()
    if not (edits or context.stores_nothing):
        write.stages = None  # There is nothing to stage.
    is_reviewed = review.is_needed(context, change, write)
    if planned := await way.plan(is_reviewed=is_reviewed):
        await checks.check_both_sides(context, change, planned.real)
        found = await effects.enforce_limits(context, planned.shown) if planned.is_shown else None
        if is_reviewed:
            note = await review.reviewed(context, write, planned, note, found)
    if not (write.stages or context.stores_nothing):
        context.index.resume()
        await way.commit(note)
    if way.outcome:
        _fill(context.result, way.outcome)
    if write.stages:
        await _stage(context, write.change_id, edits, note, way.guard)
    return planned.shown.after if planned and context.stores_nothing else None


async def _stage(
    context: Context, change_id: str, edits: dict[str, Edit], note: Note, guard: Guard
) -> None:
    """A dry run is only planned, which is where Lua refuses what cannot be staged."""
    store, result, is_dry = context.follower.store, context.result, context.stores_nothing
    if not is_dry:  # A masked preview must not tell whether a secret would change.
        result.changed = True
    if edits:
        send = store.plan if is_dry else store.write
        outcome = await send(operations.stage(change_id, edits), note, guard)
        result.position = outcome.position
        result.state = outcome.details.get("state", "")
        result.withdrawn = outcome.details.get("withdrawn", ())


async def _collect_warnings(context: Context, write: Write, after: Graph | None) -> None:
    try:
        graph = after or (await context.follower.current()).graph
    except Unavailable:
        return  # The write stands all the same.
    found = advice(context.who, graph, (node.node_id for node in write.nodes), context.hidden)
    context.warn(*islice(found, MOST_WARNINGS + 1))


def _fill(result: Result, outcome: Outcome) -> None:
    result.position, result.changed = outcome.position, outcome.changed
    for name, value in outcome.details.items():
        setattr(result, name, value)
