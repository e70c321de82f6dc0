"""Gives a node another name. Its children follow in the same revision."""

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.preconditions import check_node
from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, HasChildren, some
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import Node


class RenameNode(Change):
    node_id: str
    to: str

    async def build(self, context: Context) -> Write:
        old, new = names.node_id(self.node_id), names.node_id(self.to)
        node = context.graph.require(old)
        check_node(context, old)
        transition = Transition(context.replica)
        if new != old:
            _refuse_if_unsafe(transition.before, old, new, context.options.force)
            children = map(transition.before.nodes.__getitem__, transition.before.children(old))
            followers = [(child.node_id, _following(child, old, new)) for child in children]
            transition.replace([(new, node._replace(node_id=new)), (old, None), *followers])
            transition.renames.append((old, new))
        return await Write.of(transition, f"rename of {old} to {new}")


def _refuse_if_unsafe(graph: Graph, old: str, new: str, force: bool) -> None:
    if new in graph.nodes:
        raise Conflict(f"there is already a node {new!r}")
    if old == names.DEFAULT_GROUP and not force:
        children = map(graph.nodes.__getitem__, sorted(graph.children(old)))
        if orphans := [node.node_id for node in children if not (node.parent or node.matched)]:
            raise HasChildren(
                f"{old} is the only parent of {some(orphans)}, by its name; "
                "to leave them with none, add force=true",
                retry_with="force=true",
            )


def _following(child: Node, old: str, new: str) -> Node:
    def renamed(parents: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new if name == old else name for name in parents)

    return child._replace(parent=renamed(child.parent), matched=renamed(child.matched))
