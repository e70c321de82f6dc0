"""Writes names and values so that a query reads them back as they are."""

import re

from kvclass.query.tree import Field
from kvclass.query.versions import is_plain_number

_PLAIN_FIELD = re.compile(r"\w[\w.-]*")
_PLAIN_VALUE = re.compile(r"[\w.@+-][\w.:@+-]*")

# Whether a field's name cannot stand bare.
needs_quotes = re.compile(r"""[\s()":=<>!~]|^[+'`\u2018\u2019\u201c\u201d]""").search


def field_name(field: Field) -> str:
    """The shortest that `Field.named` takes for it."""
    if not field.path:
        return field.kind
    return field.path if Field.named(field.path) == field else f"{field.kind}.{field.path}"


def term_start(field: Field) -> str:
    name = field_name(field)
    return f"{name if _PLAIN_FIELD.fullmatch(name) else quoted(name)}:"


def term(field: Field, value: str) -> str:
    return term_start(field) + value_text(value)


def value_text(value: str) -> str:
    return value if _PLAIN_VALUE.fullmatch(value) else quoted(value)


def decimal(number: str) -> str:
    """A bound that compares only numbers: with an exponent, it cannot be a version."""
    return f"{number}e0" if is_plain_number(number) else number


def counted_term(field: Field, json_text: str) -> str:
    return f"{term_start(field)}={quoted(json_text)}"


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
