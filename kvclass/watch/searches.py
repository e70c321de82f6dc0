"""The watchers of a search's result."""

import asyncio
import logging
from collections import deque

from kvclass.fleet.replica import Replica
from kvclass.store.records import Revision
from kvclass.watch.result_changes import Search, Stepper
from kvclass.watch.watcher import Watcher, event, reset_event

log = logging.getLogger(__name__)

_MOST_WAITING_REVISIONS = 10_000


class SearchWatchers:
    def __init__(self) -> None:
        self._searches: dict[Watcher, Search] = {}
        self._stepper: Stepper | None = None
        self._waiting: deque[Revision] = deque()
        self._wake = asyncio.Event()

    def add(self, watcher: Watcher, search: Search, replica: Replica) -> None:
        self._stepper = self._stepper or Stepper(replica.graph)
        self._searches[watcher] = search
        watcher.position = replica.position

    def remove(self, watcher: Watcher) -> None:
        del self._searches[watcher]
        if not self._searches:
            self._stepper = None
            self._waiting.clear()

    def reset(self, replica: Replica) -> None:
        self._waiting.clear()
        self._stepper = Stepper(replica.graph) if self._searches else None
        for watcher in self._searches:
            watcher.position = replica.position
            watcher.send(reset_event(replica.position))

    def note(self, revision: Revision, replica: Replica) -> None:
        if len(self._waiting) == _MOST_WAITING_REVISIONS:
            self.reset(replica)
        elif self._stepper:
            self._waiting.append(revision)
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._waiting and self._stepper:
                try:
                    await self._tell(self._waiting.popleft(), self._stepper)
                except Exception:
                    log.exception("cannot tell the watchers of searches")
                    for watcher in self._searches:
                        watcher.close()

    async def _tell(self, revision: Revision, stepper: Stepper) -> None:
        number = revision.position.revision
        # One who joined while this revision was waiting already knows of it.
        behind = {
            watcher: search
            for watcher, search in self._searches.items()
            if watcher.position and watcher.position.revision < number
        }
        differences = await stepper.step(revision.change, {each: each for each in behind.values()})
        for watcher, search in behind.items():
            if stepper is self._stepper and watcher in self._searches and search in differences:
                difference = differences[search]
                if not watcher.wants_changes:
                    difference = difference._replace(change=[])
                if any(difference):
                    data = {"revision": number, **difference._asdict()}
                    watcher.send(event("change", data, revision.position))
