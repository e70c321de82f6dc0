"""A group's `match`: a search over what a host is, never over what it was given."""

import functools
import re

from kvclass.errors import Invalid
from kvclass.model import limits
from kvclass.query.parser import check_length, parse_stored
from kvclass.query.terms import NAME_LIST
from kvclass.query.tree import Query, terms

_FIELDS = ("fact", "trusted", "name")


def check_rule(text: str) -> None:
    """For a new one, which is also held to the limit on a query's length."""
    if len(text.encode(errors="replace")) > limits.QUERY_BYTES:
        # A list of names costs one look-up however long it is, so it does not count.
        lists = re.findall(rf"(?<![^\s(])name:({NAME_LIST})(?![^\s)])", text)
        check_length(text, sum(len(found.encode(errors="replace")) for found in lists))
    parse_rule(text)


def parse_rule(text: str) -> Query:
    return (_parse_short if len(text) <= limits.QUERY_BYTES else _parse_long)(text)


def _parse(text: str) -> Query:
    query = parse_stored(text)
    fields = [term.field for term in terms(query)]
    if not fields:
        raise Invalid("an empty match is refused; to match every host, write name:*")
    for field in fields:
        if field.kind not in _FIELDS:
            used = "a bare word" if field.kind == "text" else field.path or field.kind
            raise Invalid(f"a match may use only fact.*, trusted.* and name, not {used}")
    return query


_parse_short = functools.lru_cache(maxsize=4096)(_parse)
_parse_long = functools.lru_cache(maxsize=32)(_parse)
