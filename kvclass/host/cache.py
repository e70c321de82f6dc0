"""The last good answers, one file each. A file's time of change is when it was last confirmed.

Answers are not kept apart by gateway, so the copy still serves after the URL has changed. Its label
names the store that gave it.
"""

from __future__ import annotations

import os
import stat
import sys
import time

from kvclass.host.transport import quote

_LONGEST_FILE_NAME = 200
_MOST_SYNCED_ALONE = 20
_DRAFT = ".draft-"
_LONGEST_WRITE_SECONDS = 3600


def default_folder() -> str:
    if os.geteuid() == 0:
        return "/var/cache/kvclass"
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "kvclass")


class Cache:
    """`form` is the kind of answer, such as "enc". Every method may raise OSError."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def read(self, form: str, name: str) -> tuple[bytes, float, str]:
        """The answer, its age in seconds, and the store that gave it, if that is known."""
        self._check_folder()
        key = _key(form, name)
        path = self._path(key)
        content, changed = _read(path)
        label, _, answer = content.partition(b"\n")
        store = b"".join(label.split()[3:]).decode(errors="replace")
        if content != _label(key, answer, store) + answer:
            raise OSError(f"{path} is damaged")
        return answer, max(0.0, time.time() - changed), store

    def write(self, form: str, name: str, answer: bytes, store: str = "") -> None:
        self._make_folder()
        try:
            self.write_all(form, {name: answer}, store)
        except OSError:
            self.drop(form, name)  # It is no longer the last answer.
            raise

    def write_all(self, form: str, answers: dict[str, bytes], store: str = "") -> None:
        """By name. Each file is on disk before it takes the place of the old one."""
        self._make_folder()
        drafts: dict[str, str] = {}
        start = os.path.join(self.folder, f"{_DRAFT}{os.urandom(8).hex()}")
        try:
            for name, answer in answers.items():
                key = _key(form, name)
                path, content = self._path(key), _label(key, answer, store) + answer
                if _holds(path, content):
                    os.utime(path)
                else:
                    draft = f"{start}-{len(drafts)}"
                    drafts[draft] = path
                    _create(draft, content)
            _sync(list(drafts))
            for draft, path in drafts.items():
                os.replace(draft, path)
        except BaseException:
            for draft in drafts:
                _remove(draft)
            raise

    def drop(self, form: str, name: str) -> None:
        _remove(self._path(_key(form, name)))

    def drop_old_drafts(self) -> None:
        """Those of a writer that was killed."""
        for name in os.listdir(self.folder):
            if name.startswith(_DRAFT):
                path = os.path.join(self.folder, name)
                try:
                    if time.time() - os.lstat(path).st_mtime > _LONGEST_WRITE_SECONDS:
                        os.unlink(path)
                except OSError:
                    continue  # Its writer has finished meanwhile, or it is not ours to remove.

    def _make_folder(self) -> None:
        os.makedirs(self.folder, 0o700, exist_ok=True)
        self._check_folder()

    def _check_folder(self) -> None:
        if os.stat(self.folder).st_uid not in (0, os.geteuid()):
            raise PermissionError(f"{self.folder} belongs to another user")

    def _path(self, key: str) -> str:
        if len(key) > _LONGEST_FILE_NAME:
            import hashlib

            key = f"{key[:100]}+{hashlib.sha256(key.encode()).hexdigest()}"
        return os.path.join(self.folder, key)


def _key(form: str, name: str) -> str:
    """All spellings of a node's name share a copy, as they share the node."""
    folded = quote(name[:-1] if name.endswith(".") else name).lower()
    return f"{quote(form)}+{folded}"


def _label(key: str, answer: bytes, store: str) -> bytes:
    """A file's first line, which gives away one that was cut short or renamed."""
    return f"# {key} {len(answer)} {store}".rstrip().encode() + b"\n"


def _read(path: str) -> tuple[bytes, float]:
    """The content, and the time of change."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        status = os.fstat(file.fileno())
        if status.st_uid != os.geteuid():
            raise PermissionError(f"{path} belongs to another user")
        if not stat.S_ISREG(status.st_mode) or status.st_mode & 0o022:
            raise PermissionError(f"{path} is not a file that only its owner can change")
        return file.readall(), status.st_mtime


def _holds(path: str, content: bytes) -> bool:
    try:
        return _read(path)[0] == content
    except OSError:
        return False


def _create(path: str, content: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)


def _sync(paths: list[str]) -> None:
    """Linux can sync a file system, which for many files is far quicker than syncing each."""
    is_whole = sys.platform == "linux" and len(paths) > _MOST_SYNCED_ALONE
    for path in paths[:1] if is_whole else paths:
        with open(path, "rb", 0) as file:
            if is_whole:
                import ctypes

                if ctypes.CDLL(None, use_errno=True).syncfs(file.fileno()):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            os.fsync(file.fileno())


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return
