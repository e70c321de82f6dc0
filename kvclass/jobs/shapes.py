"""What gateways and workers say to each other."""

from typing import Literal, NotRequired, TypedDict

from kvclass.model.nodes import Entry
from kvclass.model.values import Json

Event = Literal["enter", "leave", "change", "manual"]
Status = Literal["WAITING", "RUNNING", "PASSED", "FAILED"]


class File(TypedDict):
    path: str  # Within the queue's folder, with `/` between its parts.
    sha256: str
    executable: bool


class Manifest(TypedDict):
    """One version of a queue's folder. It is stored as the files are, under its own SHA-256."""

    handler: list[str]  # Paths, in the order to run them.
    file: list[File]  # The handlers, and all that they may use.


class Job(TypedDict):
    """A job, as the gateway gives it to the worker that claims it."""

    job_id: str
    lease: str  # New with each attempt. Only its holder may report, or touch the host's state.
    lease_seconds: float
    queue: str
    manifest: str
    host: str
    event: Event
    revision: int
    before: Entry | None  # None where the host did not exist.
    after: Entry | None
    attempt: int  # From 1.
    dry_run: bool
    secrets: bool  # Its entries may hold sensitive values.
    timeout: float  # Seconds, for each handler.


class HandlerReport(TypedDict):
    name: str
    status: Literal["PASSED", "FAILED"]
    message: str
    output: str
    seconds: float


class Report(TypedDict):
    job_id: str
    lease: str
    status: Literal["PASSED", "FAILED"]
    handler: list[HandlerReport]
    outputs: NotRequired[dict[str, Json]]  # To become the host's attributes. None removes one.
