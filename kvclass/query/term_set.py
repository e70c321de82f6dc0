"""Tests many terms on one field, in one pass over its values."""

import functools
from collections.abc import Iterable
from typing import Any

from kvclass.model import limits
from kvclass.model.values import Json
from kvclass.query.evaluate import holds
from kvclass.query.leaves import items, leaf_of
from kvclass.query.matchers import Counted, Exact, Glob, Regex
from kvclass.query.tree import Term

_SET_BYTES = 16 * limits.MIB


class TermSet:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._by_pattern: dict[str, list[Term]] = {}
        self._others: list[Term] = []
        for term in terms:
            if isinstance(term.matcher, Regex | Glob):
                self._by_pattern.setdefault(_pattern(term.matcher), []).append(term)
            else:
                self._others.append(term)
        self._patterns = tuple(self._by_pattern)

    def holding(self, values: list[Json]) -> list[Term]:
        leaves = {leaf_of(item) for item in items(values) if not isinstance(item, dict)}
        held: list[Term] = []
        for patterns, compiled in _compiled(self._patterns):
            for index in set().union(*filter(None, map(compiled.Match, leaves))):
                held += self._by_pattern[patterns[index]]
        listed = list(leaves)
        for term in self._others:
            if isinstance(term.matcher, Exact):
                is_held = not leaves.isdisjoint(term.matcher.leaves())
            elif isinstance(term.matcher, Counted):
                is_held = bool(holds(term, lambda _: values))
            else:
                is_held = bool(term.matcher.pick(listed))
            held += [term] * is_held
        return held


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
