"""The reply to an ordinary lookup. Building aiohttp's would take longer than the lookup does."""

import functools
import time
from email.utils import formatdate
from typing import Any

import orjson
from aiohttp import HttpVersion11, web

from kvclass.model.values import Json
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE, is_unchanged, store_mark, tagged_reply, wants_yaml


def takes_ready_reply(request: web.BaseRequest) -> bool:
    """Otherwise the reply needs a Connection header, or has no body."""
    return request.method != "HEAD" and request.keep_alive and request.version == HttpVersion11


class ReadyReply(web.StreamResponse):
    """A whole 200, as bytes. It has only what aiohttp's server asks of a handler's result."""

    prepared = True  # Nobody can add a header.
    headers: Any = frozenset()
    keep_alive = True
    status = 200

    def __init__(
        self, body: bytes, media_type: str, etag: str, revision: int, store: str, more: str = ""
    ) -> None:
        """`more` is whole header lines."""
        head = (
            f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n"
            f"ETag: {etag}\r\nX-Kvclass-Revision: {revision}\r\nX-Kvclass-Store: {store}\r\n"
            f"Date: {_date(int(time.time()))}\r\n{more}\r\n"
        )
        self._whole = head.encode() + body

    async def prepare(self, request: web.BaseRequest) -> None:
        transport = request.transport
        if transport is None or transport.is_closing():
            raise ConnectionResetError("the client has gone")
        transport.write(self._whole)
        if transport.get_write_buffer_size():
            await request.writer.drain()  # A client that does not read gets nothing more.

    async def write_eof(self, data: bytes = b"") -> None:
        pass


def tagged_ready_reply(call: Call, value: Json, etag: str) -> web.StreamResponse:
    is_plain = takes_ready_reply(call.request) and not (
        wants_yaml(call) or is_unchanged(call, etag)
    )
    if not (is_plain and call.revision):
        return tagged_reply(call, value, etag)
    body = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    return ReadyReply(body, JSON_TYPE, etag, call.revision, store_mark(call), "Vary: Accept\r\n")


@functools.lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)
