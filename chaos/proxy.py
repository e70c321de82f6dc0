"""A TCP proxy on loopback that can cut or silence its connections, or lose replies to writes."""

import asyncio
import contextlib

from chaos.ports import LOOPBACK

_WRITE = b"\r\nkvclass_write\r\n"


class Proxy:
    def __init__(self, target: int, renumbered: dict[int, int] | None = None) -> None:
        """`renumbered` replaces ports in replies, so that a Sentinel sends clients to proxies."""
        self.loses_replies = False
        self._target = target
        self._renumbered = renumbered or {}
        self._open: set[asyncio.StreamWriter] = set()
        self._swallowed: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, LOOPBACK, 0)
        self.port: int = self._server.sockets[0].getsockname()[1]

    def cut(self) -> int:
        """Gives the number of connections."""
        for side in self._open:
            side.transport.abort()
        return len(self._open) // 2

    def black_hole(self) -> int:
        """The open connections pass nothing more, while new ones work. Gives their number."""
        self._swallowed |= self._open
        return len(self._open) // 2

    def close(self) -> None:
        self._server.close()
        self.cut()

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            replies, server = await asyncio.open_connection(LOOPBACK, self._target)
        except OSError:
            client.transport.abort()
            return
        doomed = False

        async def forward() -> None:
            nonlocal doomed
            with contextlib.suppress(OSError), contextlib.closing(server):
                while data := await requests.read(1 << 16):
                    doomed = doomed or (self.loses_replies and _WRITE in data)
                    if server not in self._swallowed:
                        server.write(data)

        async def back() -> None:
            with contextlib.suppress(OSError), contextlib.closing(client):
                while (data := await replies.read(1 << 16)) and not doomed:
                    for real, shown in self._renumbered.items():
                        data = data.replace(_bulk(real), _bulk(shown))
                    if client not in self._swallowed:
                        client.write(data)

        self._open |= {client, server}
        with contextlib.suppress(asyncio.CancelledError):  # asyncio would log it at the end.
            await asyncio.gather(forward(), back())
        self._open -= {client, server}
        self._swallowed -= {client, server}


def _bulk(port: int) -> bytes:
    return b"$%d\r\n%d\r\n" % (len(str(port)), port)
