"""Reads stored facts, and what rules have left to do."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

import orjson

from kvclass.model.nodes import Document
from kvclass.store.connection import Link
from kvclass.store.functions import Functions

_HOSTS_PER_READ = 250

# As `RuleWork.applied`: hosts were last matched before an upgrade of the store.
UPGRADED = -2


class StoredFacts(NamedTuple):
    blob: bytes | None
    trusted: Document
    version: int
    seen: float | None

    @classmethod
    def parse(cls, reply: list[Any]) -> "StoredFacts":
        blob, trusted, version, seen = reply
        if not version:
            return NO_FACTS
        known = orjson.loads(trusted) if trusted else {}
        return cls(blob or None, known, version, float(seen) if seen else None)


NO_FACTS = StoredFacts(None, {}, 0, None)


class RuleWork(NamedTuple):
    changed: int  # The last revision that changed the rules.
    applied: int  # Every host has been matched against the rules of this revision.
    unsettled: list[str]
    facts_version: int
    store: str

    @property
    def covers_all(self) -> bool:
        return self.changed > self.applied

    def __bool__(self) -> bool:
        return self.covers_all or bool(self.unsettled)


def scored(reply: list[Any]) -> list[tuple[str, float]]:
    pairs = (
        reply if reply and isinstance(reply[0], list) else zip(reply[::2], reply[1::2], strict=True)
    )
    return [(name.decode(), float(score)) for name, score in pairs]


class FactStore:
    def __init__(self, link: Link, functions: Functions, prefix: str) -> None:
        self._link = link
        self._functions = functions
        self._prefix = prefix

    async def read(self, name: str) -> StoredFacts | None:
        stored = StoredFacts.parse(await self._functions.read("kvclass_facts", name))
        return stored if stored.version else None

    async def scan(
        self, names: Sequence[str]
    ) -> AsyncIterator[list[tuple[str, bytes | None, Document]]]:
        for start in range(0, len(names), _HOSTS_PER_READ):
            some = names[start : start + _HOSTS_PER_READ]
            keys = [
                f"{self._prefix}:{kind}:{name}" for name in some for kind in ("facts", "trusted")
            ]
            found = await self._link.read("MGET", *keys)
            yield [
                (name, blob, orjson.loads(trusted) if trusted else {})
                for name, blob, trusted in zip(some, found[::2], found[1::2], strict=True)
            ]

    async def version(self) -> int:
        key = f"{self._prefix}:fact_versions"
        newest = scored(await self._link.read("ZREVRANGE", key, 0, 0, "WITHSCORES"))
        return int(newest[0][1]) if newest else 0

    async def latest_senders(self, most: int) -> list[str]:
        found = await self._link.read("ZREVRANGE", f"{self._prefix}:seen", 0, most - 1)
        return [name.decode() for name in found]

    async def changed_since(self, version: int) -> tuple[int, list[str]]:
        changed = await self._above("fact_versions", version)
        return int(changed[-1][1]) if changed else version, [name for name, _ in changed]

    async def seen_since(self, time: float) -> dict[str, float]:
        return dict(await self._above("seen", time))

    async def rule_work(self) -> RuleWork:
        changed, applied, names, version, store = await self._functions.read("kvclass_rule_work")
        unsettled = [name.decode() for name in names]
        return RuleWork(changed, applied, unsettled, version, store.decode())

    async def lease_rule_work(self, owner: str, seconds: float) -> bool:
        """Takes, renews or with 0 gives up the lease. It only saves work; writes are guarded."""
        lease = (owner, int(seconds * 1000))
        return bool(await self._functions.write("kvclass_rule_lease", *lease, replicated=False))

    async def _above(self, key: str, score: float) -> list[tuple[str, float]]:
        command = ("ZRANGEBYSCORE", f"{self._prefix}:{key}", f"({score!r}", "+inf", "WITHSCORES")
        return scored(await self._link.read(*command))
