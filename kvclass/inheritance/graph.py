"""All declarations in memory, resolved on demand."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, cast

from kvclass.errors import NotFound, Retired
from kvclass.inheritance.changes import changed_node
from kvclass.inheritance.resolver import MERGES, Merge, View, entry_of, lay, own_view
from kvclass.inheritance.staged import EditedNodes, Staged, edited, nodes_edited
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, HOST, Document, Entry, Node


class Impact(NamedTuple):
    """What a change touched."""

    edited: set[str]  # Nodes whose declarations changed, the deleted ones included.
    reached: set[str]  # Those, and every node whose resolved entry may differ because of it.
    classes: set[str]  # Classes whose settings changed; being first seen does not count.
    attributes: set[str]  # Attributes whose settings changed.
    switched: frozenset[str] = frozenset()  # Hosts that a staged change has reached or left.


def not_a_host(group: str) -> NotFound:
    """Or any machine could get a group's values by taking its name."""
    return NotFound(f"{group!r} is a group, not a host; to look a group up, add kind=group")


def retired_host(name: str) -> Retired:
    return Retired(f"{name} is retired; kvclass node reinstate brings it back")


def _links(node: Node) -> tuple[str, ...]:
    """A host without parents is filed under `default`, whether or not there is one."""
    if node.matched:
        return (*(name for name in node.matched if name not in node.parent), *node.parent)
    return node.parent or ((DEFAULT_GROUP,) if node.kind == HOST else ())


