"""Where a host departs from what it inherits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kvclass.fleet.replica import Replica
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET, View, lay, own_view
from kvclass.model import values
from kvclass.model.nodes import HOST, Document, Node
from kvclass.store.records import Head

COLUMNS = ("host", "kind", "name", "value", "inherited", "source")


class Setting(NamedTuple):
    kind: str
    name: str


def settings(view: View) -> dict[Setting, Any]:
    flat: dict[Setting, Any] = {Setting("class", name): on for name, on in view.classes.items()}
    flat.update({Setting("attribute", name): value for name, value in view.attribute.items()})
    for class_id, given in view.parameter.items():
        flat.update({Setting("parameter", f"{class_id}::{key}"): given[key] for key in given})
    if view.environment:
        flat[Setting("environment", "environment")] = view.environment
    return flat


def same(one: Any, other: Any) -> bool:
    return one is other or (UNSET not in (one, other) and values.same(one, other))


class Origins:
    """Which ancestor has the last word on each setting. For a graph that no longer changes."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._sides = {graph: self}
        self._known: dict[str, dict[Setting, str]] = {}

    def seen_by(self, host: Node) -> tuple["Origins", Node]:
        """With the staged changes that have reached the host."""
        side, host = self.graph.seen_by(host)
        if side not in self._sides:
            self._sides[side] = Origins(side)
        return self._sides[side], host

    def of(self, node_id: str) -> dict[Setting, str]:
        if node_id not in self._known:
            node = self.graph.nodes[node_id]
            found: dict[Setting, str] = {}
            for parent in self.graph.parents(node):
                found.update(self.of(parent))
            self._known[node_id] = found | dict.fromkeys(settings(own_view(node)), node_id)
        return self._known[node_id]

    def inherited(self, node: Node, setting: Setting) -> str | None:
        for parent in reversed(self.graph.parents(node)):
            if source := self.of(parent).get(setting):
                return source
        return None


class HostOverrides:
    """Keeps the last answer, since every open dashboard asks for it."""

    def __init__(self) -> None:
        self._head: Head | None = None
        self._by_host: dict[str, list[Document]] = {}

    async def by_host(self, replica: Replica) -> dict[str, list[Document]]:
        if (head := replica.head) != self._head:
            graph = replica.graph.copy()
            origins = Origins(graph)
            found = {
                host.node_id: rows
                async for host in in_turns(hosts_that_may_depart(graph))
                if (rows := list(departures(*origins.seen_by(host))))
            }
            self._head, self._by_host = head, found
        return self._by_host


def hosts_that_may_depart(graph: Graph) -> list[Node]:
    """By name. Most hosts declare only what no parent speaks of, and need no resolving."""
    parents = [graph.nodes[name] for name in graph.parents_among(set(graph.nodes))]
    offered = {name for parent in parents for name in (*parent.attribute, *parent.unset)}
    return [
        host
        for host in graph.of_kind(HOST)
        if (graph.staged and graph.changes_of(host.node_id))
        or host.cancel
        or host.unset
        or host.class_parameter
        or host.environment
        or not offered.isdisjoint(host.attribute)
    ]


def departures(origins: Origins, host: Node) -> Iterator[Document]:
    for setting, value in sorted(settings(own_view(host)).items()):
        if value is True and setting.kind == "class":
            continue
        if (source := origins.inherited(host, setting)) is None:
            continue
        inherited = _inherited_value(origins.graph, host, setting)
        kind = setting.kind
        if inherited is UNSET or same(value, inherited):
            if value is UNSET or inherited is not UNSET:
                continue
            inherited = None
        if kind == "class":
            kind = "cancel"
        elif value is UNSET:
            kind, value = "unset", None
        row = (host.node_id, kind, setting.name, value, inherited, source)
        yield dict(zip(COLUMNS, row, strict=True))


def _inherited_value(graph: Graph, host: Node, setting: Setting) -> Any:
    view = lay(graph.inherited(host), graph.merges)
    if setting.kind == "attribute":
        return view.attribute[setting.name]
    return settings(view)[setting]
