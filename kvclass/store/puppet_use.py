"""Whether Puppet uses this store: whether a gateway has lately answered it."""

import asyncio
import contextlib
import time

from redis.exceptions import ResponseError

from kvclass.errors import KvclassError
from kvclass.store.store import Store

REMEMBERED_DAYS = 30
_RENEWAL_SECONDS = 600
_PATIENCE_SECONDS = 0.05


class PuppetUse:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._noted_for = ""  # The store's id.
        self._renew_at = 0.0
        self._noting: asyncio.Task[None] | None = None

    def is_due(self, store_id: str) -> bool:
        return store_id != self._noted_for or time.monotonic() > self._renew_at

    async def note(self, store_id: str) -> None:
        """Hardly waits, since Redis may be holding writes back while it answers lookups."""
        self._noted_for, self._renew_at = store_id, time.monotonic() + _RENEWAL_SECONDS
        self._noting = asyncio.create_task(self._write())
        await asyncio.wait([self._noting], timeout=_PATIENCE_SECONDS)

    async def _write(self) -> None:
        command = ("SET", _key(self._store), 1, "EX", REMEMBERED_DAYS * 24 * 3600)
        with contextlib.suppress(KvclassError, ResponseError):
            await self._store.link.write(*command, replicated=False)


async def is_used_by_puppet(store: Store) -> bool:
    return bool(await store.link.read("EXISTS", _key(store)))


def _key(store: Store) -> str:
    return f"{store.prefix}:used_by_puppet"
