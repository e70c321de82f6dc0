"""Stores when hosts were looked up and what they were told, behind the backs of the lookups."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from kvclass.errors import KvclassError
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.runs.past import PastDigests
from kvclass.store.records import Revision
from kvclass.store.runs import Lookup, RunStore, Used
from kvclass.store.tasks import in_background

DELAY_SECONDS = 0.25
STALE = -1  # In place of a revision.
_RENEWAL_SECONDS = 1800
_HOSTS_PER_WRITE = 250


class _Pending(NamedTuple):
    time: float
    revision: int
    matched: tuple[str, ...] | None


class LookupLog:
    def __init__(self, follower: Follower, runs: RunStore, past: PastDigests) -> None:
        self._follower, self._runs, self._past = follower, runs, past
        # For others and for Puppet, each host's last noted revision. A repeat needs no `note`.
        self.noted: tuple[dict[str, int], dict[str, int]] = ({}, {})
        self._pending: dict[tuple[str, bool], _Pending] = {}
        self._lock = asyncio.Lock()
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        self.noted = ({}, {})
        self._pending.clear()  # Their revisions may now be others.

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        pass

    def note(
        self, host: str, revision: int, by_puppet: bool, matched: tuple[str, ...] | None
    ) -> None:
        replica = self._follower.replica
        if replica and host in replica.graph.nodes:
            self.noted[by_puppet][host] = revision
            self._past.note_given(host, revision)
            self._pending[host, by_puppet] = _Pending(time.time(), revision, matched)

    async def flush(self, host: str | None = None) -> None:
        """All that waits, or one host's."""
        if host and (host, True) not in self._pending and (host, False) not in self._pending:
            return
        async with self._lock:
            keys = [(host, False), (host, True)] if host else list(self._pending)
            for start in range(0, len(keys), _HOSTS_PER_WRITE):
                await self._store(keys[start : start + _HOSTS_PER_WRITE])

    async def _store(self, keys: list[tuple[str, bool]]) -> None:
        replica, lookups = self._follower.replica, []
        taken = {key: self._pending[key] for key in keys if key in self._pending}
        for (host, by_puppet), (when, revision, matched) in taken.items():
            digest = None if revision == STALE else await self._past.at(host, revision, matched)
            lookups.append(Lookup(host, when, Used(max(revision, 0), digest), by_puppet))
        if replica and lookups:
            await self._runs.note_lookups(replica.head.store, lookups)
        for key, pending in taken.items():
            if self._pending.get(key) is pending:
                del self._pending[key]

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with in_background(self._keep_flushing()):
                yield
        finally:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.flush_if_possible(), 1)

    async def _keep_flushing(self) -> None:
        renewed = time.monotonic()
        while True:
            await asyncio.sleep(DELAY_SECONDS)
            await self.flush_if_possible()
            if time.monotonic() - renewed > _RENEWAL_SECONDS:
                renewed, self.noted = time.monotonic(), ({}, {})

    async def flush_if_possible(self) -> None:
        if self._follower.state is State.CURRENT:
            with contextlib.suppress(KvclassError):
                await self.flush()
