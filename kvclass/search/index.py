"""Follows the replica, and lends the tables to one reader at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from kvclass.access.scopes import Principal
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.model import limits
from kvclass.search.indexer import Filing
from kvclass.search.observed import Observed
from kvclass.search.pace import Pace
from kvclass.search.snapshot import Reading
from kvclass.store.records import Revision


class Index:
    def __init__(self, follower: Follower) -> None:
        self._observed = Observed(follower.store.facts)
        self._stretch = follower.stretch
        self._follower = follower
        self._filing: Filing | None = None
        self._lock = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        self._filing = None
        self._file_soon()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        if self._filing and self._filing.merges == self._filing.graph.merges:
            self._filing.note(impact)
        else:
            self._filing = None
        self._file_soon()

    @contextlib.asynccontextmanager
    async def reading(self, who: Principal) -> AsyncIterator[tuple[Reading, Replica]]:
        """With every write acknowledged so far, and without the values hidden from `who`.

        The replica is level with the reading until the next `await`.
        """
        await self._follower.current()
        async with self._lock:
            filing, replica = await self._level()
            if self._stretch != self._follower.stretch:
                self._stretch = self._follower.stretch
                self._observed = Observed(self._follower.store.facts)
            pace = Pace(limits.QUERY_SECONDS)
            yield Reading(filing.tables, self._observed, pace, replica.graph, who), replica

    def _file_soon(self) -> None:
        if self._background is None or self._background.done():
            self._background = asyncio.create_task(self._file())

    async def _file(self) -> None:
        async with self._lock:
            await self._level()

    async def _level(self) -> tuple[Filing, Replica]:
        pace = Pace()
        while True:
            replica = self._follower.replica
            assert replica
            filing = self._filing = self._filing or Filing(replica.graph)
            try:
                if not filing.step():
                    return filing, replica
            except Exception:
                self._filing = None  # Half of a step would give wrong answers from now on.
                raise
            if pace.due():
                await pace.rest()
