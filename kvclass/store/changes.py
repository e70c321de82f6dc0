"""Stored changes, as Redis holds them. lua/change_records.lua and lua/temporary.lua say how."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import orjson

from kvclass.errors import NotFound
from kvclass.model import values
from kvclass.model.changes import STATES, is_id
from kvclass.model.nodes import Document
from kvclass.store.facts import scored
from kvclass.store.records import Head, Revision
from kvclass.store.rollouts import Plan, Progress
from kvclass.store.server import as_hash
from kvclass.store.store import BULK_SECONDS, Store

_PER_READ = 200
_SUBJECTS_PER_READ = 5000
_MOST_PARENTS_NAMED = 1000  # For more, it is quicker to read all links.


class Proposer(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    scopes: tuple[str, ...]
    people: tuple[str, ...] = ()
    is_stored: bool = False  # As a token is. Others keep these scopes until they expire.
    expires: float | None = None


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """The terms of a change. It holds no value of any node."""

    proposer: Proposer
    kind: str
    created: float
    comment: str = ""
    start: float | None = None
    until: float | None = None
    lasts: float | None = None  # Seconds, which give `until` when it is made.
    needs_approval: bool = False
    approved_by: str | None = None
    approver_token_made_by: str | None = None
    affected: int = 0
    reached: int = 0
    plan: Plan | None = None  # If it goes in stages.
    progress: Progress | None = None  # From when it is staged.


class Expiring(NamedTuple):
    """One temporary declaration."""

    change_id: str
    old: str | None  # The text that comes back; see inheritance/flat.py.


# By subject, and then by declaration.
Temporary = dict[str, dict[str, Expiring]]


class StoredChange(NamedTuple):
    change_id: str
    state: str
    version: int
    record: Record
    is_begun: bool = False  # It takes several revisions, and has made some.
    due: float | None = None
    events: Sequence[Document] = ()
    effect: Document | None = None  # Read only for showing.
    body: Document | None = None  # Read only for making, like the next; gone once it is made.
    temporary: Mapping[str, Mapping[str, Expiring]] = {}  # Of its subjects, whoever made them.

    @property
    def is_under_way(self) -> bool:
        """Whether it is a rollout that has been staged, and has not ended."""
        return self.record.progress is not None and self.state in ("rolling", "paused")

    def move(
        self,
        state: str,
        event: Document | None,
        *,
        due: float | None = None,
        record: Record | None = None,
        effect: Document | None = None,
        body: Document | None = None,
    ) -> Document:
        """To send with a write, or alone. Lua takes it only while the record is at this version.

        `event` has at least `event`, a word for what happened. The timer acts at `due`.
        """
        parts = {"event": event, "effect": effect, "body": body}
        move: Document = {key: values.text(it) for key, it in parts.items() if it is not None}
        if record:
            move["record"] = msgspec.json.encode(record).decode()
        if due is not None:
            move["due"] = due
        return move | {"id": self.change_id, "version": self.version, "state": state}


class Due(NamedTuple):
    """By Redis's clock, which all gateways share."""

    now: float
    first: float | None
    change_ids: list[str]


class Dumped(NamedTuple):
    """All keys of stored changes, at one moment."""

    head: Head
    keys: list[tuple[str, str, list[bytes] | None]]  # Name, type, and content if that can change.


def read_expiring(entries: Document) -> dict[str, Expiring]:
    """One subject's, as Lua spells them."""
    return {
        key: Expiring(owner, None if old is False else old) for key, (owner, old) in entries.items()
    }


def ended_by(revision: Revision) -> Temporary:
    return {subject: read_expiring(it) for subject, it in orjson.loads(revision.ended).items()}


def _expiring(text: bytes) -> dict[str, Expiring]:
    return read_expiring(orjson.loads(text))


def _stored(change_id: str, field: str, reply: Any) -> StoredChange:
    (state, version, begun, record, events, further), due, subjects, texts = reply
    return StoredChange(
        change_id,
        state.decode(),
        int(version),
        msgspec.json.decode(record, type=Record),
        bool(begun),
        float(due) if due else None,
        orjson.loads(b"[%b]" % (events or b"")),
        orjson.loads(further) if further and field == "effect" else None,
        orjson.loads(further) if further and field == "body" else None,
        {it.decode(): _expiring(text) for it, text in zip(subjects, texts, strict=True) if text},
    )


