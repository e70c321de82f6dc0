"""Long loops that leave room for lookups."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")

_TURN_SECONDS = 0.003


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    began = time.monotonic()
    for item in items:
        yield item
        if time.monotonic() - began > _TURN_SECONDS:
            await asyncio.sleep(0)
            began = time.monotonic()
