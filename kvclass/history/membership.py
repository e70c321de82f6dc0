"""The hosts that joined and left a class in each revision, also by way of their ancestors."""

from typing import NamedTuple

from kvclass.history.filters import about_class
from kvclass.inheritance.changes import inverse
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, Document

_LINKS = frozenset(("parent", "matched", "kind"))


class Step(NamedTuple):
    change: list[Document]  # The items that name the class, or that moved hosts.
    joined: set[str]
    left: set[str]


class ClassTrail:
    """Follows a class back through time. Give it every revision in turn, and a graph of its own."""

    def __init__(self, graph: Graph, class_id: str) -> None:
        self._graph, self._class_id = graph, class_id
        self.members = set(filter(self._is_member, graph.nodes))

    def step_back(self, change: list[Document]) -> Step:
        named = about_class(change, self._class_id)
        naming = set(map(id, named))
        # The rest cannot bear on the class, so the graph may go without it.
        bearing = [item for item in change if id(item) in naming or _may_move_hosts(item)]
        if not bearing:
            return Step([], set(), set())
        graph = self._graph
        reached = graph.apply(inverse(bearing)).reached
        before = set(filter(self._is_member, reached))
        joined, left = (self.members & reached) - before, before - self.members
        self.members ^= joined | left
        moved = joined | left

        def moved_hosts(item: Document) -> bool:
            if "node_id" not in item:
                return True
            return not moved.isdisjoint(graph.reached_by({item["node_id"]}))

        shown = [it for it in bearing if id(it) in naming or (moved and moved_hosts(it))]
        return Step(shown, joined, left)

    def _is_member(self, name: str) -> bool:
        graph, class_id = self._graph, self._class_id
        node = graph.nodes.get(name)
        if node is None or node.kind != HOST:
            return False
        node = graph.as_reached(node)
        if class_id in node.classes or class_id in node.cancel:
            return class_id in node.classes
        # Not `graph.view`, which would work out all else that the host has.
        for view in reversed(graph.inherited(node)):
            if class_id in view.classes:
                return view.classes[class_id]
        return False


def _may_move_hosts(item: Document) -> bool:
    if "node_id" not in item:
        return "staged_id" in item
    sides = item["before"], item["after"]
    return any(side is None or not _LINKS.isdisjoint(side) for side in sides)
