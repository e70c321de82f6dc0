"""Which rule groups a host matches."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple

from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.query.rule_pass import RulePass
from kvclass.store.facts import FactStore
from kvclass.values import Json


class Rule(NamedTuple):
    priority: int
    group: str
    text: str
    ancestors: frozenset[str]


class RuleSet:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self._pass = RulePass([rule.text for rule in rules])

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
        return not self._pass.kinds.isdisjoint(kinds)

    def matching(
        self, name: str, facts: Mapping[str, Json], trusted: Mapping[str, Json]
    ) -> tuple[str, ...]:
        """In the order of inheritance, without groups that are above another."""
        held = [
            self.rules[place] for place in self._pass.verdicts(subject(name, facts, trusted)).held
        ]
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
