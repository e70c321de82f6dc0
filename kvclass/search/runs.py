"""Columns of hosts' last runs, and of whether those used the present classification."""

from pyroaring import BitMap

from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Impact
from kvclass.query.states import APPLIED, BEHIND, FAILING
from kvclass.query.tree import FAILED_CLASS, LAST_AGE, LAST_STATUS
from kvclass.runs.recorder import Recorder
from kvclass.search.columns import Column, Numbering
from kvclass.search.pace import Pace
from kvclass.store.records import Revision
from kvclass.store.runs import HostRuns

_HOSTS_PER_TURN = 200


class RunColumns:
    """Read from Redis at the first question. After that, only what has changed is redone."""

    def __init__(self, follower: Follower, recorder: Recorder) -> None:
        self._follower = follower
        self.store, self._past, self._lookups = recorder.store, recorder.past, recorder.lookups
        self._start(Numbering())
        follower.listeners.append(self)

    def _start(self, numbering: Numbering) -> None:
        self.hosts: dict[str, HostRuns] = {}
        self._basis = (numbering, self._follower.connection_epoch)
        self._generation, self._version = numbering.generation, 0
        self._numbers: dict[str, int] = {}  # Under which each of `hosts` is filed, if it is.
        self._columns = {"is": Column(), LAST_STATUS: Column(), FAILED_CLASS: Column()}
        self._applied, self._behind = BitMap(), BitMap()
        self._stale: set[str] = set()

    def on_reset(self, replica: Replica) -> None:
        pass  # The index then has another numbering.

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        self._stale |= self.hosts.keys() & (self.hosts if impact.classes else impact.reached)

    async def column(self, kind: str, numbering: Numbering, pace: Pace) -> Column:
        """For `is`, it has only `failing`, which costs no digests."""
        await self.catch_up(numbering, pace)
        return self._columns[kind]

    async def state(self, state: str, numbering: Numbering, pace: Pace) -> BitMap:
        """Not to be changed by the caller."""
        failing = (await self.column("is", numbering, pace)).get(FAILING)
        if state == FAILING:
            return failing
        stale = self._stale
        while stale:
            self._compare([stale.pop() for _ in range(min(len(stale), _HOSTS_PER_TURN))])
            if pace.due():
                await pace.rest()
        return {APPLIED: self._applied, BEHIND: self._behind}[state]

    async def times(self, kind: str, numbering: Numbering, pace: Pace) -> dict[str, float]:
        """For a field that is an age."""
        if kind == LAST_AGE:
            await self.catch_up(numbering, pace)
            return {name: host.runs[0].received for name, host in self.hosts.items()}
        if kind == "looked_up":
            await self._lookups.flush_if_possible()
        times = await self.store.times(kind)
        pace.excuse()
        return times

    async def catch_up(self, numbering: Numbering, pace: Pace) -> None:
        if self._basis != (numbering, self._follower.connection_epoch):
            self._start(numbering)
        numbers = numbering.numbers
        if self._generation != numbering.generation:
            self._generation = numbering.generation
            moved = [n for n in self.hosts if numbers.get(n) != self._numbers.get(n)]
            for name in moved:  # All go first, since one may take another's number.
                self._mark(name, None)
            for name in moved:
                self._mark(name, numbers.get(name))
        async for self._version, batch in self.store.since(self._version):  # noqa: B020
            for host in batch:
                self._mark(host.host, None)
                self.hosts.pop(host.host, None)
                if host.runs:
                    self.hosts[host.host] = host
                    self._mark(host.host, numbers.get(host.host))
        pace.excuse()

    def _mark(self, name: str, number: int | None) -> None:
        """Files the host under that number, or with None takes it out."""
        on = number is not None
        if number is not None:
            self._numbers[name] = number
            self._stale.add(name)
        elif (number := self._numbers.pop(name, None)) is None:
            return
        run = self.hosts[name].runs[0]
        self._applied.discard(number)
        self._behind.discard(number)
        self._columns[LAST_STATUS].record(run.status, number, on)
        if run.failed:
            self._columns["is"].record(FAILING, number, on)
        for failed in run.failed_class:
            self._columns[FAILED_CLASS].record(failed, number, on)

    def _compare(self, names: list[str]) -> None:
        digests = self._past.present
        nodes, applied, behind = digests.graph.nodes, BitMap(), BitMap()
        for name in names:
            if (number := self._numbers.get(name)) is None or not (node := nodes.get(name)):
                continue
            used = self.hosts[name].applied
            if used is None:
                behind.add(number)
            elif used.digest is not None:
                (applied if used.digest == digests.of(node) else behind).add(number)
        self._applied = (self._applied | applied) - behind
        self._behind = (self._behind | behind) - applied
