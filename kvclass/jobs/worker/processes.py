"""Handlers' processes, each under a keeper that can end it with all its children."""

import contextlib
import io
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kvclass.jobs.task import Finished, HandlerError
from kvclass.jobs.worker.text import Capture

CREDENTIALS = (
    "KVCLASS_ADMIN_TOKEN",
    "KVCLASS_CERT",
    "KVCLASS_KEY",
    "KVCLASS_OIDC_CLIENT_SECRET",
    "KVCLASS_REDIS",
    "KVCLASS_TLS_KEY",
    "KVCLASS_TOKEN",
    "KVCLASS_TOKEN_FILE",
)

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_MOST_STREAM_BYTES = 16 * 1024 * 1024  # Configurators parse what their tools print.
_LOOK_MS = 100
_CHUNK_BYTES = 65_536
_MOST_PIPE_CHUNKS = 16  # A pipe holds no more; a child that was left running may write for ever.


class Stopped(HandlerError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.output = ""


class Limit:
    """`veto` gives a reason once the job must not go on."""

    def __init__(self, seconds: float, veto: Callable[[], str | None]) -> None:
        self._seconds, self._veto = seconds, veto
        self._deadline = time.monotonic() + seconds

    def check(self) -> None:
        if reason := self._veto():
            raise Stopped(reason)
        if time.monotonic() >= self._deadline:
            raise Stopped(f"timed out after {self._seconds:g} s")


class Streams:
    """Feeds and reads a process's pipes without blocking on any."""

    def __init__(self, readers: dict[int, Callable[[bytes], None]]) -> None:
        self._readers = readers
        self._poll = select.poll()
        self._unsent = memoryview(b"")
        self._target = -1
        self._when_sent: Callable[[], None] | None = None
        self.ended: set[int] = set()
        for pipe in readers:
            os.set_blocking(pipe, False)
            self._poll.register(pipe, select.POLLIN)

    def send(self, pipe: int, data: bytes, then: Callable[[], None] | None = None) -> None:
        os.set_blocking(pipe, False)
        self._target, self._unsent, self._when_sent = pipe, memoryview(data), then
        self._poll.register(pipe, select.POLLOUT)
        self._write()

    def step(self) -> None:
        for pipe, _ in self._poll.poll(_LOOK_MS):
            if pipe == self._target:
                self._write()
            else:
                self._read(pipe)

    def drain(self, pipe: int) -> None:
        for _ in range(_MOST_PIPE_CHUNKS):
            if pipe in self.ended or not self._read(pipe):
                return

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._target, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._target)
            self._target = -1
            if self._when_sent:
                self._when_sent()

    def _read(self, pipe: int) -> bool:
        try:
            chunk = os.read(pipe, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        except ConnectionResetError:
            chunk = b""
        if chunk:
            self._readers[pipe](chunk)
        else:
            self._poll.unregister(pipe)
            self.ended.add(pipe)
        return bool(chunk)


class Kept:
    """A running command. With `leave_children`, what it started outlives an end of its own."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        on_stdout: Callable[[bytes], None],
        on_stderr: Callable[[bytes], None],
        *,
        grace: float,
        leave_children: bool,
        hold: Sequence[int] = (),
    ) -> None:
        self._name = command[0]
        clean = {name: value for name, value in os.environ.items() if name not in CREDENTIALS}
        words = [str(word) for word in command]
        added = {str(name): str(value) for name, value in env.items()}
        (self.stdout, stdout), (self.stderr, stderr) = _pipe(), _pipe()
        pipes = [self.stdout.fileno(), self.stderr.fileno()]
        order = marshal.dumps(
            (words, clean | added, str(cwd), float(grace), leave_children, pipes, list(hold))
        )
        self._line, theirs = socket.socketpair()
        with theirs, stdout, stderr:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                bufsize=0,
                env=clean,
                pass_fds=[theirs.fileno(), *pipes, *hold],
                start_new_session=True,
            )
        self._line.sendall(order)
        assert self._keeper.stdin
        self.stdin = self._keeper.stdin
        self._outcome = bytearray()
        self.streams = Streams(
            {
                self.stdout.fileno(): on_stdout,
                self.stderr.fileno(): on_stderr,
                self._line.fileno(): self._outcome.extend,
            }
        )

    @property
    def has_ended(self) -> bool:
        return self._line.fileno() in self.streams.ended

    def is_running(self) -> bool:
        return self._keeper.poll() is None

    def wait(self, limit: Limit, is_done: Callable[[], bool] = lambda: False) -> None:
        """Until the command ends, or `is_done`. Raises Stopped once the limit has ended it."""
        try:
            while not self.has_ended and not is_done():
                limit.check()
                self.streams.step()
        except Stopped:
            with contextlib.suppress(OSError):
                self._line.send(b"t")
            while not self.has_ended:
                self.streams.step()
            raise
        finally:
            self.streams.drain(self.stdout.fileno())
            self.streams.drain(self.stderr.fileno())

    def returncode(self) -> int:
        outcome = marshal.loads(self._outcome) if self._outcome else -signal.SIGKILL.value
        if isinstance(outcome, str):
            raise HandlerError(f"cannot start {self._name}: {outcome}")
        return int(outcome)

    def close(self) -> None:
        """Ends what is still running."""
        for end in (self._line, self.stdin, self.stdout, self.stderr):
            end.close()
        self._keeper.wait()


def _pipe() -> tuple[io.FileIO, io.FileIO]:
    reader, writer = os.pipe()
    return io.FileIO(reader), io.FileIO(writer, "w")


def run(
    command: Sequence[str],
    env: Mapping[str, str],
    stdin: str,
    cwd: Path,
    grace: float,
    limit: Limit,
    hold: Sequence[int] = (),
) -> Finished:
    if not command:
        raise HandlerError("the command is empty")
    limit.check()
    stdout, stderr = Capture(_MOST_STREAM_BYTES), Capture(_MOST_STREAM_BYTES)
    process = Kept(
        command, env, cwd, stdout.add, stderr.add, grace=grace, leave_children=True, hold=hold
    )
    with contextlib.closing(process):
        data = stdin.encode(errors="replace")
        process.streams.send(process.stdin.fileno(), data, then=process.stdin.close)
        try:
            process.wait(limit)
        except Stopped as stopped:
            stopped.output = stdout.text() + stderr.text()
            raise
        return Finished(process.returncode(), stdout.text(), stderr.text())


def describe_exit(returncode: int) -> str:
    if returncode >= 0:
        return f"exited with status {returncode}"
    return f"was ended by signal {-returncode} ({signal.strsignal(-returncode)})"
