"""What a run records. Times are seconds on one monotonic clock, from the run's start."""

import dataclasses
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chaos.fleet import WRITERS

ACKNOWLEDGED, REFUSED, UNKNOWN = "acknowledged", "refused", "unknown"
NO_REPLY = 0


@dataclass
class Write:
    writer: str
    serial: int
    start: float
    end: float
    outcome: str
    revision: int = 0
    changed: bool | None = None  # redis-cli is not told.
    repeat: bool = False  # Sent again by its writer, after an unknown outcome.
    detail: str = ""

    @property
    def comment(self) -> str:
        return f"{self.writer}:{self.serial}"


@dataclass
class Read:
    subject: str  # A host, or one of the probes in `fleet`.
    gateway: int
    start: float
    end: float
    status: int
    revision: int = 0
    stale: bool = False
    body: Any = None


@dataclass
class Event:
    watcher: str
    time: float
    kind: str
    id: str | None
    data: dict[str, Any]


@dataclass
class Revision:
    """An entry of the history stream, as read from Redis itself."""

    id: str
    previous: str
    comment: str
    nodes: list[str]
    # Only for a step of a stored change:
    change_id: str = ""
    actor: str = ""
    approved_by: str = ""
    reached: list[str] = field(default_factory=list)  # The hosts that it added to a rollout.

    @property
    def number(self) -> int:
        return number_of(self.id)


@dataclass
class Fault:
    kind: str
    start: float
    end: float = 0.0  # When it was healed.
    position: str = ""  # The store's, when it began. A drill has none.
    gateway: int | None = None  # The one that was killed.
    away: tuple[float, float] | None = None  # While no store could have answered.
    backup: tuple[float, float] | None = None
    restore: tuple[float, float] | None = None
    black_hole: float | None = None  # When it began.
    promoted: bool = False
    cut: int = 0  # Connections.
    # For a drill: what was looked at, what had to be there, and what was.
    findings: list[tuple[str, Any, Any]] = field(default_factory=list)


@dataclass
class Check:
    time: float
    problems: list[str]


@dataclass
class Attempt:
    """Of the proposer, to take its own change further."""

    time: float
    change_id: str
    verb: str
    status: int


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    revisions: dict[str, Revision] = field(default_factory=dict)  # Undone ones too.
    faults: list[Fault] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)  # Their records at the end.
    leftovers: list[str] = field(default_factory=list)  # What only unfinished changes need.
    head: str = ""  # The store's position at the end.
    stuck: str = ""  # What the run gave up waiting for.
    began: float = field(default_factory=time.monotonic)

    def now(self) -> float:
        return time.monotonic() - self.began

    def acknowledged(self) -> list[Write]:
        """Those that were meant to change something."""
        return [w for w in self.writes if w.outcome == ACKNOWLEDGED and w.writer in WRITERS]

    def restored_over(self, write: Write) -> float | None:
        """From when a restore may have undone it: it is too late for the backup to be sure."""
        for fault in self.faults:
            if fault.backup and fault.backup[0] < write.end and write.start < fault.end:
                return fault.restore[0] if fault.restore else fault.backup[1]
        return None

    def line_to(self, position: str) -> list[Revision]:
        """The revisions that lead there, oldest first."""
        line = []
        while revision := self.revisions.get(position):
            line.append(revision)
            position = revision.previous
        return line[::-1]

    def save(self, path: Path) -> None:
        timed = (*self.writes, *self.reads, *self.events, *self.faults, *self.checks)
        with path.open("w") as file:
            end = {"head": self.head, "stuck": self.stuck, "leftovers": self.leftovers}
            print(json.dumps({"type": "run", **end}), file=file)
            for change in self.changes:
                print(json.dumps({"type": "change", **change}), file=file)
            for record in (*timed, *self.attempts, *self.revisions.values()):
                kind = type(record).__name__.lower()
                print(json.dumps({"type": kind, **dataclasses.asdict(record)}), file=file)


def number_of(position: str) -> int:
    return int(position.partition("-")[0])
