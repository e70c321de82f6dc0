"""The way to a store's primary: reads, writes that are sent at most once, and the subscription."""

import asyncio
import contextlib
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from kvclass.errors import Invalid, OutcomeUnknown, Unavailable
from kvclass.store import acknowledged, durability, location, timeouts
from kvclass.store.primary import POLL_SECONDS, Primary
from kvclass.store.server import (
    LOST,
    MEMORY,
    Elsewhere,
    OutOfMemory,
    Server,
    as_hash,
    as_info,
    exchange,
)

__all__ = ["MEMORY", "SILENCE_SECONDS", "Address", "Link", "Silent"]

SILENCE_SECONDS = 3.0
_WRITE_SECONDS = 30.0
_CONFIRM_SECONDS = 2.0
_CONNECTIONS = 32
_PING_SECONDS = 3.0
_STILL_SILENT_SECONDS = 1.0
# A connection that answered this recently needs no test.
_PROVEN_SECONDS = 0.05
_REMEMBERED_SECONDS = 5.0
_REDIRECT_SECONDS = 2.0
# No write goes to a new primary until the other gateways have had time to leave the old one.
_HANDOVER_SECONDS = 2.5 * POLL_SECONDS
_ASK_IF_SYNCED = ("CONFIG", "GET", *durability.SYNCED)
# When this task last said that it is about to write.
_WRITE_BEGAN_AT = ContextVar("write_began_at", default=math.inf)


class Silent(Unavailable):
    """Redis took the connection and then said nothing, so asking again is slow."""


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # It may hold a password.
    namespace: str = "kvclass"
    min_replicas: int = 0
    allow_data_loss: bool = False
    folder: Path | None = None  # Of a private Redis.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", self.namespace):
            raise Invalid("a namespace is 1 to 64 letters, digits, '_', '.' or '-'")

    @property
    def prefix(self) -> str:
        return f"{{{self.namespace}}}"


