"""A group's `match`: a search over what a host is, never over what it was given."""

import functools

from kvclass.errors import Invalid
from kvclass.query.parser import parse
from kvclass.query.tree import Query, terms

_FIELDS = ("fact", "trusted", "name")


@functools.lru_cache(maxsize=4096)
def parse_rule(text: str) -> Query:
    query = parse(text)
    fields = [term.field for term in terms(query)]
    if not fields:
        raise Invalid("an empty match is refused; to match every host, write name:*")
    for field in fields:
        if field.kind not in _FIELDS:
            used = "a bare word" if field.kind == "text" else field.path or field.kind
            raise Invalid(f"a match may use only fact.*, trusted.* and name, not {used}")
    return query
