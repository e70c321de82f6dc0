"""Which revision last changed each declaration, and which reverted a revision."""

import asyncio
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.model import values
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.records import Position, Revision

_WAIT_SECONDS = 2
_MOST_PER_READ = 256
_SMALL_READ_ITEMS = 2000
_FIELDS = {"class": "class", "cancel": "class", "attribute": "attribute", "unset": "attribute"}

Key = tuple[str, str, str]  # The field, the name, and for a class parameter its name.
_CREATION: Key = ("", "", "")


class Stamp(NamedTuple):
    revision: int
    time: float
    actor: str
    comment: str


class Blame:
    """Reads history only when asked, and only as far as it has not yet, so writes pay nothing."""

    def __init__(self, follower: Follower) -> None:
        self._store = follower.store
        self._is_outdated = False
        self._lock = asyncio.Lock()
        self._position: Position | None = None
        # Nodes that changed alike share one mapping, so it is never changed in place.
        self._stamps: dict[str, dict[Key, Stamp]] = {}
        self._reverted_by: dict[int, int] = {}
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        self._is_outdated = True

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        """It is read from history when it is needed."""

    async def annotate(self, explanation: Document, revision: int, *, rewind: bool) -> bool:
        """Adds `changed` to the items of an explanation at `revision`. False if that takes long.

        Without `rewind`, a declaration that has changed again since goes without.
        """
        deadline = time.monotonic() + _WAIT_SECONDS
        async with self._lock:
            if not await self._advance(revision, deadline, rewind):
                return False
            for item, key in _items(explanation):
                winner = item["winner"]
                stamps = self._stamps.get(winner["node_id"], {})
                stamp = stamps.get(key) or stamps.get(_CREATION)
                if stamp and stamp.revision <= revision and "staged" not in winner:
                    item["changed"] = stamp._asdict() | {"time": time_text(stamp.time)}
        return True

    async def reverter(self, number: int, newest: int) -> int | None:
        """The revert of a revision, unless that was reverted in its turn."""
        async with self._lock:
            await self._advance(newest, math.inf, rewind=False)
            chain = [number]
            while chain[-1] in self._reverted_by:
                chain.append(self._reverted_by[chain[-1]])
        return None if len(chain) % 2 else chain[-1]

    async def _advance(self, last: int, deadline: float, rewind: bool) -> bool:
        count = 1
        if self._is_outdated or (rewind and self._position and self._position.revision > last):
            self._position, self._stamps, self._is_outdated = None, {}, False
            self._reverted_by = {}
        while (first := self._position.revision + 1 if self._position else 1) <= last:
            if time.monotonic() > deadline:
                return False
            revisions = await self._store.revisions(first, last, count)
            if not revisions:
                break
            for revision in revisions:
                if revision.previous != self._position:  # History was trimmed up to here.
                    self._stamps = {}
                self._note(revision)
            # One revision may be a whole batch, so take many at once only while they are small.
            is_small = sum(len(revision.change) for revision in revisions) < _SMALL_READ_ITEMS
            count = min(2 * count, _MOST_PER_READ) if is_small else 1
        return True

    def _note(self, revision: Revision) -> None:
        stamps, self._position = self._stamps, revision.position
        stamp = Stamp(revision.position.revision, revision.time, revision.actor, revision.comment)
        self._reverted_by |= dict.fromkeys(revision.reverts, stamp.revision)
        created = {_CREATION: stamp}
        renamed = {
            it["after"]: stamps.get(it["before"], {}) for it in revision.change if "renamed" in it
        }
        shared: dict[tuple[int, tuple[Key, ...]], tuple[object, dict[Key, Stamp]]] = {}
        for item in revision.change:
            if (name := item.get("node_id")) is None:
                continue
            if item["after"] is None:
                stamps.pop(name, None)
            elif item["before"] is None:
                stamps[name] = renamed.get(name, created)
            elif keys := tuple(_declared(item["before"], item["after"])):
                old = stamps.get(name)
                if (alike := (id(old), keys)) not in shared:  # Holding `old` keeps its id unique.
                    shared[alike] = old, (old or {}) | dict.fromkeys(keys, stamp)
                stamps[name] = shared[alike][1]


def _declared(before: Document, after: Document) -> Iterator[Key]:
    for key, given in after.items():
        if key in _FIELDS:
            yield from ((_FIELDS[key], name, "") for name in given)
        elif key == "environment":
            yield key, key, ""
        elif key == "class_parameter":  # History has all of a class's parameters if one changed.
            for name, parameters in given.items():
                old = before.get(key, {}).get(name, {})
                for parameter, value in parameters.items():
                    if parameter not in old or not values.same(old[parameter], value):
                        yield key, name, parameter


def _items(explanation: Document) -> Iterator[tuple[Document, Key]]:
    for field in ("class", "attribute", "class_parameter", "environment"):
        found = explanation.get(field, [])
        for item in found if isinstance(found, list) else [found]:
            if item["winner"]:
                yield item, (field, item["name"], item.get("parameter", ""))
