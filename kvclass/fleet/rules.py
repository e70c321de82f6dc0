"""Which rule groups a host matches."""

import functools
import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from kvclass.errors import Conflict
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.facts.subprocesses import SMALL_BYTES, in_subprocess
from kvclass.fleet import exposure
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import limits
from kvclass.model.nodes import Node
from kvclass.model.values import Json
from kvclass.query.evaluate import Unsent, matches
from kvclass.query.rule import parse_rule
from kvclass.query.rule_pass import RulePass, Verdicts
from kvclass.store.facts import FactStore

Facts = Mapping[str, Json]


class Rule(NamedTuple):
    priority: int
    group: str
    text: str
    ancestors: frozenset[str]


class Match(NamedTuple):
    groups: tuple[str, ...]  # In the order of inheritance, without those above another.
    claimed: tuple[str, ...]  # Those with sensitive values that only its own facts let it into.


def rules_in(graph: Graph) -> list[Rule]:
    return sorted(
        Rule(group.priority, group.node_id, group.match, frozenset(graph.ancestors(group)))
        for group in map(graph.nodes.__getitem__, graph.rule_groups)
        if group.match
    )


class RuleSet:
    def __init__(self, rules: list[Rule], exposed: exposure.Exposures, is_deep: bool) -> None:
        self.rules, self.exposed = rules, exposed
        # Whether a host can be kept out of its groups. No revision says so when it happens.
        self.may_hold_back = is_deep or bool(exposed)
        self._texts = tuple(rule.text for rule in rules)
        self._pass = _pass_of(self._texts)

    @classmethod
    def of(cls, graph: Graph) -> "RuleSet":
        exposed: exposure.Exposures = {}
        # A host that joins a group now gets its staged values later.
        for side in map(graph.side, {(), tuple(graph.staged)}):
            for name, secrets in exposure.exposures(side, exposure.guarded_names(graph)).items():
                exposed[name] = secrets | exposed.get(name, set())
        return cls(rules_in(graph), exposed, _reaches_depth_limit(graph))

    def uses(self, *kinds: str) -> bool:
        return not self._pass.kinds.isdisjoint(kinds)

    def by_name(self, name: str) -> tuple[str, ...]:
        """The groups of a host that has sent no facts."""
        return self._match(name, {}, self._pass.verdicts(subject(name, {}, {})).held).groups

    async def match(
        self, name: str, facts: Facts, trusted: Facts, had: tuple[str, ...] | None = None
    ) -> Match:
        """With `had`, there may be more facts than these. Where that matters, those groups stay."""
        held, undecided = await self._judge(name, facts, trusted, had is not None)
        if had:
            held += [place for place in undecided if self.rules[place].group in had]
        return self._match(name, trusted, held)

    async def undecided(self, name: str, facts: Facts) -> list[str]:
        """The groups whose rules need more than these facts."""
        verdicts = await self._judge(name, facts, {}, False)
        return sorted(self.rules[place].group for place in verdicts.undecided)

    async def _judge(self, name: str, facts: Facts, trusted: Facts, partial: bool) -> Verdicts:
        host = name, facts, trusted, partial
        if isinstance(facts, Packed) and facts.size > SMALL_BYTES and self.uses("fact"):
            return await in_subprocess(facts.size, _verdicts_by_text, self._texts, *host)
        return _verdicts(self._pass, *host)

    async def match_stored(
        self,
        store: FactStore,
        names: Sequence[str],
        facts_of: Mapping[str, str] | None = None,
        *,
        is_trial: bool = False,
    ) -> AsyncIterator[tuple[str, Match]]:
        """`facts_of` names, for a host being renamed, the host that has its facts.

        A trial leaves its verdicts for the pass that follows the write itself, which uses them up.
        """
        if not self.uses("fact", "trusted"):
            async for name in in_turns(names):
                yield name, Match(self.by_name(name), ())
            return
        remaining, tried = iter(names), _tried(self._texts)
        async for chunk in store.scan([(facts_of or {}).get(name, name) for name in names]):
            async for _, blob, trusted in in_turns(chunk):
                name = next(remaining)
                key = hashlib.sha256(orjson.dumps([name, trusted]) + (blob or b"")).digest()
                if (held := tried.pop(key, None)) is None:
                    facts = Packed(blob) if blob else {}
                    held = (await self._judge(name, facts, trusted, False)).held
                if is_trial and len(tried) < len(names):
                    tried[key] = held
                yield name, self._match(name, trusted, held)

    def withholding(self, graph: Graph, host: Node, match: Match) -> Conflict | None:
        """Why `host`, as it is stored, cannot take the groups of `match`."""
        if not match.claimed:
            return None
        rightful = (name for name in match.groups if name not in match.claimed)
        groups = tuple(name for name in {*host.matched, *rightful} if name in graph.nodes)
        claimed = {name: self.exposed[name] for name in match.claimed}
        return exposure.withholding(graph, claimed, host._replace(matched=tuple(sorted(groups))))

    def _match(self, name: str, trusted: Facts, places: list[int]) -> Match:
        # A host cannot go under a group that descends from it.
        held = [
            rule for place in sorted(places) if name not in (rule := self.rules[place]).ancestors
        ]
        above = frozenset().union(*(rule.ancestors for rule in held))
        held = [rule for rule in held if rule.group not in above]
        claimed = [
            rule.group
            for rule in held
            if rule.group in self.exposed
            and not matches(parse_rule(rule.text), subject(name, {}, trusted))
        ]
        return Match(tuple(rule.group for rule in held), tuple(claimed))


# What it remembers outlasts edits of groups that leave their rules alone.
_pass_of = functools.lru_cache(maxsize=2)(RulePass)


@functools.lru_cache(maxsize=1)
def _tried(texts: tuple[str, ...]) -> dict[bytes, list[int]]:
    """Which of these rules hold, by a digest of all that they can read of a host."""
    return {}


def _verdicts(rules: RulePass, name: str, facts: Facts, trusted: Facts, partial: bool) -> Verdicts:
    lookup = subject(name, facts, trusted)
    return rules.verdicts((lambda field: lookup(field) or Unsent()) if partial else lookup)


def _verdicts_by_text(
    texts: tuple[str, ...], name: str, facts: Facts, trusted: Facts, partial: bool
) -> Verdicts:
    return _verdicts(_pass_of(texts), name, facts, trusted, partial)


def _reaches_depth_limit(graph: Graph) -> bool:
    line = graph.rule_groups
    for _ in range(limits.INHERITANCE_DEPTH - 1):
        line = {parent for name in line for parent in graph.parents(graph.nodes[name])}
    return bool(line)
