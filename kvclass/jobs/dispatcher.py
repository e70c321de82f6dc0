"""Turns revisions into jobs. Every gateway process has a dispatcher, and one at a time works."""

import contextlib
from collections.abc import AsyncIterator
from typing import Protocol

from kvclass.errors import Gone, NotFound, Outdated
from kvclass.fleet.background import LeasedLoop
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.jobs.replay import Replay
from kvclass.jobs.store.cursors import Cursors
from kvclass.store.records import Revision
from kvclass.store.store import Store

# Revisions that come meanwhile are taken together.
_REST_SECONDS = 0.05
_REST_WITHOUT_QUEUES_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_RETRY_AFTER_FAULT_SECONDS = 10.0
_FORGET_SECONDS = 60.0


class Following(Protocol):
    store: Store
    follower: Follower


class Dispatcher:
    def __init__(self, gateway: Following) -> None:
        self._follower = gateway.follower
        self._cursors = Cursors(gateway.store)
        self._replay = Replay(gateway.follower)
        # A new queue starts at the newest revision, so only a revision can bring work.
        self._loop = LeasedLoop(
            self._keep_up,
            "jobs could not be made; trying again",
            seconds_after_fault=_RETRY_AFTER_FAULT_SECONDS,
            idle_seconds=_FORGET_SECONDS,
            idle=self._replay.forget,
        )

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._follower.listeners.append(self)
        self._loop.wake()
        try:
            async with self._loop.running():
                yield
        finally:
            self._follower.listeners.remove(self)

    def on_reset(self, replica: Replica) -> None:
        self._loop.wake()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        self._loop.wake()

    async def _keep_up(self) -> float:
        try:
            return await self._round()
        except (Outdated, Gone, NotFound):  # A cursor or history moved; look again.
            return self._start_over(_REST_SECONDS)
        except Exception:
            self._replay.forget()
            raise

    def _start_over(self, seconds: float) -> float:
        self._replay.forget()
        self._loop.wake()
        return seconds

    async def _round(self) -> float:
        """Gives how long to rest."""
        if not await self._cursors.exist():
            self._replay.forget()
            return _REST_WITHOUT_QUEUES_SECONDS
        this_round, head, behind = await self._cursors.behind()
        if not behind:
            return _REST_SECONDS
        async with self._loop.lease(this_round.take_turn) as is_ours:
            if not is_ours:
                return self._start_over(_RETRY_SECONDS)
            await self._replay.catch_up(behind, head)
        self._loop.wake()
        return _REST_SECONDS
