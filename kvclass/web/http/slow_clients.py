"""Ends connections that bring no request or take no reply, at no cost to a request."""

import asyncio
import socket
import ssl

from aiohttp import web

from kvclass.model import limits
from kvclass.web.config import BACKLOG

_SWEEP_SECONDS = 1
_TEXT = b"the request's headers took over the limit of %d s to send\n" % limits.SILENCE_SECONDS
_TOO_SLOW = (
    b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: text/plain\r\n"
    b"Content-Length: %d\r\n\r\n%b" % (len(_TEXT), _TEXT)
)


class SiteWithDeadline(web.SockSite):
    """A later request on a connection is bounded by aiohttp's keep-alive timer."""

    def __init__(
        self, runner: web.BaseRunner, sock: socket.socket, context: ssl.SSLContext | None
    ) -> None:
        super().__init__(runner, sock, backlog=BACKLOG, ssl_context=context)
        self._sweeping: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await web.BaseSite.start(self)  # SockSite's own has no say in the handshake's time.
        server = self._runner.server
        assert server
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # Connections inherit it. The kernel sees a reader's progress, even under TLS.
            unread_ms = limits.UNREAD_SECONDS * 1000
            self._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, unread_ms)
        self._server = await asyncio.get_running_loop().create_server(
            server,
            sock=self._sock,
            backlog=self._backlog,
            ssl=self._ssl_context,
            ssl_handshake_timeout=limits.SILENCE_SECONDS if self._ssl_context else None,
        )
        self._sweeping = asyncio.create_task(_sweep(server))

    async def stop(self) -> None:
        if self._sweeping:
            self._sweeping.cancel()
        await super().stop()


async def _sweep(server: web.Server) -> None:
    """Counts sweeps, not time, so that a stall of the gateway's own is not held against clients."""
    waited: dict[web.RequestHandler, int] = {}
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        waited = {
            connection: waited.get(connection, -_SWEEP_SECONDS) + _SWEEP_SECONDS
            for connection in server.connections
            if not connection._request_count
        }
        for connection, seconds in waited.items():
            if seconds >= limits.SILENCE_SECONDS and (transport := connection.transport):
                if not transport.is_closing():
                    transport.write(_TOO_SLOW)
                connection.force_close()
