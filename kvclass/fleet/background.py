"""Work that a gateway does in the background, and that one gateway at a time should do."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable

from kvclass.errors import Unavailable
from kvclass.store.tasks import in_background

log = logging.getLogger(__name__)

LEASE_SECONDS = 3.0
_RETRY_SECONDS = 0.5
# Takes or renews a lease in the store, for an owner and so many seconds. False if another has it.
TakeLease = Callable[[str, float], Awaitable[bool]]


class LeasedLoop:
    """Calls `work` after each `wake()`, and again after a failure.

    `work` returns how many seconds to rest; the wake-ups of that time are taken together.
    It takes `lease()` once it has found something to do. A lease only saves effort: it can run
    out under its holder, so the store must refuse work that is done twice.

    After each `idle_seconds` without a wake-up it calls `idle`, or else wakes itself.
    """

    def __init__(
        self,
        work: Callable[[], Awaitable[float]],
        failure: str,
        *,
        seconds_after_fault: float = 1.0,
        idle_seconds: float | None = None,
        idle: Callable[[], None] | None = None,
        lease_seconds: float = LEASE_SECONDS,
    ) -> None:
        self._work, self._failure, self._seconds_after_fault = work, failure, seconds_after_fault
        self._idle_seconds, self._idle = idle_seconds, idle or self.wake
        self._owner, self._lease_seconds = secrets.token_hex(8), lease_seconds
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return in_background(self._run())

    @contextlib.asynccontextmanager
    async def lease(self, take: TakeLease, *, release: bool = False) -> AsyncIterator[bool]:
        """Gives whether this gateway got the lease, and renews it while the block lasts."""
        if not await take(self._owner, self._lease_seconds):
            yield False
            return
        renewal = asyncio.create_task(self._renew(take))
        try:
            yield True
        finally:
            renewal.cancel()
            if release:
                await take(self._owner, 0)

    async def _renew(self, take: TakeLease) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            with contextlib.suppress(Unavailable):
                await take(self._owner, self._lease_seconds)

    async def _run(self) -> None:
        while True:
            try:
                # Not wait_for: on Python 3.11 it loses a cancel that comes with the wake-up.
                async with asyncio.timeout(self._idle_seconds):
                    await self._woken.wait()
            except TimeoutError:
                self._idle()
                continue
            self._woken.clear()
            try:
                rest = await self._work()
            except Unavailable:
                rest = _RETRY_SECONDS
                self.wake()
            except Exception:
                log.exception(self._failure)
                rest = self._seconds_after_fault
                self.wake()
            await asyncio.sleep(rest)