class Link:
    """All the connections of one process to the primary, wherever that is."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._asks_role = address.url != MEMORY
        self._location = location.parse(address.url)
        self._primary = self._location and Primary(self._location, address.prefix, self._move_to)
        self._server = None if self._location else Server(address.url)
        self.moves = 0  # How often the primary has changed.
        self._writable_at = 0.0
        self._silent = False
        self._was_synced = self._is_write_expected = False
        self._synced_as_of = self._settings_denied_at = self._out_of_memory_at = -math.inf
        self._under_way: set[asyncio.Timeout] = set()
        self._unanswered: set[asyncio.Timeout] = set()  # Of writes that are sent.
        self._doubted: set[asyncio.Timeout] = set()
        self._back_at = 0.0
        self._leaving: set[asyncio.Task[None]] = set()
        # Apart, so that writes which wait for replicas cannot hold lookups up.
        self._read_slots = asyncio.Semaphore(_CONNECTIONS)
        self._write_slots = {durable: asyncio.Semaphore(_CONNECTIONS) for durable in (True, False)}

    async def read(self, *command: Any, seconds: float = SILENCE_SECONDS) -> Any:
        """For commands that are safe to send twice. Only a primary's answer is taken."""
        if seconds > SILENCE_SECONDS:
            await self._prove()
        return (await self._within(seconds, self._read, command))[0]

    async def read_all(self, commands: list[tuple[Any, ...]], seconds: float) -> list[Any]:
        """As `read` for each, in one round trip."""
        await self._prove()
        replies: list[Any] = await self._within(seconds, self._read, *commands)
        return replies

    async def _within(
        self, seconds: float, ask: Callable[..., Awaitable[Any]], *arguments: Any
    ) -> Any:
        """Calls `ask` with the primary's Server, and again whenever the primary changes."""
        while True:
            moves = self.moves
            try:
                async with asyncio.timeout(None) as timeout:
                    patience = timeouts.Patience(timeout, seconds)
                    self._under_way.add(timeout)
                    try:
                        async with self._read_slots:
                            reply = await ask(self._server or await self._find(), *arguments)
                    finally:
                        self._under_way.discard(timeout)
                        patience.close()
                if self._silent or self._doubted:
                    self._note_answer()
                return reply
            except TimeoutError:
                if moves == self.moves:
                    self._silent = True
                    if self._server:
                        # A firewall that has forgotten one connection has forgotten them all.
                        await self._server.close()
                    raise Silent(f"Redis has been silent for {seconds:g} s") from None
            except LOST as error:
                raise Unavailable(f"Redis is unreachable: {error}") from None

    def _note_answer(self) -> None:
        """Redis does one thing at a time. If it answers again after a silence, and goes on doing
        so, then a write that is still unanswered is on a dead connection."""
        if self._silent:
            self._silent, self._back_at = False, time.monotonic()
            self._doubted = set(self._unanswered)
        elif time.monotonic() - self._back_at > _STILL_SILENT_SECONDS:
            for timeout in self._doubted & self._unanswered:
                timeouts.reschedule(timeout, _STILL_SILENT_SECONDS)
            self._doubted.clear()

    async def _ask_first(self, *questions: tuple[Any, ...]) -> Any:
        """Goes before a command that is given long, which then takes the connection that answered.

        So that command neither waits for a Redis that is away, nor is lost on a dead connection.
        """
        if self._silent:
            return await self._within(_STILL_SILENT_SECONDS, Server.ask, *questions)
        try:
            return await self._within(SILENCE_SECONDS, Server.ask, *questions)
        except Silent:  # A new connection may do better.
            return await self._within(SILENCE_SECONDS, Server.ask, *questions)

    async def _prove(self) -> None:
        if not self._server or self._server.rest() > _PROVEN_SECONDS:
            await self._ask_first(("PING",))

    async def _read(self, server: Server, *commands: tuple[Any, ...]) -> list[Any]:
        if not self._asks_role:
            return await server.ask(*commands)
        ask = self._ask_with_settings if self._is_write_expected else Server.ask
        if commands[0][0] == "SCAN":
            # A Cluster node scans whatever it has. Only a key makes it tell that the slot moves.
            key = ("TYPE", self._address.prefix)
            hello, *replies, _ = await ask(server, ("HELLO",), *commands, key)
        else:
            hello, *replies = await ask(server, ("HELLO",), *commands)
        # A primary that was demoted keeps its connections, and would answer from the past.
        # HELLO tells the role as ROLE does, and no ACL forbids it.
        if as_hash(hello)[b"role"] != b"master":
            await server.close()  # Its name may lead to the new primary by now.
            raise Unavailable("this Redis is a replica; kvclass needs the primary")
        return replies

    def expect_write(self) -> None:
        """Has the next read ask whether writes are durable, so that this task need not."""
        self._is_write_expected = self._was_synced
        _WRITE_BEGAN_AT.set(time.monotonic())

    async def _ask_with_settings(self, server: Server, *commands: tuple[Any, ...]) -> list[Any]:
        self._is_write_expected, asked_at = False, time.monotonic()
        try:
            *replies, settings = await server.ask(*commands, _ASK_IF_SYNCED)
        except exceptions.ResponseError:  # A read must not fail because CONFIG is now forbidden.
            self._was_synced = False
            return await server.ask(*commands)
        self._was_synced = as_hash(settings) == durability.SYNCED
        self._synced_as_of = asked_at if self._was_synced else -math.inf
        return replies

    async def write(self, *command: Any, replicated: bool = True) -> Any:
        """Run at most once. Unless `replicated` is off, it returns when no crash can lose it."""
        deadline = time.monotonic() + _REDIRECT_SECONDS
        while True:
            try:
                return await self._write(command, replicated and self._address.url != MEMORY)
            except OutOfMemory:
                self._out_of_memory_at = time.monotonic()
                raise
            except exceptions.NoPermissionError as error:
                raise Unavailable(f"Redis refuses: {error}") from None
            except Elsewhere:
                if not self._primary or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(POLL_SECONDS / 2)

    async def _write(self, command: tuple[Any, ...], durable: bool) -> Any:
        address, sent, moves = self._address, False, self.moves
        try:
            async with self._until_moved(_WRITE_SECONDS) as timeout, self._write_slots[durable]:
                server = self._server or await self._find()
                if (handover := self._writable_at - time.monotonic()) > 0:
                    await asyncio.sleep(handover)
                if durable:
                    safety = await self._safety_of_write()
                    if safety.refusal:
                        raise Unavailable(safety.refusal)
                else:
                    await self._prove()
                connection = await server.take_live()
                sent, began = True, time.monotonic()
                self._unanswered.add(timeout)
                try:
                    (reply,) = await exchange(connection, command)
                finally:
                    self._unanswered.discard(timeout)
                if durable and (address.min_replicas or safety.waits_for_disk):
                    # A replica needs about the time that the write took.
                    wait = _CONFIRM_SECONDS + 2 * (time.monotonic() - began)
                    timeouts.reschedule(timeout, wait + 2 * SILENCE_SECONDS)
                    await durability.confirm(connection, address.prefix, address.min_replicas, wait)
                server.give_back(connection)
                if durable:
                    self.note_acknowledged()
                return reply
        except LOST as error:
            moved = moves != self.moves
            reason = "the primary changed" if moved else str(error) or "no reply"
            if sent:
                raise OutcomeUnknown(
                    f"the write was sent, but Redis did not confirm it ({reason}); "
                    "it may or may not have been made"
                ) from None
            raise (Elsewhere if moved else Unavailable)(f"Redis is unreachable: {reason}") from None

    async def _safety_of_write(self) -> durability.Safety:
        """While Redis syncs every write, four settings say so, at a fraction of INFO's cost."""
        if self._was_synced:
            if self._synced_as_of > max(_WRITE_BEGAN_AT.get(), time.monotonic() - _PROVEN_SECONDS):
                await self._prove()
                return durability.Safety()
            with contextlib.suppress(exceptions.ResponseError):
                (settings,) = await self._ask_first(_ASK_IF_SYNCED)
                if as_hash(settings) == durability.SYNCED:
                    return durability.Safety()
            self._was_synced = False
        return (await self._safety())[1]

    async def _safety(self, *sections: str) -> tuple[dict[str, str], durability.Safety]:
        """Asked before each write, since settings change while Redis runs. Also gives its INFO."""
        needs_disk = not (self._address.min_replicas or self._address.allow_data_loss)
        questions = [("INFO", "server", "memory", "persistence", *sections)]
        if needs_disk and time.monotonic() - self._settings_denied_at > _REMEMBERED_SECONDS:
            questions.append(("CONFIG", "GET", *durability.SYNC_SETTINGS))
        try:
            text, *settings = await self._ask_first(*questions)
        except exceptions.ResponseError:  # Hosted services forbid CONFIG, or leave it out.
            self._settings_denied_at = time.monotonic()
            text, *settings = await self._ask_first(questions[0])
        info = as_info(text)
        if (refusal := durability.eviction(info)) or not needs_disk:
            return info, durability.Safety(refusal)
        safety = durability.on_disk(info, as_hash(settings[0]) if settings else {})
        self._was_synced = safety == durability.Safety()
        return info, safety

    async def hindrance(self) -> str | None:
        """Why writes fail though Redis answers, if they do."""
        if self._address.url == MEMORY:
            return None
        info, safety = await self._safety("replication")
        was_full = time.monotonic() - self._out_of_memory_at < _REMEMBERED_SECONDS
        return safety.refusal or durability.shortage(info, self._address.min_replicas, was_full)

    def note_acknowledged(self, revision: int | None = None) -> None:
        if self._address.folder:
            acknowledged.note(self._address.folder, revision)

    def pinned(self) -> Callable[[], None]:
        """Gives a check that fails once the primary has changed, for work in several steps.

        A cursor means nothing to another server, which may also lack the earlier steps' writes.
        """
        moves = self.moves

        def check() -> None:
            if moves != self.moves:
                raise Unavailable("the primary changed meanwhile; try again")

        return check

    async def messages(self, channel: str) -> AsyncIterator[None]:
        """Yields once subscribed and for each message; raises Unavailable when cut off."""
        connection: AbstractConnection | None = None
        try:
            async with self._until_moved(SILENCE_SECONDS):
                connection = (self._server or await self._find()).new_connection()
                require_same_primary = self.pinned()
                await connection.send_command("SUBSCRIBE", channel)
            pinged = False
            while True:
                require_same_primary()
                async with self._until_moved(None):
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
            if connection:
                await connection.disconnect(nowait=True)

    async def close(self) -> None:
        if self._primary:
            await self._primary.close()
        if self._server:
            await self._server.close()
        await asyncio.gather(*self._leaving)

    async def _find(self) -> Server:
        assert self._primary  # Or the URL would have named the server.
        await self._primary.find()
        assert self._server
        return self._server

    def _move_to(self, node: location.Node) -> None:
        assert self._location
        old, self._server = self._server, Server(self._location.primary_url(node))
        if old is None:
            return
        self.moves += 1
        self._synced_as_of = -math.inf
        self._writable_at = time.monotonic() + _HANDOVER_SECONDS
        for timeout in self._under_way:
            timeouts.expire(timeout)
        leaving = asyncio.create_task(old.close())
        self._leaving.add(leaving)
        leaving.add_done_callback(self._leaving.discard)

    @contextlib.asynccontextmanager
    async def _until_moved(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        async with asyncio.timeout(seconds) as timeout:
            self._under_way.add(timeout)
            try:
                yield timeout
            finally:
                self._under_way.discard(timeout)
