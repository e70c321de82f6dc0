"""HTTP/1.1 on a socket, for the client and the programs for hosts.

Importing http.client takes longer than a whole lookup, and so does its parsing of a reply.
"""

from __future__ import annotations

import io
import selectors
import socket
import time

TYPE_CHECKING = False  # Importing it from `typing` is slow.
if TYPE_CHECKING:
    import ssl
    from collections.abc import Iterable, Iterator, Mapping

_PORTS = {"http": 80, "https": 443}
_MAX_HEAD_BYTES = 64 * 1024
_READ_BYTES = 120 * 1024  # For more, malloc would ask the kernel each time.
_UNLIMITED = float("inf")
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class BrokenReply(OSError):
    """What came is not HTTP, or is not whole."""


class Address:
    """The parts of a gateway's URL. Raises ValueError if it is malformed."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        scheme = scheme.lower()
        authority, slash, path = rest.partition("/")
        host, colon, port = authority.rpartition(":")
        if not colon or port.endswith("]"):
            host, port = authority, str(_PORTS.get(scheme))
        is_port = port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65_536
        is_plain = url.isprintable() and not set(" ?#") & set(url)
        if not (scheme in _PORTS and host.strip("[]") and is_port and is_plain):
            raise ValueError(url)
        if not host.isascii():  # The codec is slow to import.
            host = host.encode("idna").decode()
        self.is_secure = scheme == "https"
        self.host, self.port = host.strip("[]"), int(port)
        self.authority = host if self.port == _PORTS[scheme] else f"{host}:{port}"
        self.prefix = (slash + path).rstrip("/")


class Reply:
    def __init__(self, status: int, fields: list[tuple[str, str]]) -> None:
        self.status = status
        self.fields = fields  # Names are in lower case.
        self.headers = dict(reversed(fields))  # The first of each name: a proxy adds its own after.
        self.body = b""

    @property
    def is_chunked(self) -> bool:
        return self.headers.get("transfer-encoding", "").lower() == "chunked"

    @property
    def has_length(self) -> bool:
        """Without one, a body that was cut short looks whole."""
        return "content-length" in self.headers or self.is_chunked or self.status in (204, 304)


class Connection:
    """Carries one request after another. Every failure of the network is an OSError.

    It follows no redirect, which would carry the token, and asks for no compression.
    """

    def __init__(
        self,
        address: Address,
        context: ssl.SSLContext | None,
        seconds: float,
        deadline: float | None = None,
    ) -> None:
        """`seconds` is the time to connect in, and then the longest silence.

        A `deadline`, by time.monotonic, replaces both.
        """
        self._socket = _open(address, context, seconds, deadline)
        self._socket.settimeout(seconds)
        self._authority = address.authority
        self._selector = _Selector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._buffer = b""
        self._received = 0
        self._stays_open = self._is_at_rest = True
        self._deadline = deadline
        self.max_bytes = _UNLIMITED  # Of one reply.

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_at_rest = False
        self._socket.close()

    def allow_silence(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def is_reusable(self) -> bool:
        """An idle connection has something to read only when the other side has closed it."""
        return self._is_at_rest and not self._buffer and not self._selector.select(0)

    def ask(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | Iterable[bytes] | None = None,
    ) -> Reply:
        """The reply, with its body still to be read. Text that cannot be sent is a ValueError."""
        lines = [f"{method} {target} HTTP/1.1", f"Host: {self._authority}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        if " " in target or not "".join(lines).isprintable():
            raise ValueError("a request's path or header holds a character that it must not")
        lines.append("Accept-Encoding: identity")
        if body is not None and not isinstance(body, bytes):
            lines.append("Transfer-Encoding: chunked")
        elif body is not None or method != "GET":
            lines.append(f"Content-Length: {len(body or b'')}")
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        self._is_at_rest, self._received = False, 0
        if body is None or isinstance(body, bytes):
            is_sent = self._send(head + (body or b""))
        else:
            chunks = (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in body if piece)
            is_sent = self._send(head) and all(map(self._send, chunks)) and self._send(b"0\r\n\r\n")
        reply = self._head()
        self._stays_open &= is_sent
        return reply

    def read(self, reply: Reply) -> Reply:
        """With its body."""
        body = io.BytesIO()  # Joining the pieces would take twice the memory.
        body.writelines(self.pieces(reply))
        reply.body = body.getvalue()
        return reply

    def pieces(self, reply: Reply) -> Iterator[bytes]:
        """The body, as it arrives."""
        if not reply.has_length:
            while self._buffer or self._receive(may_end=True):
                yield self._take(len(self._buffer))
            return
        if reply.status in (204, 304):
            pass
        elif reply.is_chunked:
            while size := _size(self._until(b"\r\n").partition(b";")[0], 16):
                yield from self._exactly(size)
                if self._until(b"\r\n"):
                    raise BrokenReply("a chunk is longer than it says")
            while self._until(b"\r\n"):  # Trailers.
                pass
        else:
            yield from self._exactly(_size(reply.headers["content-length"].encode("latin-1"), 10))
        self._is_at_rest = self._stays_open

    def lines(self, reply: Reply, longest: float = _UNLIMITED) -> Iterator[bytes]:
        """Each whole line of the body, with its end, as soon as it is there."""
        partial = b""
        for piece in self.pieces(reply):
            lines = io.BytesIO(partial + piece).readlines()
            partial = b"" if piece.endswith(b"\n") else lines.pop()
            yield from lines
            if len(partial) > longest:
                raise BrokenReply(f"a line is over the limit of {longest} bytes")
        if partial:
            raise BrokenReply("it was cut short")

    def _send(self, data: bytes) -> bool:
        """False once the server has stopped reading. If it refused the body, its reply says why."""
        self._heed_deadline()
        try:
            self._socket.sendall(data)
        except socket.timeout:  # noqa: UP041 (it is not TimeoutError before Python 3.10)
            raise
        except OSError:
            return False
        return True

    def _head(self) -> Reply:
        status = 100
        while status < 200:
            if not (self._buffer or self._receive(may_end=True)):
                raise ConnectionResetError("it closed the connection without a reply")
            if not b"HTTP/1.".startswith(self._buffer[:7]):
                raise BrokenReply("it is not HTTP")
            first, *lines = self._until(b"\r\n\r\n").decode("latin-1").split("\r\n")
            if not first.startswith("HTTP/1.") or not first[9:12].isdecimal():
                raise BrokenReply("it is not HTTP")
            status = int(first[9:12])
        pairs = [line.partition(":") for line in lines]
        reply = Reply(status, [(name.lower(), value.strip()) for name, _, value in pairs])
        self._stays_open = (
            first[7] == "1" and "close" not in reply.headers.get("connection", "").lower()
        )
        return reply

    def _until(self, end: bytes) -> bytes:
        while (position := self._buffer.find(end)) < 0:
            if len(self._buffer) > _MAX_HEAD_BYTES:
                raise BrokenReply("it is not HTTP")
            self._receive()
        return self._take(position + len(end))[:position]

    def _exactly(self, size: int) -> Iterator[bytes]:
        if size > self.max_bytes:
            raise BrokenReply(f"its length, {size}, is over the limit of {self.max_bytes} bytes")
        while size:
            if not self._buffer:
                self._receive()
            piece = self._take(size)
            size -= len(piece)
            yield piece

    def _take(self, most: int) -> bytes:
        taken, self._buffer = self._buffer[:most], self._buffer[most:]
        return taken

    def _receive(self, may_end: bool = False) -> bool:
        self._heed_deadline()
        data = self._socket.recv(_READ_BYTES)
        if not (data or may_end):
            raise BrokenReply("it was cut short")
        self._received += len(data)
        if self._received > self.max_bytes:
            raise BrokenReply(f"it is over the limit of {self.max_bytes} bytes")
        self._buffer += data
        return bool(data)

    def _heed_deadline(self) -> None:
        if self._deadline is not None:
            self._socket.settimeout(_time_left(self._deadline))


def _size(text: bytes, base: int) -> int:
    try:
        if text.strip().isalnum():  # `int` would also take a sign.
            return int(text, base)
    except ValueError:
        pass
    raise BrokenReply("it gives a length that is not a number")


def _open(
    address: Address, context: ssl.SSLContext | None, seconds: float, deadline: float | None
) -> socket.socket:
    # The host as bytes spares the import of the IDNA codec.
    found = socket.getaddrinfo(address.host.encode(), address.port, type=socket.SOCK_STREAM)
    deadline = deadline or time.monotonic() + seconds  # Only now: a dead name server takes long.
    failure = OSError("the name has no address")
    for tried, (family, kind, protocol, _, place) in enumerate(found):
        opened = None
        try:
            opened = socket.socket(family, kind, protocol)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # A share of the time, so that one dead address does not hide a live one.
            opened.settimeout(_time_left(deadline) / (len(found) - tried))
            opened.connect(place)
            opened.settimeout(_time_left(deadline))
            return context.wrap_socket(opened, server_hostname=address.host) if context else opened
        except OSError as error:
            # An address that is merely dead must not hide why a live one failed.
            if not tried or not isinstance(error, ConnectionRefusedError):
                failure = error
            if opened:
                opened.close()
    raise failure


def _time_left(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise socket.timeout("timed out")  # noqa: UP041
    return seconds
