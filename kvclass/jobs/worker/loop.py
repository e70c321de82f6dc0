"""One worker: claims jobs, and runs them one after another."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from kvclass.errors import KvclassError, Unavailable
from kvclass.host.backoff import RandomPauses
from kvclass.jobs.client import Jobs
from kvclass.jobs.shapes import Report
from kvclass.jobs.worker.cache import Cache
from kvclass.jobs.worker.leases import Lease, Leases, is_refusal
from kvclass.jobs.worker.orders import StopRequests
from kvclass.jobs.worker.python_handlers import PythonHandlers
from kvclass.jobs.worker.tasks import failed, run_job

_BATCH_SECONDS = 0.1
_LARGEST_BATCH = 100
_WAIT_SECONDS = 1  # A claim cannot be called off, so this is also how long an idle stop takes.
_LAST_REPORT_SECONDS = 20
_LAST_REPORT_SECONDS_ON_ABORT = 2


def next_batch_size(done: int, seconds: float) -> int:
    """About a tenth of a second's work, so slow jobs come one at a time."""
    fitting = int(done * _BATCH_SECONDS / max(seconds, 1e-6))
    return max(1, min(fitting, 4 * done, _LARGEST_BATCH))


class Worker:
    def __init__(
        self, jobs: Jobs, name: str, orders: StopRequests, say: Callable[[str], None]
    ) -> None:
        self._jobs, self._name, self._orders, self._say = jobs, name, orders, say
        self._leases = Leases(jobs, name, say)
        self._python = PythonHandlers()
        self._pauses = RandomPauses(0.25, 10)
        self._stopping_since: float | None = None
        self._warned: set[str] = set()
        self.failed: set[str] = set()  # With `until_idle`: the jobs whose last attempt here failed.

    def work(self, cache_dir: Path, queues: Sequence[str], local: bool, until_idle: bool) -> None:
        """Raises only when the credential is refused, or the cache cannot be used."""
        cache = Cache(cache_dir, self._jobs.file, self._python.forget)
        tempfile.tempdir = str(cache.scratch)
        size = 1
        with contextlib.closing(cache), contextlib.closing(self._python):
            while not self._orders.stopping:
                try:
                    claimed = self._jobs.claim(
                        self._name, size, _WAIT_SECONDS, queues, local, self._warn_once
                    )
                    if not claimed and until_idle:
                        return
                    self._leases.hold(claimed)
                    size = self._run_batch(cache, until_idle)
                    self._pauses.reset()
                except KvclassError as error:
                    if is_refusal(error) or (error.status < 500 and error.status != 429):
                        raise
                    self._leases.give_back()
                    self._pause(error.detail)
                self._leases.give_back()
                # Before the next claim, as a host's next job is free only after this report.
                self._leases.settle(self._is_out_of_time)

    def _run_batch(self, cache: Cache, until_idle: bool) -> int:
        done, started = 0, time.monotonic()
        while not self._orders.stopping and (lease := self._leases.start_next()):
            report = self._run(lease, cache)
            self._leases.finish(report)
            done += 1
            self.failed.discard(lease.job["job_id"])
            if report["status"] == "FAILED":
                if until_idle:
                    self.failed.add(lease.job["job_id"])
                job, last = lease.job, report["handler"][-1]
                where = f"job {job['job_id']} ({job['queue']}, {job['host']})"
                self._say(f"{where} failed in {last['name']}")  # Its message may hold a secret.
        return next_batch_size(done, time.monotonic() - started)

    def _run(self, lease: Lease, cache: Cache) -> Report:
        def veto() -> str | None:
            if self._orders.aborting or self._leases.failure:
                return "stopped: the worker was ended"
            return lease.why_void()

        try:
            ready = cache.ready(lease.job["manifest"])
        except Unavailable:
            raise
        except (KvclassError, OSError) as error:
            return failed(lease.job, f"cannot get the queue's files: {error}")
        client = self._jobs.client
        return run_job(lease.job, ready.folder, ready.handlers, client, self._python, veto)

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._say(f"warning: {warning}")

    def _pause(self, reason: str) -> None:
        seconds = self._pauses.next()
        self._say(f"{reason}; trying again in {seconds:.1f} s")
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self._orders.stopping:
            time.sleep(0.05)

    def _is_out_of_time(self) -> bool:
        if not self._orders.stopping:
            return False
        self._stopping_since = self._stopping_since or time.monotonic()
        allowed = _LAST_REPORT_SECONDS_ON_ABORT if self._orders.aborting else _LAST_REPORT_SECONDS
        if late := time.monotonic() - self._stopping_since > allowed:
            self._say("ending with jobs unreported; they will be run again")
        return late
