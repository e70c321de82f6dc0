"""The whole store, to and from a file."""

import os
from typing import IO, Unpack, cast

from kvclass.client.base import BaseClient, with_query
from kvclass.client.replies import Unreachable
from kvclass.client.shapes import Document, WriteOptions
from kvclass.errors import Invalid


class BackupMethods(BaseClient):
    def backup(self, path: str | os.PathLike[str]) -> Document:
        """Writes a private file, which replaces `path` only when complete."""
        from pathlib import Path  # Slow to import, as is gzip.

        from kvclass.client.private_file import replacing

        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise Invalid(f"{path} is not a regular file")
        with replacing(target) as file:
            reply = self._transport.download("/backup", file)
            _require_complete(file)
        revision = int(reply.headers["x-kvclass-revision"])
        return {"revision": revision, "bytes": target.stat().st_size}

    def restore(self, path: str | os.PathLike[str], **options: Unpack[WriteOptions]) -> Document:
        """Replaces the whole store. One that has nodes needs `force`."""
        target = with_query("/restore", options)
        with open(path, "rb") as file:
            return cast(Document, self._transport.upload(target, file).json())


def _require_complete(packed: IO[bytes]) -> None:
    """A proxy can make a reply that was cut look whole."""
    import gzip
    import zlib

    packed.seek(0)
    try:
        with gzip.open(packed) as file:
            if file.seek(0, os.SEEK_END) == 0:
                raise EOFError("it is empty")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Unreachable(f"the backup did not arrive whole: {error}") from None
