"""What a write asks for besides being made: approval, a start, an end, stages."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from kvclass.changes.writer import Writer
from kvclass.errors import Invalid
from kvclass.fleet.follower import Follower
from kvclass.model.times import age_seconds, parse_time, time_text
from kvclass.pending.stages.watching import Watch
from kvclass.search.index import Index
from kvclass.store.audit import Audit
from kvclass.store.changes import ChangeStore
from kvclass.store.rollouts import Plan

_LATEST = 253_402_214_400  # The year 9999.


class Services(Protocol):
    """The parts of a gateway that stored changes need."""

    follower: Follower
    writer: Writer
    changes: ChangeStore
    audit: Audit
    index: Index
    watch: Watch


class Terms(NamedTuple):
    propose: bool = False
    start: float | None = None
    until: float | None = None
    lasts: float | None = None  # In place of `until`: seconds from when it is made.
    rollout: Mapping[str, Any] = {}  # The fields of a `Plan` that it names.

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

    def in_stages(self, given: Mapping[str, str | None]) -> "Terms":
        rollout: dict[str, Any] = {key: text for key, text in given.items() if text is not None}
        if "stages" in rollout:
            rollout["stages"] = tuple(part.strip() for part in rollout["stages"].split(","))
        Plan(**rollout)  # Refuses what is wrong with them.
        return self._replace(rollout=rollout)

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
