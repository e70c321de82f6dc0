"""What a node's parents deny it."""

from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import lay
from kvclass.model.nodes import Node


def cancelled_above(graph: Graph, node: Node) -> set[str]:
    """The classes whose inherited cancel stands, or would but for the node's own word."""
    return {name for name, is_in in lay(graph.inherited(node), {}).classes.items() if not is_in}
