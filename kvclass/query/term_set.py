"""Tests many terms on one field, in one pass over its values."""

import functools
import ipaddress
from collections.abc import Iterable, Iterator
from typing import Any

from kvclass.model import limits
from kvclass.model.values import Json
from kvclass.query.evaluate import holds
from kvclass.query.leaves import Leaf, items, leaf_of, spelling
from kvclass.query.matchers import AnyOf, Counted, Exact, Glob, Matcher, Network, Regex
from kvclass.query.tree import Term

_SET_BYTES = 16 * limits.MIB


class TermSet:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._by_pattern: dict[str, list[Term]] = {}
        self._by_leaf: dict[Leaf, list[Term]] = {}
        # By IP version and mask, and then by the network's own address.
        self._networks: dict[tuple[int, int], dict[int, list[tuple[Matcher, Term]]]] = {}
        self._counted: list[Term] = []
        self._others: list[tuple[Matcher, Term]] = []
        for term in terms:
            if isinstance(term.matcher, Counted):
                self._counted.append(term)
            else:
                self._add(term.matcher, term)
        self._patterns = tuple(self._by_pattern)

    def _add(self, matcher: Matcher, term: Term) -> None:
        match matcher:
            case AnyOf(parts):
                for part in parts:
                    self._add(part, term)
            case Regex() | Glob():
                self._by_pattern.setdefault(_pattern(matcher), []).append(term)
            case Exact():
                for leaf in matcher.leaves():
                    self._by_leaf.setdefault(leaf, []).append(term)
            case Network(network):
                alike = self._networks.setdefault((network.version, int(network.netmask)), {})
                alike.setdefault(int(network.network_address), []).append((matcher, term))
            case _:
                self._others.append((matcher, term))

    def holding(self, values: list[Json]) -> list[Term]:
        """A term may come twice."""
        leaves = {leaf_of(item) for item in items(values) if not isinstance(item, dict)}
        held = [term for leaf in leaves for term in self._by_leaf.get(leaf, ())]
        for patterns, compiled in _compiled(self._patterns):
            for index in set().union(*filter(None, map(compiled.Match, leaves))):
                held += self._by_pattern[patterns[index]]
        if self._networks:
            for leaf in leaves:
                held += [term for near, term in self._networks_around(leaf) if near.pick([leaf])]
        listed = list(leaves)
        held += [term for matcher, term in self._others if matcher.pick(listed)]
        return held + [term for term in self._counted if holds(term, lambda _: values)]

    def _networks_around(self, leaf: Leaf) -> Iterator[tuple[Matcher, Term]]:
        try:
            address = ipaddress.ip_address(spelling(leaf).partition("/")[0])
        except ValueError:
            return
        for (version, mask), alike in self._networks.items():
            if version == address.version:
                yield from alike.get(int(address) & mask, ())


def _pattern(matcher: Regex | Glob) -> str:
    import re2

    if isinstance(matcher, Glob):
        return "(?s)^" + ".*".join(map(re2.escape, matcher.pieces)) + "$"
    return "(?i)" * matcher.ignore_case + matcher.pattern


# Most edits of a rule group leave the patterns of most fields as they were.
@functools.lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> list[tuple[tuple[str, ...], Any]]:
    """As few RE2 sets as hold them all."""
    import re2

    if not patterns:
        return []
    options = re2.Options()
    options.log_errors, options.max_mem = False, _SET_BYTES
    compiled = re2.Set.SearchSet(options)
    for pattern in patterns:
        compiled.Add(pattern)
    try:
        compiled.Compile()
    except re2.error:
        if not (half := len(patterns) // 2):
            raise
        return _compiled(patterns[:half]) + _compiled(patterns[half:])
    return [(patterns, compiled)]
