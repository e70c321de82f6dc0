"""Builds a backup's store beside the live one, and then swaps the two in one step."""

import asyncio
import contextlib
import copy
import uuid
from collections.abc import Iterator
from typing import IO, Any

from redis.exceptions import ResponseError

from kvclass.errors import Conflict, Invalid, TooLarge, Unavailable
from kvclass.model.nodes import BatchItem, Document, Node
from kvclass.store import backup_file, backup_keys
from kvclass.store.functions import Functions
from kvclass.store.operations import Operation
from kvclass.store.records import RESTORED, Note
from kvclass.store.restore_steps import Step, Steps, batch_of
from kvclass.store.store import Store
from kvclass.store.tasks import read_ahead
from kvclass.store.upgrade import upgrade

_MOST_LUA_ARGUMENTS = 7000  # `unpack` fails at 8,000.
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

    async def begin(self) -> None:
        await self._link.write("SET", self._owner, self._id)
        async for keys in backup_keys.scan(self._link, f"{self._live.prefix}:staging"):
            if left := [key for key in keys if key != self._owner.encode()]:
                await self._live.functions.write("kvclass_restore_clear", self._id, *left)
        await self._store.functions.write("kvclass_initialise", RESTORED + self._id)

    async def fill(self, records: Iterator[Document]) -> list[str]:
        """Gives the notices of an upgrade, if the backup is of an older store."""
        header = next(records)
        steps = Steps(self._prefix, records)
        async with contextlib.aclosing(read_ahead(lambda: asyncio.to_thread(steps.next))) as coming:
            async for step in coming:
                await self._write(step)
        revision, meta = header["revision"], f"{self._prefix}:meta"
        await self._link.write("SET", f"{self._prefix}:revision", revision)
        await self._link.write("HSET", meta, "position", f"{revision}-{header['tag']}")
        if await self._link.read("HEXISTS", meta, "rules_changed"):
            # Facts were copied while writes went on, so every host is matched anew.
            await self._link.write("HSET", meta, "rules_changed", revision)
        if steps.history_used:
            await self._link.write("HSET", meta, "history_used", steps.history_used)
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

    async def _write(self, step: Step) -> None:
        if step.batch:
            await self._write_items(step.items, step.batch)
        for operation in step.staging:
            await self._store.write(operation, Note(admin=True))
        flat: list[Any] = []
        for command in step.commands:
            if len(command) > _MOST_LUA_ARGUMENTS:
                await self._run(flat)
                await self._link.write(*command, replicated=False)
                flat = []
            else:
                flat += (len(command), *command)
        await self._run(flat)

    async def _write_items(self, items: list[BatchItem], batch: Operation) -> None:
        try:
            await self._store.write(batch, Note(admin=True))
        except TooLarge:
            if len(items) == 1:
                raise
            for half in (items[: len(items) // 2], items[len(items) // 2 :]):
                await self._write_items(half, batch_of(half))

    async def _run(self, flat: list[Any]) -> None:
        """Replicas take writes in order, so the wait for the last of `fill` covers these too."""
        if flat:
            await self._live.functions.write(
                "kvclass_restore_run", self._id, *flat, replicated=False
            )
