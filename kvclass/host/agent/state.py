"""What the agent must remember across restarts, in a private file."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import threading

from kvclass.host.cache import Cache
from kvclass.host.failures import Failure

_FORM = "agent"


class State:
    """`assigned`: the classes that it gave. `applied`: the digest that --on-change last saw."""

    def __init__(self, folder: str, name: str) -> None:
        self._files, self._name = Cache(folder), name
        self._saving = threading.Lock()
        self.assigned: frozenset[str] = frozenset()
        self.applied: str | None = None
        os.makedirs(folder, 0o700, exist_ok=True)
        self._claim(folder)
        try:
            saved = json.loads(self._files.read(_FORM, name)[0])
            self.assigned, self.applied = frozenset(saved["assigned"]), saved["applied"]
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Failure(f"cannot use the state in {folder}: {error}") from None

    def set_assigned(self, classes: frozenset[str]) -> None:
        with self._saving:
            self._save(classes, self.applied)

    def set_applied(self, digest: str) -> None:
        with self._saving:
            self._save(self.assigned, digest)

    def _save(self, assigned: frozenset[str], applied: str | None) -> None:
        if (assigned, applied) != (self.assigned, self.applied):
            record = json.dumps({"assigned": sorted(assigned), "applied": applied})
            self._files.write_all(_FORM, {self._name: record.encode()})
            self.assigned, self.applied = assigned, applied

    def _claim(self, folder: str) -> None:
        """The lock lasts as long as the process."""
        key = hashlib.sha256(os.fsencode(self._name.lower().rstrip("."))).hexdigest()[:16]
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        lock = os.open(os.path.join(folder, f"{key}.lock"), flags, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another agent for {self._name} is using {folder}") from None
