"""The backup file: gzip JSON Lines between a header and a checksum. See docs/backup.md."""

import base64
import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson

from kvclass.errors import Invalid, Malformed
from kvclass.model.nodes import Document
from kvclass.store.library import STORE_FORMAT

FORMAT = 1

_LINE_BYTES = 256 * 1024 * 1024
_GZIP = 31


def pack(data: bytes) -> str | Document:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def unpack(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])


class Writer:
    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._gzip = zlib.compressobj(3, wbits=_GZIP)

    def add(self, records: Iterable[Document]) -> bytes:
        lines = b"".join(orjson.dumps(record) + b"\n" for record in records)
        self._digest.update(lines)
        return self._gzip.compress(lines)

    def finish(self) -> bytes:
        return self.add([{"sha256": self._digest.hexdigest()}]) + self._gzip.flush()


def read(file: IO[bytes]) -> Iterator[Document]:
    """The header, then each record. Only reaching the end shows that the file is sound."""
    file.seek(0)
    digest = hashlib.sha256()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as lines:
            for number, line in enumerate(iter(lambda: lines.readline(_LINE_BYTES), b"")):
                record = orjson.loads(line)
                if not isinstance(record, dict):
                    raise Malformed(f"line {number + 1} of the backup is not a record")
                if number == 0:
                    _check_header(record)
                if "sha256" in record:
                    if record["sha256"] != digest.hexdigest() or lines.read(1):
                        raise Malformed("the backup is corrupt: its checksum does not match")
                    return
                digest.update(line)
                yield record
    except EOFError:
        pass
    except (gzip.BadGzipFile, zlib.error, orjson.JSONDecodeError) as error:
        raise Malformed(f"the file is corrupt, or not a kvclass backup: {error}") from None
    raise Malformed("the backup is cut short")


def verify(file: IO[bytes]) -> Document:
    """The header of a file that is sound throughout."""
    records = read(file)
    header = next(records)
    for _ in records:
        pass
    return header


def _check_header(header: Document) -> None:
    for key, newest in (("kvclass_backup", FORMAT), ("store_format", STORE_FORMAT)):
        if not isinstance(header.get(key), int):
            raise Malformed("the file is not a kvclass backup")
        if header[key] > newest:
            raise Invalid(
                f"the backup is newer than this kvclass: its {key} is {header[key]}, "
                f"and this one reads up to {newest}; upgrade kvclass"
            )
    for key, kind in (("revision", int), ("tag", str), ("nodes", int), ("time", str)):
        if not isinstance(header.get(key), kind):
            raise Malformed(f"the backup's header lacks its {key}")
