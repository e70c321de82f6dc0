"""Columns of what hosts report: facts, trusted facts, runs, and when they were last seen.

Facts are too large to index whole, so a column is read from Redis when it is first asked for,
and from then on only the hosts that changed are read again.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from pyroaring import BitMap

from kvclass.errors import OverLimit
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.fleet.turns import in_turns
from kvclass.model import limits
from kvclass.query.evaluate import Unsent
from kvclass.query.leaves import Leaf, items, leaf_of
from kvclass.query.matchers import COMPARISONS, Comparison, Matcher
from kvclass.query.tree import AGES, RUN_FIELDS, Field, Term
from kvclass.search.columns import Column, Numbering
from kvclass.search.pace import Pace
from kvclass.search.runs import RunColumns
from kvclass.store.facts import FactStore

_KEPT_COLUMNS = 16
_COLUMN_BYTES = 16 * limits.MIB
_AGES = (("under 1h", 3600), ("under 1d", 86_400), ("under 1w", 604_800), ("older", float("inf")))
AGE_TERMS = {
    "under 1h": "{0}:<1h",
    "under 1d": "{0}:>=1h {0}:<1d",
    "under 1w": "{0}:>=1d {0}:<1w",
    "older": "{0}:>=1w",
}
_HOLDS = b"true"


def age_bucket(seconds: float) -> str:
    return next(label for label, bound in _AGES if seconds < bound)


class _TooBulky(Exception):
    """The values, such as package lists, would not fit in memory."""


class _Filed(NamedTuple):
    number: int
    leaves: tuple[Leaf, ...]
    is_unsent: bool


class _FactColumn:
    """With a `matcher`, it keeps only whether each host's value matches."""

    def __init__(self, field: Field, matcher: Matcher | None, numbering: Numbering) -> None:
        self.column, self.hashes = Column(), Column()
        self.unsent = BitMap()  # The nodes that have sent no facts of this kind.
        self.numbering = numbering
        self._field, self._matcher = field, matcher
        self._filed: dict[str, _Filed] = {}
        self._shared: dict[tuple[Leaf, ...], tuple[Leaf, ...]] = {}
        self._bytes = 0
        self._version: int | None = None
        self._generation = -1

    async def catch_up(self, store: FactStore) -> None:
        numbers = self.numbering.numbers
        if self._version is None:
            version, stale = await store.version(), set()
        else:
            version, changed = await store.changed_since(self._version)
            stale = set(changed)
        if self._generation != self.numbering.generation:
            stale |= numbers.keys() - self._filed.keys()
            stale |= {name for name, was in self._filed.items() if numbers.get(name) != was.number}
        for name in stale & self._filed.keys():
            self._mark(self._filed.pop(name), on=False)
        async for chunk in store.scan(list(stale & numbers.keys())):
            async for name, blob, trusted in in_turns(chunk):
                facts = Packed(blob) if blob and self._field.kind == "fact" else {}
                found = subject(name, facts, trusted)(self._field)
                leaves = self._leaves(list(items(found)))
                self._filed[name] = filed = _Filed(numbers[name], leaves, isinstance(found, Unsent))
                self._mark(filed, on=True)
        self._version, self._generation = version, self.numbering.generation

    def _leaves(self, found: list[object]) -> tuple[Leaf, ...]:
        if self._matcher:
            scalars = [leaf_of(value) for value in found if not isinstance(value, dict)]
            return (_HOLDS,) if self._matcher.pick(scalars) else ()
        leaves = tuple(map(leaf_of, found))
        if leaves not in self._shared:
            self._shared[leaves] = leaves
            self._bytes += sum(len(leaf) + 60 for leaf in leaves)
            if self._bytes > _COLUMN_BYTES + 200 * len(self.numbering.numbers):
                raise _TooBulky
        return self._shared[leaves]

    def _mark(self, filed: _Filed, *, on: bool) -> None:
        if filed.is_unsent:
            (self.unsent.add if on else self.unsent.discard)(filed.number)
        for leaf in filed.leaves:
            is_hash = isinstance(leaf, bytes) and leaf.startswith(b"{")
            (self.hashes if is_hash else self.column).record(leaf, filed.number, on)


