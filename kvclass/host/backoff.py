"""Random waits that grow, so that a fleet does not come back all at once."""

from __future__ import annotations

import random
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def pauses(first: float, longest: float, factor: float = 2) -> Iterator[float]:
    """Seconds to wait, each longer than the last, up to `longest`."""
    seconds = min(first, longest)
    while True:
        yield seconds
        seconds = min(seconds * factor, longest)


class Backoff:
    def __init__(self, first: float, longest: float, say: Callable[[str], None]) -> None:
        self._first, self._longest, self._say = first, longest, say
        self.reset()

    def reset(self) -> None:
        self._ceilings = pauses(self._first, self._longest)

    def wait(self, reason: object) -> None:
        ceiling = next(self._ceilings)
        seconds = random.uniform(ceiling / 10, ceiling)
        self._say(f"{reason}; trying again in {seconds:.1f} s")
        time.sleep(seconds)
