"""Makes a change: build, authorise, keep secrets, check, plan, limit, commit, settle, warn."""

import asyncio
import random
import time
import uuid
from itertools import count, islice

from kvclass.changes import checks, effects, review, staged_edits, steps
from kvclass.changes.advice import advice, revocations
from kvclass.changes.authorisation import rests_on_the_graph
from kvclass.changes.base import Actor, Change, Context, Options, Result, Step, StoredQueries, Write
from kvclass.changes.rule_advice import new_rules, warn_of_rules
from kvclass.changes.secrets import keeping_stored, masked_for_preview
from kvclass.errors import Forbidden, OutcomeUnknown, Outdated, TooLarge, Unavailable
from kvclass.fleet.follower import Follower
from kvclass.fleet.matcher import Matcher
from kvclass.history.preview import nothing
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import Edit
from kvclass.model import limits
from kvclass.search.index import Index
from kvclass.store import operations
from kvclass.store.operations import Operation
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
        self._store, self._queries = follower.store, queries

    async def submit(self, actor: Actor, change: Change, options: Options = _PLAIN) -> Result:
        """Starts again, for a while, when what the change was worked out from moves under it."""
        deadline, attempts = time.monotonic() + _RETRY_SECONDS, count(1)
        while True:
            try:
                return await self._attempt(actor, change, options)
            except Outdated:
                if time.monotonic() > deadline:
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

    async def _attempt(self, actor: Actor, change: Change, options: Options) -> Result:
        who, replica = actor.principal, await self._follower.current(actor.is_up_to_date)
        head, result = replica.head, Result(replica.position)
        parts = self._follower, self._rules, self._index, self._queries
        context = Context(who, options, replica, *parts, result, actor.step)
        step = actor.step or _NO_STEP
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
        if write.operation:
            if not write.is_authorised:
                context.authorise(write.operation)
            context.warn(*revocations(who, self._follower.keyring, write.operation))
        await checks.check_write(context, change, write)
        is_admin = (who.is_admin or context.only_plans) and not actor.obeys_freeze
        note = Note(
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
        rules = new_rules(context.graph, write.nodes)
        after = await self._commit(context, change, write, note, head)
        if step.is_by_timer:
            return result
        leaves_matching = write.operation is None or write.operation.leaves_matching
        if result.changed and leaves_matching and not context.stores_nothing:
            await self.settle_rules(result, tell_cause=who.is_admin)
        if write.nodes:
            await self._collect_warnings(context, write, after)
        if rules:
            await warn_of_rules(context, rules)
        return result

    async def _commit(
        self, context: Context, change: Change, write: Write, note: Note, head: Head
    ) -> Graph | None:
        """As one revision where Redis can take that. A dry run gives the fleet after it."""
        transition, operation = write.transition, write.operation
        if operation and not (transition and operation.documents > limits.BATCH_DOCUMENTS):
            try:
                return await self._commit_at_once(context, change, write, operation, note, head)
            except TooLarge:
                if not (transition and transition.is_divisible):
                    raise
        assert transition
        options, result = context.options, context.result
        names = await asyncio.to_thread(transition.checked_order)
        result.created, result.updated, result.deleted = transition.counts(names)
        result.changed = bool(names) or transition.changes_settings
        edits = (
            await asyncio.to_thread(staged_edits.of_transition, transition) if write.stages else {}
        )
        if not (edits or context.stores_nothing):
            write.stages = None  # There is nothing to stage.
        effect = await effects.of_transition(context, transition)
        await checks.check_both_sides(context, change, effect)
        await effects.enforce_limits(context, effect)
        if review.is_needed(context, change, write):
            note = await review.reviewed(context, write, effect, effect, write.taken, note)
        if write.stages:
            position = transition.head.position if effects.is_limited(options) else None
            guard = Guard(transition.versions(edits), position, transition.head)
            await self._stage(context, write.change_id, edits, note, guard)
        if context.stores_nothing:
            return effect.after
        if (result.changed or note.move or note.named) and not write.stages:
            note = note._replace(change_id=note.change_id or uuid.uuid4().hex)
            # Shielded, so that a caller who hangs up does not leave half of it done.
            last = await asyncio.shield(
                steps.commit(self._store, transition, names, note, effects.is_limited(options))
            )
            result.position, result.state = last.position, last.details.get("state", "")
        return None

    async def _commit_at_once(
        self,
        context: Context,
        change: Change,
        write: Write,
        given: Operation,
        note: Note,
        head: Head,
    ) -> Graph | None:
        options, graph = context.options, context.graph
        operation, kept = keeping_stored(graph, given)
        position = write.position
        if position is None and rests_on_the_graph(context.who, given):
            position = context.replica.position
        guard = Guard({**context.versions(kept), **write.versions}, position, head)
        is_shown = options.dry_run or effects.is_limited(options)
        is_reviewed = review.is_needed(context, change, write)
        is_pinned = write.stages or (context.step and context.step.review)
        # No newer than what the plans read.
        versions = context.replica.versions.copy() if is_pinned else {}
        if write.stages:
            whole = await self._store.plan(operation, note, guard)
            del whole.details["taken"]
            edits = staged_edits.of_items(graph, whole.details.pop("change"))
            edited = {name: versions.get(name) for name in edits}
            guard = guard._replace(versions={**edited, **(guard.versions or {})})
            if not (edits or context.stores_nothing):
                write.stages = None  # There is nothing to stage.
        after = None
        if is_shown or is_reviewed or checks.needs_effect(context, change, write):
            may_guess = (is_shown or is_reviewed) and not change.restores
            masked = masked_for_preview(context.hidden, given) if may_guess else given
            planned = operation if masked is given else keeping_stored(graph, masked)[0]
            # Lua plans the write as it would make it, so a preview cannot tell another story.
            plan = await self._store.plan(planned, note, guard)
            effect = real_effect = await effects.of_plan(context, plan, planned)
            if masked is not given:  # Checks must see the real secrets, and not their stand-ins.
                real = await self._store.plan(operation, note, guard)
                real_effect = await effects.of_plan(context, real, operation)
            await checks.check_both_sides(context, change, real_effect)
            if is_shown:
                await effects.enforce_limits(context, effect)
                guard = Guard(guard.versions if write.stages else None, plan.position)
            elif is_pinned:
                edited = {name: versions.get(name) for name in effect.impact.edited}
                guard = guard._replace(versions={**edited, **(guard.versions or {})})
            taken = plan.details.pop("taken")
            if is_reviewed:
                note = await review.reviewed(context, write, effect, real_effect, taken, note)
            if context.stores_nothing:
                _fill(context.result, plan)
                after = effect.after
        if write.stages:
            if not context.stores_nothing:
                _fill(context.result, whole)
            await self._stage(context, write.change_id, edits, note, guard)
        if write.stages or context.stores_nothing:
            return after
        try:
            async with asyncio.timeout(write.seconds):
                _fill(context.result, await self._store.write(operation, note, guard))
        except TimeoutError:
            raise OutcomeUnknown(f"Redis took over {write.seconds} s") from None
        return None

    async def _stage(
        self, context: Context, change_id: str, edits: dict[str, Edit], note: Note, guard: Guard
    ) -> None:
        """A dry run is only planned, which is where Lua refuses what cannot be staged."""
        result, is_dry = context.result, context.stores_nothing
        if not is_dry:  # A masked preview must not tell whether a secret would change.
            result.changed = bool(edits)
        if edits:
            send = self._store.plan if is_dry else self._store.write
            outcome = await send(operations.stage(change_id, edits), note, guard)
            result.position = outcome.position
            result.state = outcome.details.get("state", "")
            result.withdrawn = outcome.details.get("withdrawn", ())

    async def _collect_warnings(self, context: Context, write: Write, after: Graph | None) -> None:
        try:
            graph = after or (await self._follower.current()).graph
        except Unavailable:
            return  # The write stands all the same.
        found = advice(context.who, graph, (node.node_id for node in write.nodes), context.hidden)
        context.warn(*islice(found, MOST_WARNINGS + 1))


def _fill(result: Result, outcome: Outcome) -> None:
    result.position, result.changed = outcome.position, outcome.changed
    for name, value in outcome.details.items():
        setattr(result, name, value)
