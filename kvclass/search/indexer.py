"""Updates the tables from a graph, a node at a time. The graph may change between steps."""

from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, product

from kvclass.inheritance.graph import Graph, Impact
from kvclass.inheritance.resolver import UNSET
from kvclass.model import values
from kvclass.model.nodes import HOST, Node
from kvclass.model.values import Json
from kvclass.query.states import states
from kvclass.query.tree import Field
from kvclass.search.tables import Tables

_IN_CLASS: list[Json] = []
_UNDECLARED = object()

Declarations = dict[tuple[str, str], Json]  # By the kind of field and the name.


def _to_index(names: Iterable[str]) -> dict[str, None]:
    """Taken from the end, so that numbers follow names and results come nearly sorted."""
    return dict.fromkeys(sorted(names, reverse=True))


def _read_for(fields: Collection[Field]) -> set[str | tuple[str, str]] | None:
    """Whole kinds of declaration, and single attributes. None if it takes them all."""
    read: set[str | tuple[str, str]] = set()
    for kind, path in fields:
        if kind in ("has", "text"):
            return None
        if kind == "attribute":  # A name may itself hold dots.
            read.update((kind, name) for name in accumulate(path.split("."), "{}.{}".format))
        else:
            read.add(kind)
    return read


class Indexer:
    def __init__(self, graph: Graph, only: Collection[Field] | None = None) -> None:
        """With `only`, the tables can answer for those fields alone, and are made much sooner."""
        self.graph = graph
        self._only = None if only is None else _read_for(only)
        self.tables = Tables()
        self.merges = graph.merges
        self._has_default = graph.has_default
        self._indexed: dict[int, Node] = {}
        self._links: dict[int, tuple[int, ...]] = {}
        self._inheritable: dict[int, Declarations] = {}
        # Parents pass on what is declared. So what a reached host inherits from staged edits is
        # indexed resolved, as its own.
        self._staged: dict[int, Declarations] = {}
        self._staged_keys: dict[tuple[tuple[str, ...], ...], set[tuple[str, str]]] = {}
        # A merged value has no single source, so it is indexed resolved, as each node's own.
        merged = [it for it in self.merges if self._only is None or ("attribute", it) in self._only]
        self._merged: dict[str, dict[int, Json]] = {name: {} for name in merged}
        self._stale_nodes = _to_index(graph.nodes)
        self._stale_inheritable: set[int] = set()
        self._stale_merged: dict[str, set[int]] = {name: set() for name in merged}
        self._unused: set[str] = set()

    def note(self, impact: Impact) -> None:
        relinked = self._has_default != self.graph.has_default
        self._has_default = self.graph.has_default
        self._stale_nodes.update(_to_index(impact.reached if relinked else impact.edited))
        self._staged_keys.clear()
        self._stale_nodes.update(dict.fromkeys(impact.switched))
        for staged in self.graph.staged.values():
            self._stale_nodes.update(dict.fromkeys(staged.reached & impact.reached))
        numbering = self.tables.numbering
        if len(impact.reached) < len(self._inheritable):
            reached = {numbering.numbers.get(name) for name in impact.reached}
            self._stale_inheritable |= self._inheritable.keys() & reached
        else:
            self._stale_inheritable.update(
                n for n in self._inheritable if numbering.names[n] in impact.reached
            )

    def step(self) -> bool:
        """Indexes one more piece of the graph. False when nothing was left to do."""
        if self._stale_nodes:
            self._index_node(self._stale_nodes.popitem()[0])
        elif self._stale_inheritable:
            self._index_inheritable(self._stale_inheritable.pop())
        elif name := next((name for name, stale in self._stale_merged.items() if stale), None):
            self._index_merged(name, self._stale_merged[name].pop())
        elif self._unused:
            # Last, when nothing is indexed under the number any more.
            if (name := self._unused.pop()) not in self.graph.nodes:
                self.tables.numbering.release(name)
        else:
            self._stale_nodes.clear()  # Gives back the memory of a large change.
            return False
        return True

    def _index_node(self, name: str) -> None:
        tables, node = self.tables, self.graph.nodes.get(name)
        number = tables.numbering.claim(name)
        old = self._indexed.pop(number, None)
        was, now = self._own(old), self._own(node)
        if self._staged:
            was |= self._staged.pop(number, {})
        if node and self.graph.staged and (changes := self.graph.changes_of(name)):
            side, node = self.graph.seen_by(node)
            self._staged[number] = self._inherited_staged(side, node, changes)
            now = self._own(node) | self._staged[number]
        self._reindex(number, was, now, inheritable=False)
        if old:
            tables.kinds[old.kind or HOST].discard(number)
        if node:
            tables.kinds[node.kind or HOST].add(number)
            self._indexed[number] = node
        else:
            self._unused.add(name)
        links = tuple(map(tables.numbering.claim, self.graph.parents(node))) if node else ()
        old_links = self._links.pop(number, ())
        if links:
            self._links[number] = links
        if links != old_links:
            tables.link(number, old_links, on=False)
            tables.link(number, links, on=True)
            for parent in old_links + links:
                if (parent in tables.parents) != (parent in self._inheritable):
                    self._stale_inheritable.add(parent)
        for stale in self._stale_merged.values():
            stale.add(number)

    def _own(self, node: Node | None) -> Declarations:
        if node is None:
            return {}
        declared: Declarations = {("name", ""): node.node_id}
        for name in node.classes:
            declared["class", name] = _IN_CLASS
        for name in node.cancel:
            declared["class", name] = UNSET
        for name, value in node.attribute.items():
            declared["attribute", name] = value
        for name in node.unset:
            declared["attribute", name] = UNSET
        if node.environment:
            declared["environment", ""] = node.environment
        if held := states(node):
            declared["is", ""] = held
        return declared

    def _inherited_staged(self, side: Graph, node: Node, changes: tuple[str, ...]) -> Declarations:
        alike = changes, side.parents(node)
        if alike not in self._staged_keys:
            edits = (self.graph.staged[change].edits for change in changes)
            self._staged_keys[alike] = {
                key
                for by_node, name in product(edits, side.ancestors(node))
                for key in (by_node[name].declarations() if name in by_node else ())
            }
        found: Declarations = {}
        if keys := self._staged_keys[alike]:
            view = side.view(node)
            for kind, name in keys:
                if kind == "class":
                    found[kind, name] = _IN_CLASS if view.classes.get(name) else UNSET
                elif kind == "attribute":
                    found[kind, name] = view.attribute.get(name, UNSET)
                elif kind == "environment":
                    found[kind, name] = view.environment or UNSET
        return found

    def _index_inheritable(self, number: int) -> None:
        old = self._inheritable.pop(number, {})
        declared: Declarations = {}
        if number in self.tables.parents:
            view = self.graph.parent_view(self._indexed[number].node_id)
            declared = {("attribute", name): value for name, value in view.attribute.items()}
            for name, is_in in view.classes.items():
                declared["class", name] = _IN_CLASS if is_in else UNSET
            if view.environment:
                declared["environment", ""] = view.environment
            self._inheritable[number] = declared
        self._reindex(number, old, declared, inheritable=True)

    def _reindex(
        self, number: int, old: Declarations, new: Declarations, inheritable: bool
    ) -> None:
        tables = self.tables
        if (only := self._only) is not None:
            old, new = (
                {key: value for key, value in side.items() if key in only or key[0] in only}
                for side in (old, new)
            )
        for kind, name, before, after in _differences(old, new):
            if kind == "attribute" and name in self.merges:
                if inheritable:
                    for place in tables.places:
                        self._stale_merged[name].update(place.get(number, ()))
                continue
            if before is not _UNDECLARED:
                tables.record(kind, name, before, number, False, inheritable)
            if after is not _UNDECLARED:
                tables.record(kind, name, after, number, True, inheritable)

    def _index_merged(self, name: str, number: int) -> None:
        key, merge, indexed = ("attribute", name), self.merges[name], self._merged[name]
        layers = [self._inheritable[parent] for parent in self._links.get(number, ())]
        value = _UNDECLARED
        for declared in (*layers, self._own(self._indexed.get(number))):
            if key in declared:
                value = merge(value, declared[key])
        if number in self._staged:
            value = self._staged[number].get(key, value)
        before = indexed.get(number, _UNDECLARED)
        if _same(before, value):
            return
        if before is not _UNDECLARED:
            self.tables.record(*key, indexed.pop(number), number, on=False)
        if value is not _UNDECLARED:
            indexed[number] = value
            self.tables.record(*key, value, number, on=True)


def _differences(old: Declarations, new: Declarations) -> Iterator[tuple[str, str, Json, Json]]:
    for key in old.keys() | new.keys() if old else new:
        before, after = old.get(key, _UNDECLARED), new.get(key, _UNDECLARED)
        if not _same(before, after):
            yield key[0], key[1], before, after


def _same(left: Json, right: Json) -> bool:
    if left is _UNDECLARED or right is _UNDECLARED or left is UNSET or right is UNSET:
        return left is right
    return values.same(left, right)
