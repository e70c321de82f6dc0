"""One HTTP request on a bare socket: importing http.client takes longer than a whole lookup."""

from __future__ import annotations

import socket
import time

from kvclass.host.failures import Unreachable, Usage
from kvclass.host.tls import ClientTls

DEFAULT_URL = "http://127.0.0.1:8150"
MAX_REPLY_BYTES = 128 * 1024 * 1024
MAX_HEAD_BYTES = 64 * 1024

_PORTS = {"http": 80, "https": 443}
_UNRESERVED = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._")


def quote(text: str) -> str:
    """Safe as one part of a URL, and as a file's name."""
    raw = text.encode(errors="surrogateescape")
    return "".join(chr(byte) if byte in _UNRESERVED else f"%{byte:02X}" for byte in raw)


def split_url(url: str) -> tuple[bool, str, int, str] | None:
    """A gateway's URL as: whether it is HTTPS, host, port and path. None if it is malformed."""
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower()
    authority, slash, path = rest.partition("/")
    host, colon, port = authority.rpartition(":")
    if not colon or port.endswith("]"):
        host, port = authority, str(_PORTS.get(scheme))
    host = host.strip("[]")
    is_port = port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65_536
    if scheme in _PORTS and host and is_port and url.isprintable() and not set(" ?#") & set(url):
        return scheme == "https", host, int(port), (slash + path).rstrip("/")
    return None


class Reply:
    def __init__(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.status = status
        self.headers = headers  # By lower-case name.
        self.body = body


class LookupConnection:
    """Where a gateway is and how to ask it. Each request opens a socket of its own."""

    def __init__(self, url: str, token: str, timeout: float, tls: ClientTls | None = None) -> None:
        self.url = url.strip().rstrip("/")
        self.timeout = timeout
        self.token = token
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise Usage("the token must be one word of printable ASCII")

        if "@" in self.url:
            raise Usage("the URL must not hold a password; use --token-file or KVCLASS_TOKEN")
        parts = split_url(self.url)
        if not (parts and self.url.isascii()):
            raise Usage(f"the URL {url!r} must look like http://HOST:PORT or https://HOST:PORT")
        secure, self.host, self.port, self.prefix = parts
        self._authority = self.url.split("/")[2]
        self.tls = tls or ClientTls()
        try:
            self.tls_context = self.tls.context(secure)
        except ValueError as error:
            raise Usage(str(error)) from None

    def get(self, path: str, accept: str) -> Reply:
        return self.request(path, accept, None)

    def request(self, path: str, accept: str, body: bytes | None) -> Reply:
        """A whole reply, of any status. Redirects are not followed: they would carry the token."""
        method = "GET" if body is None else "POST"
        lines = [f"{method} {self.prefix}{path} HTTP/1.1", f"Host: {self._authority}"]
        if body is not None:
            lines.append(f"Content-Length: {len(body)}")
        lines += [f"Accept: {accept}", "Accept-Encoding: identity", "Connection: close"]
        if self.token:
            lines.append(f"Authorization: Bearer {self.token}")
        deadline = time.monotonic() + self.timeout
        try:
            with self._connect(deadline) as connection:
                try:  # noqa: SIM105 (contextlib is slow to import)
                    connection.sendall("\r\n".join([*lines, "", ""]).encode() + (body or b""))
                except (BrokenPipeError, ConnectionResetError):
                    pass  # A refusal may have come before the body was out, and is no outage.
                return _Reader(connection, deadline).reply()
        except socket.timeout:  # noqa: UP041 (it is not TimeoutError before Python 3.10)
            raise Unreachable(f"{self.url} did not answer in {self.timeout:g} s") from None
        except OSError as error:
            raise self.unreachable(error) from None
        except ValueError as error:
            raise Unreachable(f"{self.url} sent a broken reply: {error}") from None

    def unreachable(self, error: OSError) -> Unreachable:
        cause = self.tls.explain(error) if self.tls_context else None
        return Unreachable(f"cannot reach {self.url}: {cause or error.strerror or error}")

    def _connect(self, deadline: float) -> socket.socket:
        # The host as bytes spares the import of the IDNA codec.
        addresses = socket.getaddrinfo(self.host.encode(), self.port, type=socket.SOCK_STREAM)
        failure = OSError("the name has no address")
        for tried, (family, kind, protocol, _, address) in enumerate(addresses):
            connection = None
            try:
                connection = socket.socket(family, kind, protocol)
                # A share of the time, so that one dead address does not hide a live one.
                connection.settimeout(_time_left(deadline) / (len(addresses) - tried))
                connection.connect(address)
                connection.settimeout(_time_left(deadline))
                if self.tls_context:
                    return self.tls_context.wrap_socket(connection, server_hostname=self.host)
                return connection
            except OSError as error:
                # An address that is merely dead must not hide why a live one failed.
                if not tried or not isinstance(error, ConnectionRefusedError):
                    failure = error
                if connection:
                    connection.close()
        raise failure


class _Reader:
    """Raises ValueError for a reply that is not HTTP, or not known to be whole."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._deadline = deadline
        self._buffer = bytearray()
        self._received = 0

    def reply(self) -> Reply:
        status = 100
        while status < 200:
            first, *fields = self._until(b"\r\n\r\n").decode("latin-1").split("\r\n")
            if not first.startswith("HTTP/1.") or not first[9:12].isdecimal():
                raise ValueError("it is not HTTP")
            status = int(first[9:12])
        pairs = (field.partition(":") for field in fields)
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        try:
            return Reply(status, headers, self._body(headers))
        except (OSError, ValueError):
            if status == 200:
                raise
            return Reply(status, headers, b"")  # A refusal stands without its explanation.

    def _body(self, headers: dict[str, str]) -> bytes:
        if headers.get("transfer-encoding", "").lower() == "chunked":
            chunks = []
            while size := int(self._until(b"\r\n").partition(b";")[0], 16):
                chunks.append(self._take(size))
                if self._take(2) != b"\r\n":
                    raise ValueError("a chunk is longer than it says")
            return b"".join(chunks)
        if "content-length" not in headers:
            raise ValueError("it gives no length, so it may have been cut short")
        return self._take(int(headers["content-length"]))

    def _until(self, end: bytes) -> bytes:
        while (position := self._buffer.find(end)) < 0:
            if len(self._buffer) > MAX_HEAD_BYTES:
                raise ValueError("it is not HTTP")
            self._receive()
        return self._take(position + len(end))[:position]

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= MAX_REPLY_BYTES:
            raise ValueError(f"its length, {size}, is outside the limit of {MAX_REPLY_BYTES} bytes")
        while len(self._buffer) < size:
            self._receive()
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def _receive(self) -> None:
        self._connection.settimeout(_time_left(self._deadline))
        data = self._connection.recv(65_536)
        if not data and not self._received:
            raise ConnectionResetError("it closed the connection without a reply")
        if not data:
            raise ValueError("it was cut short")
        self._received += len(data)
        if self._received > MAX_REPLY_BYTES:
            raise ValueError(f"it is over the limit of {MAX_REPLY_BYTES} bytes")
        self._buffer += data


def _time_left(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise socket.timeout  # noqa: UP041
    return seconds
