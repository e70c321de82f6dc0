"""Reads one term: a field and its value, or full text."""

import re

import orjson

from kvclass import names
from kvclass.query.leaves import leaf_of, number, words
from kvclass.query.matchers import (
    Comparison,
    Counted,
    Exact,
    Glob,
    Matcher,
    OneOf,
    Phrase,
    Regex,
    WordGlob,
)
from kvclass.query.states import STATES
from kvclass.query.tree import FULL_TEXT, NODE_FIELDS, Field, Term
from kvclass.times import UNIT_SECONDS

_QUOTED = r'"(?:[^"\\]|\\[\s\S])*"'
_REGEX = r"/(?:[^/\\]|\\[\s\S])*/"
_FIELD = rf'(?:{_QUOTED}|[^\s()":/\-][^\s()":]*):'
_ENCLOSED = rf"(?:(?:[<>]=?|=)?{_QUOTED}|{_REGEX})"
# Wider than what is valid, so that `read_term` can say what is wrong.
TERM = rf"(?:{_FIELD}{_ENCLOSED}?|{_ENCLOSED}|[^\s()\-])[^\s()]*"
LISTED_NAME = r'"[^\s()"\\]+"'
NAME_LIST = rf"{LISTED_NAME}(?:,{LISTED_NAME})++"


class BadTerm(Exception):
    def __init__(self, reason: str, offset: int) -> None:
        self.reason = reason
        self.offset = offset


def read_term(text: str) -> Term:
    named = re.match(_FIELD, text)
    start = named.end() if named else 0
    try:
        if not named:
            return Term(FULL_TEXT, _full_text(text))
        field = Field.named(_unquoted(text[: start - 1]))
        return Term(field, _matcher(field, text[start:]))
    except ValueError as error:
        raise BadTerm(str(error), start) from None


def _full_text(value: str) -> Matcher:
    if value.startswith("/"):
        return _regex(value, ignore_case=True)
    if value.startswith(("<", ">", ":")):
        raise ValueError(f"a field must stand before {value[0]!r}, as in ssh_port:>22")
    text = _unquoted(value).casefold()
    if "*" in value and not value.startswith('"'):
        return WordGlob(_glob(text))
    if not (found := words(text)):
        raise ValueError("full text needs a letter or a digit")
    return Phrase(tuple(found))


def _matcher(field: Field, value: str) -> Matcher:
    if field.kind == "seen":
        if not (age := re.fullmatch(r"([<>]=?)([0-9]{1,12}(?:\.[0-9]+)?)([smhdw])", value)):
            raise ValueError("seen takes a comparison with an age, as in seen:>2h")
        return Comparison(age[1], float(age[2]) * UNIT_SECONDS[age[3]])
    if value.startswith('="'):
        return _counted(_unquoted(value[1:]))
    if field.kind == "is" and _unquoted(value) not in STATES:
        raise ValueError(f"is takes {' or '.join(STATES)}; for an attribute, write attribute.is")
    is_node = field.kind in NODE_FIELDS
    if field.kind == "name" and re.fullmatch(NAME_LIST, value):
        return OneOf(frozenset(map(names.fold, value[1:-1].split('","'))))
    if value.startswith("/"):
        return _regex(value, ignore_case=is_node)
    sign = found[0] if (found := re.match("[<>]=?", value)) else ""
    value = value[len(sign) :]
    if not value:
        raise ValueError('a value is missing; write "" for empty text')
    text, is_quoted = _unquoted(value), value.startswith('"')
    if is_node:
        text = names.fold(text)
    elif field.kind == "class":
        text = text.removeprefix("::")
    if sign:
        amount = None if is_quoted else number(text)
        return Comparison(sign, text if amount is None else amount)
    return _glob(text) if "*" in text and not is_quoted else Exact(text)


def _counted(text: str) -> Counted:
    try:
        return Counted(leaf_of(orjson.loads(text)))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        raise ValueError('= takes JSON in quotes, as in ssh_port:="22"') from None


def _glob(text: str) -> Glob:
    return Glob(tuple(re.split(r"\*+", text)))


def _regex(value: str, ignore_case: bool) -> Regex:
    if not re.fullmatch(_REGEX, value):
        raise ValueError('a regex must end at its second "/"; write a path in quotes')
    try:
        return Regex.of(value[1:-1], ignore_case)
    except ValueError as error:
        raise ValueError(f"RE2 cannot take this regex: {error}") from None


def _unquoted(value: str) -> str:
    if '"' not in value:
        return value
    if not re.fullmatch(_QUOTED, value):
        raise ValueError("quotes must open and close around the whole value")
    return re.sub(r'\\(["\\])', r"\1", value[1:-1])
