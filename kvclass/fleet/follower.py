"""Keeps a gateway's replica up to date, and knows when the store is away.

Pub/sub only wakes the follower. What keeps a read fresh is a round: one question to Redis, asked
after the read began and shared by all that are waiting. Nodes that Lua must resolve go along.
"""

import asyncio
import contextlib
import enum
import logging
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, Protocol

from kvclass.errors import KvclassError, Unavailable
from kvclass.fleet.keyring import Keyring
from kvclass.fleet.replica import Diverged, Replica
from kvclass.inheritance.graph import Impact
from kvclass.store.connection import Silent
from kvclass.store.environments import Environments
from kvclass.store.policy import StoredPolicy
from kvclass.store.records import RESTORED, Head, Revision
from kvclass.store.store import Store

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 0.25
# A write is often followed at once by a request, whose round then serves for both.
_SOON_SECONDS = 0.002
_FEW_NODES = 8
_NODES_PER_ROUND = 64
# While Redis is silent, a read waits only this long for it to come back.
_SILENT_GRACE_SECONDS = 0.05


class State(enum.Enum):
    CURRENT = enum.auto()
    LOADING = enum.auto()  # The store answers, but the replica is missing or of another time.
    AWAY = enum.auto()


class Resolved(NamedTuple):
    head: Head
    tags: frozenset[str]
    entry_text: bytes | None
    facts: Any  # As in `Lookups`.


# A node, who waits for it, and whether for its entry and for its facts.
_Wanted = tuple[str, asyncio.Future[Resolved], bool, bool]


class Listener(Protocol):
    """Called between requests, as the replica moves. Must not wait, and must not fail."""

    def on_reset(self, replica: Replica) -> None: ...

    def on_revision(self, revision: Revision, impact: Impact) -> None: ...


