"""What a configurator is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from kvclass.client import Client
from kvclass.jobs.shapes import Job
from kvclass.model.values import Json


class Finished(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


@dataclass
class Result:
    passed: bool
    message: str = ""
    output: str = ""  # For people: what was run, and what it printed.
    result: dict[str, Json] = field(default_factory=dict)  # What `outputs` templates may use.
    outputs: dict[str, Json] = field(default_factory=dict)  # To become the host's attributes.


class HandlerError(Exception):
    """Fails the handler, with this as its message."""


class Task(Protocol):
    """One handler's run within a job."""

    job: Job
    name: str  # The handler's path in the queue.
    folder: Path  # The queue's verified files. Not to be written to.
    client: Client
    inputs: Mapping[str, Json]  # From a handler that delegated to this one.
    outputs: Mapping[str, Json]  # Of the job's earlier handlers.

    @property
    def scratch(self) -> Path:
        """An empty private folder, removed afterwards."""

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
        """`env` is added to an environment without the worker's credentials. At the timeout, or
        when the lease or the worker is lost, the command gets SIGTERM and `grace` seconds, then it
        and its children are killed. That, and a command that cannot start, raise HandlerError.
        The descriptors in `hold`, and so their locks, last until then even if the worker dies."""

    def call(self, name: str, inputs: Mapping[str, Json]) -> Result:
        """Runs another file of the queue as a handler, within this one's timeout."""
