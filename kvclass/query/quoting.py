"""Writes names and values so that a query reads them back as they are."""

import re

from kvclass.query.tree import Field

_PLAIN_FIELD = re.compile(r"\w[\w.-]*")
_PLAIN_VALUE = re.compile(r"[\w.:@+-]+")


def field_name(field: Field) -> str:
    """The shortest that `Field.named` takes for it."""
    if not field.path:
        return field.kind
    return field.path if Field.named(field.path) == field else f"{field.kind}.{field.path}"


def term_start(field: Field) -> str:
    name = field_name(field)
    return f"{name if _PLAIN_FIELD.fullmatch(name) else quoted(name)}:"


def term(field: Field, value: str) -> str:
    return term_start(field) + (value if _PLAIN_VALUE.fullmatch(value) else quoted(value))


def counted_term(field: Field, json_text: str) -> str:
    return f"{term_start(field)}={quoted(json_text)}"


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
