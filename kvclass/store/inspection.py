"""Reads a store without trusting it, a little at a time, and mends it.

Keys are named without the store's prefix. Bytes that are not UTF-8 become surrogates.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

import orjson
from redis.exceptions import ResponseError

from kvclass.store.records import Note, Position
from kvclass.store.store import Damaged, Store

MENDS_PER_CALL = 20_000  # lua/repair.lua refuses more.
_ITEMS_PER_SCAN = 2000


class Mend(NamedTuple):
    """lua/repair.lua has the actions."""

    action: Literal["add", "remove", "forget", "stamp", "list", "drop", "quote", "reload"]
    key: str = ""
    item: str = ""


class RawNode(NamedTuple):
    node_id: str
    header: str
    classes: list[str]
    attributes: dict[str, str]
    rest: dict[str, str]
    readable: bool  # False when one of its keys has the wrong type.


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _texts(raws: list[bytes]) -> Iterator[str]:
    return map(bytes.decode, raws, repeat("utf-8"), repeat("surrogateescape"))


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _pairs(flat: list[bytes]) -> dict[str, str]:
    texts = _texts(flat)
    return dict(zip(texts, texts, strict=True))


class Inspection:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def type_of(self, key: str) -> str:
        return _text(await self._store.link.read("TYPE", self._full(key)))

    async def revision_agrees(self) -> bool:
        return bool(await self._store.functions.read("kvclass_inspect_revision"))

    async def key_types(self) -> AsyncIterator[tuple[str, str]]:
        async for keys, types in self._store.walk("kvclass_inspect_keys"):
            for key, found in zip(keys, types, strict=True):
                yield _text(key), _text(found)

    async def nodes(self) -> AsyncIterator[RawNode]:
        async for (nodes,) in self._store.walk("kvclass_inspect_nodes"):
            for name, header, *keys in nodes:
                readable = all(isinstance(content, list) for content in keys)
                classes, attributes, rest = keys if readable else ([], [], [])
                yield RawNode(
                    _text(name),
                    _text(header),
                    list(_texts(classes)),
                    _pairs(attributes),
                    _pairs(rest),
                    readable,
                )

    async def set_of(self, key: str) -> set[str]:
        found: set[str] = set()
        async for items in self._scan("SSCAN", key):
            found.update(_texts(items))
        return found

    async def hash_of(self, key: str) -> dict[str, str]:
        found: dict[str, str] = {}
        async for items in self._scan("HSCAN", key):
            found.update(_pairs(items))
        return found

    async def entries(self, node_ids: Sequence[str]) -> list[bytes | None]:
        try:
            return await self._store.entries(node_ids)
        except ResponseError as error:
            raise Damaged(str(error)) from None

    async def mend(self, mends: Sequence[Mend], position: Position, note: Note) -> Position:
        """One revision. Raises Outdated unless the store is at `position`."""
        arguments = [_raw(argument) for mend in mends for argument in mend]
        reply = await self._store.functions.write(
            "kvclass_repair", str(position), orjson.dumps(note._asdict()), *arguments
        )
        return Position.parse(reply.decode())

    def _full(self, key: str) -> bytes:
        return _raw(f"{self._store.prefix}:{key}")

    async def _scan(self, command: str, key: str) -> AsyncIterator[list[bytes]]:
        cursor = None
        while cursor != b"0":
            cursor, items = await self._store.link.read(
                command, self._full(key), cursor or 0, "COUNT", _ITEMS_PER_SCAN
            )
            yield items
