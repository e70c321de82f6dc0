"""Copies any Redis key to records and back, by its type and a piece at a time."""

import time
from collections.abc import AsyncIterator
from typing import Any

from redis.exceptions import ResponseError

from kvclass.errors import Invalid
from kvclass.model.nodes import Document
from kvclass.store.backup_file import pack, unpack
from kvclass.store.connection import Link
from kvclass.store.server import as_hash
from kvclass.store.store import BULK_SECONDS

_PIECE = 100
_KEYS_PER_READ = 100
_SHORT_BYTES = 64 * 1024
_SCANS = {"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}
_ADDS = {"string": "SET", "hash": "HSET", "set": "SADD", "zset": "ZADD", "list": "RPUSH"}


async def _read(link: Link, *command: Any) -> Any:
    return await link.read(*command, seconds=BULK_SECONDS)


async def scan(link: Link, prefix: str) -> AsyncIterator[list[bytes]]:
    """The keys under `prefix`. One may come twice."""
    cursor = None
    while cursor != b"0":
        cursor, keys = await _read(link, "SCAN", cursor or 0, "MATCH", f"{prefix}:*", "COUNT", 1000)
        if keys:
            yield keys


async def entries(link: Link, key: bytes | str, last: bytes | str) -> AsyncIterator[list[Document]]:
    first = b"-"
    while found := await _read(link, "XRANGE", key, first, last, "COUNT", _PIECE):
        yield [{"id": name.decode(), "item": list(map(pack, flat))} for name, flat in found]
        first = b"(" + found[-1][0]


async def dump(link: Link, keys: list[bytes]) -> AsyncIterator[tuple[bytes, Document]]:
    """Each key with each of its records. Most keys are one piece, so many are read at once."""
    for start in range(0, len(keys), _KEYS_PER_READ):
        some = keys[start : start + _KEYS_PER_READ]
        questions = [(command, key) for key in some for command in ("TYPE", "PEXPIRETIME")]
        told = await link.read_all(questions, BULK_SECONDS)
        found = [
            (key, kind.decode(), expires)
            for key, kind, expires in zip(some, told[::2], told[1::2], strict=True)
            if kind != b"none" and expires != -2
        ]
        questions = [_ask_piece(key, kind, 0) for key, kind, _ in found if kind in _ADDS]
        firsts = iter(await link.read_all(questions, BULK_SECONDS) if questions else ())
        for key, kind, expires in found:
            if kind == "stream":
                async for record in _dump_stream(link, key):
                    yield key, record
            elif kind in _ADDS:
                async for items in _pieces(link, key, kind, next(firsts)):
                    if items:
                        yield key, {"type": kind, "item": list(map(pack, items))}
            else:
                raise Invalid(f"the key {key!r} has the type {kind}, which a backup cannot hold")
            if expires > 0:
                yield key, {"type": "expiry", "at": expires}


def records_of(kind: str, items: list[bytes]) -> list[Document]:
    """As `dump` gives them, of a hash, a set or a sorted set that has been read whole."""
    pieces = (items[first : first + _PIECE] for first in range(0, len(items), _PIECE))
    return [{"type": kind, "item": list(map(pack, piece))} for piece in pieces]


def _ask_piece(key: bytes, kind: str, cursor: int | bytes) -> tuple[Any, ...]:
    if kind == "string":
        return "GETRANGE", key, 0, _SHORT_BYTES
    if kind == "list":
        return "LRANGE", key, 0, _PIECE
    return _SCANS[kind], key, cursor, "COUNT", _PIECE


async def _pieces(link: Link, key: bytes, kind: str, reply: Any) -> AsyncIterator[list[bytes]]:
    """`reply` has the first of them."""
    if kind == "string":
        # A long one is read alone, to bound memory. One that seems empty may be gone.
        value = reply if 0 < len(reply) <= _SHORT_BYTES else await _read(link, "GET", key)
        yield [] if value is None else [value]
    elif kind == "list":
        # A long one is read at once, since its items shift when the first is taken.
        items = reply if len(reply) <= _PIECE else await _read(link, "LRANGE", key, 0, -1)
        for first in range(0, len(items), _PIECE):
            yield items[first : first + _PIECE]
    else:
        yield reply[1]
        while reply[0] != b"0":
            reply = await _read(link, *_ask_piece(key, kind, reply[0]))
            yield reply[1]


async def _dump_stream(link: Link, key: bytes) -> AsyncIterator[Document]:
    # Groups are read first, so that a job taken meanwhile is repeated rather than lost.
    try:
        groups = [
            record
            for group in await _read(link, "XINFO", "GROUPS", key)
            async for record in _dump_group(link, key, as_hash(group))
        ]
        info = as_hash(await _read(link, "XINFO", "STREAM", key))
    except ResponseError:
        if await _read(link, "EXISTS", key):
            raise
        return  # Its queue was removed meanwhile.
    last = info[b"last-generated-id"]
    async for some in entries(link, key, last):
        yield {"type": "entries", "entry": some}
    yield {"type": "stream", "last": last.decode(), "added": info[b"entries-added"]}
    for record in groups:
        yield record


async def _dump_group(link: Link, key: bytes, group: dict[bytes, Any]) -> AsyncIterator[Document]:
    name = group[b"name"]
    consumers = await _read(link, "XINFO", "CONSUMERS", key, name)
    yield {
        "type": "group",
        "group": pack(name),
        "last": group[b"last-delivered-id"].decode(),
        "read": group.get(b"entries-read"),
        "consumer": [pack(as_hash(consumer)[b"name"]) for consumer in consumers],
    }
    first = b"-"
    while pending := await _read(link, "XPENDING", key, name, first, "+", _PIECE):
        now = int(time.time() * 1000)
        rows = [[job.decode(), pack(who), now - idle, count] for job, who, idle, count in pending]
        yield {"type": "pending", "group": pack(name), "entry": rows}
        first = b"(" + pending[-1][0]


def commands(key: bytes, record: Document) -> list[tuple[Any, ...]]:
    """What puts one record of `dump` back."""
    kind = record["type"]
    if kind in _ADDS:
        items = list(map(unpack, record["item"]))
        return [(_ADDS[kind], key, *(reversed(items) if kind == "zset" else items))]
    if kind == "expiry":
        return [("PEXPIREAT", key, record["at"])]
    if kind == "entries":
        return [("XADD", key, one["id"], *map(unpack, one["item"])) for one in record["entry"]]
    if kind == "stream":
        # A passing group is the way to make a stream without entries.
        made: list[tuple[Any, ...]] = [
            ("XGROUP", "CREATE", key, "passing", "$", "MKSTREAM"),
            ("XGROUP", "DESTROY", key, "passing"),
        ]
        if record["last"] != "0-0":
            made.append(("XSETID", key, record["last"], "ENTRIESADDED", record["added"]))
        return made
    if kind == "group":
        group = unpack(record["group"])
        read = () if record["read"] is None else ("ENTRIESREAD", record["read"])
        return [
            ("XGROUP", "CREATE", key, group, record["last"], *read),
            *(("XGROUP", "CREATECONSUMER", key, group, unpack(who)) for who in record["consumer"]),
        ]
    if kind == "pending":
        claim, options = ("XCLAIM", key, unpack(record["group"])), ("FORCE", "JUSTID")
        return [
            (*claim, unpack(who), 0, job, "TIME", since, "RETRYCOUNT", count, *options)
            for job, who, since, count in record["entry"]
        ]
    raise ValueError(f"unknown type {kind!r}")
