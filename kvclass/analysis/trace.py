"""Records, while the resolver works on one node, which declaration decided each thing."""

from collections.abc import Iterator
from typing import NamedTuple

from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import View, lay, own_view
from kvclass.model.nodes import Node
from kvclass.model.values import Json


class Subject(NamedTuple):
    """Something that a view can have a word on."""

    field: str  # class, attribute, class_parameter or environment
    name: str
    parameter: str = ""


class Overridden(NamedTuple):
    by: str  # Whose declaration took its place,
    at: str  # while this node was resolved,
    through: str  # in the layer of this parent, or of that node itself.
    is_comeback: bool  # An earlier layer had already held `by`.


# The nodes whose declarations make up a word, the winner last; and the layer that brought each.
Sources = dict[str, str]


def words(view: View) -> Iterator[tuple[Subject, Json]]:
    for name, is_in in view.classes.items():
        yield Subject("class", name), is_in
    for name, value in view.attribute.items():
        yield Subject("attribute", name), value
    for name, given in view.parameter.items():
        for parameter, value in given.items():
            yield Subject("class_parameter", name, parameter), value
    if view.environment:
        yield Subject("environment", "environment"), view.environment


class Trace:
    """Each ancestor is laid once, however many paths lead to it."""

    def __init__(self, graph: Graph, node: Node) -> None:
        self._graph = graph
        self._node_id = node.node_id
        self._sources: dict[str, dict[Subject, Sources]] = {}
        self._bit: dict[str, int] = {}
        self._lineage: dict[str, int] = {}  # The bits of a node and of its ancestors.
        self.views: dict[str, View] = {}  # Parents first.
        self.declared: dict[Subject, dict[str, Json]] = {}
        self.defeats: dict[Subject, dict[str, Overridden]] = {}  # Each loser's last one.
        self._resolve(node)

    def sources(self, subject: Subject) -> list[str]:
        return list(self._sources[self._node_id][subject])

    def path(self, subject: Subject, source: str) -> list[str]:
        """From the node up to one of the `sources`."""
        path = [self._node_id]
        while path[-1] != source:
            path.append(self._sources[path[-1]][subject][source])
        return path

    def _resolve(self, node: Node) -> None:
        here, parents, own = node.node_id, self._graph.parents(node), own_view(node)
        for name in parents:
            if name not in self.views:
                self._resolve(self._graph.nodes[name])
        self._lineage[here] = self._bit[here] = 1 << len(self._bit)
        self._sources[here] = {}
        for subject, value in words(own):
            self.declared.setdefault(subject, {})[here] = value
        owners = iter((*parents, here))
        self.views[here] = lay(
            (*(self.views[name] for name in parents), own),
            self._graph.merges,
            lambda layer, so_far: self._record(here, next(owners), layer, so_far),
        )

    def _record(self, here: str, owner: str, layer: View, so_far: View) -> None:
        standing = self._sources[here]
        for subject, value in words(layer):
            arriving = dict.fromkeys(
                (here,) if owner == here else self._sources[owner][subject], owner
            )
            earlier = {s: via for s, via in standing.get(subject, {}).items() if s not in arriving}
            # Only a merge leaves something other than the layer's own value.
            if subject.field == "attribute" and so_far.attribute[subject.name] is not value:
                arriving = earlier | arriving
            elif earlier:
                winner = next(reversed(arriving))
                is_comeback = owner != here and bool(self._lineage[here] & self._bit[winner])
                defeat = Overridden(winner, here, owner, is_comeback)
                self.defeats.setdefault(subject, {}).update(dict.fromkeys(earlier, defeat))
            standing[subject] = arriving
        self._lineage[here] |= self._lineage[owner]
