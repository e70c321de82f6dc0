"""A staged change: its edits, which no node holds yet, and the hosts that it has reached."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kvclass.inheritance.changes import changed_node
from kvclass.model import values
from kvclass.model.declarations import BY_NAME, Slot, by_slot
from kvclass.model.nodes import NAME_LISTS, Document, Node


class Edit(NamedTuple):
    """The declarations of one node that differ, as in a history item."""

    before: Document
    after: Document

    @classmethod
    def between(cls, old: Node, new: Node) -> "Edit":
        was, now = old.stored(), new.stored()
        return cls(_differing(was, now), _differing(now, was))

    def applied_to(self, node: Node) -> Node:
        return changed_node(node.node_id, node, *self) or node

    def declarations(self) -> set[Slot]:
        """What it edits."""
        return {*by_slot(self.before), *by_slot(self.after)}


def _differing(one: Document, other: Document) -> Document:
    found: Document = {}
    for key, given in one.items():
        theirs = other.get(key, ())
        if key in NAME_LISTS:
            found[key] = [name for name in given if name not in theirs]
        elif key in BY_NAME:
            found[key] = {
                name: value
                for name, value in given.items()
                if name not in theirs or not values.same(value, theirs[name])
            }
        elif key not in other or not values.same(given, theirs):
            found[key] = given
    return {key: part for key, part in found.items() if part or key not in BY_NAME}


class Staged(NamedTuple):
    """Never changed in place, so copies of the fleet can share it."""

    edits: Mapping[str, Edit] = {}  # By node. Nodes that change alike share one.
    reached: frozenset[str] = frozenset()
    moved: Mapping[str, set[str]] = {}  # The hosts that its edits put under each new parent.
    parentless: frozenset[str] = frozenset()  # Those that they leave without one.

    def updated(self, gone: Document | None, come: Document) -> "Staged":
        """By the two sides of a history item."""
        gone = gone or {"edit": (), "reached": ()}
        reached = self.reached.difference(gone["reached"]).union(come["reached"])
        if not (gone["edit"] or come["edit"]):
            return self._replace(reached=reached)
        edits = dict(self.edits)
        for name in nodes_edited(gone):
            edits.pop(name, None)
        for group in come["edit"]:
            edits.update(dict.fromkeys(group["node"], Edit(group["before"], group["after"])))
        moved: dict[str, set[str]] = {}
        for name, edit in edits.items():
            for parent in edit.after.get("parent", ()):
                moved.setdefault(parent, set()).add(name)
        parentless = (name for name, edit in edits.items() if edit.after.get("parent") == [])
        return Staged(edits, reached, moved, frozenset(parentless))

    def document(self) -> Document:
        """As a side of a history item."""
        groups: dict[int, Document] = {}
        for name, edit in self.edits.items():
            groups.setdefault(id(edit), {"node": [], **edit._asdict()})["node"].append(name)
        return {"edit": list(groups.values()), "reached": sorted(self.reached)}

    def classes(self) -> set[str]:
        """Those that its edits declare. They are listed only when it completes."""
        sides = {id(edit): edit.after for edit in self.edits.values()}.values()
        keys = ("class", "cancel", "class_parameter")
        return {name for side in sides for key in keys for name in side.get(key, ())}


def nodes_edited(side: Document | None) -> Iterator[str]:
    return (name for group in (side["edit"] if side else ()) for name in group["node"])


def reaching(change_id: str, gone: Iterable[str] = (), come: Iterable[str] = ()) -> Document:
    """The history item that takes a change from some hosts, and brings it to others."""
    before, after = ({"edit": [], "reached": list(hosts)} for hosts in (gone, come))
    return {"staged_id": change_id, "before": before, "after": after}


def possible_sides(change_ids: Collection[str]) -> list[tuple[str, ...]]:
    """For `Graph.side`: without the staged changes, with each of them, and with all."""
    return list(dict.fromkeys([(), *((key,) for key in change_ids), tuple(change_ids)]))


def edited(node: Node, changes: Iterable[Staged]) -> Node:
    """Gives the same again for a node that already has the edits."""
    for change in changes:
        if edit := change.edits.get(node.node_id):
            node = edit.applied_to(node)
    return node


class EditedNodes(Mapping[str, Node]):
    """The nodes with the edits of some staged changes, each worked out when it is asked for."""

    def __init__(self, nodes: Mapping[str, Node], changes: Sequence[Staged]) -> None:
        self._nodes, self._changes = nodes, changes

    def copy(self) -> dict[str, Node]:
        return dict(self)

    def __getitem__(self, name: str) -> Node:
        return edited(self._nodes[name], self._changes)

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)
