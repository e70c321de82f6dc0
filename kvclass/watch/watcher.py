"""One open stream of events."""

import asyncio
import json
import time
from collections.abc import Callable, Hashable

from kvclass.model.nodes import Document
from kvclass.store.records import Position

_MOST_UNSENT_BYTES = 1024 * 1024
_DRAIN_POLL_SECONDS = 0.02
_encode = json.JSONEncoder(separators=(",", ":")).encode


def event(name: str, data: Document, position: Position | None) -> bytes:
    place = f"id: {position}\n" if position else ""
    return f"{place}event: {name}\ndata: {_encode(data)}\n\n".encode()


def reset_event(head: Position) -> bytes:
    return event("reset", {"revision": head.revision}, head)


class Watcher:
    def __init__(self, transport: asyncio.Transport, *, chunked: bool) -> None:
        self.is_allowed: Callable[[], bool] = lambda: True
        self.wants_changes = True  # False: of a search, only who enters and leaves.
        self.expires: float | None = None  # With its token.
        self.closed = False
        self.woken = asyncio.Event()
        self.position: Position | None = None
        self.digest: Hashable = None
        self.wants_entry = False
        self.sees_secrets = False
        self._transport, self._chunked = transport, chunked

    def send(self, data: bytes) -> None:
        """Never waits: a reader that is far behind is dropped, and can resume."""
        if self._transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
            self._transport.abort()
        has_expired = self.expires is not None and time.time() >= self.expires
        if self.closed or has_expired or self._transport.is_closing():
            self.close()
        else:
            self._transport.write(b"%x\r\n%b\r\n" % (len(data), data) if self._chunked else data)

    async def drained(self) -> None:
        """For sending a backlog, which must not count as being slow."""
        while self._transport.get_write_buffer_size() and not self._transport.is_closing():  # noqa: ASYNC110
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    def close(self) -> None:
        self.closed = True
        self.woken.set()
        if self._transport.get_write_buffer_size():
            self._transport.abort()
