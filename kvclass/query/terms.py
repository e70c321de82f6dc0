"""Reads one term: a field and its value, or full text."""

import contextlib
import ipaddress
import re

import orjson

from kvclass.model import names
from kvclass.model.runs import STATUSES
from kvclass.model.times import UNIT_SECONDS
from kvclass.query import mistakes, versions
from kvclass.query.leaves import leaf_of, number, words
from kvclass.query.matchers import (
    AnyOf,
    Comparison,
    Counted,
    Exact,
    Glob,
    Matcher,
    Network,
    OneOf,
    Phrase,
    Regex,
    VersionComparison,
    WordGlob,
)
from kvclass.query.quoting import quoted
from kvclass.query.states import STATES
from kvclass.query.tree import AGES, FAILED_CLASS, FULL_TEXT, LAST_STATUS, NODE_FIELDS, Field, Term

_QUOTED = r'"(?:[^"\\]|\\[\s\S])*"'
_REGEX = r"/(?:[^/\\]|\\[\s\S])*/"
FIELD = rf'(?:{_QUOTED}|[^\s()":/\-][^\s()":]*):'
_ENCLOSED = rf"(?:(?:[<>]=?|=)?{_QUOTED}|{_REGEX})"
# Wider than what is valid, so that `read_term` can say what is wrong.
TERM = rf"(?:{FIELD}{_ENCLOSED}?|{_ENCLOSED}|[^\s()\-])[^\s()]*"
LISTED_NAME = r'"[^\s()"\\]+"'
NAME_LIST = rf"{LISTED_NAME}(?:,{LISTED_NAME})++"


class BadTerm(Exception):
    def __init__(self, reason: str, offset: int) -> None:
        self.reason = reason
        self.offset = offset


def read_term(text: str) -> Term:
    named = re.match(FIELD, text)
    start = named.end() if named else 0
    try:
        if not named:
            return Term(FULL_TEXT, _full_text(text), text)
        name = text[: start - 1]
        if not name.startswith('"'):
            mistakes.check_field(name, text)
        field = Field.named(unquoted(name))
        return Term(field, _matcher(field, name, text[start:]), text)
    except ValueError as error:
        raise BadTerm(str(error), start) from None


def normalised(field: Field, text: str) -> str:
    if field.kind in NODE_FIELDS:
        return names.fold(text)
    return text.removeprefix("::") if field.kind in ("class", FAILED_CLASS) else text


def _full_text(value: str) -> Matcher:
    if value.startswith("/"):
        return _regex(value, ignore_case=True)
    if value.startswith("::"):
        raise ValueError(f"a field must stand before ':', as in class:{value[2:]:.200}")
    if value.startswith(("<", ">", ":")) and not value.startswith("<>"):
        raise ValueError(f"a field must stand before {value[0]!r}, as in ssh_port:>22")
    if not value.startswith('"'):
        mistakes.check_full_text(value)
    text = unquoted(value).casefold()
    if "*" in value and not value.startswith('"'):
        return WordGlob(_glob(text))
    if not (found := words(text)):
        raise ValueError("full text needs a letter or a digit")
    return Phrase(tuple(found))


def _matcher(field: Field, name: str, value: str) -> Matcher:
    if field.kind in AGES:
        if not (age := re.fullmatch(r"([<>]=?)([0-9]{1,12}(?:\.[0-9]+)?)([smhdw])", value)):
            kind = field.kind
            hint = "" if kind == "seen" else f"; for an attribute, write attribute.{kind}"
            raise ValueError(f"{kind} takes a comparison with an age, as in {kind}:>2h{hint}")
        return Comparison(age[1], float(age[2]) * UNIT_SECONDS[age[3]])
    if value.startswith('="'):
        return _counted(unquoted(value[1:]))
    if field.kind == "is" and unquoted(value) not in STATES:
        raise ValueError(f"is takes {' or '.join(STATES)}; for an attribute, write attribute.is")
    if field.kind == LAST_STATUS and not {*unquoted(value).split(",")} <= {*STATUSES, "*"}:
        raise ValueError(f"{LAST_STATUS} takes {' or '.join(STATUSES)}")
    if value.startswith("/"):
        return _regex(value, ignore_case=field.kind in NODE_FIELDS)
    if re.fullmatch(NAME_LIST, value):
        listed = [normalised(field, item) for item in value[1:-1].split('","')]
        if field.kind == "name":
            return OneOf(frozenset(listed))
        return _any_of(field, list(map(Exact, listed)))
    mistakes.check_value(name, value)
    sign = found[0] if (found := re.match("[<>]=?", value)) else ""
    value = value[len(sign) :]
    if not value:
        raise ValueError(f'a value is missing; write {name}:ONE,OTHER, or "" for empty text')
    text = normalised(field, unquoted(value))
    if value.startswith('"'):
        return Comparison(sign, text) if sign else Exact(text)
    if sign:
        return _comparison(sign, text)
    if "," not in text:
        return _plain(text)
    items = value.split(",")
    for item in items:
        if item.startswith(("<", ">", "/")):
            raise ValueError(f"a list takes only plain values; write OR, or {quoted(value):.200}")
        mistakes.check_value(name, item)
    return _any_of(field, [_plain(normalised(field, item)) for item in (*items, value)])


def _any_of(field: Field, parts: list[Matcher]) -> AnyOf:
    if field.kind == "has":
        raise ValueError("has takes one name; write has:ONE OR has:OTHER")
    return AnyOf(tuple(parts))


def _plain(text: str) -> Matcher:
    if "*" in text:
        return _glob(text)
    if "/" in text:
        with contextlib.suppress(ValueError):
            return AnyOf((Exact(text), Network(ipaddress.ip_network(text))))
    return Exact(text)


def _comparison(sign: str, text: str) -> Matcher:
    # Without the exponent of `quoting.decimal`, a large whole number stays exact.
    amount = None if number(text) is None else number(text.removesuffix("e0"))
    order = versions.order(text)
    if order and (text.startswith("v") or versions.has_two_dots(text)):
        return VersionComparison(sign, order)
    if amount is None:
        return Comparison(sign, text)
    if order and versions.is_plain_number(text):
        dotted = VersionComparison(sign, order, needs_two_dots=True)
        return AnyOf((Comparison(sign, amount), dotted))
    return Comparison(sign, amount)


def _counted(text: str) -> Counted:
    try:
        return Counted(leaf_of(orjson.loads(text)))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        raise ValueError(
            '= takes JSON in quotes, as in ssh_port:="22"; else leave it out'
        ) from None


def _glob(text: str) -> Glob:
    return Glob(tuple(re.split(r"\*+", text)))


def _regex(value: str, ignore_case: bool) -> Regex:
    if not re.fullmatch(_REGEX, value):
        raise ValueError('a regex must end at its second "/"; write a path in quotes')
    try:
        return Regex.of(value[1:-1], ignore_case)
    except ValueError as error:
        raise ValueError(f"RE2 cannot take this regex: {error}") from None


def unquoted(value: str) -> str:
    if '"' not in value:
        return value
    if not re.fullmatch(_QUOTED, value):
        raise ValueError("quotes must open and close around the whole value")
    return re.sub(r'\\(["\\])', r"\1", value[1:-1])
