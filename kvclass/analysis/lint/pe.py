"""Checks of the groups that Puppet Enterprise's clients manage."""

import functools
from collections.abc import Iterator

from kvclass.errors import KvclassError
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.pe.conflicts import Conflicts
from kvclass.pe.groups import ROOT_ID
from kvclass.pe.nodes import group_id_of, group_of, record_of
from kvclass.pe.tree import Tree


class PeLintContext:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._conflicts = Conflicts(graph)

    @functools.cached_property
    def _tree(self) -> Tree | None:
        try:
            return Tree(self._graph.nodes)
        except KvclassError:
            return None  # `drift` names the damaged group.

    def conflicts(self, node: Node) -> list[str]:
        """Why the host's lookups fail."""
        return self._conflicts.messages(self._conflicts.of(node)) if node.matched else []

    def drift(self, node: Node) -> Iterator[str]:
        """Where an edit in kvclass left PE's clients with a wrong picture."""
        if record_of(node) is None:
            return
        try:
            group = group_of(node, self._graph.nodes)
        except KvclassError:
            yield "meta.pe is damaged, so PE's clients cannot list or change groups"
            return
        is_root = group_id_of(node.node_id) == ROOT_ID
        if self._tree and not is_root and self._tree.match(group) != node.match:
            yield "the match is not what the group's PE rule and its ancestors' rules say"
