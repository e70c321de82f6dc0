"""What the client takes and gives. Documents are plain dicts, as the gateway sends them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

Document = dict[str, Any]

# A revision, an ISO 8601 time, or an age such as "2h".
Moment = int | str


class WriteOptions(TypedDict, total=False):
    """Every write takes these as keywords."""

    comment: str | None
    change_id: str | None  # Marks several writes as one change.
    dry_run: bool  # Store nothing, and say what would change.
    max_affected: int | None  # Refuse a write that would change more hosts.
    if_effect: str | None  # A dry run's `effect`: refuse a write that would do anything else.
    examples: int | None  # How many hosts a dry run lists for each difference.
    unchecked: bool  # Write it though it breaks the Puppet code or a schema.
    force: bool  # Override a guard, for the writes that have one.
    # Only for writes to nodes and classes. A time is ISO 8601, or a span such as "48h".
    propose: bool  # Keep it until someone else approves it.
    start: str | None  # Make it then.
    until: str | None  # Undo it then.
    override: bool  # An admin's: pass the policy, with a comment.
    stages: str | Sequence[str | int] | None  # Shares or numbers of hosts that it reaches first.
    spread: str | None  # Each stage takes its share from every value of this field.
    quorum: str | int | None  # How many of a stage's healthy hosts must report a good run.
    soak: str | None  # How long a stage then lasts.
    max_failed: str | int | None  # More failed or silent hosts than this roll it back.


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
    hosts: NotRequired[int]
    matched: NotRequired[list[str]]
    moved: NotRequired[int]
    skipped: NotRequired[list[str]]
    unknown: NotRequired[list[str]]
    reverted: NotRequired[list[int]]
    dry_run: NotRequired[bool]
    affected: NotRequired[int]
    unaffected: NotRequired[int]
    difference: NotRequired[list[Document]]
    group: NotRequired[list[Document]]
    more_groups: NotRequired[int]
    more_differences: NotRequired[int]
    effect: NotRequired[str]
    needs_approval: NotRequired[str]
    stages: NotRequired[list[str]]
    change_id: NotRequired[str]
    state: NotRequired[str]


class CheckResult(TypedDict):
    revision: int
    nodes: int
    problem: list[str]
    repaired: NotRequired[int]


class Declared(NamedTuple):
    """The declarations of a node or a class, with the tag that `if_match` takes."""

    document: Document
    etag: str
