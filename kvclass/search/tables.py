"""What the index holds: what each node declares for each key, and what each parent passes on.

Inherited values are not kept host by host. `Tables.resolve` works them out for all hosts at once,
so a change to the root touches only the nodes that have children.
"""

from collections.abc import Iterable

from pyroaring import BitMap

from kvclass.inheritance.resolver import UNSET
from kvclass.model.nodes import GROUP, HOST
from kvclass.model.values import Json
from kvclass.search.columns import Branch, Column, Numbering, union


class Layer:
    """What some nodes say about one key."""

    __slots__ = ("declarers", "root", "words")

    def __init__(self) -> None:
        self.declarers = BitMap()  # Also those that cancel or unset it.
        self.root = Branch()
        self.words = Column()

    def record(self, value: Json, node: int, on: bool) -> None:
        (self.declarers.add if on else self.declarers.discard)(node)
        if value is not UNSET:
            self.root.record(value, node, on, self.words)


class Key:
    """One attribute or class. A class is indexed as an empty list, and its cancel as UNSET."""

    __slots__ = ("inheritable", "own")

    def __init__(self) -> None:
        self.own = Layer()
        self.inheritable = Layer()


Hits = tuple[Key, BitMap, BitMap]  # Who says the wanted thing: of their own, and as parents.


class Tables:
    def __init__(self) -> None:
        self.numbering = Numbering()
        self.kinds = {HOST: BitMap(), GROUP: BitMap()}
        # By the kind of field: attribute, class, and the single keys of environment, name and is.
        self.keys: dict[str, dict[str, Key]] = {
            kind: {} for kind in ("attribute", "class", "environment", "name", "is")
        }
        self.places: list[dict[int, BitMap]] = []  # Place in a parent list -> parent -> children.
        self.parents = BitMap()

    def of_kind(self, kind: str) -> BitMap:
        return union(nodes for name, nodes in self.kinds.items() if kind in (name, "all"))

    def record(
        self, kind: str, name: str, value: Json, node: int, on: bool, inheritable: bool = False
    ) -> None:
        keys = self.keys[kind]
        key = keys.get(name) or keys.setdefault(name, Key())
        (key.inheritable if inheritable else key.own).record(value, node, on)
        if not (on or key.own.declarers or key.inheritable.declarers):
            del keys[name]

    def link(self, node: int, parents: Iterable[int], on: bool) -> None:
        for position, parent in enumerate(parents):
            if position == len(self.places):
                self.places.append({})
            place = self.places[position]
            if on:
                if parent not in place:
                    place[parent] = BitMap()
                    self.parents.add(parent)
                place[parent].add(node)
                continue
            place[parent].discard(node)
            if not place[parent]:
                del place[parent]
                if not any(parent in other for other in self.places):
                    self.parents.discard(parent)

    def children(self, parents: BitMap) -> BitMap:
        chosen = set(parents & self.parents)
        return union(place[parent] for place in self.places for parent in place.keys() & chosen)

    def descendants(self, parents: BitMap) -> BitMap:
        found = BitMap()
        while parents := self.children(parents) - found:
            found |= parents
        return found

    def resolve(self, key: Key, own: BitMap, inheritable: BitMap) -> BitMap:
        """The nodes for which the last word on `key` is one of the hits."""
        found = BitMap()
        if inheritable:
            hits, misses = set(inheritable), set(key.inheritable.declarers - inheritable)
            for place in self.places:
                if found and (overriding := place.keys() & misses):
                    found -= union(map(place.__getitem__, overriding))
                found |= union(map(place.__getitem__, place.keys() & hits))
        return (found - key.own.declarers) | own

    def heirs(self, key: Key) -> dict[int, BitMap]:
        """For each parent, the nodes that have `key` from it."""
        decided, declarers = key.own.declarers, set(key.inheritable.declarers)
        found = {parent: BitMap() for parent in declarers}
        for place in reversed(self.places):
            here = place.keys() & declarers
            for parent in here:
                found[parent] |= place[parent] - decided
            decided = decided | union(map(place.__getitem__, here))
        return found
