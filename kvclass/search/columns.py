"""Sets of nodes, indexed by value."""

from collections.abc import Iterable, Iterator

from pyroaring import BitMap

from kvclass.model.values import Json
from kvclass.query.leaves import Leaf, items, leaf_of, spelling, steps, words
from kvclass.query.matchers import Exact, Matcher
from kvclass.search.pace import Pace

_LEAVES_PER_TURN = 500
_REMEMBERED_SCANS = 16


def union(sets: Iterable[BitMap]) -> BitMap:
    return BitMap.union(BitMap(), *sets)


class Numbering:
    """Bitmaps hold numbers. A deleted node's number goes to the next new one."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.names: list[str] = []
        self.generation = 0  # Rises whenever a number is given or taken back.
        self._free: list[int] = []

    def claim(self, name: str) -> int:
        if name not in self.numbers:
            self.generation += 1
            if self._free:
                self.numbers[name] = self._free.pop()
                self.names[self.numbers[name]] = name
            else:
                self.numbers[name] = len(self.names)
                self.names.append(name)
        return self.numbers[name]

    def release(self, name: str) -> None:
        self.generation += 1
        self._free.append(self.numbers.pop(name))

    def sorted_names(self, nodes: BitMap) -> list[str]:
        return sorted(map(self.names.__getitem__, nodes))


class Column:
    """Value -> nodes. A value of one node holds a bare number, which is far smaller."""

    __slots__ = ("_scans", "held")

    def __init__(self) -> None:
        self.held: dict[Leaf, int | BitMap] = {}
        self._scans: dict[Matcher, BitMap] = {}

    def record(self, leaf: Leaf, node: int, on: bool) -> None:
        if self._scans:
            self._scans.clear()
        held = self.held.get(leaf)
        if held is None:
            if on:
                self.held[leaf] = node
        elif isinstance(held, int):
            if on and held != node:
                self.held[leaf] = BitMap((held, node))
            elif not on and held == node:
                del self.held[leaf]
        elif on:
            held.add(node)
        else:
            held.discard(node)
            if not held:
                del self.held[leaf]

    def get(self, leaf: Leaf) -> BitMap:
        """Not to be changed by the caller."""
        held = self.held.get(leaf)
        if held is None:
            return BitMap()
        return BitMap((held,)) if isinstance(held, int) else held

    def any_of(self, leaves: Iterable[Leaf]) -> BitMap:
        held = [*map(self.held.get, leaves)]
        single = BitMap([one for one in held if isinstance(one, int)])
        return BitMap.union(single, *[many for many in held if isinstance(many, BitMap)])

    async def select(self, matcher: Matcher, pace: Pace) -> BitMap:
        """Not to be changed by the caller."""
        if isinstance(matcher, Exact):
            return self.any_of(matcher.leaves())
        if matcher in self._scans:
            return self._scans[matcher]
        found = self.any_of(await pick(matcher, list(self.held), pace))
        if len(self.held) > _LEAVES_PER_TURN:
            if len(self._scans) >= _REMEMBERED_SCANS:
                del self._scans[next(iter(self._scans))]
            self._scans[matcher] = found
        return found


async def pick(matcher: Matcher, leaves: list[Leaf], pace: Pace) -> list[Leaf]:
    found: list[Leaf] = []
    for start in range(0, len(leaves), _LEAVES_PER_TURN):
        found += matcher.pick(leaves[start : start + _LEAVES_PER_TURN])
        if pace.due():
            await pace.rest()
    return found


class Branch:
    """The values at one path of an attribute, and the paths below it."""

    __slots__ = ("below", "hashes", "present", "scalars")

    def __init__(self) -> None:
        self.present = BitMap()
        self.scalars = Column()
        self.hashes = Column()  # Whole, for reports.
        self.below: dict[str, Branch] = {}

    def record(self, value: Json, node: int, on: bool, vocabulary: Column) -> None:
        (self.present.add if on else self.present.discard)(node)
        for item in items(value):
            leaf = leaf_of(item)
            if not isinstance(item, dict):
                self.scalars.record(leaf, node, on)
                for word in words(spelling(leaf).casefold()):
                    vocabulary.record(word, node, on)
                continue
            self.hashes.record(leaf, node, on)
            for key, inner in item.items():
                if key not in self.below:
                    self.below[key] = Branch()
                self.below[key].record(inner, node, on, vocabulary)
                if not self.below[key].present:
                    del self.below[key]

    def at(self, path: str | None) -> Iterator["Branch"]:
        if path is None:
            yield self
        else:
            for key, rest in steps(path, self.below):
                yield from self.below[key].at(rest)

    def everywhere(self) -> Iterator["Branch"]:
        yield self
        for branch in self.below.values():
            yield from branch.everywhere()
