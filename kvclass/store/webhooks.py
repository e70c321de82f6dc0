"""Webhooks and their waiting messages, as Redis holds them. lua/webhooks.lua says how."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import orjson

from kvclass.model.nodes import Document
from kvclass.store.records import Head
from kvclass.store.server import as_hash
from kvclass.store.store import Store

STEPS_PER_READ = 200


class Settings(msgspec.Struct, frozen=True):
    url: str
    secret: str
    classes: tuple[str, ...] = msgspec.field(default=(), name="class")
    node: tuple[str, ...] = ()
    event: tuple[str, ...] = ()
    format: str = "json"
    paused: bool = False


class State(msgspec.Struct, frozen=True):
    since: int = -1  # The last revision before the webhook was made.
    delivered: int = 0
    last_delivered: float | None = None
    dropped: int = 0
    failures: int = 0
    error: str | None = None
    retry_at: float = 0


class Webhook(NamedTuple):
    name: str
    settings: Settings
    state: State
    waiting: int

    def is_due(self, now: float) -> bool:
        return bool(self.waiting) and not self.settings.paused and self.state.retry_at <= now


class Overview(NamedTuple):
    """As of one moment."""

    now: float
    webhooks: dict[str, Webhook]
    head: Head
    cursor: bytes
    steps: list[bytes]

    @property
    def done(self) -> Head:
        """How far history has been turned into messages."""
        return Head.parse(*(self.cursor or b"none 0-none").split())


def _webhook(name: str, settings: bytes, flat: list[bytes], waiting: int) -> Webhook:
    state = {key.decode(): text.decode() for key, text in as_hash(flat).items()}
    return Webhook(
        name,
        msgspec.json.decode(settings, type=Settings),
        msgspec.convert(state, State, strict=False),
        waiting,
    )


class WebhookStore:
    def __init__(self, store: Store) -> None:
        self._store, self._functions = store, store.functions

    async def exist(self) -> bool:
        return bool(await self._store.link.read("EXISTS", f"{self._store.prefix}:webhooks"))

    async def overview(self) -> Overview:
        now, rows, store, position, cursor, steps = await self._functions.read("kvclass_webhooks")
        found = {name.decode(): _webhook(name.decode(), *rest) for name, *rest in sorted(rows)}
        return Overview(float(now), found, Head.parse(store, position), cursor or b"", steps)

    async def all(self) -> dict[str, Webhook]:
        return (await self.overview()).webhooks

    async def put(self, name: str, settings: Settings) -> None:
        await self._functions.write("kvclass_webhook_put", name, msgspec.json.encode(settings))

    async def delete(self, name: str) -> None:
        await self._functions.write("kvclass_webhook_delete", name)

    async def add(self, name: str, message: Document, if_full: Document) -> None:
        texts = orjson.dumps(message), orjson.dumps(if_full)
        await self._functions.write("kvclass_webhook_test", name, *texts)

    async def advance(
        self,
        seen: Overview,
        to: Head,
        messages: Iterable[tuple[str, Document]],
        if_full: Document,
        *,
        steps: int = 0,
        is_gap: bool = False,
    ) -> None:
        """Stores the messages and moves the cursor, unless it has moved since it was `seen`."""
        await self._note(
            "kvclass_webhook_advance",
            *(seen.cursor, f"{to.store} {to.position}", seen.steps[0] if steps else "", steps),
            *(int(is_gap), orjson.dumps(if_full)),
            *(part for name, message in messages for part in (name, orjson.dumps(message))),
        )

    async def due(self, name: str) -> tuple[Webhook, bytes] | None:
        """With its first message, if that is to be sent now."""
        now, settings, state, message = await self._functions.read("kvclass_webhook_next", name)
        webhook = settings and _webhook(name, settings, state, bool(message))
        return (webhook, message) if webhook and webhook.is_due(float(now)) else None

    async def delivered(self, name: str, message: bytes) -> None:
        await self._note("kvclass_webhook_sent", name, message)

    async def failed(self, name: str, message: bytes, error: str, pause: float) -> None:
        await self._note("kvclass_webhook_sent", name, message, error, pause)

    async def take_lease(self, name: str, owner: str, seconds: float) -> bool:
        return bool(await self._note("kvclass_webhook_lease", name, owner, int(seconds * 1000)))

    async def _note(self, function: str, *arguments: object) -> Any:
        """Waits for no disk or replica: losing it only repeats a message."""
        return await self._functions.write(function, *arguments, replicated=False)
