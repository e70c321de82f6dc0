"""Looks up a dotted path in a host's facts."""

import functools
from collections.abc import Mapping

from kvclass.host.legacy_facts import LEGACY
from kvclass.model.values import Json
from kvclass.query.leaves import steps


def fact_values(facts: Mapping[str, Json], path: str) -> list[Json]:
    """As for attributes, and a number also picks a list's item. Legacy names fall back."""
    found = _from_top(facts, path)
    return _from_top(facts, LEGACY[path]) if not found and path in LEGACY else found


@functools.lru_cache(maxsize=1024)
def _first_steps(path: str) -> list[tuple[str, str | None]]:
    parts = path.split(".")
    return list(steps(path, (".".join(parts[:count]) for count in range(1, len(parts) + 1))))


def _from_top(facts: Mapping[str, Json], path: str) -> list[Json]:
    """By key and not by walking them all, since stored facts are parsed only as they are read."""
    found: list[Json] = []
    for key, rest in _first_steps(path):
        if key in facts:
            found += [facts[key]] if rest is None else _below(facts[key], rest)
    return found


def _below(value: Json, path: str) -> list[Json]:
    if isinstance(value, dict):
        return _from_top(value, path)
    if not isinstance(value, list):
        return []
    by_index = {str(index): item for index, item in enumerate(value)} if path[:1].isdigit() else {}
    return _from_top(by_index, path) + [found for item in value for found in _below(item, path)]
