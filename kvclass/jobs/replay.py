"""Walks history from the queues' cursors, and makes the jobs that each revision calls for."""

import functools
import logging
from collections.abc import AsyncIterator

from kvclass.errors import Outdated
from kvclass.fleet.follower import Follower
from kvclass.fleet.turns import in_turns
from kvclass.history import past
from kvclass.jobs.shapes import Event
from kvclass.jobs.store.cursors import Cursor
from kvclass.jobs.store.packs import Sides, packed
from kvclass.jobs.store.records import causes_of
from kvclass.query.parser import parse_stored
from kvclass.store.records import Position, Revision
from kvclass.watch.result_changes import ResultChange, Search, Stepper

log = logging.getLogger(__name__)

_REVISIONS_PER_READ = 32
_ADVICE = "jobs may be missing: confirm the queue, and run it for the hosts that need it"


@functools.lru_cache(maxsize=256)
def _search(when: str) -> Search:
    return Search(parse_stored(when))


class Replay:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._store = follower.store
        self._kept: tuple[Position, Stepper] | None = None

    def forget(self) -> None:
        """Frees the copies of the fleet that are kept from one revision to the next."""
        self._kept = None

    async def catch_up(self, cursors: list[Cursor], head: Position) -> None:
        """Raises Outdated when a cursor or history moves under it."""
        sound = []
        for cursor in cursors:
            if await self._leads_on(cursor, head):
                sound.append(cursor)
            else:
                cause = (
                    f"history no longer leads from revision {cursor.done} to {head.revision} "
                    "(it was trimmed, or the store was restored or failed over)"
                )
                await _pause(cursor, head, cause)
        if sound:
            await self._walk(sound, head)

    async def _leads_on(self, cursor: Cursor, head: Position) -> bool:
        following = await self._store.revisions(cursor.done + 1, head.revision, 1)
        if not following:
            return False
        return cursor.position == (following[0].position if cursor.host else following[0].previous)

    async def _walk(self, cursors: list[Cursor], head: Position) -> None:
        async for revision in self._revisions(min(cursor.done for cursor in cursors), head):
            number = revision.position.revision
            due = [cursor for cursor in cursors if cursor.done < number]
            if any("reload" in item for item in revision.change):
                self.forget()
                cause = f"revision {number} is a repair, and history does not tell what it changed"
                for cursor in due:
                    await _pause(cursor, revision.position, cause)
            else:
                await self._step(revision, due)
        for cursor in cursors:
            if not cursor.is_at(head):
                await cursor.pass_to(head)

    async def _revisions(self, done: int, head: Position) -> AsyncIterator[Revision]:
        last: Position | None = None
        while done < head.revision:
            some = await self._store.revisions(done + 1, head.revision, _REVISIONS_PER_READ)
            async for revision in in_turns(some):
                if revision.position.revision != done + 1 or last not in (None, revision.previous):
                    raise Outdated("history changed while it was read")
                yield revision
                done, last = done + 1, revision.position
            if not some:
                raise Outdated("history changed while it was read")

    async def _stepper_at(self, position: Position) -> Stepper:
        kept, self._kept = self._kept, None
        if kept and kept[0] == position:
            return kept[1]
        replica = await self._follower.current()
        return Stepper(await past.graph_at(self._store, replica, position.revision))

    async def _step(self, revision: Revision, cursors: list[Cursor]) -> None:
        number, causes = revision.position.revision, causes_of(revision)
        searches = {
            cursor: _search(settings["when"])
            for cursor in cursors
            if cursor.name not in causes and (settings := cursor.queue.settings(number))["on"]
        }
        stepper = await self._stepper_at(revision.previous)
        for cursor, difference in (await stepper.step(revision.change, searches)).items():
            await self._dispatch(cursor, revision, difference, stepper)
        self._kept = revision.position, stepper

    async def _dispatch(
        self, cursor: Cursor, revision: Revision, difference: ResultChange, stepper: Stepper
    ) -> None:
        settings = cursor.queue.settings(revision.position.revision)
        hosts: dict[Event, list[str]] = {
            "enter": difference.enter,
            "leave": difference.leave,
            "change": difference.change,
        }
        done = cursor.host if cursor.position == revision.position else ""
        jobs = sorted(
            (host, event)
            for event in hosts
            if event in settings["on"]
            for host in hosts[event]
            if host > done
        )
        assert self._follower.replica
        # A mark covers older values too.
        marked = stepper.before.sensitive | stepper.after.sensitive
        marked |= self._follower.replica.graph.sensitive
        secrets = settings["secrets"]
        sides = Sides(stepper.before, stepper.after, frozenset() if secrets else marked)
        async for pack in packed(jobs, sides):
            is_last = pack.jobs[-1] == jobs[-1]
            await cursor.dispatch(revision, pack, total=len(jobs), is_last=is_last, secrets=secrets)


async def _pause(cursor: Cursor, position: Position, cause: str) -> None:
    await cursor.skip_to(position, f"{cause}, so {_ADVICE}")
    log.warning("the queue %s is paused: %s", cursor.name, cause)
