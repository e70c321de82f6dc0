"""Keeps workers running: processes here, and SSH connections to others."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kvclass.host.backoff import RandomPauses
from kvclass.jobs.worker.orders import STILL_HERE, STOP, StopRequests
from kvclass.jobs.worker.processes import describe_exit

LONGEST_SILENCE_SECONDS = 60  # A cut connection may never be closed.
JOBS_FAILED = os.EX_DATAERR  # How a worker ends that became idle after a job failed.

_HEARTBEAT_SECONDS = 10
_STEADY_SECONDS = 10
_MOST_FAILURES_UNTIL_IDLE = 3
_ABORT_SECONDS = 10


@dataclass
class Launch:
    label: str
    command: list[str]
    first_line: str = field(repr=False)  # Holds the token, which only a pipe keeps from others.


class _Slot:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.process: subprocess.Popen[bytes] | None = None
        self.start_at = 0.0
        self.pauses = RandomPauses(0.25, 60)
        self.failures = 0

    def start(self, env: Mapping[str, str]) -> None:
        self.start_at = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches only the supervisor.
        self.process = subprocess.Popen(
            self.launch.command, stdin=subprocess.PIPE, bufsize=0, env=env, start_new_session=True
        )
        self.tell(self.launch.first_line.encode() + b"\n")
        assert self.process.stdin
        os.set_blocking(self.process.stdin.fileno(), False)

    def tell(self, order: bytes) -> None:
        if self.process and self.process.stdin and not self.process.stdin.closed:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.write(order)

    def hang_up(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()


class Supervisor:
    def __init__(
        self,
        launches: Sequence[Launch],
        env: Mapping[str, str],
        orders: StopRequests,
        until_idle: bool,
        say: Callable[[str], None],
    ) -> None:
        self._slots = [_Slot(launch) for launch in launches]
        self._env, self._orders, self._until_idle, self._say = env, orders, until_idle, say
        self._gave_up = False
        self.jobs_failed = False

    def run(self) -> bool:
        """False if it gave up on any worker."""
        heartbeat = 0.0
        try:
            while self._slots and not self._orders.stopping:
                for slot in self._slots[:]:
                    self._tend(slot)
                heartbeat = self._repeat(STILL_HERE, heartbeat)
            if self._is_any_running() and not self._orders.aborting:
                self._say("stopping after the running jobs; a second signal kills them")
            heartbeat = 0.0
            while self._is_any_running() and not self._orders.aborting:
                heartbeat = self._repeat(STOP, heartbeat)
        finally:
            self._abort()
        return not self._gave_up

    def _repeat(self, order: bytes, due: float) -> float:
        if time.monotonic() >= due:
            due = time.monotonic() + _HEARTBEAT_SECONDS
            for slot in self._slots:
                slot.tell(order)
        time.sleep(0.05)
        return due

    def _is_any_running(self) -> bool:
        return any(slot.process and slot.process.poll() is None for slot in self._slots)

    def _tend(self, slot: _Slot) -> None:
        if slot.process is None:
            if time.monotonic() >= slot.start_at:
                slot.start(self._env)
            return
        if (status := slot.process.poll()) is None or self._orders.stopping:
            return
        slot.hang_up()
        slot.process = None
        if status in (0, JOBS_FAILED) and self._until_idle:
            self.jobs_failed |= status == JOBS_FAILED
            self._slots.remove(slot)
            return
        # One that was killed says nothing about the next one's chances.
        if status < 0 or time.monotonic() - slot.start_at > _STEADY_SECONDS:
            slot.pauses.reset()
            slot.failures = 0
        slot.failures += 1
        ending = f"{slot.launch.label} {describe_exit(status)}"
        hopeless = self._until_idle and slot.failures >= _MOST_FAILURES_UNTIL_IDLE
        if status == os.EX_CONFIG or hopeless:
            self._say(f"{ending}; giving up on it")
            self._slots.remove(slot)
            self._gave_up = True
        else:
            seconds = slot.pauses.next()
            slot.start_at = time.monotonic() + seconds
            self._say(f"{ending}; starting it again in {seconds:.1f} s")

    def _abort(self) -> None:
        for slot in self._slots:
            slot.hang_up()
        deadline = time.monotonic() + _ABORT_SECONDS
        for slot in self._slots:
            if slot.process:
                try:
                    slot.process.wait(max(0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    slot.process.kill()
                    slot.process.wait()
