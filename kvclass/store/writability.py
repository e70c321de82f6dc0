"""Watches for a Redis that answers lookups but takes no writes."""

import asyncio
import contextlib
import logging

from redis.exceptions import ResponseError

from kvclass.errors import Unavailable
from kvclass.store.connection import Link
from kvclass.store.tasks import in_background

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


class Writability:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.hindrance: str | None = None  # Why writes fail.

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return in_background(self._keep_asking())

    async def _keep_asking(self) -> None:
        while True:
            with contextlib.suppress(Unavailable):  # The follower tells of an outage.
                try:
                    self._note(await self._link.hindrance())
                except ResponseError as error:
                    self._note(f"Redis refuses: {error}")
            await asyncio.sleep(_POLL_SECONDS)

    def _note(self, hindrance: str | None) -> None:
        if hindrance and hindrance != self.hindrance:
            log.warning("writes fail: %s", hindrance)
        elif self.hindrance and not hindrance:
            log.warning("writes work again")
        self.hindrance = hindrance
