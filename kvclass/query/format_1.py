"""Respells a query from a store of format 1, so that it selects what it did there.

A comparison with a number never compared versions there. Commas, networks and the spellings
that `mistakes` refuses were plain text. The fields of runs were attributes.
"""

import re

from kvclass.query.leaves import number
from kvclass.query.matchers import Glob, WordGlob
from kvclass.query.mistakes import is_foreign_operator
from kvclass.query.quoting import decimal, needs_quotes, quoted
from kvclass.query.terms import FIELD, TERM, BadTerm, normalised, read_term, unquoted
from kvclass.query.tree import FULL_TEXT, RUN_FIELDS, Field, Term


def respelled(query: str) -> str:
    """Only the terms that need it change."""
    return re.sub(TERM, lambda found: _term(found[0]), query)


def respelled_field(name: str) -> str:
    return f"attribute.{name}" if name in RUN_FIELDS else name


def _term(text: str) -> str:
    if text in ("AND", "OR", "NOT"):
        return text
    if not (named := re.match(FIELD, text)):
        return quoted(text) if is_foreign_operator(text) else _value("", FULL_TEXT, text)
    name = named[0][:-1]
    if unquoted(name) in RUN_FIELDS:
        name = respelled_field(unquoted(name))
    if not name.startswith('"') and needs_quotes(name):
        name = quoted(name)
    return _value(f"{name}:", Field.named(unquoted(name)), text[named.end() :])


def _value(start: str, field: Field, value: str) -> str:
    """With `start`, which names the field."""
    if field.kind == "seen" or '"' in value or value.startswith("/"):
        return start + value
    today = _read(start + value)
    if sign := re.match("[<>]=?", value):
        start, value = start + sign[0], value[sign.end() :]
        if number(bound := normalised(field, value)) is not None:
            return start + decimal(bound)
    elif "*" in value:
        if today and isinstance(today.matcher, Glob | WordGlob):
            return start + value
        pieces = map(re.escape, re.split(r"\*+", normalised(field, value)))
        return start + "/(?s)^" + ".*".join(pieces).replace("/", r"\/") + "$/"
    return start + (value if today == _read(start + quoted(value)) else quoted(value))


def _read(text: str) -> Term | None:
    try:
        return read_term(text)
    except BadTerm:
        return None
