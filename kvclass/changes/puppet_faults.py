"""In a store that Puppet uses, refuses a write that would fail its lookups or not reach it."""

from collections.abc import Iterator, Sequence

from kvclass.changes.base import Context
from kvclass.changes.effects import Effect
from kvclass.errors import Conflict, some
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Entry, Node
from kvclass.render.puppet import faults, oversized
from kvclass.store.puppet_use import is_used_by_puppet


def are_possible(graph: Graph, nodes: Sequence[Node]) -> bool:
    """Quick, and true only where one of `nodes` or of their ancestors declares a fault."""
    if any(oversized(node.attribute) for node in nodes):
        return True
    above = {name for node in nodes for name in node.parent} & graph.nodes.keys()
    above.update(*[graph.ancestors(graph.nodes[name]) for name in above])
    return any(_declared(graph, node) for node in (*nodes, *map(graph.nodes.__getitem__, above)))


async def refuse_new(context: Context, effect: Effect) -> None:
    """What was wrong before does not stand in the way of other edits."""
    found = sorted(_new(effect))
    if found and await is_used_by_puppet(context.follower.store):
        raise Conflict(
            f"Puppet uses this store, and cannot take this: {some(found, separator='; ')}. "
            "For hosts that Puppet does not manage, add force=true",
            retry_with="force=true",
        )


def _new(effect: Effect) -> Iterator[str]:
    before, after = effect.before, effect.after
    for name in effect.impact.edited & after.nodes.keys():
        old, new = before.nodes.get(effect.renames.get(name, name)), after.nodes[name]
        for key in oversized(new.attribute) - oversized(old.attribute if old else {}):
            yield f"in {name}, the attribute {key!r} holds an integer over 2^63 - 1"
        if old is None or _bearing(old) != _bearing(new):
            had = _faults(before, old) if old else set()
            yield from (f"in {name}, {fault}" for fault in _faults(after, new) - had)


def _bearing(node: Node) -> object:
    return node.environment, node.class_parameter, node.parent


def _faults(graph: Graph, node: Node) -> set[str]:
    inherited = faults(graph.entry(node._replace(matched=())), graph.tags) if node.parent else ()
    return _declared(graph, node).union(inherited)


def _declared(graph: Graph, node: Node) -> set[str]:
    declared: Entry = {"class_parameter": node.class_parameter}
    if node.environment:
        declared["environment"] = node.environment
    return set(faults(declared, graph.tags))
