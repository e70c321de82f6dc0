"""Tests a host against many rules at once, and remembers what its values came to."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from kvclass.model.values import Json
from kvclass.query.evaluate import Lookup, Unsent, combined
from kvclass.query.rule import parse_rule
from kvclass.query.term_set import TermSet
from kvclass.query.tree import Field, Query, Term, terms

_REMEMBERED = 100_000
_DIGEST_BYTES = 32

# The `id` of each term on one field that holds. None where the field is undecided.
Held = frozenset[int] | None


class Verdicts(NamedTuple):
    """Rules, by their place in the list."""

    held: list[int]
    undecided: list[int]


class RulePass:
    def __init__(self, rules: Sequence[str]) -> None:
        # Rules over the same fields go together, since most hosts agree on those.
        self._by_fields: dict[tuple[Field, ...], list[tuple[int, Query]]] = {}
        by_field: dict[Field, list[Term]] = {}
        for place, query in enumerate(map(parse_rule, rules)):
            fields = tuple(sorted({term.field for term in terms(query)}))
            self._by_fields.setdefault(fields, []).append((place, query))
            for term in terms(query):
                by_field.setdefault(term.field, []).append(term)
        self._terms = {field: TermSet(found) for field, found in by_field.items()}
        self.kinds = {field.kind for field in by_field}
        self._held: dict[tuple[Field, bytes], Held] = {}
        self._shared: dict[Held, Held] = {}
        self._verdicts: dict[tuple[tuple[Field, ...], tuple[Held, ...]], Verdicts] = {}

    def verdicts(self, lookup: Lookup) -> Verdicts:
        if len(self._held) + len(self._verdicts) > _REMEMBERED:
            self._held, self._shared, self._verdicts = {}, {}, {}
        held = {field: self._held_for(field, lookup(field)) for field in self._terms}
        found = Verdicts([], [])
        for fields, rules in self._by_fields.items():
            key = fields, tuple(map(held.__getitem__, fields))
            if (verdicts := self._verdicts.get(key)) is None:
                verdicts = self._verdicts[key] = _judge(rules, held)
            found.held.extend(verdicts.held)
            found.undecided.extend(verdicts.undecided)
        return found

    def _held_for(self, field: Field, values: list[Json]) -> Held:
        if isinstance(values, Unsent):
            return None
        key = field, hashlib.blake2b(orjson.dumps(values), digest_size=_DIGEST_BYTES).digest()
        if key not in self._held:
            held = frozenset(map(id, self._terms[field].holding(values)))
            self._held[key] = self._shared.setdefault(held, held)
        return self._held[key]


def _judge(rules: list[tuple[int, Query]], held: dict[Field, Held]) -> Verdicts:
    def of_term(term: Term) -> bool | None:
        holding = held[term.field]
        return None if holding is None else id(term) in holding

    verdicts = [(place, combined(query, of_term)) for place, query in rules]
    return Verdicts(
        [place for place, verdict in verdicts if verdict],
        [place for place, verdict in verdicts if verdict is None],
    )
