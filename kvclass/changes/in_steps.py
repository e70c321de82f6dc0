"""Plans a transition that is too large for one revision, and stores it as several."""

import asyncio
import uuid

from kvclass.changes import effects, staged_edits
from kvclass.changes.base import PASSING, Context, Write
from kvclass.changes.effects import Planned
from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, KvclassError, OutcomeUnknown, TooLarge
from kvclass.inheritance.staged import Edit
from kvclass.store.records import Guard, Note, Outcome
from kvclass.store.store import Store

_NODES_PER_STEP = 5000


class InSteps:
    """Python plans the write, on its copy of the fleet. All its revisions have one change_id."""

    def __init__(self, context: Context, write: Write) -> None:
        assert write.transition
        self._context, self._write, self._transition = context, write, write.transition
        self._is_limited = effects.is_limited(context.options)
        self._names: list[str] = []
        self.guard = Guard()  # For staging it. Each step has its own.
        self.outcome: Outcome | None = None

    async def prepare(self) -> dict[str, Edit]:
        """Checks the hierarchy, and gives the edits of a write that is to be staged."""
        transition, result = self._transition, self._context.result
        self._names = await asyncio.to_thread(transition.checked_order)
        result.created, result.updated, result.deleted = transition.counts(self._names)
        result.changed = bool(self._names) or transition.changes_settings
        if not self._write.stages:
            return {}
        edits = await asyncio.to_thread(staged_edits.of_transition, transition)
        position = transition.head.position if self._is_limited else None
        self.guard = Guard(transition.versions(edits), position, transition.head)
        return edits

    async def plan(self, *, is_reviewed: bool) -> Planned:
        """Such a write is always planned, since Lua sees only one step at a time."""
        effect = await effects.of_transition(self._context, self._transition)
        is_shown = self._context.options.dry_run or self._is_limited
        return Planned(effect, effect, self._write.taken, is_shown)

    async def commit(self, note: Note) -> None:
        store, result = self._context.follower.store, self._context.result
        if result.changed or note.move or note.named:
            note = note._replace(change_id=note.change_id or uuid.uuid4().hex)
            # Shielded, so that a caller who hangs up does not leave half of it done.
            last = await asyncio.shield(
                _commit(store, self._transition, self._names, note, self._is_limited)
            )
            self.outcome = Outcome(
                last.position, result.changed, {"state": last.details.get("state", "")}
            )


async def _commit(
    store: Store, transition: Transition, names: list[str], note: Note, is_limited: bool
) -> Outcome:
    """One that `is_limited` begins only if the store is as it was when its hosts were counted.

    A stored change's record moves with the last step; the others only mark it as begun.
    """
    done, size, since = 0, _NODES_PER_STEP, transition.head
    while True:
        step, is_last = names[done : done + size], done + size >= len(names)
        position = since.position if is_limited and not done else None
        try:
            outcome = await store.write(
                transition.operation(step, with_settings=is_last),
                note if is_last else _partial(note),
                Guard(transition.versions(step), position, since),
            )
        except KvclassError as error:
            if isinstance(error, TooLarge) and size > 1:
                size //= 2
                continue
            if not done or (note.move and isinstance(error, PASSING)):
                raise  # The timer goes on with a stored change.
            raise (OutcomeUnknown if isinstance(error, OutcomeUnknown) else Conflict)(
                f"stopped after writing {done:,} of {len(names):,} nodes: "
                f"{error.detail}. Send the same request again to finish",
                **({"version": note.move["version"]} if note.move else {}),
            ) from None
        if is_last:
            return outcome
        if note.move:
            note = note._replace(move=note.move | {"version": note.move["version"] + 1})
        done, since = done + size, since._replace(position=outcome.position)


def _partial(note: Note) -> Note:
    return note._replace(named=(), move=note.move and note.move | {"partial": True})
