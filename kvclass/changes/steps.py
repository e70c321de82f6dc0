"""Stores a transition that is too large for one revision as several, with one change_id."""

from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, KvclassError, OutcomeUnknown, TooLarge
from kvclass.store.records import Guard, Note, Position
from kvclass.store.store import Store

_NODES_PER_STEP = 5000


async def commit(
    store: Store, transition: Transition, names: list[str], note: Note, is_limited: bool
) -> Position:
    """One that `is_limited` begins only if the store is as it was when its hosts were counted."""
    done, size, since = 0, _NODES_PER_STEP, transition.head
    while True:
        step, is_last = names[done : done + size], done + size >= len(names)
        position = since.position if is_limited and not done else None
        try:
            outcome = await store.write(
                transition.operation(step, with_settings=is_last),
                note,
                Guard(transition.versions(step), position, since),
            )
        except KvclassError as error:
            if isinstance(error, TooLarge) and size > 1:
                size //= 2
                continue
            if not done:
                raise
            raise (OutcomeUnknown if isinstance(error, OutcomeUnknown) else Conflict)(
                f"stopped after writing {done:,} of {len(names):,} nodes: "
                f"{error.detail}. Send the same request again to finish"
            ) from None
        if is_last:
            return outcome.position
        done, since = done + size, since._replace(position=outcome.position)
