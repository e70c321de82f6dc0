"""HTTP to one gateway over a kept connection. A read may be sent twice; a write never is."""

import contextlib
import http.client
import re
import selectors
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from typing import IO
from urllib.parse import quote

from kvclass import __version__
from kvclass.client.replies import Reply, Unreachable, lost_write
from kvclass.host.api import http_connection
from kvclass.host.tls import ClientTls
from kvclass.host.transport import split_url

_CONNECT_SECONDS = 10.0
_CHUNK_BYTES = 256 * 1024
_EVENT_SILENCE_SECONDS = 60  # Two missed heartbeats.
_UPLOAD_SECONDS = 900.0  # The reply comes only when all of the file has been stored.
_NETWORK_ERRORS = (OSError, http.client.HTTPException)

# A server or a firewall may drop an idle connection just as a request leaves. A read is then
# repeated, but a write cannot be, so it does not go on a connection that has idled for longer.
_WRITE_IDLE_SECONDS = 2.0


class Transport:
    def __init__(self, url: str, token: str | None, timeout: float, tls: ClientTls) -> None:
        if "@" in url.partition("//")[2].partition("/")[0]:
            raise ValueError("the gateway's URL must not hold a password; set KVCLASS_TOKEN")
        if not (parts := split_url(url)):
            raise ValueError(f"the gateway's URL must look like http://HOST:PORT, not {url!r}")
        secure, self._host, self._port, path = parts
        self._prefix = quote(path, safe="/%")
        self._tls, self._tls_context = tls, tls.context(secure)
        self.url = url.rstrip("/")
        self._timeout = timeout
        self._headers = {"Accept": "application/json", "User-Agent": f"kvclass/{__version__}"}
        if token:
            if not re.fullmatch(r"[!-~]+", token):
                raise ValueError("the token holds a space or a character that no token has")
            self._headers["Authorization"] = f"Bearer {token}"
        # Each request takes a connection out while it uses it, so threads can share a client.
        self._idle: list[tuple[http.client.HTTPConnection, float]] = []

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
            except _NETWORK_ERRORS:
                pass
        with self._reading():
            return self._exchange(self._connect(), method, target, question, headers, writing=False)

    def write(
        self, method: str, target: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Reply:
        connection = self._take_idle(_WRITE_IDLE_SECONDS) or self._connect()
        try:
            return self._exchange(connection, method, target, body, headers)
        except _NETWORK_ERRORS as error:
            raise lost_write(self._no_reply(error)) from error

    def lines(self, target: str) -> Iterator[bytes]:
        """A long reply as it arrives, in whole lines. Raises if it was cut short."""
        return self._stream(target, {}, _whole_lines, self._timeout)

    def events(self, target: str, headers: Mapping[str, str]) -> Iterator[bytes]:
        """Each line as soon as it is there."""
        return self._stream(target, headers, iter, _EVENT_SILENCE_SECONDS)

    def _stream(
        self,
        target: str,
        headers: Mapping[str, str],
        read: Callable[[http.client.HTTPResponse], Iterator[bytes]],
        silence: float,
    ) -> Iterator[bytes]:
        with contextlib.closing(self._connect()) as connection, self._reading():
            connection.sock.settimeout(silence)
            with self._open(connection, target, headers) as response:
                yield from read(response)

    def download(self, target: str, file: IO[bytes]) -> Reply:
        """Writes the body to `file` as it arrives, and gives the rest of the reply."""
        with contextlib.closing(self._connect()) as connection:
            with self._reading():
                response = self._open(connection, target, {})
            while True:
                with self._reading():  # Not around the write: a full disk is no network error.
                    chunk = response.read(_CHUNK_BYTES)
                if not chunk:
                    return Reply(self.url, response.status, response.headers, b"")
                file.write(chunk)

    def _open(
        self, connection: http.client.HTTPConnection, target: str, headers: Mapping[str, str]
    ) -> http.client.HTTPResponse:
        """A successful reply to a GET, with its body still to be read."""
        connection.request("GET", self._prefix + target, headers={**self._headers, **headers})
        response = connection.getresponse()
        head = Reply(self.url, response.status, response.headers, b"")
        if not head.succeeded:
            raise head._replace(body=response.read()).error(writing=False)
        return response

    def upload(self, target: str, file: IO[bytes]) -> Reply:
        connection = self._connect()
        connection.sock.settimeout(max(self._timeout, _UPLOAD_SECONDS))
        try:
            return self._exchange(connection, "POST", target, file)
        except _NETWORK_ERRORS as error:
            raise lost_write(self._no_reply(error)) from error
        finally:
            connection.close()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _NETWORK_ERRORS as error:
            raise Unreachable(self._no_reply(error)) from error

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        target: str,
        body: bytes | IO[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        writing: bool = True,
    ) -> Reply:
        sent = {**self._headers, **(headers or {})}
        try:
            # A server that refuses a body early stops reading it, and its reply says why.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                connection.request(method, self._prefix + target, body, sent)
            response = connection.getresponse()
            reply = Reply(self.url, response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise
        self._idle.append((connection, time.monotonic()))
        if not reply.succeeded:
            raise reply.error(writing=writing and method != "GET")
        return reply

    def _take_idle(self, longest_seconds: float) -> http.client.HTTPConnection | None:
        try:
            connection, since = self._idle.pop()
        except IndexError:
            return None
        if time.monotonic() - since <= longest_seconds and _is_open(connection):
            return connection
        connection.close()
        return None

    def _connect(self) -> http.client.HTTPConnection:
        timeout = min(self._timeout, _CONNECT_SECONDS)
        connection = http_connection(self._host, self._port, timeout, self._tls_context)
        try:
            connection.connect()
        except (OSError, UnicodeError) as error:
            connection.close()
            raise Unreachable(
                f"cannot reach a gateway at {self.url}: {self._why(error)}"
            ) from error
        connection.sock.settimeout(self._timeout)
        return connection

    def _no_reply(self, error: Exception) -> str:
        return f"no complete reply from {self.url}: {self._why(error)}"

    def _why(self, error: Exception) -> str:
        return (self._tls_context and self._tls.explain(error)) or _cause(error)


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle connection has something to read only when the other side has closed it."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)


def _whole_lines(response: http.client.HTTPResponse) -> Iterator[bytes]:
    partial = b""
    while chunk := response.read1(_CHUNK_BYTES):
        *lines, partial = (partial + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    if partial or response.length:
        raise http.client.IncompleteRead(partial)


def _cause(error: Exception) -> str:
    if isinstance(error, http.client.IncompleteRead):
        return "it was cut short"
    if isinstance(error, http.client.BadStatusLine) and not isinstance(error, OSError):
        return "it does not speak HTTP"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
