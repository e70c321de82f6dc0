"""The last good answers, one file each. A file's time of change is when it was last confirmed.

Answers are not kept apart by gateway, so the copy still serves after the URL has changed. Its label
names the store that gave it.
"""

from __future__ import annotations

import os
import stat
import time

from kvclass.host.transport import quote

_LONGEST_FILE_NAME = 200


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
        path = self._path(form, name)
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid != os.geteuid():
                raise PermissionError(f"{path} belongs to another user")
            if not stat.S_ISREG(status.st_mode) or status.st_mode & 0o022:
                raise PermissionError(f"{path} is not a file that only its owner can change")
            label, answer = file.readline(), file.read()
        store = b"".join(label.split()[3:]).decode(errors="replace")
        if label != _label(form, name, answer, store):
            raise OSError(f"{path} is damaged")
        return answer, max(0.0, time.time() - status.st_mtime), store

    def write(
        self, form: str, name: str, answer: bytes, keep_old: bool = False, store: str = ""
    ) -> None:
        path = self._path(form, name)
        if self._holds(form, name, answer, store):
            os.utime(path)
            return
        os.makedirs(self.folder, 0o700, exist_ok=True)
        self._check_folder()
        draft = os.path.join(self.folder, f".draft-{os.urandom(8).hex()}")
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(_label(form, name, answer, store) + answer)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
        except OSError:
            _remove(draft)
            if not keep_old:
                _remove(path)  # It is no longer the last answer.
            raise

    def drop(self, form: str, name: str) -> None:
        _remove(self._path(form, name))

    def _holds(self, form: str, name: str, answer: bytes, store: str) -> bool:
        try:
            held, _, giver = self.read(form, name)
        except OSError:
            return False
        return (held, giver) == (answer, store)

    def _check_folder(self) -> None:
        if os.stat(self.folder).st_uid not in (0, os.geteuid()):
            raise PermissionError(f"{self.folder} belongs to another user")

    def _path(self, form: str, name: str) -> str:
        key = _key(form, name)
        if len(key) > _LONGEST_FILE_NAME:
            import hashlib

            key = f"{key[:100]}+{hashlib.sha256(key.encode()).hexdigest()}"
        return os.path.join(self.folder, key)


def _key(form: str, name: str) -> str:
    """All spellings of a node's name share a copy, as they share the node."""
    folded = quote(name[:-1] if name.endswith(".") else name).lower()
    return f"{quote(form)}+{folded}"


def _label(form: str, name: str, answer: bytes, store: str) -> bytes:
    """A file's first line, which gives away one that was cut short or renamed."""
    return f"# {_key(form, name)} {len(answer)} {store}".rstrip().encode() + b"\n"


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return
