"""Refusals. Each has a stable code, which Lua, the gateway and the client all use."""

from collections.abc import Iterable, Sequence
from typing import Any


class KvclassError(Exception):
    """`extra` holds what a program needs, and becomes members of the problem document."""

    code = "error"
    status = 500

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class Malformed(KvclassError):
    """The text could not be read at all."""

    code, status = "malformed", 400


class Unauthenticated(KvclassError):
    code, status = "unauthenticated", 401


class Forbidden(KvclassError):
    code, status = "forbidden", 403


class NotFound(KvclassError):
    code, status = "not-found", 404


class NoRoute(NotFound):
    """The URL is wrong, which says nothing about any node."""

    code = "no-route"


class MethodNotAllowed(KvclassError):
    code, status = "method-not-allowed", 405


class Conflict(KvclassError):
    """The request is sound, but the store's state forbids it."""

    code, status = "conflict", 409


class Cycle(Conflict):
    code = "cycle"


class HasChildren(Conflict):
    code = "has-children"


class RemovesMost(Conflict):
    code = "removes-most"


class StillInherited(Conflict):
    code = "still-inherited"


class Outdated(Conflict):
    """What a write was worked out from changed before it could commit."""

    code = "outdated"


class TooManyAffected(Conflict):
    code = "too-many-affected"


class EffectChanged(Conflict):
    """A write would no longer do what its preview showed."""

    code = "effect-changed"


class ChangedSince(Conflict):
    """A revert would undo later work too."""

    code = "changed-since"


class ClassificationConflict(Conflict):
    """A host's PE groups disagree, and nothing says which of them wins."""

    code = "classification-conflict"


class UnsentFact(Conflict):
    """A rule would move hosts because of a fact that no host has."""

    code = "unsent-fact"


class OverwritesDrift(Conflict):
    """An import would undo what others changed since that source's last one."""

    code = "overwrites-drift"


class NeedsApproval(Conflict):
    """The policy lets this write through only as a change that someone else has approved."""

    code = "needs-approval"


class ChangeMoved(Conflict):
    """A stored change is no longer as it was read."""

    code = "change-moved"


class Frozen(Conflict):
    code = "frozen"


class Gone(KvclassError):
    code, status = "gone", 410


class Retired(Gone):
    """The host was taken out of the fleet, and its name stays taken."""

    code = "retired"


class PreconditionFailed(KvclassError):
    code, status = "precondition-failed", 412


class TooLarge(KvclassError):
    code, status = "too-large", 413


class Invalid(KvclassError):
    """The text was read, but what it says is not allowed."""

    code, status = "invalid", 422


class Mistakes(Invalid):
    """All that is wrong with some files. `ending` follows their number in the message."""

    ending: str

    def __init__(self, mistakes: list[str]) -> None:
        found = counted(len(mistakes), "mistake")
        super().__init__(f"{found} {self.ending}", mistake=mistakes)
        self.mistakes = mistakes


class ExposedSecret(Invalid):
    """A host could get a sensitive value by claiming facts."""

    code = "exposed-secret"


class BreaksCode(Invalid):
    """A write would make hosts fail against their Puppet code, or against a schema."""

    code = "breaks-code"


class UnknownParent(Invalid):
    code = "unknown-parent"


class UnknownNodes(Invalid):
    code = "unknown-nodes"


class OverLimit(Invalid):
    code = "over-limit"


class Unavailable(KvclassError):
    """The store is away. Nothing was changed."""

    code, status = "unavailable", 503


class OutcomeUnknown(Unavailable):
    """A write was sent, and its reply never came, or too few replicas confirmed it."""

    code = "outcome-unknown"


def error_type(code: str) -> type[KvclassError] | None:
    pending = [KvclassError]
    while pending:
        candidate = pending.pop()
        if candidate.code == code:
            return candidate
        pending.extend(candidate.__subclasses__())
    return None


def some(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """For a message: "a, b, c and 7 more"."""
    more = len(names) - most
    return separator.join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    """For a message: "1 host" or "2,000 hosts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suffix for a message, or nothing when no choice is close."""
    from difflib import get_close_matches  # Slow to import, and only failures need it.

    close = get_close_matches(word.lower(), list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
