"""What a gateway keeps in memory while it judges rollouts. All of it can be read again."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from kvclass.errors import ChangeMoved
from kvclass.fleet.follower import Follower
from kvclass.fleet.turns import in_turns
from kvclass.model.runs import Run
from kvclass.pending.stages.choosing import Runs, before_of
from kvclass.pending.stages.judging import Start, Word, word_of
from kvclass.store.changes import ChangeStore, StoredChange
from kvclass.store.rollouts import Before
from kvclass.store.runs import RunStore

_RUNS_PER_HOST = 4
_FORGET_SECONDS = 60


def starts_of(stored: StoredChange) -> dict[int, Start]:
    """By stage. Lua gives each event the time and the revision of its own write."""
    events = (it for it in stored.events if "stage" in it and "revision" in it)
    # A run's time is cut to milliseconds.
    return {it["stage"]: Start(it["time"] - 0.001, it["revision"]) for it in events}


@dataclass
class _Hosts:
    basis: tuple[object, ...]
    befores: dict[str, Before]
    words: dict[str, Word] = field(default_factory=dict)
    runs: dict[str, Sequence[Run]] = field(default_factory=dict)  # That each word is of.


class Watch:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._store, self._changes = RunStore(follower.store), ChangeStore(follower.store)
        self._lock, self.first_stage = asyncio.Lock(), asyncio.Lock()
        self._forgetting: asyncio.TimerHandle | None = None
        self._forget()

    def _forget(self) -> None:
        self._basis: object = None
        self._version = 0
        self._runs: dict[str, Sequence[Run]] = {}
        self._hosts: dict[str, _Hosts] = {}

    async def runs(self) -> Runs:
        """Every host's newest, with all that have been acknowledged."""
        async with self._lock:
            if self._forgetting:
                self._forgetting.cancel()
            try:
                basis = (await self._follower.current(), self._follower.connection_epoch)
                if basis != self._basis:
                    self._forget()
                    self._basis = basis
                async for version, batch in self._store.since(self._version, _RUNS_PER_HOST):
                    self._runs.update((it.host, it.runs) for it in batch)
                    self._version = version
                return self._runs
            finally:
                loop = asyncio.get_running_loop()
                self._forgetting = loop.call_later(_FORGET_SECONDS, self._forget)

    async def words(
        self, stored: StoredChange, reached: frozenset[str], runs: Runs, runs_from: float
    ) -> tuple[dict[str, Word], dict[str, Before]]:
        """Of each reached host, and what it was like before."""
        if not (starts := starts_of(stored)):
            return {}, {}
        basis, known = (starts, runs_from), self._hosts.get(stored.change_id)
        if not known or known.basis != basis:
            text = await self._changes.hosts(stored.change_id)
            known = _Hosts(basis, msgspec.json.decode(text or b"{}", type=dict[str, Before]))
            if {before.stage for before in known.befores.values()} - starts.keys():
                raise ChangeMoved(f"the change {stored.change_id} has moved on; look at it again")
            self._hosts[stored.change_id] = known
        for host in reached - known.befores.keys():  # It has been renamed.
            stage = max(starts)
            earlier = [run for run in runs.get(host, ()) if run.began < starts[stage].time]
            known.befores[host] = before_of(stage, earlier, starts[stage].time)
        for host in known.befores.keys() - reached:
            for table in (known.befores, known.words, known.runs):
                table.pop(host, None)
        heard = [host for host in reached if known.runs.get(host) is not runs.get(host, ())]
        async for host in in_turns(heard):
            if before := known.befores.get(host):
                latest = known.runs[host] = runs.get(host, ())
                known.words[host] = word_of(before, starts[before.stage], latest, runs_from)
        return known.words, known.befores

    def end(self, change_id: str) -> None:
        self._hosts.pop(change_id, None)
