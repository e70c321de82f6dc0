"""Lets a long loop share the event loop with lookups."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")

# A lookup needs about ten turns of the loop, so it waits ten times this.
TURN_SECONDS = 0.001


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    deadline = time.monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if time.monotonic() > deadline:
            await asyncio.sleep(0)
            deadline = time.monotonic() + TURN_SECONDS
