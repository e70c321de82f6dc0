"""One store in Redis: its position, declarations, history and writes."""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any

import orjson

from kvclass.errors import KvclassError, Unavailable
from kvclass.model.nodes import Document
from kvclass.store.connection import Address, Link
from kvclass.store.facts import FactStore
from kvclass.store.functions import Functions
from kvclass.store.library import STORE_FORMAT
from kvclass.store.operations import Operation
from kvclass.store.records import Dump, Guard, Head, Lookups, Note, Outcome, Position, Revision
from kvclass.store.server import as_hash
from kvclass.store.tasks import read_ahead
from kvclass.store.upgrade import respell_change

# For reads that move much data or do a write's work, and that no lookup waits for.
BULK_SECONDS = 30.0
_UNGUARDED = Guard()


class Damaged(KvclassError):
    """Someone wrote to a key directly."""

    code = "damaged"


def parse_stored(text: bytes, node_id: str) -> Document:
    try:
        document: Document = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise Damaged(
            f"a stored value of {node_id} or of an ancestor is not JSON; run kvclass check --repair"
        ) from None
    return document


def _revision(entry: Any) -> Revision:
    entry_id, flat = entry
    fields = as_hash(flat)
    try:
        change = orjson.loads(fields[b"change"])
    except orjson.JSONDecodeError:  # The write replaced a damaged value.
        change = [{"reload": True}]
    if is_format_1 := fields.get(b"format", b"1") == b"1":
        respell_change(change)
    return Revision(
        Position(int(entry_id.partition(b"-")[0]), fields[b"tag"].decode()),
        fields[b"previous"].decode(),
        float(fields[b"time"]),
        fields[b"actor"].decode(),
        fields[b"comment"].decode(),
        fields[b"change_id"].decode(),
        change,
        b"unchecked" in fields,
        source=fields.get(b"source", b"").decode(),
        is_format_1=is_format_1,
        approved_by=fields.get(b"approved_by", b"").decode(),
        override=b"override" in fields,
        undoes=b"undoes" in fields,
        reverts=tuple(map(int, fields.get(b"reverts", b"").split())),
        ended=fields.get(b"ended", b"{}"),
    )


