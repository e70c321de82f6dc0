"""The jobs that a worker holds, and the thread that tells the gateway about them."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from kvclass.errors import Forbidden, KvclassError, Unauthenticated, Unavailable
from kvclass.jobs.client import Jobs
from kvclass.jobs.shapes import Job, Report
from kvclass.jobs.worker.tasks import failed

_TICK_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 1
_LONGEST_HOLD_SECONDS = 1  # An unstarted job then goes back, for a worker that is free.
_REPORT_BYTES = 500_000


@dataclass(eq=False)
class Lease:
    job: Job
    renewed: float
    lost: bool = False

    def why_void(self) -> str | None:
        if self.lost:
            return "stopped: the gateway took the job from this worker"
        if time.monotonic() - self.renewed >= self.job["lease_seconds"]:
            return "stopped: the lease ran out while no gateway answered"
        return None


class Leases:
    def __init__(self, jobs: Jobs, worker: str, say: Callable[[str], None]) -> None:
        self._jobs, self._worker, self._say = jobs, worker, say
        self._changed = threading.Condition()
        self._wake = threading.Event()
        self._unstarted: deque[Lease] = deque()
        self._running: Lease | None = None
        self._reports: list[Report] = []
        self._returned: list[Job] = []
        self.failure: BaseException | None = None
        threading.Thread(target=self._keep_telling, daemon=True).start()

    def hold(self, claimed: list[Job]) -> None:
        now = time.monotonic()
        with self._changed:
            self._unstarted.extend(Lease(job, now) for job in claimed)

    def start_next(self) -> Lease | None:
        with self._changed:
            self._return_stale()
            self._running = self._unstarted.popleft() if self._unstarted else None
            return self._running

    def finish(self, report: Report) -> None:
        with self._changed:
            self._running = None
            self._reports.append(report)

    def give_back(self) -> None:
        """Returns to the gateway every job that has no report yet."""
        with self._changed:
            if self._running:
                self._unstarted.appendleft(self._running)
                self._running = None
            self._return_unstarted()

    def settle(self, give_up: Callable[[], bool]) -> None:
        """Waits until the gateway has been told everything."""
        with self._changed:
            if self._reports or self._returned:
                self._wake.set()
            while (self._reports or self._returned) and not self.failure and not give_up():
                self._changed.wait(_TICK_SECONDS)
        if self.failure:
            raise self.failure

    def _return_unstarted(self) -> None:
        self._returned += (lease.job for lease in self._unstarted)
        self._unstarted.clear()

    def _return_stale(self) -> None:
        if self._unstarted:
            first = self._unstarted[0]
            longest = min(_LONGEST_HOLD_SECONDS, first.job["lease_seconds"] / 3)
            if time.monotonic() - first.renewed > longest:
                self._return_unstarted()

    def _keep_telling(self) -> None:
        pause, in_outage = _TICK_SECONDS, False
        while True:
            self._wake.wait(pause)
            self._wake.clear()
            try:
                self._tell()
                pause, in_outage = _TICK_SECONDS, False
            except BaseException as error:
                if not isinstance(error, KvclassError) or is_refusal(error):
                    self.failure = error
                    return
                if not in_outage:
                    self._say(f"cannot report: {error.detail}; trying again")
                pause, in_outage = min(2 * pause, _LONGEST_PAUSE_SECONDS), True

    def _tell(self) -> None:
        now = time.monotonic()
        with self._changed:
            self._return_stale()
            reports, returned, running = _one_load(self._reports), self._returned[:], self._running
        due = running and not running.lost and now - running.renewed > _renewal(running.job)
        if running and due:  # Alone, so that a report which is held up does not cost the lease.
            running.lost = bool(self._jobs.report(self._worker, extend=[running.job]))
            running.renewed = now
        if reports or returned:
            self._send(reports, returned)
            with self._changed:
                del self._reports[: len(reports)], self._returned[: len(returned)]
                if self._reports:
                    self._wake.set()
                self._changed.notify_all()

    def _send(self, reports: list[Report], returned: list[Job]) -> None:
        try:
            lost = self._jobs.report(self._worker, reports, release=returned)
        except KvclassError as error:
            if error.status not in (400, 413, 422) or isinstance(error, Unavailable):
                raise
            # Sending it again cannot help, and one bad report must not hold up the others.
            if len(reports) == 1 and not returned:
                refused = failed(reports[0], f"the gateway refused the report: {error.detail}")
                self._jobs.report(self._worker, [refused])
                return
            for report in reports:
                self._send([report], [])
            lost = self._jobs.report(self._worker, release=returned)
        if lost:
            self._say(f"no longer held, so perhaps to be run again: job {', '.join(lost)}")


def is_refusal(error: KvclassError) -> bool:
    return isinstance(error, Unauthenticated | Forbidden)


def _renewal(job: Job) -> float:
    """Soon, which leaves most of the lease for an outage, and finds a lost one early."""
    return min(job["lease_seconds"] / 4, 2)


def _one_load(reports: list[Report]) -> list[Report]:
    size = 0
    for index, report in enumerate(reports):
        size += len(orjson.dumps(report))
        if index and size > _REPORT_BYTES:
            return reports[:index]
    return reports[:]
