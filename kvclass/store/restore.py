"""Builds a backup's store beside the live one, and then swaps the two in one step."""

import asyncio
import contextlib
import copy
import uuid
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from redis.exceptions import ResponseError

from kvclass.errors import Conflict, Invalid, Unavailable
from kvclass.model.nodes import AttributeSettings, BatchItem, ClassSettings, Document, Node
from kvclass.store import backup_file, backup_keys, operations
from kvclass.store.functions import Functions
from kvclass.store.records import RESTORED, Note
from kvclass.store.server import as_hash
from kvclass.store.store import Store
from kvclass.store.upgrade import upgrade

_RECORDS_PER_READ = 20
_ITEMS_PER_WRITE = 250
_HOSTS_PER_REACH = 2000
_HISTORY_LIMITS = ("history_revisions", "history_bytes")


async def restore(store: Store, file: IO[bytes], *, force: bool, dry_run: bool) -> Document:
    """Gives the file's header, as `replaced` how many nodes the store had, and any `warning`."""
    header = await asyncio.to_thread(backup_file.verify, file)
    replaced = await store.link.read("HLEN", f"{store.prefix}:nodes")
    if replaced and not force:
        raise Conflict(
            f"the store has {replaced:,} nodes; force=true replaces them", nodes=replaced
        )
    notices: list[str] = []
    if not dry_run:
        staging, require_same_primary = _Staging(store), store.link.pinned()
        try:
            await staging.begin()
            try:
                notices = await staging.fill(backup_file.read(file))
            except (KeyError, TypeError, ValueError, ResponseError) as error:
                raise Invalid(f"a record of the backup cannot be restored: {error!r}") from None
            require_same_primary()
            await staging.swap(force)
        finally:
            with contextlib.suppress(Unavailable):  # Then the next restore clears it.
                await staging.discard()
    return {**header, "replaced": replaced, "warning": notices}


def nodes_and_settings(file: IO[bytes]) -> tuple[list[Node], Document, Document]:
    """The nodes of a sound backup, and the settings of its classes and its attributes."""
    nodes, classes, attributes = [], {}, {}
    try:
        for record in backup_file.read(file):
            if "node" in record:
                nodes.append(Node.from_stored(record["node"]))
            elif given := record.get("class"):
                name = given.pop("class_id")
                classes[name] = given
            elif given := record.get("attribute"):
                name = given.pop("attribute_id")
                attributes[name] = given
    except (KeyError, TypeError, AttributeError) as error:
        raise Invalid(f"a record of the backup cannot be restored: {error!r}") from None
    return nodes, classes, attributes


