"""HTTP to one gateway over a kept connection. A read may be sent twice; a write never is."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

from kvclass import __version__
from kvclass.client.replies import Reply, Unreachable, lost_write
from kvclass.host import connection as http
from kvclass.host.connection import Address, Connection
from kvclass.host.tls import ClientTls
from kvclass.host.transport import quote

_CONNECT_SECONDS = 10.0
_CHUNK_BYTES = 256 * 1024
_EVENT_SILENCE_SECONDS = 60  # Two missed heartbeats.
_UPLOAD_SECONDS = 900.0  # The reply comes only when all of the file has been stored.

# A server or a firewall may drop an idle connection just as a request leaves. A read is then
# repeated, but a write cannot be, so it does not go on a connection that has idled for longer.
_WRITE_IDLE_SECONDS = 2.0


class Transport:
    def __init__(self, url: str, token: str | None, timeout: float, tls: ClientTls) -> None:
        if "@" in url.partition("//")[2].partition("/")[0]:
            raise ValueError("the gateway's URL must not hold a password; set KVCLASS_TOKEN")
        try:
            self._address = Address(url)
        except ValueError:
            shown = "" if "@" in url else f", not {url!r}"  # A password may hold a slash.
            raise ValueError(f"the gateway's URL must look like http://HOST:PORT{shown}") from None
        self._prefix = quote(self._address.prefix, safe="/%")
        self._tls, self._tls_context = tls, tls.context(self._address.is_secure)
        self.url = url.rstrip("/")
        self._timeout = timeout
        self._headers = {"Accept": "application/json", "User-Agent": f"kvclass/{__version__}"}
        if token:
            if not (token.isascii() and token.isprintable()) or " " in token:
                raise ValueError("the token holds a space or a character that no token has")
            self._headers["Authorization"] = f"Bearer {token}"
        # Each request takes a connection out while it uses it, so threads can share a client.
        self._idle: list[tuple[Connection, float]] = []

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def read(self, target: str, question: bytes | None = None) -> Reply:
        """A `question` is JSON, for a POST that changes nothing."""
        method, headers = (
            ("POST", {"Content-Type": "application/json"}) if question else ("GET", {})
        )
        if kept := self._take_idle(float("inf")):
            try:
                return self._exchange(kept, method, target, question, headers, writing=False)
            except TimeoutError as error:
                raise Unreachable(self._no_reply(error)) from error
            except OSError:
                pass
        with self._reading():
            return self._exchange(self._connect(), method, target, question, headers, writing=False)

    def write(
        self, method: str, target: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Reply:
        connection = self._take_idle(_WRITE_IDLE_SECONDS) or self._connect()
        try:
            return self._exchange(connection, method, target, body, headers)
        except OSError as error:
            raise lost_write(self._no_reply(error)) from error

    def lines(self, target: str) -> Iterator[bytes]:
        """A long reply as it arrives, in whole lines. Raises if it was cut short."""
        return self._lines(target, {}, self._timeout)

    def events(self, target: str, headers: Mapping[str, str]) -> Iterator[bytes]:
        """Each line as soon as it is there."""
        return self._lines(target, headers, _EVENT_SILENCE_SECONDS)

    def _lines(self, target: str, headers: Mapping[str, str], silence: float) -> Iterator[bytes]:
        with self._connect() as connection, self._reading():
            connection.allow_silence(silence)
            yield from connection.lines(self._open(connection, target, headers))

    def download(self, target: str, file: IO[bytes]) -> Reply:
        """Writes the body to `file` as it arrives, and gives the rest of the reply."""
        with self._connect() as connection:
            with self._reading():
                received = self._open(connection, target, {})
            pieces = connection.pieces(received)
            while True:
                with self._reading():  # Not around the write: a full disk is no network error.
                    piece = next(pieces, None)
                if piece is None:
                    return Reply(self.url, received)
                file.write(piece)

    def _open(self, connection: Connection, target: str, headers: Mapping[str, str]) -> http.Reply:
        """A successful reply to a GET, with its body still to be read."""
        received = connection.ask("GET", self._prefix + target, {**self._headers, **headers})
        if not Reply(self.url, received).succeeded:
            raise Reply(self.url, connection.read(received)).error(writing=False)
        return received

    def upload(self, target: str, file: IO[bytes]) -> Reply:
        with self._connect() as connection:
            connection.allow_silence(max(self._timeout, _UPLOAD_SECONDS))
            pieces = iter(lambda: file.read(_CHUNK_BYTES), b"")
            try:
                return self._exchange(connection, "POST", target, pieces)
            except OSError as error:
                raise lost_write(self._no_reply(error)) from error

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unreachable(self._no_reply(error)) from error

    def _exchange(
        self,
        connection: Connection,
        method: str,
        target: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        writing: bool = True,
    ) -> Reply:
        sent = {**self._headers, **(headers or {})}
        try:
            received = connection.ask(method, self._prefix + target, sent, body)
            reply = Reply(self.url, connection.read(received))
        except BaseException:
            connection.close()
            raise
        self._idle.append((connection, time.monotonic()))
        if not reply.succeeded:
            raise reply.error(writing=writing and method != "GET")
        return reply

    def _take_idle(self, longest_seconds: float) -> Connection | None:
        try:
            connection, since = self._idle.pop()
        except IndexError:
            return None
        if time.monotonic() - since <= longest_seconds and connection.is_reusable():
            return connection
        connection.close()
        return None

    def _connect(self) -> Connection:
        seconds = min(self._timeout, _CONNECT_SECONDS)
        try:
            connection = Connection(self._address, self._tls_context, seconds)
        except (OSError, UnicodeError) as error:
            raise Unreachable(
                f"cannot reach a gateway at {self.url}: {self._why(error)}"
            ) from error
        connection.allow_silence(self._timeout)
        return connection

    def _no_reply(self, error: Exception) -> str:
        return f"no complete reply from {self.url}: {self._why(error)}"

    def _why(self, error: Exception) -> str:
        explained = self._tls_context and self._tls.explain(error)
        return explained or getattr(error, "strerror", None) or str(error) or type(error).__name__
