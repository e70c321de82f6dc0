"""A document as single declarations, for all that compares or edits them one by one."""

from collections.abc import Iterable, Iterator, Sequence

from kvclass.model.nodes import NAME_LISTS, Document
from kvclass.model.values import Json

BY_NAME = (*NAME_LISTS, "attribute", "class_parameter")
# Rules decide `matched`, so it is nobody's declaration, and follows by itself.
_NOT_DECLARED = ("node_id", "matched", "unclassified")
_SHARED_WITH = {"cancel": "class", "unset": "attribute"}

# Where a declaration stands. A class and its cancel have one slot, as a node has only one of them.
Slot = tuple[str, str]


def each_in(document: Document) -> Iterator[tuple[str, str, Json]]:
    """Its key, its name and its value. A key with one value has no name; a listed name is True."""
    for key, given in document.items():
        if key in NAME_LISTS:
            yield from ((key, name, True) for name in given)
        elif key in BY_NAME:
            yield from ((key, name, value) for name, value in given.items())
        else:
            yield key, "", given


def document_of(declared: Iterable[tuple[Sequence[str], Json]]) -> Document:
    """Puts declarations together. Each is a document's key with the names under it, and a value."""
    document: Document = {}
    for (key, *names), value in declared:
        if not names:
            document[key] = value
        elif key == "parent" or key in NAME_LISTS:
            document.setdefault(key, []).append(names[0])
        elif key == "class_parameter":
            document.setdefault(key, {}).setdefault(names[0], {})[names[1]] = value
        else:
            document.setdefault(key, {})[names[0]] = value
    return document


def by_slot(document: Document) -> dict[Slot, tuple[str, Json]]:
    """The key and the value in each slot."""
    return {
        (_SHARED_WITH.get(key, key), name): (key, value)
        for key, name, value in each_in(document)
        if key not in _NOT_DECLARED
    }
