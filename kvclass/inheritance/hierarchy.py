"""Who inherits from whom, in a store that may not exist yet and so may not be sound."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, HOST, Node


class Hierarchy:
    """Every node must have its kind. Nothing here recurses, since a chain may be of any length."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes
        self.has_default = DEFAULT_GROUP in nodes and nodes[DEFAULT_GROUP].kind == GROUP
        self.children: dict[str, list[str]] = defaultdict(list)  # Also of parents that are absent.
        for name in nodes:
            for parent in self.parents(name):
                self.children[parent].append(name)
        # The longest way up to a root, in steps. A node in or below a cycle has none.
        self.depth = self._depths()

    def parents(self, name: str) -> Sequence[str]:
        node = self.nodes[name]
        if not node.parent and self.has_default and node.kind == HOST:
            return (DEFAULT_GROUP,)
        return node.parent

    def hosts_without_parents(self) -> list[str]:
        return [name for name, node in self.nodes.items() if node.kind == HOST and not node.parent]

    def longest_path(self, name: str) -> list[str]:
        """The longest chain of parents, from the node up to a root."""
        path = [name]
        while self.depth[path[-1]]:
            path.append(max(self.parents(path[-1]), key=lambda above: self.depth.get(above, -1)))
        return path

    def cycles(self) -> Iterator[list[str]]:
        """Cycles that share no node, each from child to parent."""
        seen = set(self.depth)
        for name in self.nodes:
            path = []
            while name not in seen:
                seen.add(name)
                path.append(name)
                name = next(
                    parent
                    for parent in self.parents(name)
                    if parent in self.nodes and parent not in self.depth
                )
            if name in path:
                yield path[path.index(name) :]

    def _depths(self) -> dict[str, int]:
        waiting = dict.fromkeys(self.nodes, 0)
        for parent, children in self.children.items():
            if parent in self.nodes:
                for child in children:
                    waiting[child] += 1
        depth: dict[str, int] = {}
        level, steps = [name for name, parents in waiting.items() if not parents], 0
        while level:
            below = []
            for name in level:
                depth[name] = steps
                for child in self.children.get(name, ()):
                    waiting[child] -= 1
                    if not waiting[child]:
                        below.append(child)
            level, steps = below, steps + 1
        return depth
