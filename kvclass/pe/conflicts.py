"""Where a host's PE groups disagree, and only the order of their ids would pick its value."""

import itertools
from collections.abc import Iterable, Mapping

from kvclass.errors import ClassificationConflict, some
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import MERGES, UNSET, View, own_view
from kvclass.model import values
from kvclass.model.nodes import Document, Node
from kvclass.model.values import Json
from kvclass.pe.classification import config_data
from kvclass.pe.groups import Setting, settings
from kvclass.pe.nodes import PREFIX, record_of


def may_conflict(parents: Iterable[str]) -> bool:
    """A quick test by name, which spares other hosts the real one."""
    return sum(name.startswith(PREFIX) for name in parents) > 1


class Conflicts:
    """For a graph that stands still. Hosts with the same groups share most of the work."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._said: dict[str, dict[Setting, Json]] = {}
        self._sides: dict[Graph, Conflicts] = {}
        self._disputed: dict[tuple[str, ...], list[Setting]] = {}

    def of(self, node: Node) -> dict[Setting, list[str]]:
        """The PE groups, as nodes, that are in conflict over each setting."""
        if not may_conflict(node.matched):
            return {}
        if self._graph.staged:
            side, node = self._graph.seen_by(node)
            return self._sides.setdefault(side, Conflicts(side)).of(node)
        nodes = self._graph.nodes
        leaves = tuple(
            name for name in node.matched if name not in node.parent and record_of(nodes[name])
        )
        found = {setting: self._rivals(node, leaves, setting) for setting in self._among(leaves)}
        return {setting: rivals for setting, rivals in found.items() if rivals}

    def messages(self, found: Mapping[Setting, list[str]]) -> list[str]:
        """They quote no value, since any may be a secret."""
        return [
            f"the PE groups {some([repr(self._record(name).get('name')) for name in rivals])}"
            f" disagree on {'.'.join(setting)}"
            for setting, rivals in found.items()
        ]

    def refuse(self, node: Node) -> None:
        if found := self.of(node):
            raise ClassificationConflict(
                f"{node.node_id!r} cannot be classified: {some(self.messages(found), 5, '; ')}."
                " Change a value or a rule, give one group a higher priority, or set the value"
                " on the host",
                conflict=[{"setting": list(key), "group": found[key]} for key in found],
            )

    def _among(self, leaves: tuple[str, ...]) -> list[Setting]:
        if leaves not in self._disputed:
            given: dict[Setting, list[Json]] = {}
            for name in leaves:
                for setting, value in self._said_by(name).items():
                    given.setdefault(setting, []).append(value)
            self._disputed[leaves] = [
                setting
                for setting, (first, *others) in given.items()
                if any(_differ(first, other) for other in others)
            ]
        return self._disputed[leaves]

    def _rivals(self, node: Node, leaves: tuple[str, ...], setting: Setting) -> list[str]:
        """Two groups of one rank are in conflict if the host's value depends on which is last."""
        layers = {name: self._said_by(name) for name in self._graph.parents(node)}
        layers[node.node_id] = _settings_in(own_view(node), {})
        given = {name: said[setting] for name, said in layers.items() if setting in said}
        rivals: set[str] = set()
        for first, second in itertools.combinations([it for it in leaves if it in given], 2):
            if self._outranks(second, first, setting):
                continue
            order = [name for name in given if name != first]
            order.insert(order.index(second) + 1, first)
            if _differ(
                self._laid(setting, given.values()), self._laid(setting, map(given.get, order))
            ):
                rivals |= {first, second}
        if rivals and len(setting) > 2 and setting[0] == "classes":
            is_given = self._graph.view(node).classes.get(setting[1])
            return sorted(rivals) if is_given else []
        return sorted(rivals)

    def _outranks(self, winner: str, loser: str, setting: Setting) -> bool:
        high, low = (self._graph.nodes[name].priority for name in (winner, loser))
        if (high, low) == (1, 0) and self._record(winner).get("environment_trumps"):
            return setting == ("environment",)  # The flag gave that priority, for this alone.
        return high > low

    def _laid(self, setting: Setting, given: Iterable[Json]) -> Json:
        merge = self._graph.merges.get(setting[1]) if setting[0] == "variables" else None
        laid = UNSET
        for value in given:
            laid = merge(laid, value) if merge else value
        if merge is MERGES["unique"] and isinstance(laid, list):
            return sorted(laid, key=values.identity)
        return laid

    def _said_by(self, name: str) -> dict[Setting, Json]:
        if name not in self._said:
            graph, node = self._graph, self._graph.nodes[name]
            self._said[name] = _settings_in(graph.parent_view(name), config_data(graph, node))
        return self._said[name]

    def _record(self, name: str) -> Document:
        return record_of(self._graph.nodes[name]) or {}


def _settings_in(view: View, data: Document) -> dict[Setting, Json]:
    """A class is a setting too: in kvclass, one group can cancel what another gives."""
    said = {"variables": view.attribute, "classes": view.parameter, "config_data": data}
    found = dict(settings(said | {"environment": view.environment} if view.environment else said))
    return found | {("classes", name): is_given for name, is_given in view.classes.items()}


def _differ(left: Json, right: Json) -> bool:
    if left is right or left is UNSET or right is UNSET:
        return left is not right
    return values.identity(left) != values.identity(right)
