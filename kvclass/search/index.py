"""Follows the replica, and lends the tables to one reader at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from kvclass.access.scopes import NOBODY, Principal
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.history.blame import Blame
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model import limits
from kvclass.model.nodes import HOST
from kvclass.query.tree import Field, Query
from kvclass.runs.recorder import Recorder
from kvclass.search.indexer import Indexer
from kvclass.search.observed import Observed
from kvclass.search.pace import Pace
from kvclass.search.past import PastSnapshot, tables_for
from kvclass.search.runs import RunColumns
from kvclass.search.snapshot import IndexSnapshot
from kvclass.store.records import Head, Revision

_MANY_NODES = 1000
_NEXT_BATCH_SECONDS = 0.4


class Index:
    def __init__(self, follower: Follower, recorder: Recorder) -> None:
        # Two, so that a question about the past does not rewind the one for the present.
        self.blame, self.past_blame = Blame(follower), Blame(follower)
        self._runs = RunColumns(follower, recorder)
        self._observed = Observed(follower.store.facts, self._runs)
        self._connection_epoch = follower.connection_epoch
        self._follower = follower
        self._indexer: Indexer | None = None
        self._lock = asyncio.Lock()
        self._past_lock = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None
        self._pause: asyncio.TimerHandle | None = None
        self._sizes: tuple[Head | None, dict[str, int]] = None, {}
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        self._indexer, self._sizes = None, (None, {})
        self._index_soon()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        if self._indexer and self._indexer.merges == self._indexer.graph.merges:
            self._indexer.note(impact)
        else:
            self._indexer = None
        if len(impact.edited) < _MANY_NODES:
            self._index_soon()
        elif not self._pause:
            # Another batch may follow. Indexing would slow its parsing, and is free while Redis
            # stores it. A search does not wait for this: it indexes what is left.
            self._pause = asyncio.get_running_loop().call_later(_NEXT_BATCH_SECONDS, self.resume)

    def resume(self) -> None:
        """Takes up the indexing that was put off after a large revision."""
        if self._pause:
            self._pause.cancel()
            self._pause = None
            self._index_soon()

    @contextlib.asynccontextmanager
    async def snapshot(self, who: Principal) -> AsyncIterator[tuple[IndexSnapshot, Replica]]:
        """With every write acknowledged so far, and without the values hidden from `who`.

        The replica agrees with the snapshot until the next `await`.
        """
        await self._follower.current()
        async with self._lock:
            indexer, replica = await self._caught_up()
            if self._connection_epoch != self._follower.connection_epoch:
                self._connection_epoch = self._follower.connection_epoch
                self._observed = Observed(self._follower.store.facts, self._runs)
            pace = Pace(limits.QUERY_SECONDS)
            yield IndexSnapshot(indexer.tables, self._observed, pace, replica.graph, who), replica

    @contextlib.asynccontextmanager
    async def past_snapshot(
        self, who: Principal, graph: Graph, query: Query, fields: list[Field]
    ) -> AsyncIterator[IndexSnapshot]:
        """Of a copy from history, for one question. Each has its own index, so they take turns."""
        async with self._past_lock:
            tables = await tables_for(graph, query, fields)
            # Today's marks hold for the past too.
            graph.sensitive = (await self._follower.current()).graph.sensitive
            pace = Pace(limits.QUERY_SECONDS)
            yield PastSnapshot(tables, self._observed, pace, graph, who)

    async def class_sizes(self) -> dict[str, int]:
        """The number of hosts in each class of the replica as it is, so also in an outage."""
        async with self._lock:
            indexer, replica = await self._caught_up()
            if self._sizes[0] != (head := replica.head):
                tables, pace = indexer.tables, Pace()
                snapshot = IndexSnapshot(tables, self._observed, pace, replica.graph, NOBODY)
                sizes, hosts = dict.fromkeys(snapshot.classes, 0), tables.of_kind(HOST)
                for name, key in tables.keys["class"].items():
                    if size := snapshot.having(key).intersection_cardinality(hosts):
                        sizes[name] = size
                    if pace.due():
                        await pace.rest()
                self._sizes = head, sizes
            return self._sizes[1]

    def _index_soon(self) -> None:
        if self._background is None or self._background.done():
            self._background = asyncio.create_task(self._index())

    async def _index(self) -> None:
        async with self._lock:
            await self._caught_up()

    async def _caught_up(self) -> tuple[Indexer, Replica]:
        pace = Pace()
        while True:
            replica = self._follower.replica
            assert replica
            indexer = self._indexer = self._indexer or Indexer(replica.graph)
            try:
                if not indexer.step():
                    return indexer, replica
            except Exception:
                self._indexer = None  # Half of a step would give wrong answers from now on.
                raise
            if pace.due():
                await pace.rest()
