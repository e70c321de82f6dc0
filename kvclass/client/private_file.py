"""Saving what may hold secrets."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file of mode 600, which takes the place of `path` only if the block succeeds."""
    import tempfile  # Slow to import, and most commands write no file.

    target = Path(os.path.realpath(path))
    handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".kvclass-", suffix=".part")
    try:
        with open(handle, "w+b") as file:
            yield file
            file.flush()
            os.fsync(handle)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
