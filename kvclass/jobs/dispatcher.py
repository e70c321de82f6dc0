"""Turns revisions into jobs. Every gateway process has a dispatcher, and one at a time works."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator
from typing import Protocol

from kvclass.errors import Gone, NotFound, Outdated, Unavailable
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.jobs.replay import Replay
from kvclass.jobs.store.cursors import Cursors, Round
from kvclass.store.records import Revision
from kvclass.store.store import Store

log = logging.getLogger(__name__)

_LEASE_SECONDS = 3.0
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
        self._owner = secrets.token_hex(8)
        self._wake = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._follower.listeners.append(self)
        self._wake.set()
        task = asyncio.create_task(self._keep_up())
        try:
            yield
        finally:
            self._follower.listeners.remove(self)
            task.cancel()
            await asyncio.wait([task])

    def on_reset(self, replica: Replica) -> None:
        self._wake.set()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        self._wake.set()

    async def _keep_up(self) -> None:
        """A new queue starts at the newest revision, so only a revision can bring work."""
        while True:
            try:
                # Not wait_for: on Python 3.11 it loses a cancel that comes with the wake-up.
                async with asyncio.timeout(_FORGET_SECONDS):
                    await self._wake.wait()
            except TimeoutError:
                self._replay.forget()
                continue
            self._wake.clear()
            try:
                rest = await self._round()
            except (Outdated, Gone, NotFound):  # A cursor or history moved; look again.
                rest = self._start_over(_REST_SECONDS)
            except Unavailable:
                rest = self._start_over(_RETRY_SECONDS)
            except Exception:
                log.exception("jobs could not be made; trying again")
                rest = self._start_over(_RETRY_AFTER_FAULT_SECONDS)
            await asyncio.sleep(rest)

    def _start_over(self, seconds: float) -> float:
        self._replay.forget()
        self._wake.set()
        return seconds

    async def _round(self) -> float:
        """Gives how long to rest."""
        if not await self._cursors.exist():
            self._replay.forget()
            return _REST_WITHOUT_QUEUES_SECONDS
        this_round, head, behind = await self._cursors.behind()
        if not behind:
            return _REST_SECONDS
        if not await this_round.take_turn(self._owner, _LEASE_SECONDS):
            return self._start_over(_RETRY_SECONDS)
        renewing = asyncio.create_task(self._keep_turn(this_round))
        try:
            await self._replay.catch_up(behind, head)
        finally:
            renewing.cancel()
        self._wake.set()
        return _REST_SECONDS

    async def _keep_turn(self, this_round: Round) -> None:
        while True:
            await asyncio.sleep(_LEASE_SECONDS / 3)
            with contextlib.suppress(Unavailable):
                await this_round.take_turn(self._owner, _LEASE_SECONDS)
