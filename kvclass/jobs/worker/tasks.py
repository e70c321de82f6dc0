"""Runs one job: its handlers in order, until one fails."""

import contextlib
import re
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kvclass.client import Client
from kvclass.errors import KvclassError
from kvclass.jobs.shapes import HandlerReport, Job, Report
from kvclass.jobs.task import Finished, HandlerError, Result
from kvclass.jobs.worker import processes
from kvclass.jobs.worker.executables import run_executable
from kvclass.jobs.worker.processes import Limit, Stopped
from kvclass.jobs.worker.python_handlers import PythonHandlers
from kvclass.jobs.worker.text import MOST_MESSAGE, MOST_OUTPUT, bounded
from kvclass.model import values
from kvclass.model.values import Json

_DEEPEST_CALL = 16
_FOR_THE_WORKER = ("lease", "lease_seconds", "manifest", "secrets")

# A comment, so that finding it runs none of the handler's code. It may follow a byte order mark.
_DRY_RUN_MARK = re.compile(
    rb"^[ \t\xef\xbb\xbf]*(?:#|//|--|;)[ \t]*kvclass:[ \t]*dry[-_]run\s*$", re.I | re.M
)
_NOT_RUN = "not run: this is a dry run, and it has no line `# kvclass: dry-run`"


@dataclass
class RunningTask:
    """The `Task` that handlers get."""

    job: Job
    name: str
    folder: Path
    client: Client
    inputs: Mapping[str, Json]
    outputs: Mapping[str, Json]
    limit: Limit
    python: PythonHandlers
    depth: int = 0

    def __post_init__(self) -> None:
        self._scratch: Path | None = None
        self._output_when_stopped = ""

    @property
    def scratch(self) -> Path:
        if self._scratch is None:
            self._scratch = Path(tempfile.mkdtemp(prefix="job-"))
        return self._scratch

    def run(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        cwd: Path | None = None,
        grace: float = 1,
        hold: Sequence[int] = (),
    ) -> Finished:
        try:
            return processes.run(
                command, env or {}, stdin, cwd or self.folder, grace, self.limit, hold
            )
        except Stopped as stopped:
            self._output_when_stopped += stopped.output
            raise

    def call(self, name: str, inputs: Mapping[str, Json]) -> Result:
        if self.depth >= _DEEPEST_CALL:
            raise HandlerError(f"handlers call each other in a loop, or over {_DEEPEST_CALL} deep")
        path = (self.folder / name).resolve()
        if not path.is_relative_to(self.folder.resolve()) or not path.is_file():
            raise HandlerError(f"the queue has no file {name!r}")
        name = path.relative_to(self.folder.resolve()).as_posix()
        return replace(self, name=name, inputs=inputs, depth=self.depth + 1).perform()

    def perform(self) -> Result:
        """Whatever goes wrong fails this handler, and not the worker."""
        try:
            self.limit.check()
            result = self._dispatch()
            if result.outputs:
                values.check(result.outputs, "outputs", depth=-1)
        except Stopped as stopped:
            result = Result(False, str(stopped), stopped.output)
        except (HandlerError, KvclassError, OSError) as error:
            result = Result(False, str(error))
        except Exception as error:
            result = Result(False, f"{type(error).__name__}: {error}", traceback.format_exc())
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
        if self._output_when_stopped not in result.output:
            result.output += self._output_when_stopped
        return result

    def _dispatch(self) -> Result:
        if self.name.lower().endswith((".yaml", ".yml")):
            # Slow to import, and many workers never need it.
            from kvclass.jobs.configurators import run_handler

            return run_handler(self)
        if self.job["dry_run"] and not _DRY_RUN_MARK.search((self.folder / self.name).read_bytes()):
            return Result(True, _NOT_RUN)
        entry: dict[str, Json] = {
            **self.job,
            "inputs": {**self.inputs},
            "outputs": {**self.outputs},
        }
        for key in _FOR_THE_WORKER:
            entry.pop(key, None)
        if self.name.lower().endswith(".py"):
            return self.python.run(self.folder, self.name, entry, self.limit)
        return run_executable(self, entry)


def run_job(
    job: Job,
    folder: Path,
    handlers: Sequence[str],
    client: Client,
    python: PythonHandlers | None = None,
    veto: Callable[[], str | None] = lambda: None,
) -> Report:
    """`python` keeps its processes for later jobs. A reason from `veto` kills the job."""
    if python is None:
        with contextlib.closing(PythonHandlers()) as python:
            return run_job(job, folder.absolute(), handlers, client, python, veto)
    report = Report(job_id=job["job_id"], lease=job["lease"], status="PASSED", handler=[])
    outputs: dict[str, Json] = {}
    for name in handlers:
        started = time.monotonic()
        limit = Limit(job["timeout"], veto)
        result = RunningTask(job, name, folder, client, {}, outputs, limit, python).perform()
        report["handler"].append(handler_report(name, result, time.monotonic() - started))
        if not result.passed:
            report["status"] = "FAILED"
            return report
        outputs = outputs | result.outputs
    if outputs:
        report["outputs"] = outputs
    return report


def handler_report(name: str, result: Result, seconds: float = 0) -> HandlerReport:
    return {
        "name": name,
        "status": "PASSED" if result.passed else "FAILED",
        "message": bounded(result.message, MOST_MESSAGE),
        "output": bounded(result.output, MOST_OUTPUT),
        "seconds": round(seconds, 6),
    }


def failed(job: Job | Report, reason: str) -> Report:
    """For a job that fails outside any handler."""
    handler = [handler_report("(worker)", Result(False, reason))]
    return {"job_id": job["job_id"], "lease": job["lease"], "status": "FAILED", "handler": handler}
