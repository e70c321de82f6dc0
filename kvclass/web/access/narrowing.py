"""Cuts listings, history and previews down to what a narrow scope may see."""

from kvclass.access import reach
from kvclass.access.scopes import Principal, fits
from kvclass.fleet.graph import Graph
from kvclass.model import HOST, Document, Node


def may_list(who: Principal, graph: Graph, node: Node) -> bool:
    lists_hosts = who.enc or bool(who.classes)
    return who.reads or (lists_hosts and node.kind == HOST) or may_read(who, graph, node.node_id)


def may_read(who: Principal, graph: Graph, name: str) -> bool:
    return who.reads or reach.owns_node(who, graph, name) or reach.is_own_host(who, graph, name)


def narrowed_change(
    who: Principal, graph: Graph, change: list[Document], class_id: str | None
) -> list[Document]:
    """With `class_id`, which the caller's scope must cover, only hosts' words on that class."""
    if who.reads:
        return change
    of_nodes = [item for item in change if "node_id" in item]
    if class_id is None:
        return [item for item in of_nodes if may_read(who, graph, item["node_id"])]

    def words(side: Document | None) -> Document | None:
        if side is None:
            return None
        return {key: [class_id] for key in ("class", "cancel") if class_id in side.get(key, ())}

    def is_of_a_host(item: Document) -> bool:
        kinds = {side.get("kind", HOST) for side in (item["before"], item["after"]) if side}
        return kinds <= {HOST} and reach.is_host(graph, item["node_id"])

    narrowed = [
        {"node_id": item["node_id"], "before": words(item["before"]), "after": words(item["after"])}
        for item in filter(is_of_a_host, of_nodes)
    ]
    return [item for item in narrowed if item["before"] or item["after"]]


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
