"""What the groups of a sign-in provider may do."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from kvclass.access.scopes import checked_scope
from kvclass.errors import Invalid


class GroupGrant(NamedTuple):
    group: str
    scopes: tuple[str, ...]


def parse_group_grant(text: str) -> GroupGrant:
    """Split at the last `=`, since a group may be named as in LDAP."""
    group, _, scopes = (part.strip() for part in text.rpartition("="))
    if not group or not scopes:
        raise Invalid(f"{text!r} must look like GROUP=SCOPE or GROUP=SCOPE,SCOPE")
    return GroupGrant(group, tuple(checked_scope(scope.strip()) for scope in scopes.split(",")))


def scopes_of(groups: Collection[object], grants: Iterable[GroupGrant]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(s for each in grants if each.group in groups for s in each.scopes))
