"""The declarations that a write means to make, though they may stand already.

Writing a temporary declaration again ends or extends its expiry. A whole document also carries
those that its author only read and sent back, so each kind of change says which it means.
"""

from collections.abc import Iterable, Iterator, Sequence

import jsonpointer

from kvclass.errors import Invalid
from kvclass.inheritance.flat import key_of
from kvclass.model.nodes import FIELDS, NAME_LISTS, Document
from kvclass.model.values import Json

_SECTIONS = {"class": "class", "cancel": "class", "attribute": "attribute", "unset": "attribute"}


def named(nodes: Sequence[str], keys: Iterable[str], *, if_unedited: bool = False) -> Document:
    """For `Write.named`. With `if_unedited`, only of nodes that the write leaves as they are."""
    return {"node": nodes, "key": list(keys), "if_unedited": if_unedited}


def by_pointers(node_id: str, pointers: Iterable[str]) -> list[Document]:
    """Of JSON Pointers into a declared view, in which a list's item goes by its name."""
    keys = []
    for pointer in pointers:
        if (key := _key(pointer)) is None:
            raise Invalid(
                f"restate takes a declaration such as /cancel/ntp or /attribute/port, "
                f"not {pointer!r:.80}"
            )
        keys.append(key)
    return [named([node_id], keys)] if keys else []


def by_patch(node_id: str, patch: Json) -> list[Document]:
    """Of a patch that has been applied. A merge patch can only give a list whole."""
    if isinstance(patch, list):
        return [named([node_id], _of_steps(patch))]
    whole = [
        key_of(_SECTIONS[key], name)
        for key in NAME_LISTS
        for name in (patch[key] if isinstance(patch.get(key), list) else [patch.get(key)])
        if isinstance(name, str)
    ]
    return [named([node_id], _of_merge(patch)), named([node_id], whole, if_unedited=True)]


def _of_merge(patch: Document) -> Iterator[str]:
    yield from (key for key in ("parent", *FIELDS) if key in patch)
    yield from (key_of("attribute", name) for name in patch.get("attribute") or ())
    for class_id, given in (patch.get("class_parameter") or {}).items():
        yield from (key_of("parameter", class_id, name) for name in given or ())


def _of_steps(steps: list[Document]) -> Iterator[str]:
    for step in steps:
        section = step["path"].removeprefix("/").partition("/")[0]
        if step["op"] == "test":
            continue
        if section not in NAME_LISTS:
            yield from filter(None, [_key(step["path"])])
        elif isinstance(step.get("value"), str):
            yield key_of(_SECTIONS[section], step["value"])


def _key(pointer: str) -> str | None:
    try:
        parts = jsonpointer.JsonPointer(pointer).parts
    except jsonpointer.JsonPointerException:
        return None
    match parts:
        case [section, name, *_] if section in _SECTIONS:
            return key_of(_SECTIONS[section], name)
        case ["class_parameter", class_id, name, *_]:
            return key_of("parameter", class_id, name)
        case [field, *_] if field == "parent" or field in FIELDS:
            return str(field)
    return None
