"""Stores a transition that is too large for one revision as several, with one change_id."""

from kvclass.changes.transition import Transition
from kvclass.errors import (
    ChangeMoved,
    Conflict,
    Frozen,
    KvclassError,
    OutcomeUnknown,
    Outdated,
    TooLarge,
    Unavailable,
)
from kvclass.store.records import Guard, Note, Outcome
from kvclass.store.store import Store

_NODES_PER_STEP = 5000
_PASSING = (ChangeMoved, Frozen, Outdated, Unavailable)


async def commit(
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
            if not done or (note.move and isinstance(error, _PASSING)):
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
