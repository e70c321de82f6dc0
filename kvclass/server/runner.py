"""aiohttp's server, without its quotes of a line that it cannot parse: one may hold a token."""

import asyncio
import logging
from typing import Any

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong

from kvclass.model import limits
from kvclass.web.routing import with_shortcut

server_log = logging.getLogger("aiohttp.server")


class QuietRunner(web.AppRunner):
    async def _make_server(self) -> web.Server:
        plain = await super()._make_server()
        handler: Any = with_shortcut(self.app, plain.request_handler)
        return _Server(handler, request_factory=plain.request_factory, **self._kwargs)


class _Server(web.Server):
    def __call__(self) -> web.RequestHandler:
        return _Connection(self, loop=asyncio.get_running_loop(), **self._kwargs)


class _Connection(web.RequestHandler):
    __slots__ = ("__weakref__",)  # Its user is remembered for as long as it lasts.

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if isinstance(exc, HttpProcessingError):
            message = f"{_fault(exc)}\n"
        return super().handle_error(request, status, exc, message)


def _fault(error: HttpProcessingError) -> str:
    if isinstance(error, LineTooLong):
        most = error.args[1]
        part = "the URL" if most == limits.URL_BYTES else "a header"
        return f"{part} is over the limit of {most:,} bytes"
    if error.message.startswith("Too many headers"):
        return f"the request is over the limit of {limits.HEADERS} headers"
    kind = type(error).__name__
    return f"the request is not valid HTTP ({kind}); look for a stray space or line end in it"


def _without_request_text(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, HttpProcessingError):
        record.msg = f"{record.getMessage()}: {_fault(error)}"
        record.args, record.exc_info = (), None
    return True


server_log.addFilter(_without_request_text)
