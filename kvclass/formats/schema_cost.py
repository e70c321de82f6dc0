"""How many subschemas a JSON Schema can apply to one value.

References multiply: thirty definitions that each use the next one twice make a billion checks.
"""

import functools
from collections import Counter
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from kvclass.errors import Invalid, OverLimit
from kvclass.model import limits
from kvclass.model.values import Json

_MOST_CHECKS = 20_000
_LONGEST_CHAIN = 200
_MOST_STEPS = 200_000  # Of the count itself, which must not stall a gateway either.

# Where a subschema applies: to the value itself, to its items, to any of its members, or, as a
# pair of _MEMBER and a name, to that member.
Place = tuple[str, ...]
Anchors = dict[str, list[Json]]
_SELF, _ITEM, _MEMBER = ("self",), ("item",), ("member",)
_PLACES = {
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "not", "if", "then", "else"), _SELF),
    **dict.fromkeys(("dependentSchemas", "dependencies", "contentSchema"), _SELF),
    **dict.fromkeys(("items", "prefixItems", "additionalItems", "contains"), _ITEM),
    **dict.fromkeys(("patternProperties", "additionalProperties", "propertyNames"), _MEMBER),
    "unevaluatedItems": _ITEM,
    "unevaluatedProperties": _MEMBER,
}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BY_NAME = ("dependentSchemas", "dependencies", "patternProperties")


def check_cost(schema: Json) -> None:
    """An upper bound, for the most deeply nested value that a node can hold."""
    found = {id(each): each for each in _mappings(schema)}
    anchors = _anchors(schema, found.values())
    chain: list[int] = []
    steps = 0

    @functools.cache
    def applied(key: int, depth: int) -> Counter[Place]:
        nonlocal steps
        if len(chain) > _LONGEST_CHAIN:
            raise OverLimit("schema has references that go round in a loop, or on for too long")
        chain.append(key)
        counts: Counter[Place] = Counter({_SELF: 1})
        for place, part in _subschemas(found[key], schema, anchors):
            below = depth if place == _SELF else depth - 1
            more = applied(id(part), below) if id(part) in found and below >= 0 else Counter()
            counts.update(more if place == _SELF else {place: _most(more)})
            steps += 1 + len(more)
            if steps > _MOST_STEPS:
                raise OverLimit("schema has too many references to be checked")
        if found[key].keys() & {"unevaluatedItems", "unevaluatedProperties"}:
            counts += counts  # They evaluate their neighbours again.
        if _most(counts) > _MOST_CHECKS:
            raise OverLimit(f"schema is over the limit of {_MOST_CHECKS:,} checks of one value")
        chain.pop()
        return counts

    if isinstance(schema, dict):
        applied(id(schema), limits.VALUE_NESTING)


def _most(counts: Counter[Place]) -> int:
    """A value is a list or a hash, and each member has one name."""
    named = max((count for place, count in counts.items() if place[1:]), default=0)
    return counts[_SELF] + max(counts[_ITEM], counts[_MEMBER] + named)


def _subschemas(schema: Json, root: Json, anchors: Anchors) -> Iterator[tuple[Place, Json]]:
    for key, given in schema.items():
        if key in _REFERENCES and isinstance(given, str):
            yield from ((_SELF, target) for target in _targets(given, root, anchors))
        elif key == "properties" and isinstance(given, dict):
            yield from (((*_MEMBER, name), part) for name, part in given.items())
        elif key in _BY_NAME and isinstance(given, dict):
            yield from ((_PLACES[key], part) for part in given.values())
        elif key in _PLACES:
            yield from ((_PLACES[key], it) for it in (given if type(given) is list else [given]))


def _targets(reference: str, root: Json, anchors: Anchors) -> list[Json]:
    document, _, fragment = map(unquote, reference.partition("#"))
    if document and document != root.get("$id"):
        raise Invalid(f"schema may refer only to its own parts, not to {reference!r:.80}")
    if fragment[:1] not in ("", "/"):
        return anchors.get(fragment, [])
    target = root
    for step in fragment.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        name = step.replace("~1", "/").replace("~0", "~")
        if not isinstance(target, dict) or name not in target:
            raise Invalid(f"schema has no part {reference!r:.80}")
        target = target[name]
    return [target]


def _anchors(root: Json, parts: Collection[Json]) -> Anchors:
    id_key = "id" if parts and "draft-04" in str(root.get("$schema")) else "$id"
    refers = any(part.keys() & _REFERENCES for part in parts)
    anchors: Anchors = {}
    for part in parts:
        for key in (id_key, "$anchor", "$dynamicAnchor"):
            if isinstance(name := part.get(key), str):
                # It would start another document, in which a reference means something else.
                if key == id_key and refers and part is not root and not name.startswith("#"):
                    raise Invalid(f"schema has references, so only its top may have {id_key}")
                anchors.setdefault(name.removeprefix("#"), []).append(part)
    return anchors


def _mappings(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _mappings(part)
