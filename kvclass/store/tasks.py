"""Ties a task's life to a block."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from typing import TypeVar

T = TypeVar("T")


@contextlib.asynccontextmanager
async def in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """Runs `work` for as long as the block lasts."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def read_ahead(fetch: Callable[[], Awaitable[T | None]]) -> AsyncGenerator[T, None]:
    """What `fetch` gives, until None. The next is on its way while the caller works on the last."""
    coming = asyncio.ensure_future(fetch())
    try:
        while (item := await coming) is not None:
            coming = asyncio.ensure_future(fetch())
            await asyncio.sleep(0)  # Lets it send its question.
            yield item
    finally:
        coming.cancel()
        await asyncio.gather(coming, return_exceptions=True)
