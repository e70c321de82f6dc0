"""Updates the tables from a graph, a node at a time. The graph may change between steps."""

from collections.abc import Iterable, Iterator

from kvclass.inheritance.graph import Graph, Impact
from kvclass.inheritance.resolver import UNSET
from kvclass.model import values
from kvclass.model.nodes import HOST, Node
from kvclass.model.values import Json
from kvclass.query.states import states
from kvclass.search.tables import Tables

_IN_CLASS: list[Json] = []
_SILENT = object()

Said = dict[tuple[str, str], Json]  # By the kind of field and the name.


def _to_file(names: Iterable[str]) -> dict[str, None]:
    """Taken from the end, so that numbers follow names and results come nearly sorted."""
    return dict.fromkeys(sorted(names, reverse=True))


class Indexer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.tables = Tables()
        self.merges = graph.merges
        self._has_default = graph.has_default
        self._filed: dict[int, Node] = {}
        self._links: dict[int, tuple[int, ...]] = {}
        self._offers: dict[int, Said] = {}
        # A merged value has no single source, so it is filed resolved, as each node's own.
        self._merged: dict[str, dict[int, Json]] = {name: {} for name in self.merges}
        self._stale_nodes = _to_file(graph.nodes)
        self._stale_offers: set[int] = set()
        self._stale_merged: dict[str, set[int]] = {name: set() for name in self.merges}
        self._unused: set[str] = set()

    def note(self, impact: Impact) -> None:
        relinked = self._has_default != self.graph.has_default
        self._has_default = self.graph.has_default
        self._stale_nodes.update(_to_file(impact.reached if relinked else impact.edited))
        numbering = self.tables.numbering
        if len(impact.reached) < len(self._offers):
            reached = {numbering.numbers.get(name) for name in impact.reached}
            self._stale_offers |= self._offers.keys() & reached
        else:
            self._stale_offers.update(
                n for n in self._offers if numbering.names[n] in impact.reached
            )

    def step(self) -> bool:
        """Indexes one more piece of the graph. False when nothing was left to do."""
        if self._stale_nodes:
            self._file_node(self._stale_nodes.popitem()[0])
        elif self._stale_offers:
            self._file_offer(self._stale_offers.pop())
        elif name := next((name for name, stale in self._stale_merged.items() if stale), None):
            self._file_merged(name, self._stale_merged[name].pop())
        elif self._unused:
            # Last, when nothing is filed under the number any more.
            if (name := self._unused.pop()) not in self.graph.nodes:
                self.tables.numbering.release(name)
        else:
            self._stale_nodes.clear()  # Gives back the memory of a large change.
            return False
        return True

    def _file_node(self, name: str) -> None:
        tables, node = self.tables, self.graph.nodes.get(name)
        number = tables.numbering.claim(name)
        old = self._filed.pop(number, None)
        self._refile(number, self._own(old), self._own(node), offered=False)
        if old:
            tables.kinds[old.kind or HOST].discard(number)
        if node:
            tables.kinds[node.kind or HOST].add(number)
            self._filed[number] = node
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
                if (parent in tables.parents) != (parent in self._offers):
                    self._stale_offers.add(parent)
        for stale in self._stale_merged.values():
            stale.add(number)

    def _own(self, node: Node | None) -> Said:
        if node is None:
            return {}
        said: Said = {("name", ""): node.node_id}
        for name in node.classes:
            said["class", name] = _IN_CLASS
        for name in node.cancel:
            said["class", name] = UNSET
        for name, value in node.attribute.items():
            said["attribute", name] = value
        for name in node.unset:
            said["attribute", name] = UNSET
        if node.environment:
            said["environment", ""] = node.environment
        if held := states(node):
            said["is", ""] = held
        return said

    def _file_offer(self, number: int) -> None:
        old = self._offers.pop(number, {})
        said: Said = {}
        if number in self.tables.parents:
            view = self.graph.view(self._filed[number])
            said = {("attribute", name): value for name, value in view.attribute.items()}
            for name, is_in in view.classes.items():
                said["class", name] = _IN_CLASS if is_in else UNSET
            if view.environment:
                said["environment", ""] = view.environment
            self._offers[number] = said
        self._refile(number, old, said, offered=True)

    def _refile(self, number: int, old: Said, new: Said, offered: bool) -> None:
        tables = self.tables
        for kind, name, before, after in _differences(old, new):
            if kind == "attribute" and name in self.merges:
                if offered:
                    for place in tables.places:
                        self._stale_merged[name].update(place.get(number, ()))
                continue
            if before is not _SILENT:
                tables.mark(kind, name, before, number, False, offered)
            if after is not _SILENT:
                tables.mark(kind, name, after, number, True, offered)

    def _file_merged(self, name: str, number: int) -> None:
        key, merge, filed = ("attribute", name), self.merges[name], self._merged[name]
        layers = [self._offers[parent] for parent in self._links.get(number, ())]
        value = _SILENT
        for said in (*layers, self._own(self._filed.get(number))):
            if key in said:
                value = merge(value, said[key])
        before = filed.get(number, _SILENT)
        if _same(before, value):
            return
        if before is not _SILENT:
            self.tables.mark(*key, filed.pop(number), number, on=False)
        if value is not _SILENT:
            filed[number] = value
            self.tables.mark(*key, value, number, on=True)


def _differences(old: Said, new: Said) -> Iterator[tuple[str, str, Json, Json]]:
    for key in old.keys() | new.keys() if old else new:
        before, after = old.get(key, _SILENT), new.get(key, _SILENT)
        if not _same(before, after):
            yield key[0], key[1], before, after


def _same(left: Json, right: Json) -> bool:
    if left is _SILENT or right is _SILENT or left is UNSET or right is UNSET:
        return left is right
    return values.same(left, right)
