"""A node as single declarations, which imports add and remove one by one."""

from collections.abc import Mapping, Sequence

from kvclass.model.nodes import FIELDS, OPPOSITES, Document, Node
from kvclass.model.values import Json

# A document key and the names under it: ("class", "ntp"), ("environment",), ...
Declaration = tuple[str, ...]

_LISTS = ("parent", "class", "cancel", "unset")
_SINGLE = tuple(key for key in FIELDS if key != "meta")


def declarations_of(node: Node) -> dict[Declaration, Json]:
    found: dict[Declaration, Json] = {}
    for key, names in zip(
        _LISTS, (node.parent, node.classes, node.cancel, node.unset), strict=True
    ):
        for name in names:
            found[key, name] = True
    for key, mapping in (("attribute", node.attribute), ("meta", node.meta or {})):
        for name, value in mapping.items():
            found[key, name] = value
    for class_id, given in node.class_parameter.items():
        for name, value in given.items():
            found["class_parameter", class_id, name] = value
    for key in _SINGLE:
        if value := getattr(node, key):
            found[key,] = value
    return found


def node_of(node_id: str, kind: str | None, declared: Mapping[Declaration, Json]) -> Node:
    """Parents come in the order of `declared`."""
    document: Document = {"node_id": node_id, "kind": kind}
    for (key, *names), value in declared.items():
        if key in _LISTS:
            document.setdefault(key, []).append(names[0])
        elif key in _SINGLE:
            document[key] = value
        elif key == "class_parameter":
            document.setdefault(key, {}).setdefault(names[0], {})[names[1]] = value
        else:
            document.setdefault(key, {})[names[0]] = value
    return Node.from_stored(document)


def opposite(declaration: Declaration) -> Declaration:
    """What a node cannot declare together with it. Most have none, and get the empty one."""
    key = OPPOSITES.get(declaration[0])
    return (key, declaration[1]) if key else ()


def merged_parents(
    old: Sequence[str], wanted: Sequence[str], staying: Sequence[str]
) -> tuple[str, ...]:
    """`staying` in an order that keeps `wanted`'s, and moves the others as little as it can."""
    if [name for name in staying if name in wanted] == list(wanted) and set(staying) <= set(old):
        return tuple(staying)
    others = [name for name in staying if name not in wanted]
    first = next((i for i, name in enumerate(old) if name not in others), 0)
    return (*others[:first], *wanted, *others[first:])


def in_words(declaration: Declaration) -> str:
    return f"{declaration[0]} {'::'.join(declaration[1:])}".rstrip()
