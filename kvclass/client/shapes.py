"""What the client takes and gives. Documents are plain dicts, as the gateway sends them."""

from typing import Any, NamedTuple, NotRequired, TypedDict

Document = dict[str, Any]


class WriteOptions(TypedDict, total=False):
    """Every write takes these as keywords."""

    comment: str | None
    change_id: str | None  # Marks several writes as one change.


class WriteResult(TypedDict):
    revision: int
    changed: bool
    warning: list[str]
    created: NotRequired[int]
    updated: NotRequired[int]
    deleted: NotRequired[int]
    unchanged: NotRequired[int]
    added: NotRequired[int]
    removed: NotRequired[int]
    skipped: NotRequired[list[str]]
    unknown: NotRequired[list[str]]


class CheckResult(TypedDict):
    revision: int
    nodes: int
    problem: list[str]
    repaired: NotRequired[int]


class Declared(NamedTuple):
    """A node's own declarations, with the tag that `if_match` takes."""

    document: Document
    etag: str
