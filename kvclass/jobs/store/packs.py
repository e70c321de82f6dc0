"""The entries of jobs that are made together, compressed together: hosts are much alike."""

from collections.abc import AsyncIterator, Iterable
from typing import Any, NamedTuple

import orjson
import zstandard

from kvclass.access.secrets import redacted, without_secrets
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.jobs.shapes import Event
from kvclass.model.nodes import HOST, Entry

_JOBS_PER_PACK = 100
_BYTES_PER_PACK = 1024 * 1024

_compressor = zstandard.ZstdCompressor()
_decompressor = zstandard.ZstdDecompressor()


class Pack(NamedTuple):
    jobs: list[tuple[str, Event]]
    data: bytes  # For each job a line of JSON, with its host's entry before and after.


class Sides(NamedTuple):
    before: Graph | None
    after: Graph | None
    hidden: frozenset[str]


def _entry(graph: Graph | None, host: str, hidden: frozenset[str]) -> Entry | None:
    node = graph.nodes.get(host) if graph else None
    if graph is None or node is None or node.kind != HOST:
        return None
    # What `without_secrets` leaves, in `meta`, is masked.
    return redacted(hidden, without_secrets(hidden, graph.entry(node))[0])


async def packed(jobs: Iterable[tuple[str, Event]], sides: Sides) -> AsyncIterator[Pack]:
    some: list[tuple[str, Event]] = []
    text = bytearray()
    async for host, event in in_turns(jobs):
        entries = [_entry(graph, host, sides.hidden) for graph in (sides.before, sides.after)]
        some.append((host, event))
        text += orjson.dumps(entries, option=orjson.OPT_APPEND_NEWLINE)
        if len(some) == _JOBS_PER_PACK or len(text) >= _BYTES_PER_PACK:
            yield Pack(some, _compressor.compress(text))
            some, text = [], bytearray()
    if some:
        yield Pack(some, _compressor.compress(text))


def rows(data: bytes) -> list[bytes]:
    return _decompressor.decompress(data).split(b"\n")


def compressed(value: object) -> bytes:
    return _compressor.compress(orjson.dumps(value))


def expanded(data: bytes) -> Any:
    return orjson.loads(_decompressor.decompress(data))
