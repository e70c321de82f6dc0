"""How the programs for hosts ask a gateway."""

from __future__ import annotations

import socket
import time

from kvclass.host.connection import Address, BrokenReply, Connection, Reply
from kvclass.host.failures import Unreachable, Usage
from kvclass.host.tls import ClientTls

DEFAULT_URL = "http://127.0.0.1:8150"
MAX_REPLY_BYTES = 128 * 1024 * 1024

_UNRESERVED = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._")


def quote(text: str, safe: str = "") -> str:
    """Safe as one part of a URL, and as a file's name, but for the characters in `safe`."""
    raw = text.encode(errors="surrogateescape")
    if _UNRESERVED.issuperset(raw):
        return text
    kept = _UNRESERVED.union(safe.encode())
    return "".join(chr(byte) if byte in kept else f"%{byte:02X}" for byte in raw)


class LookupConnection:
    """Where a gateway is and how to ask it. Each request opens a socket of its own."""

    def __init__(self, url: str, token: str, timeout: float, tls: ClientTls | None = None) -> None:
        self.url = url.strip().rstrip("/")
        self.timeout = timeout
        self.token = token
        self.max_bytes: float = MAX_REPLY_BYTES
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise Usage("the token must be one word of printable ASCII")

        if "@" in self.url:
            raise Usage("the URL must not hold a password; use --token-file or KVCLASS_TOKEN")
        try:
            self.address = Address(self.url.encode("ascii").decode())
        except ValueError:
            raise Usage(
                f"the URL {url!r} must look like http://HOST:PORT or https://HOST:PORT"
            ) from None
        self.tls = tls or ClientTls()
        try:
            self.tls_context = self.tls.context(self.address.is_secure)
        except ValueError as error:
            raise Usage(str(error)) from None

    def get(self, path: str, accept: str) -> Reply:
        return self.request(path, accept, None)

    def request(self, path: str, accept: str, body: bytes | None) -> Reply:
        """A whole reply, of any status, within the timeout."""
        method = "GET" if body is None else "POST"
        headers = {"Accept": accept, "Connection": "close"}
        try:
            with self.connect(time.monotonic() + self.timeout) as connection:
                connection.max_bytes = self.max_bytes
                return whole(connection, self.ask(connection, method, path, headers, body))
        except OSError as error:
            raise self.unreachable(error) from None

    def connect(self, deadline: float | None = None) -> Connection:
        return Connection(self.address, self.tls_context, self.timeout, deadline)

    def ask(
        self,
        connection: Connection,
        method: str,
        target: str,
        headers: dict[str, str],
        body: bytes | None = None,
    ) -> Reply:
        """The reply, with its body still to be read."""
        if self.token:
            headers = {**headers, "Authorization": f"Bearer {self.token}"}
        return connection.ask(method, self.address.prefix + target, headers, body)

    def unreachable(self, error: OSError) -> Unreachable:
        if isinstance(error, socket.timeout):
            return Unreachable(f"{self.url} did not answer in {self.timeout:g} s")
        if isinstance(error, BrokenReply):
            return Unreachable(f"{self.url} sent a broken reply: {error}")
        cause = self.tls.explain(error) if self.tls_context else None
        return Unreachable(f"cannot reach {self.url}: {cause or error.strerror or error}")


def whole(connection: Connection, reply: Reply) -> Reply:
    """With a body that is known to be whole. A refusal stands without its explanation."""
    try:
        if not reply.has_length:
            raise BrokenReply("it gives no length, so it may have been cut short")
        connection.read(reply)
    except OSError:
        if reply.status < 300:
            raise
    return reply
