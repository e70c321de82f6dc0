"""Reads and matches large facts in other processes, since a thread would hold up lookups too."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import TypeVar

from kvclass.errors import Unavailable
from kvclass.model import limits

T = TypeVar("T")

# Facts up to this size take a few milliseconds at most, and are dealt with in place.
SMALL_BYTES = 64 * 1024

# One process for the largest facts and one for the rest, which so never wait for those.
_pools: dict[bool, ProcessPoolExecutor] = {}


async def in_subprocess(size: int, work: Callable[..., T], *arguments: object) -> T:
    """`size` is that of the facts as text."""
    is_huge = size > limits.DOCUMENT_BYTES
    if is_huge not in _pools:
        _pools[is_huge] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _begin)
    pool = _pools[is_huge]
    try:
        return await asyncio.wrap_future(pool.submit(work, *arguments))
    except BrokenProcessPool:
        if _pools.get(is_huge) is pool:
            del _pools[is_huge]
        raise Unavailable("the process that reads large facts has ended; try again") from None


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends it to the gateway's children.
    threading.Thread(target=_end_with_gateway, daemon=True).start()


def _end_with_gateway() -> None:
    gateway = multiprocessing.parent_process()
    assert gateway
    gateway.join()
    os._exit(0)
