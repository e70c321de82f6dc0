"""How many hosts a class has had, as an open chart asks again after every revision."""

import asyncio
from typing import NamedTuple

from kvclass.fleet.replica import Replica
from kvclass.history import past
from kvclass.history.membership import ClassTrail
from kvclass.store.records import Position
from kvclass.store.store import Store

_KEPT_CLASSES = 16


class Count(NamedTuple):
    revision: int
    time: float
    hosts: int
    joined: int
    left: int


class ClassCounts:
    """Remembers its last answers, and then reads only the revisions that have come since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, int, int], tuple[Position, list[Count]]] = {}

    async def newest_first(
        self, replica: Replica, class_id: str, since: int, most: int
    ) -> list[Count]:
        """After each revision that changed the class's hosts."""
        start, graph, question = replica.position, replica.graph.copy(), (class_id, since, most)
        known_at, known = self._known.get(question, (None, []))
        if known and not await self._store.keeps(known[-1].revision):
            known_at = None
        trail, counts = await asyncio.to_thread(ClassTrail, graph, class_id), list[Count]()
        async for revision in past.newest_first(self._store, start, since):
            if revision.position == known_at:
                counts = (counts + known)[:most]
                break
            if any("reload" in item for item in revision.change):
                known_at = None  # History does not tell what a repair changed.
            hosts = len(trail.members)
            _, joined, left = trail.step_back(revision.change)
            if joined or left:
                number = revision.position.revision
                counts.append(Count(number, revision.time, hosts, len(joined), len(left)))
                if len(counts) == most:
                    break
        self._known[question] = start, counts
        if len(self._known) > _KEPT_CLASSES:
            del self._known[next(iter(self._known))]
        return counts
