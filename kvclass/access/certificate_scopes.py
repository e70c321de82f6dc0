"""What the name in a client certificate may do."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from kvclass.access.scopes import Principal, checked_scope, fits
from kvclass.errors import Invalid
from kvclass.model import names


class Grant(NamedTuple):
    pattern: str
    scopes: tuple[str, ...]


def parse_grant(text: str) -> Grant:
    pattern, _, scopes = (part.strip() for part in text.partition("="))
    if not pattern or not scopes:
        raise Invalid(f"{text!r} must look like NAME=SCOPE or GLOB=SCOPE,SCOPE")
    return Grant(names.fold(pattern), tuple(checked_scope(s.strip()) for s in scopes.split(",")))


def holder_named(common_name: str, grants: Iterable[Grant], expires: float) -> Principal:
    name = names.fold(names.plain_name(common_name, "the certificate's name"))
    scopes = []
    with contextlib.suppress(Invalid):  # A person's name, or a wildcard, is no host's.
        scopes.append(checked_scope(f"host:{common_name}"))
    for grant in grants:
        if fits([grant.pattern], name):
            scopes += grant.scopes
    return Principal(f"cert:{name}", tuple(dict.fromkeys(scopes)), expires=expires)
