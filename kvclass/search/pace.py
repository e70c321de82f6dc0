"""Shares the event loop with lookups."""

import asyncio
import math
import time

from kvclass.errors import OverLimit
from kvclass.fleet.turns import TURN_SECONDS


class Pace:
    """In a long loop: `if pace.due(): await pace.rest()`."""

    def __init__(self, limit_seconds: float = math.inf) -> None:
        self._limit = limit_seconds
        self._spent = 0.0
        self._since = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._since > TURN_SECONDS

    def excuse(self) -> None:
        """The time since the last rest went on waiting for Redis, not on the query."""
        self._since = time.monotonic()

    async def rest(self) -> None:
        self._spent += time.monotonic() - self._since
        if self._spent > self._limit:
            raise OverLimit(f"the query is over the limit of {self._limit} s of work; simplify it")
        await asyncio.sleep(0)
        self._since = time.monotonic()
