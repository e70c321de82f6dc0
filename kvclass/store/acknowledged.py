"""How much of a private Redis's append-only file has been acknowledged, noted beside that file.

Redis takes a file that has lost its end for one with a torn last write, and starts from the rest.
Only a record outside the file can tell the two apart.
"""

import contextlib
import fcntl
import os
import re
from pathlib import Path
from typing import NamedTuple

from kvclass.errors import KvclassError

_NAME = "acknowledged"
_FILES = "appendonlydir"
_LOG_NAME = re.compile(r"appendonly\.aof\.(\d+)\.incr\.aof")
_POSITION = re.compile(rb"\}:meta\r\n\$8\r\nposition\r\n\$\d+\r\n(\d+)-")


class _End(NamedTuple):
    """Each rewrite starts a file with the next number, so ends only ever rise."""

    number: int = 0
    size: int = 0


def note(folder: Path, revision: int | None = None) -> None:
    """Call it once Redis has synced a write. A note that is lost only leaves an older one."""
    # The write stands whatever happens here, such as a rewrite that removes the file just listed.
    with (
        contextlib.suppress(OSError),
        open(os.open(folder / _NAME, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file,
    ):
        fcntl.flock(file, fcntl.LOCK_EX)  # Each worker writes here.
        noted, end = _parse(file.read()), _end_of(folder)
        now = (end, noted[1] if revision is None else revision)
        if end >= noted[0] and now != noted:
            file.seek(0)
            file.write(b"%20d %20d %20d\n" % (*end, now[1]))


def refuse_loss(folder: Path) -> None:
    """Call it before Redis starts, since Redis would cut the file further and append to it."""
    record = folder / _NAME
    noted, revision = _parse(record.read_bytes() if record.exists() else b"")
    end = _end_of(folder)
    if end >= noted:
        return
    log = _log(folder, noted.number)
    if end.number < noted.number:
        missing = f"{log} is missing"
    else:
        missing = f"{log} lacks its last {noted.size - end.size:,} bytes"
        if kept := _POSITION.findall(log.read_bytes().rpartition(b"\r\nEXEC\r\n")[0]):
            missing += f", and ends at revision {int(kept[-1])}"
    raise KvclassError(
        f"acknowledged writes are lost: the store was at revision {revision}, but {missing}. "
        f"To restore: put back a whole copy of {folder}. Or run kvclass serve with a new --data "
        "folder and a --port that no host uses, kvclass restore a backup there, and serve that. "
        f"To accept the loss: remove {record}, and start again."
    )


def begin(folder: Path) -> None:
    """Call it once Redis has loaded the file, and so has dropped a torn last write."""
    record = folder / _NAME
    revision = _parse(record.read_bytes())[1] if record.exists() else 0
    record.unlink(missing_ok=True)
    note(folder, revision)


def _parse(text: bytes) -> tuple[_End, int]:
    found = re.fullmatch(rb" *(\d+) +(\d+) +(\d+)\n", text)
    number, size, revision = map(int, found.groups()) if found else (0, 0, 0)
    return _End(number, size), revision


def _log(folder: Path, number: int) -> Path:
    return folder / _FILES / f"appendonly.aof.{number}.incr.aof"


def _end_of(folder: Path) -> _End:
    """By the manifest, since Redis loads only what that lists."""
    try:
        manifest = (folder / _FILES / "appendonly.aof.manifest").read_text(errors="replace")
        number = max(map(int, _LOG_NAME.findall(manifest)), default=0)
        return _End(number, _log(folder, number).stat().st_size)
    except FileNotFoundError:
        return _End()
