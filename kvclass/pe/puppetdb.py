"""A PE rule as a PuppetDB query, for clients that go on to ask PuppetDB for a group's nodes."""

import re

from kvclass.model.values import Json
from kvclass.pe import rules

# The PuppetDB endpoint that a query is for.
FORMATS = ("nodes", "inventory")

_NOBODY: Json = ["not", ["~", "certname", ".*"]]


def query_of(rule: Json, endpoint: str) -> Json:
    operator, *rest = rule
    if operator in rules.CONNECTIVES:
        kept = [part for part in rest if operator != "and" or not rules.matches_everyone(part)]
        parts = [query_of(part, endpoint) for part in kept or rest]
        return ["not", *parts] if operator == "not" else _joined(operator, parts)
    path, text = rest
    wanted = _readings(operator, text)
    if path == "name":
        return [operator, "certname", text] if operator in ("=", "~") else _NOBODY
    parts = [_comparison(operator, path, value, endpoint) for value in wanted]
    return _joined("or", parts) if parts else _NOBODY


def _readings(operator: str, text: str) -> list[Json]:
    """A rule has only text, and PuppetDB compares by type."""
    number = rules.number_in(text)
    numbers = [] if number is None else [number if abs(number) < 2**63 else float(number)]
    if operator == "~":
        return [text]
    if operator not in ("=", rules.HOLDS):
        return numbers
    return [text, text == "true"] if text in ("true", "false") else [text, *numbers]


def _comparison(operator: str, path: list[Json], value: Json, endpoint: str) -> Json:
    keys = path[1:] if path[0] == "fact" else path  # PuppetDB keeps `trusted` as a fact.
    if operator == rules.HOLDS:
        items = [*(f"^{re.escape(str(key))}$" for key in keys), r"^\d+$"]
        return _with_fact(["~>", "path", items], ["=", "value", value])
    if endpoint == "nodes" and len(keys) == 1:
        return [operator, ["fact", keys[0]], value]
    if endpoint == "inventory" and all(str(key).isidentifier() for key in keys):
        return [operator, ".".join(["facts", *keys] if path[0] == "fact" else keys), value]
    return _with_fact(["=", "path", keys], [operator, "value", value])


def _with_fact(*conditions: Json) -> Json:
    subquery = ["select_fact_contents", ["and", *conditions]]
    return ["in", "certname", ["extract", "certname", subquery]]


def _joined(connective: str, parts: list[Json]) -> Json:
    return parts[0] if len(parts) == 1 else [connective, *parts]
