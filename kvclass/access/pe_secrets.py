"""PE's replies repeat a value in many places, so they are made from redacted nodes."""

from kvclass.access.scopes import Principal
from kvclass.access.secrets import hidden_from, redacted
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.pe.nodes import record_of


def as_seen_by(who: Principal, graph: Graph, *hosts: Node) -> Graph:
    """It has at least the PE groups, `hosts`, and their ancestors."""
    hidden = hidden_from(who, graph)
    if not hidden:
        return graph
    wanted = [*(node for node in graph.nodes.values() if record_of(node) is not None), *hosts]
    nodes = {name: graph.nodes[name] for node in wanted for name in graph.ancestors(node)}
    nodes |= {node.node_id: node for node in wanted}
    shown = (Node.from_stored(redacted(hidden, node.stored())) for node in nodes.values())
    return Graph(shown, graph.class_settings, graph.attribute_settings)
