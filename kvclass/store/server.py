"""The connections to one Redis server, and what its failures mean."""

import functools
import math
import time
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio import ConnectionPool
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from kvclass.errors import Invalid, Unavailable

MEMORY = "memory://"

LOST = (exceptions.ConnectionError, exceptions.TimeoutError, OSError)
# Firewalls forget a connection that rests for minutes, and tell neither end.
_LONGEST_REST_SECONDS = 30.0
_REFUSALS_WHILE_AWAY = ("BUSY ", "MISCONF", "NOREPLICAS", "MASTERDOWN", "CLUSTERDOWN")
_ERRORS_WHILE_AWAY = (
    exceptions.BusyLoadingError,
    exceptions.ReadOnlyError,
    exceptions.MasterDownError,
    exceptions.ClusterDownError,
    exceptions.AuthenticationError,
)


class Elsewhere(Unavailable):
    """The command was not run, because the store is on another server or on its way there."""


class OutOfMemory(Unavailable):
    """The command was not run, because Redis has reached its maxmemory."""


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
        pool = ConnectionPool.from_url(
            url, retry=Retry(NoBackoff(), 0), socket_timeout=None, socket_connect_timeout=None
        )
        pool.make_connection()  # Finds unknown options, and connects to nothing.
    except (ValueError, TypeError, exceptions.RedisError) as error:
        reason = str(error).rpartition("() got an ")[2].replace("keyword argument", "option")
        raise Invalid(f"the Redis URL is not usable: {reason}") from None
    return pool


def _as_refusal(error: Exception) -> Exception:
    """For an error that Redis sent, which means that it did not run the command."""
    if isinstance(error, exceptions.MovedError):
        return Elsewhere(
            f"the store is on another node of a Redis Cluster, {error.host}:{error.port}"
        )
    if isinstance(error, (exceptions.AskError, exceptions.TryAgainError)):
        # ASK is never followed: Lua uses undeclared keys, and would find only some of them.
        return Elsewhere("the store's slot is being moved to another node of the Redis Cluster")
    if isinstance(error, exceptions.ReadOnlyError):
        return Elsewhere(f"Redis refuses: {error}")
    if isinstance(error, exceptions.OutOfMemoryError) or str(error).startswith("OOM "):
        return OutOfMemory(f"Redis refuses: {error}")
    if isinstance(error, _ERRORS_WHILE_AWAY) or str(error).startswith(_REFUSALS_WHILE_AWAY):
        return Unavailable(f"Redis refuses: {error}")
    return error


def as_hash(reply: Any) -> dict[bytes, Any]:
    """RESP2 gives a hash as a flat list."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))


def as_info(reply: bytes) -> dict[str, str]:
    lines = reply.decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


class Server:
    def __init__(self, url: str) -> None:
        self.pool = _open_pool(url)
        self._idle: list[tuple[AbstractConnection, float]] = []  # With when each last answered.

    def new_connection(self) -> AbstractConnection:
        connection: AbstractConnection = self.pool.make_connection()
        return connection

    def rest(self) -> float:
        """The seconds since the connection that is taken next has answered."""
        return time.monotonic() - self._idle[-1][1] if self._idle else math.inf

    def give_back(self, connection: AbstractConnection) -> None:
        self._idle.append((connection, time.monotonic()))

    def _take(self) -> AbstractConnection:
        # Not through the pool, whose checks cost more than the freshness probe that they precede.
        return self._idle.pop()[0] if self._idle else self.new_connection()

    async def take_live(self) -> AbstractConnection:
        connection = self._take()
        try:
            await self.pool.ensure_connection(connection)
        except BaseException:
            await connection.disconnect(nowait=True)
            raise
        return connection

    async def ask(self, *commands: tuple[Any, ...]) -> list[Any]:
        """For commands that are safe to send twice."""
        while True:
            if self.rest() > _LONGEST_REST_SECONDS:
                await self.close()
            reused, connection = bool(self._idle), self._take()
            try:
                replies = await exchange(connection, *commands)
            except LOST:
                if not reused:  # An idle connection may have been closed long ago.
                    raise
            else:
                self.give_back(connection)
                return replies

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop()[0].disconnect(nowait=True)


async def exchange(connection: AbstractConnection, *commands: tuple[Any, ...]) -> list[Any]:
    try:
        # redis-py would first encode each argument in Python.
        await connection.send_packed_command(b"".join(map(hiredis.pack_command, commands)), False)
        replies = []
        for _ in commands:
            replies.append(await connection.read_response())
    except BaseException as error:
        # Not reused even after a refusal: a reply may be unread.
        await connection.disconnect(nowait=True)
        if isinstance(error, (exceptions.ResponseError, *_ERRORS_WHILE_AWAY)):
            raise _as_refusal(error) from None
        raise
    return replies
