"""Scopes, and the principal that holds them."""

import time
from collections.abc import Iterable

from kvclass.errors import Invalid, did_you_mean
from kvclass.model import names
from kvclass.query.matchers import Glob

ADMIN = "admin"
_PLAIN = (ADMIN, "read", "plan", "approve", "enc", "worker")
_NAMED = ("class", "node", "host", "self-class", "provision", "source", "worker")
FORMS = (*_PLAIN, *(f"{kind}:" for kind in _NAMED))
_OWN_ACTORS = ("rules", "redis-cli")
JOB_ACTOR = "job:"  # Followed by its id.
PERSON = "person:"  # Followed by the name that the sign-in provider gives.


def checked_name(given: object) -> str:
    """A token's name, which history shows as the actor."""
    name = names.plain_name(given, "a token's name")
    if name.strip().lower() in _OWN_ACTORS or name.strip().lower().startswith(JOB_ACTOR):
        raise Invalid(f"history has its own use for the actor {name!r}; choose another name")
    if name.strip().lower().startswith(PERSON):
        raise Invalid(f"names that begin with {PERSON} are for people who sign in; choose another")
    return name


def checked_scope(scope: object) -> str:
    """Checks a scope, and gives it in the form that is stored and compared."""
    kind, colon, name = names.plain_name(scope, "a scope").partition(":")
    if kind in _PLAIN and not colon:
        return kind
    if kind not in _NAMED or not name:
        advice = did_you_mean(kind, FORMS) or f"; the scopes are {', '.join(FORMS)}"
        raise Invalid(f"{scope!r} is not a scope{advice}")
    if kind == "host" and "*" in name:
        raise Invalid("host: takes one name; the scope for all hosts is enc")
    if kind == "source" and "*" in name:
        raise Invalid("source: takes one name")
    if kind in ("source", "worker"):
        return f"{kind}:{name}"
    is_of_nodes = kind in ("node", "host", "provision")
    return f"{kind}:{names.node_id(name) if is_of_nodes else names.class_name(name)}"


def checked_scopes(given: Iterable[object]) -> tuple[str, ...]:
    scopes = tuple(dict.fromkeys(map(checked_scope, given)))
    kinds = {scope.partition(":")[0] for scope in scopes}
    if not scopes:
        raise Invalid("a token needs at least one scope")
    if "self-class" in kinds and "host" not in kinds:
        raise Invalid("self-class: works only beside host:NAME")
    return scopes


def fits(patterns: Iterable[str], name: str) -> bool:
    """`*` is the only wildcard, as in a search."""
    return any(
        Glob(tuple(pattern.split("*"))).fits(name) if "*" in pattern else pattern == name
        for pattern in patterns
    )


class Principal:
    """Someone who has shown a credential, with all that its scopes allow."""

    __slots__ = (
        "approves", "classes", "enc", "expires", "hosts", "is_admin", "max_affected", "name",
        "nodes", "people", "plans", "provisions", "queues", "reads", "scopes", "self_classes",
        "sources",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        scopes: tuple[str, ...],
        max_affected: int | None = None,
        expires: float | None = None,
        people: tuple[str, ...] = (),
    ) -> None:
        def named(kind: str) -> tuple[str, ...]:
            return tuple(s.partition(":")[2] for s in scopes if s.startswith(f"{kind}:"))

        self.name, self.scopes = name, scopes
        self.max_affected, self.expires = max_affected, expires
        self.people = people  # The person, or each person who has seen the token's secret.
        self.is_admin = ADMIN in scopes
        self.plans = self.is_admin or "plan" in scopes
        self.reads = self.plans or "read" in scopes
        self.approves = self.is_admin or "approve" in scopes
        self.enc = self.is_admin or "enc" in scopes
        self.classes, self.nodes = named("class"), named("node")
        self.provisions = named("provision")
        self.hosts, self.self_classes = named("host"), named("self-class")
        self.sources = named("source")
        self.queues = ("*",) if self.is_admin or "worker" in scopes else named("worker")

    def may_be(self, other: "Principal") -> bool:
        """Whether one person may be behind both, so that they must not count as two."""
        return self.name == other.name or not set(self.people).isdisjoint(other.people)

    def until(self, end: float) -> "Principal":
        """The same rights, for no longer than that."""
        expires = min(end, self.expires or end)
        return Principal(self.name, self.scopes, self.max_affected, expires, self.people)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and time.time() >= self.expires


# Whoever is an admin of a gateway that has no token yet.
LOCAL_ADMIN = Principal("", (ADMIN,))
# Before a credential has been checked, and on the routes that need none.
NOBODY = Principal("", ())
