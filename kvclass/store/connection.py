"""Connections to Redis, and what their failures mean."""

import asyncio
import contextlib
import functools
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, ConnectionPool, Redis
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from kvclass.errors import Invalid, OutcomeUnknown, Unavailable

MEMORY = "memory://"

SILENCE_SECONDS = 3.0
_WRITE_SECONDS = 30.0
_PATIENCE_STEP_SECONDS = 0.25
_CONNECTIONS = 32
_PING_SECONDS = 15.0

_LOST = (exceptions.ConnectionError, exceptions.TimeoutError, OSError)
_REFUSALS_WHILE_AWAY = ("BUSY ", "MISCONF", "NOREPLICAS", "MASTERDOWN", "CLUSTERDOWN", "OOM ")
_ERRORS_WHILE_AWAY = (
    exceptions.BusyLoadingError,
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
    exceptions.MasterDownError,
    exceptions.ClusterDownError,
    exceptions.AuthenticationError,
)


class Silent(Unavailable):
    """Redis took the connection and then said nothing, so asking again is slow."""


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # It may hold a password.
    namespace: str = "kvclass"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", self.namespace):
            raise Invalid("a namespace is 1 to 64 letters, digits, '_', '.' or '-'")

    @property
    def prefix(self) -> str:
        return f"{{{self.namespace}}}"


@functools.cache
def _memory_server() -> Any:
    import fakeredis  # Only --memory pays for the import.

    return fakeredis.FakeServer()


def _open_pool(url: str) -> ConnectionPool:
    if url == MEMORY:
        from fakeredis import FakeAsyncRedis

        return FakeAsyncRedis(server=_memory_server()).connection_pool
    try:
        # No retries: redis-py would send a write again whose reply was lost.
        return BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=None,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=None,
            socket_connect_timeout=None,
        )
    except ValueError as error:
        raise Invalid(f"the Redis URL is not usable: {error}") from None


def _as_refusal(error: Exception) -> Exception:
    """For an error that Redis sent, which means that it did not run the command."""
    if isinstance(error, _ERRORS_WHILE_AWAY) or str(error).startswith(_REFUSALS_WHILE_AWAY):
        return Unavailable(f"Redis refuses: {error}")
    return error


class _Patience:
    """A timeout counted in steps, so that it stretches while this process is the slow one."""

    def __init__(self, timeout: asyncio.Timeout, seconds: float) -> None:
        self._timeout, self._left = timeout, seconds
        self._step()

    def _step(self) -> None:
        if self._left <= 0:
            self._timeout.reschedule(0)
            return
        self._left -= _PATIENCE_STEP_SECONDS
        self._timer = asyncio.get_running_loop().call_later(_PATIENCE_STEP_SECONDS, self._step)

    def close(self) -> None:
        self._timer.cancel()


class Link:
    """All the connections of one process to one Redis."""

    def __init__(self, address: Address) -> None:
        self._pool = _open_pool(address.url)
        self._asks_role = address.url != MEMORY
        self._idle: list[AbstractConnection] = []
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self.redis = Redis(connection_pool=self._pool)

    async def read(self, *command: Any, seconds: float = SILENCE_SECONDS) -> Any:
        """For commands that are safe to send twice. Only a primary's answer is taken."""
        try:
            async with asyncio.timeout(None) as timeout:
                with contextlib.closing(_Patience(timeout, seconds)):
                    return await self._read(command)
        except TimeoutError:
            raise Silent(f"Redis has been silent for {seconds:g} s") from None
        except _LOST as error:
            raise Unavailable(f"Redis is unreachable: {error}") from None

    async def _read(self, command: tuple[Any, ...]) -> Any:
        async with self._slots:
            while True:
                reused = bool(self._idle)
                try:
                    return await self._exchange(self._take(), command, self._asks_role)
                except _LOST:
                    if not reused:  # An idle connection may have been closed long ago.
                        raise

    async def write(self, *command: Any) -> Any:
        """Sent at most once."""
        sent = False
        try:
            async with asyncio.timeout(_WRITE_SECONDS), self._slots:
                connection = await self._take_live()
                sent = True
                return await self._exchange(connection, command)
        except _LOST as error:
            reason = str(error) or "no reply"
            if sent:
                raise OutcomeUnknown(
                    f"the write was sent, but Redis did not confirm it ({reason}); "
                    "it may or may not have been made"
                ) from None
            raise Unavailable(f"Redis is unreachable: {reason}") from None

    async def messages(self, channel: str) -> AsyncIterator[None]:
        """Yields once subscribed and for each message; raises Unavailable when cut off."""
        connection = self._new_connection()
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                await connection.send_command("SUBSCRIBE", channel)
            pinged = False
            while True:
                reply = await connection.read_response(timeout=_PING_SECONDS, push_request=True)
                if reply is not None:
                    pinged = False
                    yield
                elif pinged:
                    raise Unavailable("the subscription has gone silent")
                else:
                    pinged = True
                    await connection.send_command("PING")
        except (exceptions.RedisError, OSError) as error:
            raise Unavailable(f"the subscription was lost: {error}") from None
        finally:
            await connection.disconnect(nowait=True)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)
        await self._pool.disconnect()

    def _new_connection(self) -> AbstractConnection:
        connection: AbstractConnection = self._pool.make_connection()
        return connection

    def _take(self) -> AbstractConnection:
        # Not through the pool, whose checks cost more than the freshness probe that they precede.
        return self._idle.pop() if self._idle else self._new_connection()

    async def _take_live(self) -> AbstractConnection:
        connection = self._take()
        await self._pool.ensure_connection(connection)
        return connection

    async def _exchange(
        self, connection: AbstractConnection, command: tuple[Any, ...], ask_role: bool = False
    ) -> Any:
        try:
            commands = [("HELLO",), command] if ask_role else [command]
            await connection.send_packed_command(connection.pack_commands(commands), False)
            if ask_role:
                _require_primary(await connection.read_response())
            reply = await connection.read_response()
        except BaseException as error:
            # Not reused even after a refusal: a reply may be unread, or the primary may have moved.
            await connection.disconnect(nowait=True)
            if isinstance(error, (exceptions.ResponseError, *_ERRORS_WHILE_AWAY)):
                raise _as_refusal(error) from None
            raise
        self._idle.append(connection)
        return reply


def _require_primary(hello: dict[bytes, Any] | list[Any]) -> None:
    """A primary that was demoted keeps its connections, and would answer from the past.

    HELLO tells the role as ROLE does, and no ACL forbids it.
    """
    role = hello[b"role"] if isinstance(hello, dict) else hello[hello.index(b"role") + 1]
    if role != b"master":
        raise Unavailable("this Redis is a replica; kvclass needs the primary")
