"""What the store answers with."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kvclass.model.nodes import Document

RESTORED = "restored-"


class Position(NamedTuple):
    """A revision on one line of time. After a failover, a number may come again; a tag never."""

    revision: int
    tag: str

    @classmethod
    def parse(cls, text: str) -> "Position":
        revision, _, tag = text.partition("-")
        return cls(int(revision), tag)

    def __str__(self) -> str:
        return f"{self.revision}-{self.tag}"


class Head(NamedTuple):
    """Which store this is, and how far it has come."""

    store: str
    position: Position

    @staticmethod
    @functools.lru_cache(maxsize=1)  # Nearly every round gives the same.
    def parse(store: bytes, position: bytes) -> "Head":
        return Head(store.decode(), Position.parse(position.decode()))


class Revision(NamedTuple):
    """One entry of the history stream.

    Each item of `change` has `node_id`, `class_id`, `attribute_id` or `staged_id`, with `before`
    and `after`. None stands for "did not exist". For a node or a staged change that existed on
    both sides, the two hold only what differs.
    """

    position: Position
    previous_tag: str
    time: float
    actor: str
    comment: str
    change_id: str
    change: list[Document]
    unchecked: bool = False
    source: str = ""  # That made it, by an import or a list of members.
    is_format_1: bool = False
    approved_by: str = ""
    override: bool = False
    undoes: bool = False  # An expiry, an abort or a roll-back of the change that it belongs to.
    reverts: tuple[int, ...] = ()
    ended: bytes = b"{}"  # The temporary declarations that it replaced; see `store/changes.py`.

    @property
    def previous(self) -> Position:
        return Position(self.position.revision - 1, self.previous_tag)


class Lookups(NamedTuple):
    head: Head
    marks: str  # As `Store.probe` gives them.
    tags: frozenset[str]
    entries: list[bytes | None]  # JSON, left to each reader so that one bad value fails only one.
    facts: list[Any]  # Likewise left for `StoredFacts.parse`. None for large ones.


class Dump(NamedTuple):
    """All declarations. Each is as it was at `head` or later, since writes go on meanwhile."""

    head: Head
    nodes: dict[str, Document]
    class_settings: dict[str, Document]
    attribute_settings: dict[str, Document]
    staged: list[Document]  # As history items that make each staged change, exactly as at `head`.


class Note(NamedTuple):
    actor: str = ""
    comment: str = ""
    change_id: str = ""
    admin: bool = False  # May write in a freeze.
    unchecked: bool = False  # Not held to the code and the schemas.
    override: bool = False  # Passes the policy, and withdraws staged changes in its way.
    source: str = ""
    approved_by: str = ""
    undoes: bool = False
    reverts: str = ""  # Revision numbers, with spaces between.
    is_temporary: bool = False  # Lua keeps what it replaces, under its change_id.
    named: Sequence[Document] = ()  # See changes/restated.py.
    move: Document | None = None  # Of a stored change's record, which is atomic with the write.


class Guard(NamedTuple):
    """What a write rests on. If that no longer holds, it is refused as Outdated."""

    versions: Mapping[str, str | None] | None = None  # None for a node that must not exist.
    position: Position | None = None  # The store is exactly there.
    since: Head | None = None  # No restore or failover has undone it.


class Outcome(NamedTuple):
    position: Position
    changed: bool
    details: dict[str, Any]
