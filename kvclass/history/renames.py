"""Brings out a revision's renames, which are stored after all the nodes that followed them."""

from kvclass.model.nodes import Document

_NAMING_CLASSES = ("class", "cancel", "class_parameter")


def renames_first(change: list[Document]) -> list[Document]:
    """So that the start of a long change says what happened. The rest keeps its order."""
    notes = [item for item in change if "renamed" in item]
    names = {note[side] for note in notes for side in ("before", "after")}

    def is_later(item: Document) -> bool:
        is_named = item.get("node_id") in names
        return not (is_named or "renamed" in item or "class_id" in item)

    has_renames = notes or any("renamed_from" in item or "renamed_to" in item for item in change)
    return sorted(change, key=is_later) if has_renames else change


def with_class_rename(change: list[Document], whole: list[Document]) -> list[Document]:
    """Ties the two names of a class that `whole` renames. `change` is any part of `whole`.

    A rename is one class that goes and one that comes in its place, on every node.
    """
    classes = [item for item in whole if "class_id" in item]
    gone = [item for item in classes if item["after"] is None]
    come = [item for item in classes if item["before"] is None]
    if len(gone) != 1 or len(come) != 1 or gone[0]["before"] != come[0]["after"]:
        return change
    old, new = gone[0]["class_id"], come[0]["class_id"]
    for item in whole:
        if "node_id" in item and _places(item["before"], old) != _places(item["after"], new):
            return change
    ties = {old: {"renamed_to": new}, new: {"renamed_from": old}}
    return [
        item | ties[item["class_id"]] if item.get("class_id") in ties else item for item in change
    ]


def _places(side: Document | None, class_id: str) -> list[str]:
    return [key for key in _NAMING_CLASSES if side and class_id in side.get(key, ())]
