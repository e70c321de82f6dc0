"""Calls the Lua library, and loads it where it is missing."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from redis.exceptions import ResponseError

from kvclass.errors import KvclassError, Unavailable, error_type
from kvclass.store import library
from kvclass.store.connection import SILENCE_SECONDS, Link


def _is_missing(error: ResponseError) -> bool:
    return "function not found" in str(error).lower()


def _unless_refused(reply: Any) -> Any:
    if isinstance(reply, list) and len(reply) == 1:
        problem = orjson.loads(reply[0])
        raise (error_type(problem.pop("refused")) or KvclassError)(**problem)
    return reply


class Functions:
    def __init__(self, link: Link, prefix: str) -> None:
        self._link = link
        # The second key tells the library which format this gateway reads and writes.
        self._keys = (2, prefix, f"{prefix}:format:{library.STORE_FORMAT}")
        self._moves = link.moves

    async def read(self, name: str, *arguments: Any, seconds: float = SILENCE_SECONDS) -> Any:
        return await self._call(
            lambda: self._link.read("FCALL_RO", name, *self._keys, *arguments, seconds=seconds)
        )

    async def write(self, name: str, *arguments: Any, replicated: bool = True) -> Any:
        return await self._call(
            lambda: self._link.write("FCALL", name, *self._keys, *arguments, replicated=replicated)
        )

    async def load(self) -> None:
        try:
            version, digest = await self._link.read("FCALL_RO", "kvclass_version", 0)
        except ResponseError as error:
            if not _is_missing(error):
                raise
        else:
            if version > library.VERSION or digest.decode() == library.digest():
                return
        await self._link.read("FUNCTION", "LOAD", "REPLACE", library.source())

    async def load_if_missing(self) -> None:
        with contextlib.suppress(Unavailable):
            await self.read("kvclass_version")

    async def _call(self, send: Callable[[], Awaitable[Any]]) -> Any:
        try:
            if (moves := self._link.moves) != self._moves:
                await self.load()  # Another node of a Cluster may have an older library.
                self._moves = moves
            return _unless_refused(await send())
        except ResponseError as error:
            if not _is_missing(error):
                raise
        try:
            await self.load()
        except ResponseError as error:
            raise Unavailable(f"Redis lacks the kvclass library and refuses it: {error}") from None
        return _unless_refused(await send())
