"""Tests one node against a query, without an index."""

from collections.abc import Callable, Iterable

from kvclass.model import Entry
from kvclass.query.leaves import items, leaf_of, reach, scalars
from kvclass.query.matchers import Counted, Exact
from kvclass.query.tree import And, Field, Not, Or, Query
from kvclass.values import Json

# The values that a node has for a field; none when it lacks the field.
Lookup = Callable[[Field], list[Json]]


def matches(query: Query, lookup: Lookup) -> bool:
    if isinstance(query, Not):
        return not matches(query.part, lookup)
    if isinstance(query, And):
        return all(matches(part, lookup) for part in query.parts)
    if isinstance(query, Or):
        return any(matches(part, lookup) for part in query.parts)
    if query.field.kind == "has" and isinstance(query.matcher, Exact):
        return bool(lookup(Field("attribute", query.matcher.text)))
    found = items(lookup(query.field))
    if isinstance(query.matcher, Counted):
        return bool(query.matcher.pick([leaf_of(x) for x in found]))
    return bool(query.matcher.pick([leaf_of(x) for x in found if not isinstance(x, dict)]))


def entry_values(entry: Entry, ancestors: Callable[[], Iterable[str]], field: Field) -> list[Json]:
    """With its first two arguments given, a Lookup. An entry holds no facts."""
    attributes = entry["attribute"]
    match field.kind:
        case "attribute":
            return list(reach(attributes, field.path))
        case "name":
            return [entry["node_id"]]
        case "class" | "parent" | "environment":
            return [entry[field.kind]] if field.kind in entry else []
        case "under":
            return [sorted(ancestors())]
        case "has":
            return [list(attributes)]
        case "text":
            return [entry["node_id"], *entry["class"], *scalars(attributes)]
    return []
