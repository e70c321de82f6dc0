"""Queues' files on a worker's disk. Nothing is trusted for having been there."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from kvclass.errors import Invalid
from kvclass.host import cache as host_cache
from kvclass.jobs.client import sha256
from kvclass.jobs.shapes import File, Manifest

_PREFIX = "kvworker-"
_MOST_FOLDERS = 64
_UNUSED_SECONDS = 30 * 24 * 3600

_Stamp = set[tuple[str, int, int, int, int]]


class Ready(NamedTuple):
    folder: Path
    handlers: list[str]
    stamp: _Stamp


def default_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME")
    return Path(f"{base}/kvclass" if base else host_cache.default_folder(), "worker")


def make_private(root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    for folder in (root, root / "file", root / "run"):
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise Invalid(f"others can change {folder}; give --cache-dir a folder of your own")


class Cache:
    """`file/` is shared by all workers. Each lays queues out in its own folder under `run/`."""

    def __init__(
        self,
        root: Path,
        fetch: Callable[[str], bytes],
        on_drop: Callable[[Path], None] = lambda _: None,
    ) -> None:
        make_private(root)
        self._files, self._fetch, self._on_drop = root.resolve() / "file", fetch, on_drop
        self._ready: dict[str, Ready] = {}  # The one used last comes last.
        runs = root.resolve() / "run"
        starting = _lock(runs, fcntl.LOCK_EX)
        try:
            self._tidy(runs)
            # Not in the cache: tools make sockets there, whose paths must be short.
            self.scratch = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._own = runs / self.scratch.name
            self._own.mkdir()
            # The lock on the scratch folder keeps systemd-tmpfiles from removing it when idle.
            self._locks = [_lock(folder, fcntl.LOCK_EX) for folder in (self._own, self.scratch)]
            (self._own / "scratch").symlink_to(self.scratch)
        finally:
            os.close(starting)

    def close(self) -> None:
        _remove_run(self._own)
        for lock in self._locks:
            os.close(lock)

    def ready(self, manifest: str) -> Ready:
        """A folder that anything has touched since it was verified is made anew."""
        ready = self._ready.pop(manifest, None)
        if ready and not _is_untouched(ready):
            self._drop(ready)
            ready = None
        if len(self._ready) >= _MOST_FOLDERS:
            self._drop(self._ready.pop(next(iter(self._ready))))
        self._ready[manifest] = ready = ready or self._lay_out(manifest)
        return ready

    def _drop(self, ready: Ready) -> None:
        self._on_drop(ready.folder)
        shutil.rmtree(ready.folder, ignore_errors=True)

    def _lay_out(self, sha: str) -> Ready:
        manifest = _read_manifest(self._content(sha))
        folder = Path(tempfile.mkdtemp(prefix=f"{sha[:8]}-", dir=self._own))
        try:
            for file in manifest["file"]:
                path = folder / file["path"]
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as written:
                    written.write(self._content(file["sha256"]))
                path.chmod(0o755 if file["executable"] else 0o644)
                # File times are coarse. Set back, they show even a write that follows at once.
                os.utime(path, (time.time() - 60,) * 2)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return Ready(folder, manifest["handler"], set(_stamps(str(folder))))

    def _content(self, sha: str) -> bytes:
        if not re.fullmatch("[0-9a-f]{64}", sha):
            raise Invalid(f"{sha!r:.80} is not a SHA-256")
        path = self._files / sha
        with contextlib.suppress(FileNotFoundError):
            if sha256(data := path.read_bytes()) == sha:
                os.utime(path)
                return data
        if sha256(data := self._fetch(sha)) != sha:
            raise Invalid(f"the file sent for {sha} has another SHA-256")
        with tempfile.NamedTemporaryFile(dir=self._files, delete=False) as partial:
            partial.write(data)
        os.replace(partial.name, path)
        return data

    def _tidy(self, runs: Path) -> None:
        """Removes what killed workers left, and files that none has used for long."""
        for run in runs.glob(f"{_PREFIX}*"):
            with contextlib.suppress(BlockingIOError, FileNotFoundError):
                os.close(_lock(run, fcntl.LOCK_EX | fcntl.LOCK_NB))
                _remove_run(run)
        for path in self._files.glob("[0-9a-f]" * 64):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                    path.unlink()


def _lock(folder: Path, how: int) -> int:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, how)
    except OSError:
        os.close(handle)
        raise
    return handle


def _remove_run(run: Path) -> None:
    with contextlib.suppress(OSError):
        if (scratch := (run / "scratch").readlink()).name == run.name:
            shutil.rmtree(scratch)
    shutil.rmtree(run, ignore_errors=True)


def _is_untouched(ready: Ready) -> bool:
    try:
        return set(_stamps(str(ready.folder))) == ready.stamp
    except OSError:
        return False


def _stamps(folder: str) -> Iterator[tuple[str, int, int, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            yield entry.path, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if entry.is_dir(follow_symlinks=False):
                yield from _stamps(entry.path)


def _read_manifest(data: bytes) -> Manifest:
    try:
        given = json.loads(data)
        files = [
            File(path=file["path"], sha256=str(file["sha256"]), executable=file["executable"])
            for file in given["file"]
        ]
        paths = {file["path"] for file in files}
        for path in paths:
            if "\0" in path or {"", ".", ".."} & set(path.split("/")):
                raise Invalid(f"the path {path!r} does not stay in the queue's folder")
        for handler in given["handler"]:
            if handler not in paths:
                raise Invalid(f"the handler {handler!r} is not among the queue's files")
        return Manifest(handler=list(given["handler"]), file=files)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise Invalid("the queue's list of files cannot be read; push it again") from None
