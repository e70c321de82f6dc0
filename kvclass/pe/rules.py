"""PE's rules: as a `match`, explained term by term, and the pins inside them."""

import math
import re
from collections.abc import Iterable

from kvclass.errors import Invalid
from kvclass.model import limits, names, values
from kvclass.model.values import Json
from kvclass.pe.errors import schema_violation
from kvclass.pe.regex import to_re2
from kvclass.query.evaluate import Lookup, all_hold, any_holds, holds, negated
from kvclass.query.matchers import COMPARISONS
from kvclass.query.quoting import decimal, needs_quotes, quoted
from kvclass.query.rule import parse_rule
from kvclass.query.terms import LISTED_NAME
from kvclass.query.tree import Field

EVERYONE = "name:*"
ROOT_RULE: Json = ["and", ["~", "name", ".*"]]
CONNECTIVES = ("and", "or", "not")
HOLDS = "<:"  # The array at the path holds the value.

_OPERATORS = ("=", "~", HOLDS, *COMPARISONS)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def matches_everyone(rule: Json) -> bool:
    return rule in (ROOT_RULE, ROOT_RULE[1])


def match_of(rules: Iterable[Json]) -> str:
    """Holds when all of `rules` do."""
    return " ".join(_text(rule) for rule in rules if not matches_everyone(rule)) or EVERYONE


def check(rule: Json, depth: int = 0) -> None:
    if depth >= limits.VALUE_NESTING:
        raise schema_violation(f"the rule nests deeper than the limit of {limits.VALUE_NESTING}")
    if not isinstance(rule, list) or not rule or rule[0] not in (*CONNECTIVES, *_OPERATORS):
        known = ", ".join((*CONNECTIVES, *_OPERATORS))
        raise schema_violation(f"a rule is a list that starts with one of {known}: {rule!r:.80}")
    operator, *rest = rule
    if operator in CONNECTIVES:
        if not rest or (operator == "not" and len(rest) > 1):
            count = "one rule" if operator == "not" else "one rule or more"
            raise schema_violation(f"{operator!r} takes {count}: {rule!r:.80}")
        for part in rest:
            check(part, depth + 1)
    elif len(rest) != 2 or not isinstance(rest[1], str):
        raise schema_violation(f"a comparison is [operator, path, text]: {rule!r:.80}")
    elif not _is_path(rest[0]):
        raise schema_violation(
            f'a path is "name", or a list of "fact" or "trusted" and then keys: {rest[0]!r:.80}'
        )
    elif operator == "~":
        values.check(rest[1], "rule")
        to_re2(rest[1])


def explain(rule: Json, lookup: Lookup) -> Json:
    """The verdict on each part. PE has no word for undecided, so that is false."""
    return _explained(rule, lookup)[1]


def _explained(rule: Json, lookup: Lookup) -> tuple[bool | None, Json]:
    """Terms are judged as in the `match`, so the two cannot differ."""
    operator, *rest = rule
    if operator in CONNECTIVES:
        held, form = zip(*(_explained(part, lookup) for part in rest), strict=True)
        verdict = {"and": all_hold(held), "or": any_holds(held), "not": negated(held[0])}[operator]
    else:
        path, wanted = rest
        found = lookup(Field.named(_field(path)))
        form = {"path": path, "value": found[0] if len(found) == 1 else found or None}, wanted
        term = _term(operator, path, wanted)
        verdict = term is not None and holds(parse_rule(term), lookup)
    return verdict, {"value": bool(verdict), "form": [operator, *form]}


def number_in(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return None
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,40}", text) else float(text)


def pins(rule: Json) -> list[str]:
    return [part[2] for part in _alternatives(rule) if _is_pin(part)]


def pinned(rule: Json, certnames: Iterable[str]) -> Json:
    had = set(map(names.fold, pins(rule)))
    new = {names.fold(name): name for name in certnames if names.fold(name) not in had}
    if not new:
        return rule
    others = _alternatives(rule) or ([rule] if rule else [])
    return ["or", *others, *(["=", "name", name] for name in new.values())]


def unpinned(rule: Json, certnames: Iterable[str]) -> Json:
    """The rule without its pins of these hosts, or None when nothing is left."""
    gone, had = set(map(names.fold, certnames)), _alternatives(rule)
    kept = [part for part in had if not (_is_pin(part) and names.fold(part[2]) in gone)]
    if len(kept) == len(had):
        return rule
    return ["or", *kept] if kept else None


def _alternatives(rule: Json) -> list[Json]:
    return list(rule[1:]) if rule and rule[0] == "or" else []


def _is_pin(rule: Json) -> bool:
    return bool(rule[:2] == ["=", "name"])


def _is_path(path: Json) -> bool:
    return path == "name" or (
        isinstance(path, list)
        and len(path) > 1
        and path[0] in ("fact", "trusted")
        and isinstance(path[1], str)
        and all((type(key) is str and key) or (type(key) is int and key >= 0) for key in path[1:])
    )


def _text(rule: Json) -> str:
    operator, *rest = rule
    if operator not in CONNECTIVES:
        return _term(operator, *rest) or f"-{EVERYONE}"
    if operator == "not":
        return f"-({_text(rest[0])})"
    listed, parts = [], []
    for part in rest:
        if operator == "or" and _is_pin(part) and re.fullmatch(LISTED_NAME, f'"{part[2]}"'):
            listed.append(f'"{part[2]}"')
        else:
            parts.append(_text(part))
    if listed:
        parts.append("name:" + ",".join(listed))
    return parts[0] if len(parts) == 1 else f"({(' OR ' if operator == 'or' else ' ').join(parts)})"


def _term(operator: str, path: Json, value: str) -> str | None:
    """None for what can never hold: an order against no number, or a name as an array."""
    field = _field_text(path)
    if operator == HOLDS:
        # `field:value` alone would also hold for a fact that is no array.
        return None if path == "name" else f"({field}:{quoted(value)} {_field_text([*path, 0])}:*)"
    if operator == "=":
        return f"{field}:{quoted(value)}"
    if operator == "~":
        return f"{field}:/{to_re2(value)}/"
    if not _NUMBER.fullmatch(value):
        return None
    if (number := number_in(value)) is None:
        raise Invalid(f"the number {value!r:.60} in the rule is too large")
    return f"{field}:{operator}{decimal(str(number))}"


def _field_text(path: Json) -> str:
    field = _field(path)
    return quoted(field) if needs_quotes(field) else field


def _field(path: Json) -> str:
    return "name" if path == "name" else ".".join(map(str, path))
