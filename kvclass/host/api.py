"""The gateway's API, for programs that run long enough to afford importing http.client."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from kvclass.host.events import Event, parse_events
from kvclass.host.failures import Failure, Refused, Unreachable
from kvclass.host.transport import MAX_REPLY_BYTES, LookupConnection

if TYPE_CHECKING:
    import ssl
    from collections.abc import Generator, Iterator

    from kvclass.host.tls import ClientTls

LONGEST_SILENCE = 60.0  # Two missed heartbeats, and a little more.


def http_connection(
    host: str, port: int, timeout: float, context: ssl.SSLContext | None
) -> http.client.HTTPConnection:
    if context:
        return http.client.HTTPSConnection(host, port, timeout=timeout, context=context)
    return http.client.HTTPConnection(host, port, timeout=timeout)


class Api:
    """One connection a call, so threads may share it. Redirects are not followed."""

    def __init__(self, url: str, token: str, timeout: float, tls: ClientTls | None = None) -> None:
        self.gateway = LookupConnection(url, token, timeout, tls)  # Raises Usage for a bad setting.
        self.url = self.gateway.url
        self.timeout = timeout
        self.silence = LONGEST_SILENCE
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    @classmethod
    def of(cls, gateway: LookupConnection) -> Api:
        return cls(gateway.url, gateway.token, gateway.timeout, gateway.tls)

    def request(
        self, method: str, path: str, body: object = None, **query: object
    ) -> tuple[int, dict[str, str], bytes]:
        """A whole reply of any status. `path` is quoted, and `body` goes as JSON unless bytes."""
        headers = {"Accept": "application/json"}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, separators=(",", ":")).encode()
            headers["Content-Type"] = "application/json"
        with self._connection() as connection:
            return self.exchange(connection, method, _target(path, query), headers, body)

    def exchange(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        target: str,
        headers: dict[str, str],
        body: bytes | None = None,
    ) -> tuple[int, dict[str, str], bytes]:
        """The status, the headers by lower-case name, and the body. Raises as http.client does."""
        connection.request(method, self.gateway.prefix + target, body, {**self._headers, **headers})
        with connection.getresponse() as response:
            content = response.read(MAX_REPLY_BYTES)
            if response.length or response.read(1):
                raise http.client.HTTPException("it was cut short or is too long")
            named = {name.lower(): value for name, value in response.getheaders()}
            return response.status, named, content

    def call(self, method: str, path: str, body: object = None, **query: object) -> bytes:
        """The body of a reply that must succeed."""
        status, _, content = self.request(method, path, body, **query)
        if status >= 300:
            raise self.failure(status, content)
        return content

    def events(
        self, path: str, last_id: str | None = None, **query: object
    ) -> Generator[Event, None, None]:
        """Ends when the gateway closes the stream. Raises Refused when it will not open one."""
        headers = {**self._headers, "Accept": "text/event-stream"}
        if last_id:
            headers["Last-Event-ID"] = last_id
        with self._connection() as connection:
            connection.request("GET", self.gateway.prefix + _target(path, query), headers=headers)
            stream = connection.sock
            with connection.getresponse() as response:
                if response.status != 200:
                    raise self.failure(response.status, response.read(65_536))
                if response.headers.get_content_type() != "text/event-stream":
                    raise http.client.HTTPException("it is not an event stream")
                stream.settimeout(self.silence)
                try:
                    yield from parse_events(iter(lambda: response.readline(MAX_REPLY_BYTES), b""))
                except socket.timeout:  # noqa: UP041 (it is not TimeoutError before Python 3.10)
                    raise Unreachable(
                        f"no heartbeat from {self.url} in {self.silence:g} s"
                    ) from None

    def failure(self, status: int, body: bytes) -> Failure:
        """What to raise for a reply that is no success."""
        try:
            detail = f": {json.loads(body)['detail']!s:.500}"
        except (ValueError, KeyError, TypeError, RecursionError):
            detail = ""
        kind = Unreachable if status >= 500 or status == 429 else Refused
        return kind(f"{self.url} answered {status}{detail}")

    def connect(self) -> http.client.HTTPConnection:
        """For a caller that keeps it. It is opened by its first request."""
        gateway = self.gateway
        return http_connection(gateway.host, gateway.port, self.timeout, gateway.tls_context)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[http.client.HTTPConnection]:
        try:
            with contextlib.closing(self.connect()) as connection:
                yield connection
        except socket.timeout:  # noqa: UP041
            raise Unreachable(f"{self.url} did not answer in {self.timeout:g} s") from None
        except OSError as error:
            raise self.gateway.unreachable(error) from None
        except (http.client.HTTPException, ValueError) as error:
            raise Unreachable(f"{self.url} sent a broken reply: {error}") from None


def _target(path: str, query: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return path + (f"?{given}" if given else "")