class Graph:
    """`nodes` are as declared. Whatever resolves a host adds the staged changes that reached it."""

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        class_settings: dict[str, Document] | None = None,
        attribute_settings: dict[str, Document] | None = None,
    ) -> None:
        self.nodes: dict[str, Node] = {}
        self.class_settings = class_settings or {}
        self.attribute_settings = attribute_settings or {}
        self.hosts = 0  # How many there are.
        self.rule_groups: set[str] = set()
        self.retired: frozenset[str] = (
            frozenset()
        )  # Hosts that are gone, and whose names stay taken.
        self._children: dict[str, set[str]] = {}
        self._views: dict[str, View] = {}  # Only of nodes with children.
        self.staged: dict[str, Staged] = {}  # By the change's id. Replaced, never changed.
        self._sides: dict[tuple[str, ...], Graph] = {}
        self._read_settings()
        for node in nodes:
            self.add(node)

    def add(self, node: Node) -> None:
        """For filling a new graph; `apply` is for one that has answered questions."""
        self._replace(node.node_id, node)

    def copy(self) -> "Graph":
        """Stays as it is while this one moves on, and can be changed without touching it."""
        twin = copy.copy(self)
        twin.nodes = self.nodes.copy()
        twin.class_settings = self.class_settings.copy()
        twin.attribute_settings = self.attribute_settings.copy()
        twin._children = {name: children.copy() for name, children in self._children.items()}
        twin.rule_groups = self.rule_groups.copy()
        twin._views, twin._sides = self._views.copy(), {}
        return twin

    def part(self, node_ids: Iterable[str]) -> "Graph":
        """A copy with only these nodes, `default` and their ancestors. It counts all hosts."""
        twin = copy.copy(self)
        twin.class_settings = self.class_settings.copy()
        twin.attribute_settings = self.attribute_settings.copy()
        twin.nodes, twin._children, twin.rule_groups, twin._views = {}, {}, set(), {}
        twin._sides = {}
        pending = [DEFAULT_GROUP, *node_ids, *self._staged_parents()]
        while pending:
            name = pending.pop()
            if name not in twin.nodes and (node := self.nodes.get(name)):
                twin.add(node)
                pending += _links(node)
        twin._views = {name: self.parent_view(name) for name in twin._children.keys() & twin.nodes}
        twin.hosts = self.hosts
        return twin

    def side(self, change_ids: tuple[str, ...]) -> "Graph":
        """The fleet with these staged changes made and no others. To be read before `apply`."""
        if not self.staged:
            return self
        if change_ids not in self._sides:
            twin = self._sides[change_ids] = copy.copy(self)
            twin.staged, twin._sides = {}, {}
            if changes := [self.staged[key] for key in change_ids if key in self.staged]:
                twin.nodes = cast(dict[str, Node], EditedNodes(self.nodes, changes))
                twin._views = {}
        return self._sides[change_ids]

    def changes_of(self, node_id: str) -> tuple[str, ...]:
        """The staged changes that have reached the host."""
        return tuple([key for key, staged in self.staged.items() if node_id in staged.reached])

    def as_reached(self, node: Node) -> Node:
        """With its own staged edits, of the changes that have reached it."""
        if not self.staged:
            return node
        return edited(node, (it for it in self.staged.values() if node.node_id in it.reached))

    def seen_by(self, node: Node) -> tuple["Graph", Node]:
        """The side that resolves the node, and the node as it is there."""
        return self.side(self.changes_of(node.node_id)), self.as_reached(node)

    def staged_classes(self) -> set[str]:
        return {name for staged in self.staged.values() for name in staged.classes()}

    def refuse_retired(self, node_id: str) -> None:
        if node_id in self.retired:
            raise retired_host(node_id)

    def require(self, node_id: str) -> Node:
        if node_id not in self.nodes:
            self.refuse_retired(node_id)
            raise NotFound(f"there is no node {node_id!r}")
        return self.nodes[node_id]

    def of_kind(self, kind: str) -> list[Node]:
        """`kind` is host, group or all. Sorted by name."""
        nodes = self.nodes
        return [node for name in sorted(nodes) if kind in ((node := nodes[name]).kind, "all")]

    @property
    def has_default(self) -> bool:
        default = self.nodes.get(DEFAULT_GROUP)
        return default is not None and default.kind == GROUP

    def parents(self, node: Node) -> tuple[str, ...]:
        """As inherited from: matched groups, declared parents, or else `default`."""
        if self.staged:
            node = self.as_reached(node)
        return _links(node) if node.parent or node.matched or self.has_default else ()

    def children(self, node_id: str) -> set[str]:
        """The nodes directly below this one. The caller must not change the set."""
        children = self._children.get(node_id, set())
        if node_id == DEFAULT_GROUP and not self.has_default:
            return {name for name in children if self.parents(self.nodes[name])}
        return children

    def passes_on(self, node_id: str) -> bool:
        """Whether it is a group, or a host with children."""
        node = self.nodes.get(node_id)
        if node and self.staged and node_id in self._staged_parents():
            return True
        return node is not None and (node.kind == GROUP or node_id in self._children)

    def ancestors(self, node: Node) -> set[str]:
        found: set[str] = set()
        pending = list(self.parents(node))
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending.extend(self.parents(self.nodes[name]))
        return found

    def descendants(self, node_ids: Iterable[str]) -> set[str]:
        return self._below(node_ids, self.children)

    def reached_by(self, node_ids: set[str]) -> set[str]:
        """With their descendants, and the hosts that `default` would take or leave."""
        reached = self._below(node_ids, self._children.__getitem__)
        reached |= node_ids  # In place, since it may hold the whole fleet.
        return reached

    def inherited(self, node: Node) -> list[View]:
        """The view of each parent, first to last."""
        if self.staged:
            side, node = self.seen_by(node)
            return side.inherited(node)
        return [self._views.get(name) or self._remember_view(name) for name in self.parents(node)]

    def parent_view(self, node_id: str) -> View:
        return self._views.get(node_id) or self._remember_view(node_id)

    def parents_among(self, node_ids: set[str]) -> set[str]:
        return (self._children.keys() | self._staged_parents()) & node_ids & self.nodes.keys()

    def view(self, node: Node) -> View:
        if self.staged:
            side, node = self.seen_by(node)
            return side.view(node)
        return lay((*self.inherited(node), own_view(node)), self.merges)

    def entry(self, node: Node) -> Entry:
        """`node` need not be in the graph, as long as its parents are."""
        if self.staged:
            side, node = self.seen_by(node)
            return side.entry(node)
        return entry_of(node, self.parents(node), self.view(node))

    def classified(self, node: Node) -> Entry:
        """A host that nobody has classified gets its matches, else `default`, else NotFound."""
        if node.kind == GROUP:
            raise not_a_host(node.node_id)
        self.refuse_retired(node.node_id)
        if not self.is_classified(node):
            what = "has only sent facts" if node.node_id in self.nodes else "is not a known node"
            raise NotFound(
                f"{node.node_id!r} {what}, matches no rule, and there is no group named default"
            )
        return self.entry(node)

    def is_classified(self, node: Node) -> bool:
        """Whether a lookup of it has an answer."""
        return not self.as_reached(node).unclassified or bool(self.parents(node))

    def is_exported(self, node: Node) -> bool:
        """Imported again, a host that has only sent facts would be classified as having nothing."""
        return not node.unclassified or bool(self.children(node.node_id))

    def parents_first(self) -> Iterator[Node]:
        """Groups, then hosts, by name; but each after its ancestors."""
        sent: set[str] = set()

        def with_ancestors(node: Node) -> Iterator[Node]:
            sent.add(node.node_id)
            for name in node.parent:
                if name not in sent:
                    yield from with_ancestors(self.nodes[name])
            yield node

        for node in self.of_kind(GROUP) + self.of_kind(HOST):
            if node.node_id not in sent:
                yield from with_ancestors(node)

    def apply(self, change: Iterable[Document]) -> Impact:
        """`change` is a revision's list of befores and afters."""
        impact = Impact(set(), set(), set(), set())
        merges, self._sides = self.merges, {}
        switched: set[str] = set()
        retiring: set[str] = set()
        for item in change:
            before, after = item["before"], item["after"]
            if (name := item.get("node_id")) is not None:
                self._replace(name, changed_node(name, self.nodes.get(name), before, after))
                impact.edited.add(name)
                if "retired" in item:
                    (retiring.add if after is None else retiring.discard)(name)
            elif (name := item.get("class_id")) is not None:
                _set_record(self.class_settings, name, after)
                if before or after:
                    impact.classes.add(name)
            elif (name := item.get("attribute_id")) is not None:
                _set_record(self.attribute_settings, name, after)
                impact.attributes.add(name)
            elif (name := item.get("staged_id")) is not None:
                switched |= self._restage(name, before, after)
        if retiring or not self.retired.isdisjoint(impact.edited):
            self.retired = self.retired - impact.edited | retiring
        if impact.classes or impact.attributes:
            self._read_settings()
        is_remerged = merges != self.merges
        reached = impact.edited.union(self.nodes) if is_remerged else self.reached_by(impact.edited)
        for name in self._views.keys() & reached:
            del self._views[name]
        reached |= switched
        return impact._replace(reached=reached, switched=frozenset(switched))

    def _restage(self, key: str, before: Document | None, after: Document | None) -> set[str]:
        """Gives the hosts that the change reaches, leaves, or has other edits for."""
        staged, old = dict(self.staged), self.staged.get(key, Staged())
        new = staged[key] = old.updated(before, after) if after else Staged()
        self.staged = staged
        if after is None:
            del staged[key]
        reedited = self.reached_by({*nodes_edited(before), *nodes_edited(after)})
        return set(old.reached ^ new.reached | new.reached & reedited)

    def _staged_parents(self) -> set[str]:
        return {name for staged in self.staged.values() for name in staged.moved}

    def _below(self, node_ids: Iterable[str], children_of: Callable[[str], set[str]]) -> set[str]:
        found: set[str] = set()
        node_ids = set(node_ids) if self.staged else node_ids
        pending = self._children.keys() & node_ids
        while pending:
            children = children_of(pending.pop())
            pending |= (self._children.keys() & children) - found
            found |= children
        for staged in self.staged.values():  # Hosts that move in stages have no children.
            for parent, hosts in (*staged.moved.items(), (DEFAULT_GROUP, staged.parentless)):
                if parent in found or parent in node_ids:
                    found |= hosts
        return found

    def _remember_view(self, node_id: str) -> View:
        view = self._views[node_id] = self.side(()).view(self.nodes[node_id])
        return view

    def _read_settings(self) -> None:
        self.merges: dict[str, Merge] = {
            name: MERGES[settings["merge"]]
            for name, settings in self.attribute_settings.items()
            if "merge" in settings
        }
        self.sensitive = frozenset(
            name for name, settings in self.attribute_settings.items() if settings.get("sensitive")
        )
        self.by_facts = frozenset(
            name for name, settings in self.attribute_settings.items() if settings.get("by_facts")
        )
        self.schemas = {
            name: settings["schema"]
            for name, settings in self.attribute_settings.items()
            if "schema" in settings
        }
        self.tags = frozenset(
            name for name, settings in self.class_settings.items() if "puppet" in settings
        )

    def _replace(self, node_id: str, node: Node | None) -> None:
        old = self.nodes.get(node_id)
        old_links, new_links = _links(old) if old else (), _links(node) if node else ()
        self.hosts += bool(node and node.kind == HOST) - bool(old and old.kind == HOST)
        if node:
            self.nodes[node_id] = node
        elif old:
            del self.nodes[node_id]
        if node and node.match:
            self.rule_groups.add(node_id)
        elif old and old.match:
            self.rule_groups.discard(node_id)
        if old_links == new_links:
            return
        for parent in old_links:
            self._children[parent].discard(node_id)
            if not self._children[parent]:
                del self._children[parent]
        for parent in new_links:
            self._children.setdefault(parent, set()).add(node_id)


def _set_record(records: dict[str, Document], name: str, record: Document | None) -> None:
    if record is None:
        records.pop(name, None)
    else:
        records[name] = record
