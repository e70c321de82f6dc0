"""Plans and stores an operation that Lua takes in one call, as one revision."""

import asyncio
from collections.abc import Iterable

from kvclass.changes import checks, effects, staged_edits
from kvclass.changes.authorisation import rests_on_the_graph
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.effects import Effect, Planned
from kvclass.changes.secrets import keeping_stored, masked_for_preview
from kvclass.errors import OutcomeUnknown, Outdated
from kvclass.inheritance.staged import Edit
from kvclass.model.nodes import Document
from kvclass.store.operations import Operation
from kvclass.store.records import Guard, Head, Note, Outcome


class AtOnce:
    """Lua plans the write as it would make it, so a preview cannot tell another story."""

    def __init__(
        self, context: Context, change: Change, write: Write, note: Note, head: Head
    ) -> None:
        assert write.operation
        self._context, self._change, self._write, self._note = context, change, write, note
        self._store, self._given = context.follower.store, write.operation
        self._operation, kept = keeping_stored(context.graph, self._given)
        position = write.position
        if position is None and rests_on_the_graph(context.who, self._given):
            position = context.replica.position
        self.guard = Guard({**context.versions(kept), **write.versions}, position, head)
        self.outcome: Outcome | None = None  # What the write did, or would do.
        self._is_pinned = bool(write.stages or (context.step and context.step.review))
        self._versions: dict[str, str | None] = {}  # Of what the plans edit, and no newer.

    async def prepare(self) -> dict[str, Edit]:
        """Gives the edits of a write that is to be staged."""
        if not self._write.stages:
            return {}
        whole = await self._plan(self._operation)
        del whole.details["taken"]
        edits = staged_edits.of_items(self._context.graph, whole.details.pop("change"))
        self._pin(edits)
        if edits and not self._context.stores_nothing:
            self.outcome = whole
        return edits

    async def plan(self, *, is_reviewed: bool) -> Planned | None:
        """None if nothing asks for it, which saves a call to Redis."""
        context, change, given = self._context, self._change, self._given
        is_shown = context.options.dry_run or effects.is_limited(context.options)
        if not (is_shown or is_reviewed or checks.needs_effect(context, change, self._write)):
            return None
        may_guess = (is_shown or is_reviewed) and not change.restores
        masked = masked_for_preview(context.hidden, given) if may_guess else given
        if masked is given:
            plan, shown = await self._planned(self._operation)
            real = shown
        else:
            plan, shown = await self._planned(keeping_stored(context.graph, masked)[0])
            _, real = await self._planned(self._operation)
        if is_shown:
            self.guard = Guard(self.guard.versions if self._write.stages else None, plan.position)
        elif self._is_pinned:
            self._pin(shown.impact.edited)
        if context.stores_nothing:
            self.outcome = plan
        return Planned(shown, real, plan.details.pop("taken"), is_shown)

    async def commit(self, note: Note) -> None:
        seconds = self._write.seconds
        try:
            async with asyncio.timeout(seconds):
                self.outcome = await self._store.write(self._operation, note, self.guard)
        except TimeoutError:
            raise OutcomeUnknown(f"Redis took over {seconds} s") from None

    async def _planned(self, operation: Operation) -> tuple[Outcome, Effect]:
        plan = await self._plan(operation)
        return plan, await effects.of_plan(self._context, plan, operation)

    async def _plan(self, operation: Operation) -> Outcome:
        plan = await self._store.plan(operation, self._note, self.guard)
        if self._is_pinned:
            versions = self._context.versions(_nodes_of(plan.details["change"]))
            self._versions = versions | self._versions
            planned, known = plan.position.revision, self._context.replica.position.revision
            if (ahead := known - planned) > 0:
                later = await self._store.revisions(planned + 1, known, ahead)
                edited = {name for revision in later for name in _nodes_of(revision.change)}
                if len(later) < ahead or not edited.isdisjoint(versions):
                    raise Outdated("a node changed while this write was being prepared; try again")
        return plan

    def _pin(self, edited: Iterable[str]) -> None:
        """Has the write worked out again if one of these nodes changes first."""
        versions = {name: self._versions[name] for name in edited}
        self.guard = self.guard._replace(versions={**versions, **(self.guard.versions or {})})


def _nodes_of(change: list[Document]) -> list[str]:
    return [item["node_id"] for item in change if "node_id" in item]
