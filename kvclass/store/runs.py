"""Hosts' runs and lookups, as lua/runs.lua keeps them."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any, NamedTuple

import orjson

from kvclass.errors import NotFound
from kvclass.model.runs import STATUSES, Run
from kvclass.store.server import as_hash
from kvclass.store.store import Store

_RUNS_PER_READ = 1000
_RUNS_PER_WRITE = 100
_UNKNOWN, _NO_NODE = "-", "?"


class Used(NamedTuple):
    """The classification that a host was given."""

    revision: int
    digest: int | None  # None where it cannot be told.

    @classmethod
    def parse(cls, text: str) -> "Used":
        revision, digest = text.split()
        return cls(int(revision), None if digest == _UNKNOWN else int(digest, 16))

    def __str__(self) -> str:
        return f"{self.revision} {_UNKNOWN if self.digest is None else format(self.digest, 'x')}"


class Lookup(NamedTuple):
    host: str
    time: float
    used: Used
    by_puppet: bool


class HostRuns(NamedTuple):
    host: str
    runs: list[Run]  # Newest first. Empty for a host that was deleted or renamed.
    applied: Used | None  # By its last good run, which may be older than these.


def _packed(run: Run) -> bytes:
    """Without its time, and without the empty fields at its end, since memory counts."""
    status = STATUSES.index(run.status)
    fields = [status, run.revision, run.duration, +run.noop, +run.stale, *run[5:7]]
    while len(fields) > 3 and not fields[-1]:
        fields.pop()
    return orjson.dumps(fields)[1:]


def _unpacked(fields: list[Any]) -> Run:
    fields += [None] * (8 - len(fields))
    received, status, revision, duration, noop, stale, classes, message = fields
    rest = (bool(noop), bool(stale), tuple(classes or ()), message)
    return Run(STATUSES[status], revision, duration, *rest, received)


class RunStore:
    def __init__(self, store: Store) -> None:
        self._link, self._functions, self._prefix = store.link, store.functions, store.prefix
        self._waiting: list[tuple[tuple[str, bytes, str], asyncio.Future[tuple[float, str]]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def add(self, host: str, run: Run, used: Used | None) -> tuple[Run, bool]:
        """`used` goes with a good run. Gives the stored run, and whether its digest is known."""
        stored: asyncio.Future[tuple[float, str]] = asyncio.Future()
        self._waiting.append(((host, _packed(run), str(used or "")), stored))
        if not self._writing or self._writing.done():
            self._writing = asyncio.create_task(self._write_waiting())
        time, digest = await stored
        if digest == _NO_NODE:
            raise NotFound(f"there is no node {host!r}")
        return run._replace(received=time), digest != _UNKNOWN

    async def _write_waiting(self) -> None:
        """Runs that arrive during one write share the next, and so its wait for the disk."""
        while batch := self._waiting[:_RUNS_PER_WRITE]:
            del self._waiting[:_RUNS_PER_WRITE]
            flat = [part for parts, _ in batch for part in parts]
            try:
                time, digests = await self._functions.write("kvclass_add_runs", *flat)
            except Exception as error:
                for _, stored in batch:
                    if not stored.cancelled():
                        stored.set_exception(error)
            else:
                for (_, stored), digest in zip(batch, digests.decode().split(), strict=True):
                    if not stored.cancelled():
                        stored.set_result((float(time), digest))

    async def of(self, host: str) -> list[Run]:
        found = await self._link.read("LRANGE", f"{self._prefix}:runs:{host}", 0, -1)
        return [_unpacked(orjson.loads(text)) for text in found]

    async def since(
        self, version: int, depth: int = 1
    ) -> AsyncIterator[tuple[int, list[HostRuns]]]:
        """The newest `depth` runs of each host whose runs changed after `version`; 0 gives all.

        Each batch comes with the version to go on from. A restore or a failover may reuse
        versions, so start at 0 again when the follower resets or its `connection_epoch` rises.
        """
        most = _RUNS_PER_READ // depth
        while True:
            last, text = await self._functions.read("kvclass_runs_since", version, most, depth)
            version, batch = int(last), []
            for line in text.decode().split("\n") if text else ():
                host, applied, packed = line.split("\t")
                runs = [*map(_unpacked, orjson.loads(packed))]
                batch.append(HostRuns(host, runs, Used.parse(applied) if applied else None))
            yield version, batch
            if len(batch) < most:
                return

    async def note_lookups(self, store_id: str, lookups: Iterable[Lookup]) -> None:
        flat = [
            part
            for host, time, used, by_puppet in lookups
            for part in (host, f"{time:.3f} {used}", +by_puppet)
        ]
        await self._functions.write("kvclass_note_lookups", store_id, *flat, replicated=False)

    async def puppet_lookups(self, host: str) -> list[Lookup]:
        """The last two that differed, newest first."""
        text = await self._link.read("HGET", f"{self._prefix}:puppet_lookups", host)
        parts = [each.split(" ", 1) for each in text.decode().split(",")] if text else []
        return [Lookup(host, float(time), Used.parse(used), True) for time, used in parts]

    async def times(self, key: str) -> dict[str, float]:
        """By node, from `looked_up` or `created`."""
        times, cursor = {}, None
        while cursor != b"0":
            command = ("HSCAN", f"{self._prefix}:{key}", cursor or 0, "COUNT", _RUNS_PER_READ)
            cursor, some = await self._link.read(*command)
            for name, text in as_hash(some).items():
                times[name.decode()] = float(text.partition(b" ")[0])
        return times
