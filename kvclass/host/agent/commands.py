"""Other programs, each in a process group of its own, so that all of it can be ended."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from typing import IO

from kvclass.host.failures import Failure

_GRACE_SECONDS = 10


class Commands:
    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._starting = threading.Lock()
        self._closed = False

    def run(self, label: str, command: list[str], seconds: float, most_bytes: int = 0) -> bytes:
        """With `most_bytes`, gives the output; without, the output is the agent's own."""
        deadline = time.monotonic() + seconds
        with self._starting:
            if self._closed:
                raise Failure(f"{label} was not started: the agent is stopping")
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if most_bytes else None,
                start_new_session=True,
            )
            self._running.add(process)
        try:
            output = _read(process.stdout, deadline, most_bytes) if process.stdout else b""
            if len(output) > most_bytes:
                _end(process)
                raise Failure(f"{label} printed more than {most_bytes} bytes")
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            _end(process)
            raise Failure(f"{label} did not finish in {seconds:g} s") from None
        finally:
            self._running.discard(process)
        if status:
            raise Failure(f"{label} failed with status {status}")
        return output

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for process in self._running.copy():
            _end(process)


def _read(pipe: IO[bytes], deadline: float, most_bytes: int) -> bytes:
    output = bytearray()
    with pipe:
        while len(output) <= most_bytes:
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([pipe], [], [], left)[0]:
                raise subprocess.TimeoutExpired("", 0)
            chunk = os.read(pipe.fileno(), 65_536)
            if not chunk:
                break
            output += chunk
    return bytes(output)


def _end(process: subprocess.Popen[bytes]) -> None:
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, ending)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
