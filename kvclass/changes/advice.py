"""Warnings that come with a write."""

from collections.abc import Iterable, Iterator

from kvclass.access.narrowing import may_read
from kvclass.access.scopes import Principal
from kvclass.access.secrets import redacted
from kvclass.errors import counted, some
from kvclass.fleet.keyring import Keyring
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET
from kvclass.model import values
from kvclass.model.nodes import Node
from kvclass.render.omissions import omissions
from kvclass.store.operations import Operation


def advice(
    who: Principal, graph: Graph, node_ids: Iterable[str], hidden: frozenset[str]
) -> Iterator[str]:
    """Says nothing that depends on a `hidden` value, or on a node that `who` may not read."""
    for node in filter(None, map(graph.nodes.get, node_ids)):
        is_readable = may_read(who, graph, node.node_id)
        if repeated := is_readable and _repeats_inherited(graph, node, hidden):
            shown = ", ".join(repeated[:5]) + (", ..." if len(repeated) > 5 else "")
            yield (
                f"{node.node_id} declares again what it inherits ({shown}), so it will not follow "
                "its parents there; to edit a node, start from view=declared"
            )
        for omission in omissions(redacted(hidden, node.document()), graph.tags):
            yield f"{node.node_id}: {omission}"


def revocations(who: Principal, keyring: Keyring, operation: Operation) -> Iterator[str]:
    """A host's tokens end with its name."""
    gone = set(operation.request.get("delete", ()))
    holders = keyring.holders if gone else ()
    if ended := sorted(holder.name for holder in holders if not gone.isdisjoint(holder.hosts)):
        named = f": {some(ended)}" if who.is_admin else ""
        tokens = counted(len(ended), "token")
        yield f"this revokes {tokens} with the scope host:, which a revert does not restore{named}"


def _repeats_inherited(graph: Graph, node: Node, hidden: frozenset[str]) -> list[str]:
    last_first = graph.inherited(node)[::-1]
    repeated = []
    for name in node.classes:
        for view in last_first:
            if name in view.classes:
                repeated += [f"class {name}"] * view.classes[name]
                break
    for name, value in node.attribute.items():
        if name in hidden:
            continue
        for view in last_first:
            if name in view.attribute:
                inherited = view.attribute[name]
                if inherited is not UNSET and values.same(inherited, value):
                    repeated.append(f"attribute {name}")
                break
    return repeated
