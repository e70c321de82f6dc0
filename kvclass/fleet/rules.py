"""Which rule groups a host matches."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.query.evaluate import matches
from kvclass.query.rule import parse_rule
from kvclass.query.tree import Field, Query, terms
from kvclass.store.facts import FactStore
from kvclass.values import Json

_REMEMBERED_VERDICTS = 10_000
_REMEMBERED_VALUE_BYTES = 200


class Rule(NamedTuple):
    priority: int
    group: str
    text: str
    ancestors: frozenset[str]

    @property
    def query(self) -> Query:
        return parse_rule(self.text)


class RuleSet:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        # Rules over the same fields go together, since most hosts share their values.
        self._by_fields: dict[tuple[Field, ...], list[tuple[Rule, Query]]] = {}
        for rule in rules:
            query = rule.query
            fields = tuple(sorted({term.field for term in terms(query)}))
            self._by_fields.setdefault(fields, []).append((rule, query))
        self.fields = {field for fields in self._by_fields for field in fields}
        self._verdicts: dict[tuple[tuple[Field, ...], bytes], list[Rule]] = {}

    @classmethod
    def of(cls, graph: Graph) -> "RuleSet":
        groups = map(graph.nodes.__getitem__, graph.rule_groups)
        return cls(
            sorted(
                Rule(group.priority, group.node_id, group.match, frozenset(graph.ancestors(group)))
                for group in groups
                if group.match
            )
        )

    def uses(self, *kinds: str) -> bool:
        return any(field.kind in kinds for field in self.fields)

    def matching(
        self, name: str, facts: Mapping[str, Json], trusted: Mapping[str, Json]
    ) -> tuple[str, ...]:
        """In the order of inheritance, without groups that are above another."""
        lookup = subject(name, facts, trusted)
        known = {field: lookup(field) for field in self.fields}
        held = [rule for fields in self._by_fields for rule in self._holding(fields, known)]
        # A host cannot go under a group that descends from it.
        held = sorted(rule for rule in held if name not in rule.ancestors)
        above = frozenset().union(*(rule.ancestors for rule in held))
        return tuple(rule.group for rule in held if rule.group not in above)

    async def match_stored(
        self, store: FactStore, names: Sequence[str], facts_of: Mapping[str, str] | None = None
    ) -> AsyncIterator[tuple[str, tuple[str, ...]]]:
        """`facts_of` names, for a host being renamed, the host that has its facts."""
        if not self.uses("fact", "trusted"):
            async for name in in_turns(names):
                yield name, self.matching(name, {}, {})
            return
        remaining = iter(names)
        async for chunk in store.scan([(facts_of or {}).get(name, name) for name in names]):
            async for _, blob, trusted in in_turns(chunk):
                name = next(remaining)
                yield name, self.matching(name, Packed(blob) if blob else {}, trusted)

    def _holding(self, fields: tuple[Field, ...], known: dict[Field, list[Json]]) -> list[Rule]:
        key = fields, orjson.dumps([known[field] for field in fields])
        held = self._verdicts.get(key)
        if held is None:
            rules = self._by_fields[fields]
            held = [rule for rule, query in rules if matches(query, known.__getitem__)]
            if len(key[1]) < _REMEMBERED_VALUE_BYTES and len(self._verdicts) < _REMEMBERED_VERDICTS:
                self._verdicts[fields, bytes(memoryview(key[1]))] = held
        return held
