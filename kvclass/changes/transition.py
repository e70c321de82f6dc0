"""A write that is worked out on a copy of the fleet: a revert, a rename or an import."""

import functools
from collections.abc import Iterable

from kvclass.errors import Conflict, some
from kvclass.fleet.replica import Replica
from kvclass.inheritance import hierarchy_checks
from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Impact
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.model import values
from kvclass.model.nodes import ID_KEYS, Document, Node
from kvclass.store import operations
from kvclass.store.operations import Operation


class Transition:
    """From `before` to `after`, which its maker changes before anything else is asked of it.

    `force` lets `default` go while hosts depend on it.
    """

    def __init__(self, replica: Replica, *, force: bool = True) -> None:
        self.head = replica.head
        self.before, self.after = replica.graph.copy(), replica.graph.copy()
        self.renames: list[tuple[str, str]] = []
        self.revived: set[str] = set()  # Deleted hosts, which get back the facts that they had.
        self._versions = replica.versions.copy()
        self._touched: dict[str, set[str]] = {key: set() for key in ID_KEYS}
        self._force = force

    def apply(self, change: list[Document]) -> None:
        self.after.apply(change)
        for item in change:
            if "renamed" in item:
                self.renames.append((item["before"], item["after"]))
            for key in self._touched.keys() & item.keys():
                self._touched[key].add(item[key])

    def replace(self, nodes: Iterable[tuple[str, Node | None]]) -> None:
        self.apply([replacement(name, node) for name, node in nodes])

    @functools.cached_property
    def changed_nodes(self) -> list[str]:
        before, after = self.before.nodes, self.after.nodes
        touched = sorted(self._touched["node_id"])
        return [name for name in touched if not _same_node(before.get(name), after.get(name))]

    @property
    def changes_settings(self) -> bool:
        return any(map(self._changed_settings, ID_KEYS[1:]))

    @property
    def is_divisible(self) -> bool:
        return not self.renames and len(self.changed_nodes) > 1

    def checked_order(self) -> list[str]:
        """Parents first and deletions last, so that the fleet is sound after every step."""
        before, after = Hierarchy(self.before.nodes), Hierarchy(self.after.nodes)
        names = self.changed_nodes
        where = {name: name for name in names}
        if mistakes := list(hierarchy_checks.mistakes(before, after, where, (), force=self._force)):
            raise Conflict(some(mistakes, separator="; "))
        kept = sorted((name for name in names if name in after.nodes), key=after.depth.__getitem__)
        deleted = (name for name in names if name not in after.nodes)
        return kept + sorted(deleted, key=lambda name: -before.depth[name])

    def counts(self, names: list[str]) -> tuple[int, int, int]:
        """How many of them are created, updated and deleted."""
        created = sum(name not in self.before.nodes for name in names)
        deleted = sum(name not in self.after.nodes for name in names)
        return created, len(names) - created - deleted, deleted

    def impact(self) -> Impact:
        edited = set(self.changed_nodes)
        classes, attributes = (set(self._changed_settings(key)) for key in ID_KEYS[1:])
        reached = edited | self.before.descendants(edited) | self.after.descendants(edited)
        return Impact(
            edited, reached.union(self.after.nodes if attributes else ()), classes, attributes
        )

    def operation(self, names: Iterable[str], *, with_settings: bool = True) -> Operation:
        pairs = [(name, self.before.nodes.get(name), self.after.nodes.get(name)) for name in names]
        kept = {name for name, _, node in pairs if node} - {new for _, new in self.renames}
        revive, retire = self.revived & kept, [it for it, _, _ in pairs if it in self.after.retired]
        if not with_settings:
            return operations.transition(pairs, revive=revive, retire=retire)
        classes, attributes = map(self._changed_settings, ID_KEYS[1:])
        return operations.transition(pairs, classes, attributes, self.renames, revive, retire)

    def versions(self, names: Iterable[str]) -> dict[str, str | None]:
        return {name: self._versions.get(name) for name in names}

    def _changed_settings(self, key: str) -> dict[str, Document | None]:
        section = "class_settings" if key == "class_id" else "attribute_settings"
        before, after = getattr(self.before, section), getattr(self.after, section)
        return {
            name: after.get(name)
            for name in self._touched[key]
            if before.get(name) != after.get(name)
        }


def _same_node(one: Node | None, other: Node | None) -> bool:
    if one is None or other is None:
        return one is other
    return values.same(one.stored(), other.stored())
