"""Picks, from each revision, the part that concerns a node or a class."""

from kvclass.inheritance.changes import inverse
from kvclass.inheritance.graph import Graph
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import same

_MOST_WAITING = 60_000  # Edits of history, which bounds the memory of a trail.


def about_class(change: list[Document], class_id: str) -> list[Document]:
    def mentions(side: Document | None) -> bool:
        keys = ("class", "cancel", "class_parameter")
        return side is not None and any(class_id in side.get(key, ()) for key in keys)

    return [
        item
        for item in change
        if item.get("class_id") == class_id
        or ("node_id" in item and (mentions(item["before"]) or mentions(item["after"])))
    ]


def _ranks(item: Document) -> bool:
    before, after = item["before"], item["after"]
    return None not in (before, after) and before.get("priority") != after.get("priority")


def _reorders(item: Document) -> bool:
    before, after = ((item[side] or {}).get("matched", []) for side in ("before", "after"))
    return [name for name in before if name in after] != [name for name in after if name in before]


class NodeTrail:
    """Follows one node back through time, across its renames. Give it every revision in turn."""

    def __init__(self, graph: Graph, node_id: str) -> None:
        self._graph = graph
        self._node_id = node_id
        self._seeks_priority = False
        # Most nodes never bear on this one, so their edits are undone only if they come to.
        self._undo: dict[str, list[Document]] = {}
        self._waiting = 0
        self._look()

    @property
    def name(self) -> str:
        """The node's name before the revision that was given last."""
        return self._node_id

    def step_back(self, change: list[Document]) -> list[Document]:
        """The node's own changes, and its ancestors' if they altered what it resolves to."""
        node_id, lineage, entry = self._node_id, self._lineage, self._entry
        self._put_by(change)
        if not any(
            item.get("node_id") in lineage or "attribute_id" in item or "staged_id" in item
            for item in change
        ):
            return []
        for item in change:
            if "renamed" in item and item["after"] == node_id:
                self._node_id = item["before"]
        self._look()
        own = {node_id, self._node_id}
        # A new priority reorders the host's groups in a revision of its own, which follows it.
        priorities = [item for item in change if item.get("node_id") in lineage and _ranks(item)]
        causes = priorities if self._seeks_priority else []
        self._seeks_priority = any(
            item.get("node_id") in own and _reorders(item) for item in change
        )
        if same(entry, self._entry):
            return causes + [
                item for item in change if item.get("node_id") in own and item not in causes
            ]
        lineage |= self._lineage
        return [
            item
            for item in change
            if item.get("node_id") in lineage
            or "attribute_id" in item
            or "staged_id" in item
            or ("renamed" in item and item["after"] in lineage)
        ]

    def _put_by(self, change: list[Document]) -> None:
        if self._waiting > _MOST_WAITING:
            self._graph.apply(inverse([item for items in self._undo.values() for item in items]))
            self._undo, self._waiting = {}, 0
        others = []
        for item in change:
            if (name := item.get("node_id")) is None:
                others.append(item)
            elif item["before"] is None:  # Before its creation, no later edit matters.
                self._undo[name] = [item | {"after": {}}]
            else:
                self._undo.setdefault(name, []).append(item)
                self._waiting += 1
        if others:
            self._graph.apply(inverse(others))

    def _undo_lineage(self) -> None:
        graph, done, line = self._graph, set[str](), {self._node_id, DEFAULT_GROUP}
        while line:
            if undo := [item for name in line for item in self._undo.pop(name, ())]:
                graph.apply(inverse(undo))
            done |= line
            nodes = filter(None, map(graph.nodes.get, line))
            line = {parent for node in nodes for parent in graph.parents(node)} - done

    def _look(self) -> None:
        self._undo_lineage()
        node = self._graph.nodes.get(self._node_id)
        self._entry: Entry | None = self._graph.entry(node) if node else None
        self._lineage = {self._node_id}
        if node:
            self._lineage |= self._graph.ancestors(node) | {DEFAULT_GROUP}
