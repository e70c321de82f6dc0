"""Tests one node against a query, without an index."""

from collections.abc import Callable, Iterable

from kvclass.model.nodes import Entry
from kvclass.model.values import Json
from kvclass.query.leaves import items, leaf_of, reach, scalars
from kvclass.query.matchers import Counted, Exact
from kvclass.query.tree import Field, Not, Or, Query, Term

# The values that a node has for a field; none when it lacks the field.
Lookup = Callable[[Field], list[Json]]


class Unsent(list[Json]):
    """No values, because the host has sent no facts of that kind. It may well have some."""


def matches(query: Query, lookup: Lookup) -> bool:
    return holds(query, lookup) is True


def holds(query: Query, lookup: Lookup) -> bool | None:
    """None when it is undecided: the answer rests on facts that were never sent."""
    return combined(query, lambda term: _term_holds(term, lookup))


def combined(query: Query, of_term: Callable[[Term], bool | None]) -> bool | None:
    if isinstance(query, Term):
        return of_term(query)
    if isinstance(query, Not):
        return negated(combined(query.part, of_term))
    parts = (combined(part, of_term) for part in query.parts)
    return any_holds(parts) if isinstance(query, Or) else all_hold(parts)


def negated(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


def any_holds(verdicts: Iterable[bool | None]) -> bool | None:
    found: bool | None = False
    for verdict in verdicts:
        if verdict:
            return True
        if verdict is None:
            found = None
    return found


def all_hold(verdicts: Iterable[bool | None]) -> bool | None:
    return negated(any_holds(map(negated, verdicts)))


def _term_holds(term: Term, lookup: Lookup) -> bool | None:
    if term.field.kind == "has" and isinstance(term.matcher, Exact):
        return bool(lookup(Field("attribute", term.matcher.text)))
    values = lookup(term.field)
    if isinstance(values, Unsent):
        return None
    if isinstance(term.matcher, Counted):
        return bool(term.matcher.pick([leaf_of(x) for x in items(values)]))
    return bool(term.matcher.pick([leaf_of(x) for x in items(values) if not isinstance(x, dict)]))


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
