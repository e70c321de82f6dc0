"""Which nodes the narrow scopes reach."""

from kvclass.access.scopes import Principal, fits
from kvclass.inheritance.graph import Graph
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST


def owns_node(who: Principal, graph: Graph, name: str) -> bool:
    """By `node:`. Whatever is set on a node lands on its descendants, so they must fit too."""
    return fits(who.nodes, name) and all(
        fits(who.nodes, below) for below in graph.descendants([name])
    )


def may_edit_node(who: Principal, graph: Graph, name: str) -> bool:
    """Not above `default` or a rule: those reach hosts that are yet to come, of any name."""
    open_ended = graph.rule_groups | {DEFAULT_GROUP}
    return owns_node(who, graph, name) and open_ended.isdisjoint({name, *graph.descendants([name])})


def is_host(graph: Graph | None, name: str) -> bool:
    """Also of a name that is not known yet."""
    node = graph.nodes.get(name) if graph else None
    return name != DEFAULT_GROUP if node is None else node.kind == HOST


def is_own_host(who: Principal, graph: Graph | None, name: str) -> bool:
    return name in who.hosts and is_host(graph, name)
