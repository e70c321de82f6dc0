"""Facts as they are stored: one compressed line for each top-level fact."""

import functools
from collections.abc import Iterator, Mapping

import orjson
import zstandard

from kvclass.errors import KvclassError
from kvclass.values import Json

_FORMAT = b"\x01"
_DECOMPRESSOR = zstandard.ZstdDecompressor()


def pack(facts: Mapping[str, Json]) -> bytes:
    if isinstance(facts, Packed):
        return facts.blob
    lines = (b"\n%b\t%b" % (orjson.dumps(key), orjson.dumps(value)) for key, value in facts.items())
    return _FORMAT + zstandard.compress(b"".join(lines) + b"\n")


def unpack(blob: bytes) -> dict[str, Json]:
    return dict(Packed(blob))


class Packed(Mapping[str, Json]):
    """Parses only the facts that are asked for."""

    def __init__(self, blob: bytes) -> None:
        if not blob.startswith(_FORMAT):
            raise KvclassError("these facts were stored by a newer kvclass")
        self.blob = blob
        self.size = zstandard.frame_content_size(blob[1:20])  # Of the text.

    @functools.cached_property
    def _text(self) -> bytes:
        return _DECOMPRESSOR.decompress(self.blob[1:])

    def __bool__(self) -> bool:
        return self.size > len(b"\n")

    def __contains__(self, key: object) -> bool:
        return b"\n%b\t" % orjson.dumps(key) in self._text

    def __getitem__(self, key: str) -> Json:
        head = b"\n%b\t" % orjson.dumps(key)
        start = self._text.find(head)
        if start < 0:
            raise KeyError(key)
        return orjson.loads(self._text[start + len(head) : self._text.index(b"\n", start + 1)])

    def __iter__(self) -> Iterator[str]:
        return (orjson.loads(line.partition(b"\t")[0]) for line in self._text.split(b"\n")[1:-1])

    def __len__(self) -> int:
        return self._text.count(b"\n") - 1
