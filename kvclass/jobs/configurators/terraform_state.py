"""A host's Terraform state, on its way from the gateway to the tool and back.

The tool writes to a folder that outlives the job, and that is removed only once the gateway has
what is in it. So a killed worker or a failed upload leaves the state for the next run there.
"""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from kvclass.errors import KvclassError, Unavailable
from kvclass.jobs.client import Jobs, sha256
from kvclass.jobs.task import HandlerError, Task
from kvclass.model.values import Json

GRACE_SECONDS = 30  # For the tool to finish the calls under way, and write what they made.

_LOCK_SECONDS = GRACE_SECONDS + 10
_PAUSES_SECONDS = (0.2, 0.5, 1, 2, 4, 8, 15, 30)


class State:
    def __init__(self, task: Task, name: str, folder: Path, lock: int) -> None:
        self._jobs, self._job, self._name = Jobs(task.client), task.job, name
        self.path = folder / "terraform.tfstate"
        self._origin = folder / "origin"  # The SHA-256 of the state that the file grew from.
        self._mark = f"applying:{sha256(name.encode())}"  # Kept by the gateway, as a state is.
        self.lock = lock
        self.note = ""
        try:
            self._stored = self._jobs.state(self._job, name) or b""
        except KvclassError as error:
            raise HandlerError(f"cannot fetch the state, so nothing was run: {error}") from None
        if not (self._read() and self.is_unsaved and self._resume()):
            self.path.unlink(missing_ok=True)
            self._origin.write_text(sha256(self._stored))
            self.path.write_bytes(self._stored)

    @property
    def exists(self) -> bool:
        return bool(self._read())

    @property
    def is_unsaved(self) -> bool:
        return self._read() not in (b"", self._stored)

    def outputs(self) -> dict[str, Json]:
        listed = (_parsed(self._read()) or {}).get("outputs", {})
        return {name: output["value"] for name, output in listed.items()}

    def save(self) -> None:
        if not self.is_unsaved:
            return
        data = self._read()
        try:
            if _parsed(data) is None:
                raise KvclassError("the file was cut short")
            _persist(lambda: self._jobs.put_state(self._job, self._name, data))
        except KvclassError as error:
            raise HandlerError(
                f"cannot save the state: {error}. It is kept on {socket.gethostname()} in "
                f"{self.path}, and the next run there sends it"
            ) from None
        self._stored = data
        self._origin.write_text(sha256(data))

    @contextlib.contextmanager
    def applying(self) -> Iterator[None]:
        """Saves it before and after. Until then, the job cannot start again on another machine."""
        here = {
            "job": self._job["job_id"],
            "place": f"{socket.gethostname()}:{self.path.parents[1]}",
        }
        try:
            mark = _parsed(self._jobs.state(self._job, self._mark) or b"") or {}
            if mark.get("job") == here["job"] and mark != here and not self.is_unsaved:
                raise HandlerError(
                    f"an attempt at {mark['place']} may have made resources that the gateway's "
                    "state lacks, so nothing was run. Retry the job there; if that machine is "
                    "gone, delete the job and run the queue for this host"
                )
            self._jobs.put_state(self._job, self._mark, json.dumps(here).encode())
        except KvclassError as error:
            raise HandlerError(f"cannot mark the state, so nothing was run: {error}") from None
        self.save()  # What an earlier run left.
        try:
            yield
        finally:
            self.save()
            with contextlib.suppress(KvclassError):  # One that stays holds back only this job.
                self._jobs.delete_state(self._job, self._mark)

    def delete(self) -> None:
        try:
            _persist(lambda: self._jobs.delete_state(self._job, self._name))
        except KvclassError as error:
            raise HandlerError(f"all is destroyed, but the empty state stays: {error}") from None

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _resume(self) -> bool:
        """Takes up what an earlier run left, unless another worker has moved the state since."""
        origin = self._origin.read_text() if self._origin.exists() else None
        if origin == sha256(self._stored) and _parsed(self._read()) is not None:
            self.note = "Going on from the state that an earlier run could not save.\n"
            return True
        aside = self.path.rename(f"{self.path.parent}.{time.time_ns()}.tfstate")
        self.note = (
            "Warning: an earlier run left a state that is damaged, or that the gateway's does not "
            f"lead to. It may list resources that nothing manages now: {aside} on "
            f"{socket.gethostname()}\n"
        )
        return False


@contextlib.contextmanager
def checked_out(task: Task, name: str) -> Iterator[State]:
    key = json.dumps([task.client._transport.url, task.job["queue"], task.job["host"], name])
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    folder = Path(home, "kvclass/terraform", sha256(key.encode())[:32]).absolute()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(folder) as lock:
        state = State(task, name, folder, lock)
        try:
            yield state
        finally:
            if not state.is_unsaved:
                shutil.rmtree(folder)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """The lease is the lock, but the tool of an attempt that lost it may still be stopping."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with contextlib.ExitStack() as held:
            try:
                folder.mkdir(mode=0o700, exist_ok=True)
                lock = os.open(folder, os.O_RDONLY)
                held.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_ours = os.path.samestat(os.fstat(lock), folder.stat())
            except (BlockingIOError, FileNotFoundError):  # Its holder removes it when done.
                is_ours = False
            if is_ours:
                yield lock
                return
        time.sleep(0.1)
    raise HandlerError("an earlier attempt is still at work on this state")


def _parsed(data: bytes) -> dict[str, Json] | None:
    try:
        document = json.loads(data)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _persist(write: Callable[[], None]) -> None:
    for pause in _PAUSES_SECONDS:
        with contextlib.suppress(Unavailable):
            return write()
        time.sleep(pause)
    return write()
