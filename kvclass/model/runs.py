"""One run of a host's configuration tool."""

from typing import NamedTuple

CHANGED, UNCHANGED, FAILED = STATUSES = ("changed", "unchanged", "failed")


class Run(NamedTuple):
    status: str
    revision: int | None = None  # Of the lookup that it used.
    duration: float | None = None
    noop: bool = False
    stale: bool = False  # It used a cached answer or catalog.
    failed_class: tuple[str, ...] = ()
    message: str | None = None
    received: float = 0.0  # By Redis's clock, once it is stored.

    @property
    def failed(self) -> bool:
        return self.status == FAILED

    @property
    def is_good(self) -> bool:
        return not (self.failed or self.noop or self.stale)

    @property
    def began(self) -> float:
        return self.received - (self.duration or 0)
