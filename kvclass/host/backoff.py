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


class RandomPauses:
    """Each is drawn from between `least` times its ceiling and the ceiling, which doubles."""

    def __init__(self, first: float, longest: float, least: float = 0.5) -> None:
        self._first, self._longest, self._least = first, longest, least
        self.reset()

    def reset(self) -> None:
        self._ceilings = pauses(self._first, self._longest)

    def next(self) -> float:
        return next(self._ceilings) * random.uniform(self._least, 1)


class Backoff(RandomPauses):
    def __init__(self, first: float, longest: float, say: Callable[[str], None]) -> None:
        super().__init__(first, longest, least=0.1)
        self._say = say

    def wait(self, reason: object) -> None:
        seconds = self.next()
        self._say(f"{reason}; trying again in {seconds:.1f} s")
        time.sleep(seconds)
