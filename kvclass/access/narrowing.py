"""Cuts listings, history and previews down to what a narrow scope may see."""

from kvclass.access import reach
from kvclass.access.scopes import Principal, fits
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import GROUP, HOST, Document, Node


def may_list(who: Principal, graph: Graph, node: Node) -> bool:
    lists_hosts = who.enc or bool(who.classes)
    return who.reads or (lists_hosts and node.kind == HOST) or may_read(who, graph, node.node_id)


def may_read(who: Principal, graph: Graph, name: str) -> bool:
    if who.reads or who.sources:  # An import merges with whatever is stored.
        return True
    return reach.owns_node(who, graph, name) or reach.is_own_host(who, graph, name)


def narrowed_change(who: Principal, graph: Graph, change: list[Document]) -> list[Document]:
    if who.reads:
        return change
    return [item for item in change if "node_id" in item and may_read(who, graph, item["node_id"])]


class MembershipTrail:
    """Hosts' words on one class. Give it every revision in turn, from the newest.

    An edit does not repeat a node's kind, and a group may since have gone or become a host.
    """

    def __init__(self, graph: Graph, class_id: str) -> None:
        self._class_id = class_id
        self._groups = {name for name, node in graph.nodes.items() if node.kind == GROUP}

    def step_back(self, change: list[Document]) -> list[Document]:
        shown = []
        for item in change:
            if "node_id" not in item:
                continue
            name, before, after = item["node_id"], item["before"], item["after"]
            is_group = name in self._groups
            if before is None or after is None or "kind" in before or "kind" in after:
                self._groups.discard(name)
                if before and before.get("kind") == GROUP:
                    self._groups.add(name)
            before, after = self._words(before), self._words(after)
            if (before or after) and not is_group and name not in self._groups:
                shown.append({"node_id": name, "before": before, "after": after})
        return shown

    def _words(self, side: Document | None) -> Document | None:
        if side is None:
            return None
        class_id = self._class_id
        return {key: [class_id] for key in ("class", "cancel") if class_id in side.get(key, ())}


def narrowed_differences(who: Principal, graph: Graph, groups: list[Document]) -> list[Document]:
    if who.reads:
        return groups

    def examples(group: Document) -> list[Document]:
        by_name = who.enc or fits(who.classes, group.get("name", ""))
        return [
            example if readable else {"node_id": example["node_id"]}
            for example in group["example"]
            if (readable := may_read(who, graph, example["node_id"])) or by_name
        ]

    return [{**group, "example": examples(group)} for group in groups]