class Follower:
    def __init__(self, store: Store, keyring: Keyring) -> None:
        self.store = store
        self.keyring = keyring
        self.environments = Environments(store)
        self.policy = StoredPolicy(store)
        self.replica: Replica | None = None
        self.state = State.LOADING
        self.revision = 0  # The store's, as last seen.
        self.listeners: list[Listener] = []
        self._outage: KvclassError = Unavailable("the store has not answered yet")
        self._silent = False
        self._resubscriptions = 0
        self._loop = asyncio.get_running_loop()
        self._wake = asyncio.Event()
        self._soon: asyncio.TimerHandle | None = None  # Starts the round that a message asks for.
        self._load_ended = asyncio.Event()
        self._checks: list[asyncio.Future[None]] = []
        self._wanted: list[_Wanted] = []
        self._loading: asyncio.Task[Replica] | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        jobs = (self._run_rounds(), self._subscribe(), self._poll())
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            yield
        finally:
            for task in filter(None, (*tasks, self._loading)):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def connection_epoch(self) -> int:
        """Rises whenever another Redis may have taken over.

        That one may lack the last writes of facts and tokens, and reuse their version numbers.
        They make no revision, so history does not tell.
        """
        return self.store.link.moves + self._resubscriptions

    def check(self) -> asyncio.Future[None]:
        """Done when `state` tells how the replica stands to every write acknowledged so far."""
        done: asyncio.Future[None] = self._loop.create_future()
        self._checks.append(done)
        self._wake.set()
        if self._silent:
            self._loop.call_later(_SILENT_GRACE_SECONDS, _finish, [done])
        return done

    async def current(self, checked: bool = False) -> Replica:
        """The replica, with every write acknowledged so far. Use it before the next `await`.

        `checked` says that the caller has already waited for a `check`.
        """
        if not checked:
            await self.check()
        while self.state is State.LOADING:
            loading = self._loading
            await self._load_ended.wait()
            failure = loading and loading.done() and loading.exception()
            if failure and not isinstance(failure, Diverged):
                raise Unavailable(str(failure))
            await self.check()
        if self.state is State.AWAY or self.replica is None:
            raise self.outage()
        return self.replica

    async def resolve(self, node_id: str, *, entry: bool = True, facts: bool = False) -> Resolved:
        """Has Redis resolve the node, read its facts or both, in the next freshness round."""
        if self.state is State.AWAY:
            await self.check()
            if self.state is State.AWAY:
                raise self.outage()
        answer: asyncio.Future[Resolved] = self._loop.create_future()
        self._wanted.append((node_id, answer, entry, facts))
        self._wake.set()
        return await answer

    def outage(self) -> Unavailable:
        return Unavailable(self._outage.detail)

    async def _subscribe(self) -> None:
        was_lost = False
        while True:
            with contextlib.suppress(Unavailable):
                async for _ in self.store.publications():
                    self._resubscriptions += was_lost
                    was_lost = False
                    self._soon = self._soon or self._loop.call_later(_SOON_SECONDS, self._wake.set)
            was_lost = True
            await asyncio.sleep(_RETRY_SECONDS)

    async def _run_rounds(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            if self._soon:
                self._soon.cancel()
                self._soon = None
            checks, self._checks = self._checks, []
            # Half of a crowd, so that Redis resolves the rest while these are being answered.
            count = min(max(len(self._wanted) // 2, _FEW_NODES), _NODES_PER_ROUND)
            wanted = self._wanted[:count]
            del self._wanted[:count]
            try:
                await self._round(wanted)
            except Exception as error:
                self._go_away(error, wanted)
            _finish(checks)
            if self._wanted:
                self._wake.set()

    async def _poll(self) -> None:
        while True:
            self._wake.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def _round(self, wanted: list[_Wanted]) -> None:
        loaded = self._loading if self._loading and self._loading.done() else None
        if loaded:
            self._loading = None
            with contextlib.suppress(Diverged):
                self._adopt(loaded.result())
        if not wanted:
            await self._follow(*await self.store.probe())
            return
        head, marks, tags, entries, stored = await self.store.look_up(
            [name for name, _, entry, _ in wanted if entry],
            [name for name, _, _, facts in wanted if facts],
        )
        await self._follow(head, marks)
        for _, answer, entry, facts in wanted:
            text, found = entries.pop(0) if entry else None, stored.pop(0) if facts else None
            if not answer.done():
                answer.set_result(Resolved(head, tags, text, found))

    async def _follow(self, head: Head, marks: str) -> None:
        replica = self.replica
        if replica is None or head != replica.head:
            self._refuse_if_emptied(head)
            self.store.link.note_acknowledged(head.position.revision)  # For writes by redis-cli.
        if self.state is State.AWAY:
            # For redis-cli: the gateway may not need them itself for long.
            await self.store.functions.load_if_missing()
        line, (access, _, code) = (head.store, self.connection_epoch), marks.partition(" ")
        await self.policy.follow((line, access))
        await self.keyring.follow(line, access)
        await self.environments.follow((line, code))
        level = replica is not None and not self._loading
        if replica and level and head != replica.head:
            try:
                await replica.advance(self.store, head, self._announce)
            except Diverged:
                level = False
                log.warning("%s; loading the fleet anew", _why_diverged(replica.head, head))
        if not level and not self._loading:
            self._load_ended.clear()
            self._loading = asyncio.create_task(Replica.load(self.store))
            self._loading.add_done_callback(self._loaded)
        if self.state is State.AWAY:
            log.warning("the store is back, at revision %d", head.position.revision)
        self.state = State.CURRENT if level else State.LOADING
        self.revision, self._silent = head.position.revision, False

    def _loaded(self, task: asyncio.Task[Replica]) -> None:
        if not task.cancelled():
            task.exception()  # The next round deals with it.
            self._load_ended.set()
            self._wake.set()

    def _refuse_if_emptied(self, head: Head) -> None:
        """Following such a store would declassify every host."""
        known = self.replica
        if not known or not known.graph.nodes:
            return
        if head.store == known.head.store:
            emptied = head.position.revision == 0
        else:
            emptied = not head.store.startswith(RESTORED)
        if emptied:
            raise Unavailable(
                "the store came back empty; restore it, or restart the gateway to start anew"
            )

    def _adopt(self, replica: Replica) -> None:
        self._refuse_if_emptied(replica.head)
        self.replica = replica
        for listener in self.listeners:
            listener.on_reset(replica)

    def _announce(self, revision: Revision, impact: Impact) -> None:
        for listener in self.listeners:
            listener.on_revision(revision, impact)

    def _go_away(self, error: Exception, wanted: list[_Wanted]) -> None:
        if self.state is not State.AWAY:
            unexpected = not isinstance(error, KvclassError)
            log.warning("the store is away: %s", error, exc_info=unexpected)
        self._outage = error if isinstance(error, KvclassError) else Unavailable(str(error))
        self.state, self._silent = State.AWAY, isinstance(error, Silent)
        if self._silent:
            # Those who came meanwhile should not sit out a second silence.
            wanted, self._wanted = wanted + self._wanted, []
            _finish(self._checks)
            self._wake.set()
        for _, answer, _, _ in wanted:
            if not answer.done():
                answer.set_exception(self.outage())


def _why_diverged(known: Head, found: Head) -> str:
    was, now = known.position.revision, found.position.revision
    if found.store != known.store:
        return f"the store was replaced at revision {was}, by one at revision {now}"
    if now <= was:
        return f"the store has stepped back from revision {was} to {now}, so writes are lost"
    return (
        f"history does not lead from revision {was} to {now}: it was trimmed, the store was "
        "repaired, or it stepped back and lost writes"
    )


def _finish(checks: list[asyncio.Future[None]]) -> None:
    for done in checks:
        if not done.done():
            done.set_result(None)
