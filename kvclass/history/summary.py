"""History with each revision cut to its first items, as a dashboard asks for it again and again."""

from collections.abc import AsyncIterator

from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.history import past
from kvclass.history.renames import renames_first, with_class_rename
from kvclass.inheritance.graph import Impact
from kvclass.store.records import Position, Revision

MOST_ITEMS = 100
_KEPT = 64


class HistorySummary:
    """Remembers the start of large revisions: one of an import is megabytes to read."""

    def __init__(self, follower: Follower) -> None:
        self._store = follower.store
        self._known: dict[Position, tuple[Revision, int]] = {}
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        """A position names one revision for good, so nothing is outdated."""

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        if len(revision.change) > MOST_ITEMS:
            self._cut(revision)

    async def newest_first(
        self, start: Position, after: int
    ) -> AsyncIterator[tuple[Revision, int]]:
        """Each with at most MOST_ITEMS items, and the number that it really has."""
        while start.revision > after:
            if known := self._known.get(start):
                if not await self._store.keeps(start.revision):
                    return
                yield known
                start = known[0].previous
                continue
            stop = max((it.revision for it in self._known if it < start), default=0)
            stop = min(max(stop, after), start.revision - 1)
            async for revision in past.newest_first(self._store, start, stop):
                yield self._cut(revision)
                start = revision.previous
            if start.revision != stop:
                return  # History goes no further back.

    def _cut(self, revision: Revision) -> tuple[Revision, int]:
        change = with_class_rename(revision.change, revision.change)
        if len(change) > MOST_ITEMS:
            change = renames_first(change)[:MOST_ITEMS]
        cut = revision._replace(change=change), len(revision.change)
        if len(revision.change) > MOST_ITEMS:
            self._known[revision.position] = cut
            if len(self._known) > _KEPT:
                del self._known[next(iter(self._known))]
        return cut
