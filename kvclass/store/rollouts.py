"""What a stored change holds about its rollout: the plan, how far it is, and whom it reached."""

import itertools
import re
from fractions import Fraction
from typing import Literal, NamedTuple

import msgspec

from kvclass.errors import Invalid
from kvclass.model.times import age_seconds

MOST_STAGES = 20
_AMOUNT = re.compile(r"[0-9]{1,9}|[0-9]{1,3}(\.[0-9]{1,6})?%")


class Amount(NamedTuple):
    """A number of hosts, or a share of them."""

    size: Fraction
    is_share: bool

    @classmethod
    def read(cls, text: str, what: str = "an amount") -> "Amount":
        is_share = text.endswith("%")
        if not _AMOUNT.fullmatch(text) or (is_share and Fraction(text[:-1]) > 100):
            raise Invalid(
                f"{what} must be a number of hosts or a share up to 100%, not {text!r:.40}"
            )
        return cls(Fraction(text[:-1]) / 100 if is_share else Fraction(text), is_share)

    def of(self, hosts: int) -> Fraction:
        return self.size * hosts if self.is_share else min(self.size, Fraction(hosts))


_ALL = Amount(Fraction(1), is_share=True)


class Plan(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options of a rollout, as they were written. Without stages, the policy gives them."""

    stages: tuple[str, ...] = ()
    spread: str | None = None
    quorum: str = "90%"
    soak: str | None = None
    max_failed: str = "2%"

    def __post_init__(self) -> None:
        if len(self.stages) > MOST_STAGES:
            raise Invalid(f"a rollout has at most {MOST_STAGES} stages")
        amounts = [(Amount.read(text, "each of stages"), text) for text in self.stages]
        if any(not amount.size for amount, _ in amounts):
            raise Invalid("a stage must reach some hosts, so it cannot be 0")
        for (one, earlier), (other, later) in itertools.combinations(amounts, 2):
            if one == _ALL or (one.is_share == other.is_share and other.size <= one.size):
                raise Invalid(f"stages must grow, but {later} comes after {earlier}")
        if not Amount.read(self.quorum, "quorum").size:
            raise Invalid("quorum cannot be 0, since silence never promotes")
        Amount.read(self.max_failed, "max_failed")
        if self.soak is not None and age_seconds(self.soak) is None:
            raise Invalid(f"soak must be a span such as 0s, 10m or 2h, not {self.soak!r:.40}")

    @property
    def sizes(self) -> tuple[str, ...]:
        """With the last stage, which takes the rest."""
        is_whole = self.stages and Amount.read(self.stages[-1]) == _ALL
        return self.stages if is_whole else (*self.stages, "100%")


class Tally(msgspec.Struct, frozen=True):
    """The hosts that one stage added."""

    reached: int = 0
    applied: int = 0  # Their latest word is a good run with the change.
    failing: int = 0  # This and the next count against the change.
    silent: int = 0
    failing_before: int = 0


class Failure(msgspec.Struct, frozen=True):
    """It holds no run's message, since those can hold secrets."""

    node_id: str
    status: Literal["failed", "silent"]
    failed_class: tuple[str, ...] = ()


class Progress(msgspec.Struct, frozen=True, omit_defaults=True):
    stage: int = 0  # Counted from 1, in `Plan.sizes`. Those that would add no host are skipped.
    tallies: tuple[Tally, ...] = ()  # For each stage up to that one.
    waits_for: str = ""
    failures: tuple[Failure, ...] = ()  # The first few.
    failed_class: dict[str, int] = {}
    quorum_met: float | None = None
    store: str = ""  # Which tells of a restore.
    runs_from: float = 0.0  # Earlier runs do not count, as after a restore.
    outages: tuple[tuple[float, float], ...] = ()  # Silence from start to end does not count.


class Before(msgspec.Struct, frozen=True, array_like=True):
    """A host as it was when a stage took it."""

    stage: int
    # `good` is within a day, and `old` a good run before that. `none` includes noop and stale runs.
    last_run: Literal["good", "old", "none", "failed"]
    interval: float | None = None  # Between its usual runs, if that is known.
    was_silent: bool = False
