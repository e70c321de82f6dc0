"""Looks up a dotted path in a host's facts, for the gateway's rules and the agent's alike."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from kvclass.host.legacy_facts import LEGACY

if TYPE_CHECKING:
    from collections.abc import Mapping


def fact_values(facts: Mapping[str, Any], path: str) -> list[Any]:
    """As for attributes, and a number also picks a list's item. Legacy names fall back."""
    found = _from_top(facts, path)
    return _from_top(facts, LEGACY[path]) if not found and path in LEGACY else found


@functools.lru_cache(maxsize=1024)
def _first_steps(path: str) -> list[tuple[str, str | None]]:
    """Each key that `path` can start with, and the rest. A key may itself hold dots."""
    dots = [at for at, character in enumerate(path) if character == "."]
    return [*((path[:at], path[at + 1 :]) for at in dots), (path, None)]


def _from_top(facts: Mapping[str, Any], path: str) -> list[Any]:
    """By key and not by walking them all, since stored facts are parsed only as they are read."""
    found: list[Any] = []
    for key, rest in _first_steps(path):
        if key in facts:
            found += [facts[key]] if rest is None else _below(facts[key], rest)
    return found


def _below(value: Any, path: str) -> list[Any]:
    if isinstance(value, dict):
        return _from_top(value, path)
    if not isinstance(value, list):
        return []
    by_index = {str(index): item for index, item in enumerate(value)} if path[:1].isdigit() else {}
    return _from_top(by_index, path) + [found for item in value for found in _below(item, path)]
