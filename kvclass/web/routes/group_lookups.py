"""Lookups with `kind=group`: what a host would get that has only this group as its parent."""

from kvclass.access.narrowing import may_read
from kvclass.access.secrets import holds_secrets
from kvclass.errors import Forbidden, NotFound
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import GROUP, HOST, Entry
from kvclass.web.http.call import Call
from kvclass.web.http.past import graph_asked, hidden_now


def asks_for_group(call: Call) -> bool:
    return call.choice("kind", (HOST, GROUP), HOST) == GROUP


async def group_asked(call: Call) -> tuple[Graph, Entry]:
    """The scope `enc` is not enough: it reaches hosts. Facts that came along count for nothing."""
    graph, name = await graph_asked(call), call.node_id
    if not may_read(call.who, graph, name):
        raise Forbidden(f"kind=group needs the right to read {name}: the scope read or node:{name}")
    node = graph.nodes.get(name)
    if node is None or node.kind != GROUP:
        raise NotFound(f"there is no group {name!r}")
    entry = graph.entry(node)
    if holds_secrets(hidden_now(call), entry):
        raise Forbidden(
            "this group holds sensitive values, so only an admin may look it up; "
            "it needs the scope admin"
        )
    return graph, entry
