"""The fleet as it was, and the revisions in between."""

import asyncio
from collections.abc import AsyncIterator, Callable

from kvclass.errors import Gone, NotFound, Unavailable
from kvclass.fleet.replica import Replica
from kvclass.history.renames import with_class_rename
from kvclass.inheritance.changes import inverse
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.store.records import Position, Revision
from kvclass.store.store import Store

_MOST_PER_READ = 256
_SMALL_READ_ITEMS = 2000

# From a name to the present one, or to None for one that is gone.
Fates = dict[str, str | None]


async def newest_first(store: Store, start: Position, after: int = 0) -> AsyncIterator[Revision]:
    """From `start` back to the revision that follows `after`, or as far as history is kept."""
    expected, count = start, 4
    while expected.revision > after:
        revisions = await store.revisions_back(expected.revision, after + 1, count)
        if not revisions:
            return
        for revision in revisions:
            if revision.position != expected:
                raise Unavailable("the store went back in time during this request; try again")
            expected = Position(revision.position.revision - 1, revision.previous_tag)
            yield revision
        # One revision may be a whole batch, so take many at once only while they are small.
        is_small = sum(len(revision.change) for revision in revisions) < _SMALL_READ_ITEMS
        count = min(2 * count, _MOST_PER_READ) if is_small else 1
        await asyncio.sleep(0)


async def require_kept(store: Store, revision: int, newest: int) -> None:
    """Refuses a revision whose following changes are not all in history."""
    if revision > newest:
        raise NotFound(f"there is no revision {revision}; the newest is {newest}")
    if revision < newest and not await store.revisions(revision + 1, revision + 1, 1):
        raise await gone(store, revision, newest)


async def gone(store: Store, revision: int, newest: int) -> Gone:
    oldest = await store.revisions(0, newest, 1)
    first = oldest[0].position.revision if oldest else newest + 1
    return Gone(f"history no longer has revision {revision}; it starts at {first}", oldest=first)


async def one_revision(store: Store, number: int, newest: int) -> Revision:
    if not 0 < number <= newest:
        raise NotFound(f"there is no revision {number}; the newest is {newest}")
    found = await store.revisions(number, number, 1)
    if not found:
        raise await gone(store, number, newest)
    return found[0]


async def revision_at(store: Store, time: float, newest: int) -> int:
    """The last revision made at or before `time`."""
    oldest = await store.revisions(0, newest, 1)
    if not oldest or oldest[0].time > time:
        if newest and not (oldest and oldest[0].position.revision == 1):
            raise Gone("history no longer reaches back to that time")
        return 0
    low, high = oldest[0].position.revision, newest
    while low < high:
        middle = (low + high + 1) // 2
        if (await one_revision(store, middle, newest)).time <= time:
            low = middle
        else:
            high = middle - 1
    return low


async def graph_at(store: Store, replica: Replica, revision: int) -> Graph:
    """The fleet as it was at `revision`, in a copy that the caller may change."""
    return (await _rewound(store, replica, revision))[0]


async def graph_if_kept(store: Store, replica: Replica, position: Position) -> Graph | None:
    """None if history was trimmed past `position`, or a failover or a restore took it back."""
    try:
        graph, reached = await _rewound(store, replica, position.revision)
    except (Gone, NotFound):
        return None
    return graph if reached == position else None


async def _rewound(store: Store, replica: Replica, revision: int) -> tuple[Graph, Position]:
    graph, start = replica.graph.copy(), replica.position
    await require_kept(store, revision, start.revision)
    reached, undo = start, []
    async for later in newest_first(store, start, revision):
        reached = later.previous
        undo += inverse(later.change)
        if len(undo) > _SMALL_READ_ITEMS:
            graph.apply(undo)
            undo = []
    if reached.revision != revision:
        raise await gone(store, revision, start.revision)
    graph.apply(undo)
    return graph, reached


def _node_moves(change: list[Document]) -> Fates:
    gone: Fates = {it["node_id"]: None for it in change if "node_id" in it and not it["after"]}
    return gone | {it["before"]: it["after"] for it in change if "renamed" in it}


def class_moves(change: list[Document]) -> Fates:
    gone = [it for it in change if "class_id" in it and it["after"] is None]
    return {it["class_id"]: it.get("renamed_to") for it in gone and with_class_rename(gone, change)}


async def fates(
    store: Store,
    replica: Replica,
    missing: list[str],
    since: int,
    moves_in: Callable[[list[Document]], Fates] = _node_moves,
) -> Fates:
    """What became of the nodes, or the classes, that had these names at the revision `since`."""
    start, moves, oldest = replica.position, [], replica.position.revision + 1
    async for revision in newest_first(store, start, since):
        oldest = revision.position.revision
        moves.append(moves_in(revision.change))
    if oldest > since + 1:
        raise Gone(f"history no longer tells what became of {missing[0]}")
    found: Fates = {name: name for name in missing}
    for moved in filter(None, reversed(moves)):
        found = {name: now and moved.get(now, now) for name, now in found.items()}
    return found