class ChangeStore:
    def __init__(self, store: Store) -> None:
        self._store, self._functions = store, store.functions

    async def read(self, change_ids: Sequence[str], field: str = "") -> list[StoredChange]:
        """Those that there are. `field` is what else to read: `effect` or `body`."""
        found = []
        for first in range(0, len(change_ids), _PER_READ):
            some = change_ids[first : first + _PER_READ]
            _, replies = await self._functions.read(
                "kvclass_changes", field, *some, seconds=BULK_SECONDS
            )
            found += [_stored(key, field, it) for key, it in zip(some, replies, strict=True) if it]
        return found

    async def require(self, change_id: str, field: str = "") -> StoredChange:
        found = await self.read([change_id], field) if is_id(change_id) else []
        if not found:
            raise NotFound(f"there is no change {change_id!r:.80}")
        return found[0]

    async def hosts(self, change_id: str) -> bytes | None:
        """JSON: each host that a rollout has reached, with its `Before`."""
        key = f"{self._store.prefix}:change:{change_id}"
        text: bytes | None = await self._store.link.read("HGET", key, "hosts")
        return text

    async def listed(self, states: Sequence[str], count: int) -> tuple[list[str], dict[str, int]]:
        """The ids that last entered these states, newest first, and how many each state has."""
        _, found = await self._functions.read(
            "kvclass_change_list", count, *states, seconds=BULK_SECONDS
        )
        times = {name: time for _, flat in found for name, time in scored(flat)}
        newest = heapq.nlargest(count, times, key=times.__getitem__)
        return newest, {state: size for state, (size, _) in zip(states, found, strict=True)}

    async def move(self, move: Document) -> str:
        """With no write. Gives the new state, or raises ChangeMoved."""
        function = "kvclass_change_move" if move["version"] else "kvclass_change_new"
        state: bytes = await self._functions.write(function, orjson.dumps(move))
        return state.decode()

    async def due(self, count: int) -> Due:
        now, first, change_ids = await self._functions.read("kvclass_changes_due", count)
        return Due(float(now), float(first) if first else None, [it.decode() for it in change_ids])

    async def now(self) -> float:
        """By Redis's clock."""
        return (await self.due(0)).now

    async def take_lease(self, owner: str, seconds: float) -> bool:
        arguments = ("kvclass_change_lease", owner, int(seconds * 1000))
        return bool(await self._functions.write(*arguments, replicated=False))

    async def temporary(self, among: Iterable[str]) -> Temporary:
        """The temporary declarations of these subjects."""
        key, read = f"{self._store.prefix}:temporary", self._store.link.read
        found: Temporary = {}
        subjects = list(among) if await read("EXISTS", key) else []
        for first in range(0, len(subjects), _SUBJECTS_PER_READ):
            some = subjects[first : first + _SUBJECTS_PER_READ]
            texts = zip(some, await read("HMGET", key, *some), strict=True)
            found |= {subject: _expiring(text) for subject, text in texts if text}
        return found

    async def returning_to(self, parents: set[str]) -> set[str]:
        """The nodes that expiries will give one of these as a parent."""
        if not parents:
            return set()
        named = parents if len(parents) <= _MOST_PARENTS_NAMED else ()
        _, links = await self._functions.read(
            "kvclass_temporary_parents", *named, seconds=BULK_SECONDS
        )
        pairs = (link.decode().partition("\t") for link in links)
        return {name for parent, _, name in pairs if parent in parents}

    async def all_temporary(self) -> tuple[Head, Temporary]:
        store, position, flat = await self._functions.read(
            "kvclass_temporary", seconds=BULK_SECONDS
        )
        found = {subject.decode(): _expiring(text) for subject, text in as_hash(flat).items()}
        return Head.parse(store, position), found

    async def dump(self) -> Dumped:
        store, position, flat = await self._functions.read(
            "kvclass_changes_dump", *STATES, seconds=BULK_SECONDS
        )
        names = (key.decode().removeprefix(f"{self._store.prefix}:") for key in flat[::3])
        keys = zip(names, map(bytes.decode, flat[1::3]), flat[2::3], strict=True)
        return Dumped(Head.parse(store, position), list(keys))
