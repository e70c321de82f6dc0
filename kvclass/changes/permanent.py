"""The declarations without their temporary edits, which is what exports show and batches mean."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from kvclass.changes.restated import named
from kvclass.errors import Unavailable
from kvclass.fleet.follower import Follower
from kvclass.history import past
from kvclass.inheritance import flat
from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import HOST, BatchItem, ClassSettings, Deletion, Document, Node
from kvclass.store.changes import ChangeStore, Expiring, Temporary


def old_texts(entries: Mapping[str, Expiring]) -> dict[str, str | None]:
    """What stood before, apart from a node's name. redis-cli may have spelt a value otherwise."""
    olds = ((key, old) for key, (_, old) in entries.items() if key != "name")
    return {key: old and values.text(orjson.loads(old)) for key, old in olds}


def node_of(graph: Graph, name: str, temporary: Temporary) -> Node | None:
    node = graph.nodes.get(name)
    return flat.node_with(name, node, old_texts(temporary[name])) if name in temporary else node


def items_for(graph: Graph, texts: Mapping[str, flat.Texts]) -> list[Document]:
    """The history items that give each subject these declarations."""
    items = []
    for subject, given in texts.items():
        if place := flat.settings_of(graph, subject):
            (table, name), key = place, f"{subject.partition('/')[0]}_id"
            after = flat.settings_with(table.get(name), given)
            whole = after if after or key == "class_id" else None
            items.append({key: name, "before": table.get(name), "after": whole})
        else:
            node = flat.node_with(subject, graph.nodes.get(subject), given)
            items.append(replacement(subject, node))
    return items


def view(graph: Graph, temporary: Temporary) -> Graph:
    """For reading single nodes: a parent may be missing. It may be `graph` itself."""
    if not temporary:
        return graph
    copy = graph.copy()
    copy.apply(items_for(graph, {subject: old_texts(it) for subject, it in temporary.items()}))
    return copy


async def graph_of(follower: Follower) -> tuple[Graph, int]:
    """A copy of the declarations, and their revision. A parent that others declare stays."""
    head, temporary = await ChangeStore(follower.store).all_temporary()
    replica = await follower.current()
    graph = await past.graph_if_kept(follower.store, replica, head.position)
    if graph is None:
        raise Unavailable("the store went back in time during this request; try again")
    items = items_for(graph, {subject: old_texts(held) for subject, held in temporary.items()})
    new = {item["node_id"] for item in items if "node_id" in item and item["after"] is None}
    known = graph.nodes.keys() | {item.get("node_id") for item in items}
    for item in items:
        if parents := "node_id" in item and item["after"] and item["after"]["parent"]:
            item["after"]["parent"] = [name for name in parents if name in known]
    graph.apply(item for item in items if item.get("node_id") not in new)
    while leaves := {name for name in new if not _is_declared_parent(graph, name)}:
        new -= leaves
        for name in leaves:
            hosts = map(graph.nodes.__getitem__, graph.children(name))
            unmatched = [replacement(it.node_id, it._replace(matched=())) for it in hosts]
            graph.apply([*unmatched, replacement(name, None)])
    return graph, head.position.revision


def _is_declared_parent(graph: Graph, name: str) -> bool:
    return any(name in graph.nodes[child].parent for child in graph.children(name))


def subject_of(item: BatchItem) -> str:
    if isinstance(item, Node | Deletion):
        return item.node_id
    return f"{'class' if isinstance(item, ClassSettings) else 'attribute'}/{item[0]}"


class Kept(NamedTuple):
    items: list[BatchItem]
    named: list[Document]
    warnings: list[str]


def keeping_temporary(
    graph: Graph, items: Sequence[BatchItem], temporary: Temporary, *, restates: bool, extends: bool
) -> Kept:
    """Where an item says what an export says, the temporary declaration stays in place.

    Where it says what stands for now, that counts as a write of it if the batch `restates`, or if
    it `extends` and leaves the node as it is.
    """
    kept = Kept([], [], [])
    for item in items:
        subject = subject_of(item)
        if subject not in temporary or isinstance(item, Deletion):
            kept.items.append(item)
            continue
        olds, present = old_texts(temporary[subject]), flat.of_subject(graph, subject)
        olds.pop("unclassified", None)
        if isinstance(item, Node):
            stored = graph.nodes.get(subject)
            item = item._replace(kind=item.kind or (stored.kind if stored else HOST))
            given = flat.of_node(item)
        else:
            given = {k: values.text(v) for k, v in [*item._asdict().items()][1:] if v is not None}
        staying = {key: present.get(key) for key in olds if given.get(key) == olds[key]}
        if isinstance(item, Node) and not present:  # It is deleted for a while.
            if flat.differing(given, olds):
                kept.items.append(item)
                continue
        elif isinstance(item, Node):
            kept.items.append(flat.node_with(subject, item, staying) or item)
        else:
            unsaid: Document = dict.fromkeys(staying)
            kept.items.append(item._replace(**unsaid))
        if restates or extends:
            same = [key for key in olds.keys() - staying if given.get(key) == present.get(key)]
            kept.named.append(named([subject], same, if_unedited=not restates))
        for change_id in sorted({temporary[subject][key].change_id for key in staying}):
            kept.warnings.append(
                f"{subject} keeps the temporary edits of the change {change_id}; "
                "to end them now, abort it"
            )
    return kept
