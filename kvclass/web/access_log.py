"""One line for each request. A request only adds to a list; lines are made and written in bulk."""

import asyncio
import contextlib
import functools
import logging
import os
import time
from collections.abc import AsyncIterator
from json.encoder import encode_basestring_ascii as quoted

from kvclass.store.tasks import in_background

log = logging.getLogger(__name__)

# The time, address, actor, method, target, status and time taken, with times in nanoseconds.
Entry = tuple[int, str | None, str, str, str, int, int]

_DELAY_SECONDS = 0.1
_MOST_WAITING = 200_000
_FORMATS = {
    "text": "%s %s %s %s %s %d %d.%06d\n",
    "json": '{"time":"%s","address":%s,"actor":%s,"method":%s,"path":%s,'
    '"status":%d,"seconds":%d.%06d}\n',
}


def append(path: str, lines: bytes) -> None:
    """Opens the file each time, so that rotating it needs no signal."""
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o640)) as file:
        file.write(lines)


@functools.lru_cache(maxsize=2)
def _moment(milliseconds: int) -> str:
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000))
    return f"{second}.{milliseconds % 1000:03}Z"


class AccessLog:
    def __init__(self, path: str, form: str) -> None:
        self._path, self._format = path, _FORMATS[form]
        self._waiting: list[Entry] = []
        self._is_failing = False

    def add(self, entry: Entry) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(entry)
        else:
            self._fail("writing it is too slow")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with in_background(self._keep_flushing()):
            yield
        await self._flush()

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_DELAY_SECONDS)
            await self._flush()

    async def _flush(self) -> None:
        entries, self._waiting = self._waiting, []
        if not entries:
            return
        # The query stays out, since it may hold a token.
        lines = [
            self._format
            % (
                _moment(at // 1_000_000), quoted(address or ""), quoted(actor),
                quoted(method), quoted(target.partition("?")[0]), status,
                took // 1_000_000_000, took // 1000 % 1_000_000,
            )
            for at, address, actor, method, target, status, took in entries
        ]  # fmt: skip
        try:
            await asyncio.to_thread(append, self._path, "".join(lines).encode())
            self._is_failing = False
        except OSError as error:
            self._fail(str(error))

    def _fail(self, cause: str) -> None:
        if not self._is_failing:
            log.error("the access log is losing lines: %s", cause)
        self._is_failing = True
