"""Facts as they are stored: those from Puppet and those from the host's agent, in one value.

Each source has a compressed part with one line for each top-level fact. Puppet's comes first, so
on a shared name it is the one that is found.
"""

import functools
import struct
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import orjson
import zstandard

from kvclass.errors import KvclassError
from kvclass.model.values import Json

_UNSOURCED = b"\x01"  # Store format 1 has one part, from whoever sent facts last.
_FORMAT = b"\x02"
_HEAD = struct.Struct("<cdI")  # The format, the time of Puppet's facts, and their part's length.
_COMPRESSOR = zstandard.ZstdCompressor()
_DECOMPRESSOR = zstandard.ZstdDecompressor()


class _Parts(NamedTuple):
    puppet_time: float
    puppet: bytes  # A part is empty if its source has never sent facts.
    agent: bytes

    @classmethod
    def of(cls, blob: bytes) -> "_Parts":
        if blob.startswith(_UNSOURCED):
            return cls(0, b"", blob[1:])
        if not blob.startswith(_FORMAT):
            raise KvclassError("these facts were stored by a newer kvclass")
        _, puppet_time, length = _HEAD.unpack_from(blob)
        return cls(puppet_time, blob[_HEAD.size : _HEAD.size + length], blob[_HEAD.size + length :])

    def joined(self) -> bytes:
        return _HEAD.pack(_FORMAT, self.puppet_time, len(self.puppet)) + self.puppet + self.agent


def pack(facts: Mapping[str, Json], puppet_time: float | None = None) -> bytes:
    """With `puppet_time` they are Puppet's, as of then. Otherwise they are the agent's."""
    if isinstance(facts, Packed) and len(facts.parts) == 1:
        [part] = facts.parts
    else:
        texts = zip(map(orjson.dumps, facts), map(orjson.dumps, facts.values()), strict=True)
        part = _COMPRESSOR.compress(b"\n".join((b"", *map(b"\t".join, texts), b"")))
    parts = _Parts(0, b"", part) if puppet_time is None else _Parts(puppet_time, part, b"")
    return parts.joined()


def combined(stored: bytes | None, packed: bytes) -> bytes:
    """`packed` replaces the stored facts of its own source, unless those are newer."""
    if stored is None:
        return packed
    old, new = _Parts.of(stored), _Parts.of(packed)
    if new.agent:
        return old._replace(agent=new.agent).joined()
    # A time that is still to come is from a wrong clock, and must not hold back later facts.
    if new.puppet_time < old.puppet_time <= time.time():
        return stored
    # Only Puppet adds this fact. As the agent's, facts that Puppet has dropped would stay for good.
    if stored.startswith(_UNSOURCED) and "clientcert" in Packed(stored):
        return packed
    return new._replace(agent=old.agent).joined()


def unpack(blob: bytes) -> dict[str, Json]:
    return dict(Packed(blob))


class Packed(Mapping[str, Json]):
    """Parses only the facts that are asked for."""

    def __init__(self, blob: bytes) -> None:
        _, *parts = _Parts.of(blob)
        self.parts = [part for part in parts if part]
        self.size = sum(map(zstandard.frame_content_size, self.parts))  # Of the text.

    @functools.cached_property
    def _text(self) -> bytes:
        return b"".join(map(_DECOMPRESSOR.decompress, self.parts))

    def __bool__(self) -> bool:
        return self.size > len(self.parts)  # A part without facts is one newline.

    def __contains__(self, key: object) -> bool:
        return b"\n%b\t" % orjson.dumps(key) in self._text

    def __getitem__(self, key: str) -> Json:
        head = b"\n%b\t" % orjson.dumps(key)
        start = self._text.find(head)
        if start < 0:
            raise KeyError(key)
        return orjson.loads(self._text[start + len(head) : self._text.index(b"\n", start + 1)])

    def __iter__(self) -> Iterator[str]:
        return map(orjson.loads, self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> dict[bytes, None]:
        return dict.fromkeys(line.partition(b"\t")[0] for line in self._text.split(b"\n") if line)
