"""The gateway's API, for programs that run long enough to afford importing json and urllib."""

from __future__ import annotations

import contextlib
import json
import socket
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from kvclass.host.connection import BrokenReply, Connection, Reply
from kvclass.host.events import Event, parse_events
from kvclass.host.failures import Failure, Refused, Unreachable
from kvclass.host.transport import MAX_REPLY_BYTES, LookupConnection, whole

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    from kvclass.host.tls import ClientTls

LONGEST_SILENCE = 60.0  # Two missed heartbeats, and a little more.


class Api:
    """One connection a call, so threads may share it. Redirects are not followed."""

    def __init__(self, url: str, token: str, timeout: float, tls: ClientTls | None = None) -> None:
        self.gateway = LookupConnection(url, token, timeout, tls)  # Raises Usage for a bad setting.
        self.url = self.gateway.url
        self.timeout = timeout
        self.silence = LONGEST_SILENCE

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
        with self._asking(method, _target(path, query), headers, body) as (connection, reply):
            connection.read(reply)
        return reply.status, reply.headers, reply.body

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
        headers = {"Accept": "text/event-stream"}
        if last_id:
            headers["Last-Event-ID"] = last_id
        with self._asking("GET", _target(path, query), headers) as (connection, reply):
            if reply.status != 200:
                raise self.failure(reply.status, whole(connection, reply).body)
            if not reply.headers.get("content-type", "").lower().startswith("text/event-stream"):
                raise BrokenReply("it is not an event stream")
            connection.allow_silence(self.silence)
            connection.max_bytes = float("inf")
            try:
                yield from parse_events(connection.lines(reply, MAX_REPLY_BYTES))
            except socket.timeout:  # noqa: UP041 (it is not TimeoutError before Python 3.10)
                raise Unreachable(f"no heartbeat from {self.url} in {self.silence:g} s") from None

    @contextlib.contextmanager
    def _asking(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None = None
    ) -> Iterator[tuple[Connection, Reply]]:
        """With the body still to be read. Only silence times out, since a link may be slow."""
        try:
            with self.gateway.connect() as connection:
                connection.max_bytes = self.gateway.max_bytes
                yield connection, self.gateway.ask(connection, method, target, headers, body)
        except OSError as error:
            raise self.gateway.unreachable(error) from None
        except ValueError as error:
            raise self.gateway.unreachable(BrokenReply(error)) from None

    def failure(self, status: int, body: bytes) -> Failure:
        """What to raise for a reply that is no success."""
        try:
            detail = f": {json.loads(body)['detail']!s:.500}"
        except (ValueError, KeyError, TypeError, RecursionError):
            detail = ""
        kind = Unreachable if status >= 500 or status == 429 else Refused
        return kind(f"{self.url} answered {status}{detail}")


def _target(path: str, query: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return path + (f"?{given}" if given else "")
