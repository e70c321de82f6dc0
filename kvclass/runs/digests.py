"""A number that is equal for two hosts' classifications exactly when those are.

It is the sum of a hash of each class, attribute, live parameter and the environment. Parents'
hashes are shared, so a whole fleet is summed without resolving any host. Digests are stored:
a change to them is a change of the store's format.
"""

import functools
import hashlib
from collections.abc import Collection
from itertools import repeat
from typing import Any, NamedTuple

import orjson

from kvclass.inheritance.graph import Graph, Impact
from kvclass.inheritance.resolver import UNSET, View, own_view
from kvclass.model.nodes import Document, Node, shared
from kvclass.model.values import Json

_HASH_BYTES = 7  # Sums of these mostly stay machine integers, which Python adds fastest.
_SHORT_TEXT = 200
# Where each host has its own list, keeping them all would cost kilobytes a host.
_KEPT_PARENT_LISTS = 16_384


class _Layer(NamedTuple):
    hashes: dict[Any, int]  # 0 for a cancel or an unset.
    parameters: tuple[tuple[str, str], ...]  # The keys that count only with their class.
    merged: dict[str, Json]  # The values of attributes that are merged.
    total: int  # The digest of a node that has just this.
    below: dict[Any, int]  # What `hashes` lies on. It spares each list of parents a copy of both.

    @property
    def is_plain(self) -> bool:
        """Whether each of its hashes counts as it is, whatever it is laid on."""
        return not (self.parameters or self.merged)

    def is_moved_by(self, keys: Collection[Any]) -> bool:
        """Whether they name a class whose parameters would come or go."""
        return bool(self.parameters) and any(key in keys for key, _ in self.parameters)

    def total_without(self, keys: Collection[Any]) -> int:
        return self.total - sum(map(self.hashes.get, keys, map(self.below.get, keys, _ZEROS)))


# What a node declares itself: the keys, their total, and the whole layer unless it is plain.
_Own = tuple[tuple[Any, ...], int, _Layer | None]


def _summed(
    hashes: dict[Any, int], parameters: tuple[tuple[str, str], ...], merged: dict[str, Json]
) -> _Layer:
    total = sum(hashes.values())
    if parameters:
        total -= sum(hashes[key] for key in {*parameters} if not hashes.get(key[0]))
    return _Layer(hashes, parameters, merged, total, {})


_NOTHING = _summed({}, (), {})
_ZEROS = repeat(0)


def _hash(key: Any, value: Json) -> int:
    digest = hashlib.blake2b(orjson.dumps([key, value]), digest_size=_HASH_BYTES).digest()
    return int.from_bytes(digest, "big")


@functools.lru_cache(maxsize=16_384)
def _text_item(key: str, text: str) -> tuple[str, int]:
    """Many hosts have the same, and so share these in memory."""
    return key, _hash(key, text)


def _attribute_item(name: str, value: Json) -> tuple[str, int]:
    key = f"attribute {name}"
    if isinstance(value, str) and len(value) < _SHORT_TEXT:
        return _text_item(key, value)
    return key, 0 if value is UNSET else _hash(key, value)


class Digests:
    """Of one graph. When that changes, call `forget` with the impact."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._sides: dict[Graph, Digests] = {}  # For hosts that staged changes have reached.
        self._own: dict[str, _Own] = {}
        self._offered: dict[str, _Layer] = {}
        self._inherited: dict[tuple[str, ...], _Layer] = {}

    def changed(self, change: list[Document]) -> tuple["Digests", Impact]:
        """Those of a copy of the graph with this change, which keep what it leaves alone."""
        twin = Digests(self.graph.copy())
        twin._own = self._own.copy()
        twin.forget(impact := twin.graph.apply(change))
        return twin, impact

    def forget(self, impact: Impact) -> None:
        self._sides = {}
        if impact.classes or impact.attributes:
            self._own, self._offered, self._inherited = {}, {}, {}
        for name in self._own.keys() & impact.edited:
            del self._own[name]
        if not self._offered.keys().isdisjoint(impact.reached):
            self._offered, self._inherited = {}, {}

    def of(self, node: Node) -> int:
        """`node` may differ from the graph's in its parents and matches."""
        if self.graph.staged and self.graph.changes_of(node.node_id):
            side, node = self.graph.seen_by(node)
            if side not in self._sides:
                self._sides[side] = Digests(side)
            return self._sides[side].of(node)
        parents = self.graph.parents(node)
        inherited = self._inherited.get(parents) or self._inherit(parents)
        keys, total, layer = self._own.get(node.node_id) or self._read_own(node)
        if layer is None and not inherited.is_moved_by(keys):
            return total + inherited.total_without(keys)
        return self._laid(inherited, layer or self._layer(own_view(node))).total

    def _read_own(self, node: Node) -> _Own:
        layer = self._layer(own_view(node))
        keys = shared(tuple(layer.hashes))
        own = self._own[node.node_id] = keys, layer.total, None if layer.is_plain else layer
        return own

    def _inherit(self, parents: tuple[str, ...]) -> _Layer:
        layer = _NOTHING
        for count, name in enumerate(parents, 1):  # Many hosts share their first parents.
            known, is_last = self._inherited.get(parents[:count]), count == len(parents)
            if not known or (known.below and not is_last):
                if name not in self._offered:
                    self._offered[name] = self._layer(self.graph.parent_view(name))
                known = (self._stacked if is_last else self._laid)(layer, self._offered[name])
                if len(self._inherited) < _KEPT_PARENT_LISTS:
                    self._inherited[parents[:count]] = known
            layer = known
        return layer

    def _stacked(self, under: _Layer, over: _Layer) -> _Layer:
        """As `_laid`, where possible without a copy. `under` has nothing below it."""
        if not over.is_plain or under.is_moved_by(over.hashes):
            return self._laid(under, over)
        total = over.total + under.total_without(over.hashes)
        return under._replace(hashes=over.hashes, total=total, below=under.hashes)

    def _laid(self, under: _Layer, over: _Layer) -> _Layer:
        hashes, merged = {**under.below, **under.hashes, **over.hashes}, under.merged
        if over.merged:
            merged = merged | over.merged
            for name in under.merged.keys() & over.merged.keys():
                merged[name] = self.graph.merges[name](under.merged[name], over.merged[name])
                hashes.update([_attribute_item(name, merged[name])])
        return _summed(hashes, under.parameters + over.parameters, merged)

    def _layer(self, view: View) -> _Layer:
        hashes: dict[Any, int] = dict(map(_attribute_item, view.attribute, view.attribute.values()))
        for name, is_in in view.classes.items():
            key, held = _text_item(f"class {name}", "tag" if name in self.graph.tags else "class")
            hashes[key] = held if is_in else 0
        if view.environment:
            hashes.update([_text_item("environment", view.environment)])
        given = {
            (f"class {name}", parameter): _hash((name, parameter), value)
            for name, parameters in view.parameter.items()
            for parameter, value in parameters.items()
        }
        merged = {name: view.attribute[name] for name in self.graph.merges.keys() & view.attribute}
        return _summed(hashes | given, tuple(given), merged)
