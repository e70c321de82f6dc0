"""The folder that holds a private Redis, and the locks that keep it to one."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from kvclass.errors import KvclassError

LOCK_NAME = "serve.lock"
SOCKET_NAME = "redis.sock"
SOCKET_PATH_BYTES = 103  # On macOS. Linux allows four more.


class DataFolder(NamedTuple):
    path: Path
    socket: Path
    """Leads to the socket in `path`, and is short enough to connect to."""


@contextmanager
def claimed(path: Path) -> Iterator[DataFolder]:
    path = path.absolute()
    with ExitStack() as held:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(path.iterdir()):  # A folder with other uses keeps its permissions.
                path.chmod(0o700)
            lock = held.enter_context(open_private(path / LOCK_NAME))
            _become_owner(lock, path)
            socket = held.enter_context(short_way_to(path)) / SOCKET_NAME
        except OSError as error:
            raise KvclassError(f"cannot keep data in {path}: {error.strerror}") from None
        yield DataFolder(path, socket)


def open_private(path: Path) -> IO[bytes]:
    """For appending and reading. Child processes get it only if it is passed to them."""
    return open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def try_lock(file: IO[bytes]) -> bool:
    """The kernel frees the lock when its last holder ends, so there is never a stale one."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _become_owner(lock: IO[bytes], path: Path) -> None:
    if not try_lock(lock):
        lock.seek(0)
        owner = lock.read(20).decode(errors="replace").strip() or "unknown"
        raise KvclassError(
            f"another kvclass serve (process {owner}) is using {path}; "
            "stop it, or choose another folder with --data"
        )
    lock.truncate(0)
    lock.write(b"%d\n" % os.getpid())


@contextmanager
def short_way_to(path: Path) -> Iterator[Path]:
    if len(os.fsencode(path / SOCKET_NAME)) <= SOCKET_PATH_BYTES and str(path).isprintable():
        yield path
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # Better than a link where it exists: nothing is left behind, or swept out of /tmp.
        through_proc = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
        if through_proc.is_dir():
            yield through_proc
            return
        with tempfile.TemporaryDirectory(prefix="kvclass-", dir="/tmp") as folder:
            link = Path(folder, "data")
            link.symlink_to(path)
            yield link
    finally:
        os.close(descriptor)
