"""Applies a history entry's `before` and `after` to a node. Swapping the two undoes it."""

from kvclass.model.nodes import NAME_LISTS, OPPOSITES, Document, Node

_MAPPINGS = ("attribute", "class_parameter")


def changed_node(
    node_id: str, node: Node | None, before: Document | None, after: Document | None
) -> Node | None:
    """Safe to apply to a node that is already further on, provided that later changes follow."""
    if after is None:
        return None
    if before is None:
        return Node.from_stored({**after, "node_id": node_id})
    if node is None:
        return None
    document = node.stored()
    for key, gone in before.items():
        _remove(document, key, gone)
        if key in OPPOSITES:
            _remove(document, OPPOSITES[key], gone)
    for key, come in after.items():
        if key in OPPOSITES:
            _remove(document, OPPOSITES[key], come)
        if key in NAME_LISTS:
            document[key] = {*document.get(key, ()), *come}
        elif key in _MAPPINGS:
            document[key] = {**document.get(key, {}), **come}
        else:
            document[key] = come
    return Node.from_stored(document)


def _remove(document: Document, key: str, names: Document | list[str]) -> None:
    if key not in document:
        return
    if key in NAME_LISTS:
        document[key] = set(document[key]).difference(names)
    elif key in _MAPPINGS:
        for name in names:
            document[key].pop(name, None)
    else:
        del document[key]


def inverse(change: list[Document]) -> list[Document]:
    return [
        {**item, "before": item["after"], "after": item["before"]}
        for item in change
        if "reload" not in item
    ]


def replacement(node_id: str, new: Node | None) -> Document:
    """An item that makes the node `new`, whatever it was."""
    after = None if new is None else new.stored()
    return {"node_id": node_id, "before": None, "after": after}
