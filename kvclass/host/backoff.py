"""Random waits that grow, so that a fleet does not come back all at once."""

from __future__ import annotations

import random
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable


class Backoff:
    def __init__(self, first: float, longest: float, say: Callable[[str], None]) -> None:
        self._first, self._longest, self._say = first, longest, say
        self.reset()

    def reset(self) -> None:
        self._ceiling = min(self._first, self._longest)

    def wait(self, reason: object) -> None:
        seconds = random.uniform(self._ceiling / 10, self._ceiling)
        self._ceiling = min(self._ceiling * 2, self._longest)
        self._say(f"{reason}; trying again in {seconds:.1f} s")
        time.sleep(seconds)
