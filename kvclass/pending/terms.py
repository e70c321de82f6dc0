"""What a write asks for besides being made: approval, a start, an end."""

import time
from typing import NamedTuple, Protocol

from kvclass.changes.writer import Writer
from kvclass.errors import Invalid
from kvclass.fleet.follower import Follower
from kvclass.model.times import age_seconds, parse_time, time_text
from kvclass.store.audit import Audit
from kvclass.store.changes import ChangeStore

_LATEST = 253_402_214_400  # The year 9999.


class Services(Protocol):
    """The parts of a gateway that stored changes need."""

    follower: Follower
    writer: Writer
    changes: ChangeStore
    audit: Audit


class Terms(NamedTuple):
    propose: bool = False
    start: float | None = None
    until: float | None = None
    lasts: float | None = None  # In place of `until`: seconds from when it is made.

    @classmethod
    def read(cls, propose: bool, start: str | None, until: str | None) -> "Terms":
        begins = None if start is None else _future(start, "start")
        ends = None if until is None else _future(until, "until")
        if until is not None and (lasts := age_seconds(until)):
            return cls(propose, begins, lasts=lasts)
        if begins and ends and ends <= begins:
            raise Invalid(
                f"until ({time_text(ends)}) must be after start ({time_text(begins)}); "
                "a span such as 2h counts from the start"
            )
        return cls(propose, begins, ends)

    @property
    def waits(self) -> bool:
        return self.propose or self.start is not None


def _future(text: str, what: str) -> float:
    now, span = time.time(), age_seconds(text)
    moment = parse_time(text, what) if span is None else now + span
    if moment <= now:
        raise Invalid(f"{what} must be in the future, and {text} is not: it is {time_text(now)}")
    if moment >= _LATEST:
        raise Invalid(f"{what} must be before the year 9999")
    return moment