class Store:
    def __init__(self, address: Address) -> None:
        self.prefix = address.prefix
        self.link = Link(address)
        self.functions = Functions(self.link, address.prefix)
        self.facts = FactStore(self.link, self.functions, address.prefix)

    async def aclose(self) -> None:
        await self.link.close()

    async def limit_history(self, revisions: int, size: int) -> None:
        """Kept in the store, so that writes from redis-cli trim to the same."""
        await self.functions.write("kvclass_limit_history", revisions, size, replicated=False)

    async def head(self) -> Head:
        return (await self.probe())[0]

    async def probe(self) -> tuple[Head, str]:
        """With two marks: one changes with any token or the freeze, one with the Puppet code."""
        store, position, stored_format, access, code = await self.link.read(
            "HMGET", f"{self.prefix}:meta", "store", "position", "format", "access", "code"
        )
        if store is None:
            raise Unavailable(
                "the store is empty; restore it, or restart the gateway to start anew"
            )
        if int(stored_format) > STORE_FORMAT:
            raise Unavailable(f"the store's format {int(stored_format)} is newer than this kvclass")
        if int(stored_format) < STORE_FORMAT:
            raise Unavailable(
                f"the store is back at format {int(stored_format)}; restart a gateway to upgrade it"
            )
        return Head.parse(store, position), (b"%b %b" % (access or b"", code or b"")).decode()

    async def entries(self, node_ids: Sequence[str]) -> list[bytes | None]:
        """Resolved by Lua, each in the groups that it is stored in."""
        reply = await self.functions.read("kvclass_entries", *node_ids)
        return [text or None for text in reply[4:]]

    async def look_up(self, node_ids: Sequence[str], senders: Sequence[str]) -> Lookups:
        """Resolved by Lua, all at one position, with the facts of `senders`. A host whose answer
        depends on rules that have not been applied to it is left out."""
        count = len(node_ids)
        store, position, marks, tags, *found = await self.functions.read(
            "kvclass_lookup", count, *node_ids, *senders
        )
        return Lookups(
            Head.parse(store, position),
            marks.decode(),
            frozenset(map(bytes.decode, tags)),
            [text or None for text in found[:count]],
            found[count:],
        )

    async def dump(self) -> Dump:
        store, position, classes, attributes, staged = await self.functions.read(
            "kvclass_dump_head", seconds=BULK_SECONDS
        )
        changes = [
            {"staged_id": key, "before": None, "after": whole}
            for key, whole in parse_stored(staged, "a staged change").items()
        ]
        nodes: dict[str, Document] = {}
        async for names, texts in self.walk("kvclass_dump"):
            for name, text in zip(map(bytes.decode, names), texts, strict=True):
                nodes[name] = parse_stored(text, name)
        head = Head.parse(store, position)
        return Dump(head, nodes, orjson.loads(classes), orjson.loads(attributes), changes)

    def walk(self, function: str) -> AsyncIterator[list[Any]]:
        """The replies of a function that takes a cursor, without the cursor that leads each."""
        cursor, require_same_primary = None, self.link.pinned()

        async def fetch() -> list[Any] | None:
            nonlocal cursor
            if cursor == b"0":
                return None
            cursor, *found = await self.functions.read(function, cursor or 0, seconds=BULK_SECONDS)
            require_same_primary()
            return list(found)

        return read_ahead(fetch)

    async def revisions(self, first: int, last: int, count: int) -> list[Revision]:
        """Oldest first. Revisions that history no longer keeps are simply missing."""
        entries = await self.link.read(
            "XRANGE", f"{self.prefix}:history", f"{first}-0", f"{last}-0", "COUNT", count
        )
        return [_revision(entry) for entry in entries]

    async def revisions_back(self, last: int, first: int, count: int) -> list[Revision]:
        """Newest first."""
        entries = await self.link.read(
            "XREVRANGE", f"{self.prefix}:history", f"{last}-0", f"{first}-0", "COUNT", count
        )
        return [_revision(entry) for entry in entries]

    async def keeps(self, revision: int) -> bool:
        """Whether history reaches back to it. Reads no entry."""
        newest = (await self.head()).position.revision
        return bool(newest - await self.link.read("XLEN", f"{self.prefix}:history") < revision)

    def publications(self) -> AsyncIterator[None]:
        return self.link.messages(f"{self.prefix}:changes")

    async def member_counts(self, unlisted: Iterable[str] = ()) -> dict[str, int]:
        classes, counts = await self.functions.read("kvclass_member_counts", *unlisted)
        return dict(zip(map(bytes.decode, classes), counts, strict=True))

    async def write(self, operation: Operation, note: Note, guard: Guard = _UNGUARDED) -> Outcome:
        function = "kvclass_write_removal" if operation.only_removes else "kvclass_write"
        arguments = _write_arguments(operation, note, guard)
        reply = await self.functions.write(function, *arguments, replicated=operation.replicated)
        outcome = _outcome(reply)
        if operation.replicated:
            self.link.note_acknowledged(outcome.position.revision)
        return outcome

    async def plan(self, operation: Operation, note: Note, guard: Guard = _UNGUARDED) -> Outcome:
        """All that `write` does but the storing. The details have the `change` it would make."""
        arguments = _write_arguments(operation, note, guard)
        return _outcome(await self.functions.read("kvclass_plan", *arguments, seconds=BULK_SECONDS))


def _write_arguments(operation: Operation, note: Note, given: Guard) -> list[str | bytes]:
    versions, position, since = given
    guard: Document = {"versions": {name: tag or False for name, tag in (versions or {}).items()}}
    if position:
        guard["position"] = str(position)
    if since:
        guard["since"] = {"store": since.store, "position": str(since.position)}
    texts = map(orjson.dumps, (operation.request, note._asdict(), guard))
    return [operation.name, *texts, operation.packed]


def _outcome(reply: bytes) -> Outcome:
    details = orjson.loads(reply)
    position = Position(details.pop("revision"), details.pop("tag"))
    return Outcome(position, details.pop("changed"), details)
