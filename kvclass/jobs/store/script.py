"""Calls the Lua of this package.

It is a script and no Function library: Redis knows it by its hash, so gateways of different
releases each run their own.
"""

import functools
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from redis.exceptions import NoScriptError, ResponseError

from kvclass.errors import KvclassError, error_type
from kvclass.store import library
from kvclass.store.store import BULK_SECONDS, Store

_REFUSED = "REFUSED "


@functools.cache
def _source() -> tuple[str, str]:
    folder, lineage = Path(__file__).with_name("lua"), library.module("lineage")
    text = library.joined(folder, ["main"], lineage=lineage) + "return modules.main()\n"
    return text, hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


class Script:
    def __init__(self, store: Store) -> None:
        self._store = store

    def key(self, name: str) -> str:
        return f"{self._store.prefix}:jobs:{name}"

    async def read(self, action: str, *arguments: Any) -> Any:
        send = functools.partial(self._store.link.read, seconds=BULK_SECONDS)
        return await self._call(send, action, *arguments)

    async def write(self, action: str, *arguments: Any, replicated: bool = True) -> Any:
        """Sent at most once. A lease need not be `replicated`: losing it only repeats work."""
        send = functools.partial(self._store.link.write, replicated=replicated)
        return await self._call(send, action, *arguments)

    async def _call(self, send: Callable[..., Awaitable[Any]], *arguments: Any) -> Any:
        text, digest = _source()
        try:
            try:
                return await send("EVALSHA", digest, 1, self._store.prefix, *arguments)
            except NoScriptError:
                return await send("EVAL", text, 1, self._store.prefix, *arguments)
        except ResponseError as error:
            if not str(error).startswith(_REFUSED):
                raise
            _, code, detail = str(error).split(" ", 2)
            raise (error_type(code) or KvclassError)(detail) from None
