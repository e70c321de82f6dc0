"""A node as single declarations, which imports add and remove one by one."""

from collections.abc import Callable, Mapping, Sequence

from kvclass.access.secrets import REDACTED, is_sensitive, redacted
from kvclass.inheritance.difference import ABSENT, Difference
from kvclass.model.declarations import document_of
from kvclass.model.nodes import FIELDS, OPPOSITES, Document, Node
from kvclass.model.values import Json, same

# A document key and the names under it: ("class", "ntp"), ("environment",), ...
Declaration = tuple[str, ...]

META_KEY = "kvclass_source"
RECORDS = ("meta", META_KEY)
NODE = ("node",)  # That the node exists. In a record: that the source made it.
KIND = ("kind",)
ORDER = ("parent order",)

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
    return Node.from_stored({"node_id": node_id, "kind": kind, **document_of(declared.items())})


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


def value_in(node: Node | None) -> Callable[[Declaration], Json]:
    """Looks up what `changes_between` can name."""
    found = _compared(node)
    return lambda it: found.get(it, ABSENT)


def _compared(node: Node | None) -> dict[Declaration, Json]:
    if node is None:
        return {}
    found = declarations_of(node)
    found.pop(RECORDS, None)
    return found | {NODE: True, KIND: node.kind, ORDER: list(node.parent)}


def differs(declaration: Declaration, before: Json, after: Json) -> bool:
    if before is ABSENT or after is ABSENT:
        return before is not after and declaration not in (KIND, ORDER)
    if declaration == ORDER:
        return [it for it in before if it in after] != [it for it in after if it in before]
    return not same(before, after) and not (declaration == KIND and after is None)


def changes_between(
    old: Node | None,
    new: Node | None,
    counts_as_changed: Callable[[Declaration], bool] = lambda _: False,
) -> dict[Declaration, tuple[Json, Json]]:
    """Each with its two values, which may be ABSENT. The sources' records are left out."""
    was, now = _compared(old), _compared(new)
    pairs = ((it, was.get(it, ABSENT), now.get(it, ABSENT)) for it in sorted(was | now))
    return {it: (a, b) for it, a, b in pairs if differs(it, a, b) or counts_as_changed(it)}


def is_secret(hidden: frozenset[str], declaration: Declaration) -> bool:
    if declaration[0] == "class_parameter":
        return is_sensitive(hidden, declaration[1], declaration[2])
    return declaration[0] == "attribute" and declaration[1] in hidden


def shown_values(
    hidden: frozenset[str], declaration: Declaration, before: Json, after: Json
) -> Document:
    """`before` and `after`, where there is one, without secrets."""
    sides = Difference("", before=before, after=after).values()
    if declaration[0] == "meta":
        key = declaration[1]
        return {
            side: redacted(hidden, {"meta": {key: value}})["meta"][key]
            for side, value in sides.items()
        }
    return dict.fromkeys(sides, REDACTED) if is_secret(hidden, declaration) else sides
