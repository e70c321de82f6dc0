"""A parsed query."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kvclass.query.matchers import Matcher

NODE_FIELDS = ("name", "parent", "under")
LAST_STATUS, LAST_AGE, FAILED_CLASS = "last_run.status", "last_run.age", "last_run.failed_class"
RUN_FIELDS = (LAST_STATUS, LAST_AGE, FAILED_CLASS, "looked_up", "created")
AGES = ("seen", LAST_AGE, "looked_up", "created")
PLAIN_FIELDS = (*NODE_FIELDS, "class", "environment", "has", "is", "seen", *RUN_FIELDS)
FACTS = ("fact", "trusted")
OBSERVED = (*FACTS, "seen", *RUN_FIELDS)  # Told by hosts, not declared.


class Field(NamedTuple):
    kind: str  # One of PLAIN_FIELDS, or attribute, fact, trusted or text.
    path: str = ""

    @classmethod
    def named(cls, name: str) -> "Field":
        if name in PLAIN_FIELDS:
            return cls(name)
        kind, _, path = name.partition(".")
        if path and kind in ("attribute", "fact", "trusted"):
            return cls(kind, path)
        return cls("attribute", name)


FULL_TEXT = Field("text")


@dataclass(frozen=True)
class Term:
    field: Field
    matcher: Matcher
    text: str = dataclasses.field(default="", compare=False)  # As it was written.


@dataclass(frozen=True)
class Not:
    part: "Query"


@dataclass(frozen=True)
class And:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Query", ...]


Query = Term | Not | And | Or

EVERYTHING = And(())


def signed_terms(query: Query, is_negated: bool = False) -> Iterator[tuple[Term, bool]]:
    """Each with whether it stands under an odd number of negations."""
    if isinstance(query, Term):
        yield query, is_negated
    elif isinstance(query, Not):
        yield from signed_terms(query.part, not is_negated)
    else:
        for part in query.parts:
            yield from signed_terms(part, is_negated)


def terms(query: Query) -> Iterator[Term]:
    if isinstance(query, Term):
        yield query
    else:
        for part in (query.part,) if isinstance(query, Not) else query.parts:
            yield from terms(part)