class _Staging:
    def __init__(self, live: Store) -> None:
        self._live, self._link = live, live.link
        self._id = uuid.uuid4().hex
        self._prefix = f"{live.prefix}:staging:{self._id}"
        self._owner = f"{live.prefix}:staging:owner"
        self._store = copy.copy(live)
        self._store.prefix = self._prefix
        self._store.functions = Functions(live.link, self._prefix)
        self._items: list[BatchItem] = []
        self._versions: list[str] = []
        self._history: list[Document] = []
        self._last_revision = 0
        self._history_used = 0

    async def begin(self) -> None:
        await self._link.write("SET", self._owner, self._id)
        async for keys in backup_keys.scan(self._link, f"{self._live.prefix}:staging"):
            if left := [key for key in keys if key != self._owner.encode()]:
                await self._live.functions.write("kvclass_restore_clear", self._id, *left)
        await self._store.functions.write("kvclass_initialise", RESTORED + self._id)

    async def fill(self, records: Iterator[Document]) -> list[str]:
        """Gives the notices of an upgrade, if the backup is of an older store."""
        header = next(records)
        while some := await asyncio.to_thread(list, islice(records, _RECORDS_PER_READ)):
            for record in some:
                await self._add(record)
        await self._write_items()
        await self._write_history()
        revision, meta = header["revision"], f"{self._prefix}:meta"
        await self._link.write("SET", f"{self._prefix}:revision", revision)
        await self._link.write("HSET", meta, "position", f"{revision}-{header['tag']}")
        if await self._link.read("HEXISTS", meta, "rules_changed"):
            # Facts were copied while writes went on, so every host is matched anew.
            await self._link.write("HSET", meta, "rules_changed", revision)
        if self._history_used:
            await self._link.write("HSET", meta, "history_used", self._history_used)
        for name in _HISTORY_LIMITS:
            if limit := await self._link.read("HGET", f"{self._live.prefix}:meta", name):
                await self._link.write("HSET", meta, name, limit)
        await self._link.write("HSET", meta, "format", header["store_format"])
        notices = await upgrade(self._link, self._prefix)
        await self._link.write("HSET", meta, "whole", 1)
        return notices

    async def swap(self, force: bool) -> None:
        await self._live.functions.write("kvclass_restore_swap", self._id, self._prefix, int(force))

    async def discard(self) -> None:
        # The owner key goes first, so that a swap still on its way cannot take half a store.
        with contextlib.suppress(Conflict):
            await self._live.functions.write("kvclass_restore_clear", self._id, self._owner)
        async for keys in backup_keys.scan(self._link, self._prefix):
            await self._link.write("UNLINK", *keys)

    async def _add(self, record: Document) -> None:
        if "node" in record:
            node = Node.from_stored(record["node"])
            self._items.append(node)
            self._versions += (node.node_id, record["version"])
        elif "class" in record:
            self._items.append(ClassSettings(**record["class"]))
        elif "attribute" in record:
            self._items.append(AttributeSettings(**record["attribute"]))
        elif "staged" in record:
            await self._write_items()
            await self._write_staged(record["staged"])
        elif "history" in record:
            await self._write_items()
            await self._add_revision(record["history"])
        else:
            key = f"{self._prefix}:".encode() + backup_file.unpack(record["key"])
            for command in backup_keys.commands(key, record):
                await self._stage(*command)
        if len(self._items) >= _ITEMS_PER_WRITE:
            await self._write_items()

    async def _stage(self, *command: Any) -> None:
        """Replicas take writes in order, so the wait for the last of `fill` covers these too."""
        await self._link.write(*command, replicated=False)

    async def _write_items(self) -> None:
        if not self._items:
            return
        await self._store.write(operations.batch(self._items, keep_matched=False), Note(admin=True))
        await self._forget_history()  # These writes are no part of it.
        if self._versions:
            await self._link.write("HSET", f"{self._prefix}:versions", *self._versions)
        self._items, self._versions = [], []

    async def _write_staged(self, staged: Document) -> None:
        key, note = staged["staged_id"], Note(admin=True)
        edits = {name: (it["before"], it["after"]) for it in staged["edit"] for name in it["node"]}
        await self._store.write(operations.stage(key, edits, is_restored=True), note)
        for first in range(0, len(staged["reached"]), _HOSTS_PER_REACH):
            hosts = staged["reached"][first : first + _HOSTS_PER_REACH]
            await self._store.write(operations.reach(key, hosts), note)
        await self._forget_history()

    async def _forget_history(self) -> None:
        await self._link.write("UNLINK", f"{self._prefix}:history", f"{self._prefix}:history_sizes")
        await self._link.write("HDEL", f"{self._prefix}:meta", "history_used")
        self._history, self._history_used = [], 0

    async def _add_revision(self, entry: Document) -> None:
        revision = int(entry["id"].partition("-")[0])
        if revision != self._last_revision + 1:  # Trimming overtook the backup.
            await self._forget_history()
        self._last_revision = revision
        self._history.append(entry)
        if len(self._history) >= _RECORDS_PER_READ:
            await self._write_history()

    async def _write_history(self) -> None:
        sizes = []
        for entry in self._history:
            flat = list(map(backup_file.unpack, entry["item"]))
            fields = as_hash(flat)
            sizes.append(len(fields[b"change"]) + len(fields[b"comment"]))
            await self._stage("XADD", f"{self._prefix}:history", entry["id"], *flat)
        if sizes:
            await self._link.write("RPUSH", f"{self._prefix}:history_sizes", *sizes)
        self._history, self._history_used = [], self._history_used + sum(sizes)