class Observed:
    def __init__(self, store: FactStore, runs: RunColumns) -> None:
        self._store = store
        self.runs = runs
        self._columns: dict[tuple[Field, Matcher | None], _FactColumn] = {}
        self._bulky: set[Field] = set()
        self._seen: dict[int, float] = {}
        self._seen_until = 0.0
        self._seen_under: tuple[Numbering, int] | None = None

    async def select(
        self, field: Field, matcher: Matcher, numbering: Numbering, pace: Pace
    ) -> BitMap:
        if isinstance(matcher, Comparison) and field.kind in AGES:
            seen = await self._times(field.kind, numbering, pace)
            holds, now = COMPARISONS[matcher.sign], time.time()
            return BitMap([node for node, at in seen.items() if holds(now - at, matcher.bound)])
        if field.kind in RUN_FIELDS:
            return await (await self.runs.column(field.kind, numbering, pace)).select(matcher, pace)
        if facts := await self._whole_column(field, numbering, pace):
            return await facts.column.select(matcher, pace)
        return (await self._column(field, matcher, numbering, pace)).column.get(_HOLDS)

    async def columns(self, field: Field, numbering: Numbering, pace: Pace) -> list[Column]:
        """The columns by which a report counts a fact or `seen`."""
        if field.kind in AGES:
            ages, now = Column(), time.time()
            for node, at in (await self._times(field.kind, numbering, pace)).items():
                ages.record(age_bucket(now - at), node, True)
            return [ages]
        if field.kind in RUN_FIELDS:
            return [await self.runs.column(field.kind, numbering, pace)]
        try:
            facts = await self._column(field, None, numbering, pace)
        except _TooBulky:
            raise OverLimit(f"the values of {field.path} are too large to count by") from None
        return [facts.column, facts.hashes]

    async def undecided(self, term: Term, numbering: Numbering, pace: Pace) -> BitMap:
        """For a term on facts that was just asked about."""
        matcher = term.matcher if term.field in self._bulky else None
        return (await self._column(term.field, matcher, numbering, pace)).unsent

    def is_bulky(self, field: Field) -> bool:
        return field in self._bulky

    async def is_unsent(self, field: Field, numbering: Numbering, pace: Pace) -> bool:
        """Whether no host has the field."""
        facts = await self._whole_column(field, numbering, pace)
        return facts is not None and not facts.column.held and not facts.hashes.held

    async def _whole_column(
        self, field: Field, numbering: Numbering, pace: Pace
    ) -> _FactColumn | None:
        """None for a field whose values are too large to keep."""
        if field not in self._bulky:
            try:
                return await self._column(field, None, numbering, pace)
            except _TooBulky:
                self._bulky.add(field)
        return None

    async def _column(
        self, field: Field, matcher: Matcher | None, numbering: Numbering, pace: Pace
    ) -> _FactColumn:
        # Taken out meanwhile: one that fails halfway must not be used again.
        facts = self._columns.pop((field, matcher), None)
        if facts is None or facts.numbering is not numbering:
            facts = _FactColumn(field, matcher, numbering)
        try:
            await facts.catch_up(self._store)
        finally:
            pace.excuse()
        if len(self._columns) == _KEPT_COLUMNS:
            del self._columns[next(iter(self._columns))]
        self._columns[field, matcher] = facts
        return facts

    async def _times(self, kind: str, numbering: Numbering, pace: Pace) -> dict[int, float]:
        if kind == "seen":
            return await self._last_seen(numbering)
        numbers, times = numbering.numbers, await self.runs.times(kind, numbering, pace)
        return {numbers[name]: at for name, at in times.items() if name in numbers}

    async def _last_seen(self, numbering: Numbering) -> dict[int, float]:
        if self._seen_under != (numbering, numbering.generation):
            self._seen, self._seen_until = {}, 0.0
        latest = await self._store.seen_since(self._seen_until)
        number_of: Callable[[str], int | None] = numbering.numbers.get
        self._seen.update(
            {n: at for name, at in latest.items() if (n := number_of(name)) is not None}
        )
        self._seen_until = max(latest.values(), default=self._seen_until)
        self._seen_under = numbering, numbering.generation
        return self._seen
