"""Counts of lookups and of refused credentials, in memory that the workers share.

Each worker adds to a row of its own, and its replacement carries on there. The file has no name,
so nothing is left behind however the server ends.
"""

import contextlib
import mmap
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

CONSUMERS = ("puppet", "cfengine", "salt", "terraform")
RESULTS = ("ok", "stale", "not_found", "refused", "error")
OK, STALE, NOT_FOUND, REFUSED, ERROR = range(len(RESULTS))
BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0)

# A row is the cache hits, then for each consumer its results, its buckets and its nanoseconds,
# and then the refusals.
BUCKETS = len(RESULTS)
NANOSECONDS = BUCKETS + len(BOUNDS) + 1
START = {name: 1 + place * (NANOSECONDS + 1) for place, name in enumerate(CONSUMERS)}
_AFTER_LOOKUPS = 1 + len(CONSUMERS) * (NANOSECONDS + 1)
REFUSALS = {401: _AFTER_LOOKUPS, 403: _AFTER_LOOKUPS + 1}
_WIDTH = _AFTER_LOOKUPS + len(REFUSALS)
_ROW_BYTES = 8 * _WIDTH
_NANOSECOND_BOUNDS = [round(bound * 1e9) for bound in BOUNDS]


class Row(NamedTuple):
    descriptor: int
    number: int


@contextlib.contextmanager
def shared_rows(workers: int) -> Iterator[list[Row]]:
    with tempfile.TemporaryFile() as file:
        file.write(bytes(workers * _ROW_BYTES))
        file.flush()
        yield [Row(file.fileno(), number) for number in range(workers)]


class Counters:
    def __init__(self, row: Row | None) -> None:
        memory = mmap.mmap(row.descriptor, 0) if row else bytearray(_ROW_BYTES)
        self._all = memoryview(memory).cast("q")
        self._own = self._all[row.number * _WIDTH :] if row else self._all
        self._earlier_hits = self._own[0]

    def record(self, start: int, result: int, nanoseconds: int, hits: int) -> None:
        """`hits` is this process's total so far."""
        own = self._own
        own[0] = self._earlier_hits + hits
        own[start + result] += 1
        own[start + BUCKETS + bisect_left(_NANOSECOND_BOUNDS, nanoseconds)] += 1
        own[start + NANOSECONDS] += nanoseconds

    def count_refusal(self, status: int) -> None:
        if status in REFUSALS:
            self._own[REFUSALS[status]] += 1

    def totals(self) -> list[int]:
        cells = self._all.tolist()
        return [sum(cells[column::_WIDTH]) for column in range(_WIDTH)]
