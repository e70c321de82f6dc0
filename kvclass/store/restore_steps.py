"""Turns a backup's records into the writes that build its store."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from kvclass.model import limits
from kvclass.model.nodes import AttributeSettings, BatchItem, ClassSettings, Document, Node
from kvclass.store import backup_file, backup_keys, operations
from kvclass.store.operations import Operation
from kvclass.store.server import as_hash

# Redis answers no lookup during a step.
_RECORDS_PER_STEP = 2000
_BYTES_PER_STEP = limits.MIB
_HOSTS_PER_REACH = 2000


@dataclass
class Step:
    """Its writes are made in this order."""

    items: list[BatchItem] = field(default_factory=list)
    batch: Operation | None = None  # Of the items.
    staging: list[Operation] = field(default_factory=list)
    commands: list[tuple[Any, ...]] = field(default_factory=list)


def batch_of(items: list[BatchItem]) -> Operation:
    batch = operations.batch(items, keep_matched=False)
    return batch._replace(request=batch.request | {"is_restored": True})


class Steps:
    def __init__(self, prefix: str, records: Iterator[Document]) -> None:
        self._prefix, self._records = prefix, records
        self._last_revision = 0
        self.history_used = 0

    def next(self) -> Step | None:
        step, size = Step(), 0
        versions: list[str] = []
        for count, record in enumerate(self._records, 1):
            self._add(step, record)
            if "node" in record:
                versions += (record["node"]["node_id"], record["version"])
            size += len(orjson.dumps(record))
            if count == _RECORDS_PER_STEP or size > _BYTES_PER_STEP:
                break
        if step.items:
            step.batch = batch_of(step.items)
        if versions:
            step.commands.append(("HSET", f"{self._prefix}:versions", *versions))
        if step.items or step.staging:  # These writes are no part of history.
            step.commands[:0] = self._forget_history()
        return step if size else None

    def _add(self, step: Step, record: Document) -> None:
        if "node" in record:
            step.items.append(Node.from_stored(record["node"]))
        elif "class" in record:
            step.items.append(ClassSettings(**record["class"]))
        elif "attribute" in record:
            step.items.append(AttributeSettings(**record["attribute"]))
        elif "staged" in record:
            step.staging += _staging(record["staged"])
        elif "history" in record:
            step.commands += self._revision(record["history"])
        else:
            key = f"{self._prefix}:".encode() + backup_file.unpack(record["key"])
            step.commands += backup_keys.commands(key, record)

    def _revision(self, entry: Document) -> Iterator[tuple[Any, ...]]:
        revision = int(entry["id"].partition("-")[0])
        if revision != self._last_revision + 1:  # Trimming overtook the backup.
            yield from self._forget_history()
            self.history_used = 0
        flat = list(map(backup_file.unpack, entry["item"]))
        fields = as_hash(flat)
        size = len(fields[b"change"]) + len(fields[b"comment"])
        self._last_revision, self.history_used = revision, self.history_used + size
        yield "XADD", f"{self._prefix}:history", entry["id"], *flat
        yield "RPUSH", f"{self._prefix}:history_sizes", size

    def _forget_history(self) -> Iterator[tuple[Any, ...]]:
        yield "UNLINK", f"{self._prefix}:history", f"{self._prefix}:history_sizes"
        yield "HDEL", f"{self._prefix}:meta", "history_used"


def _staging(staged: Document) -> Iterator[Operation]:
    key = staged["staged_id"]
    edits = {name: (it["before"], it["after"]) for it in staged["edit"] for name in it["node"]}
    yield operations.stage(key, edits, is_restored=True)
    for first in range(0, len(staged["reached"]), _HOSTS_PER_REACH):
        yield operations.reach(key, staged["reached"][first : first + _HOSTS_PER_REACH])
