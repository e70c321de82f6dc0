"""The watchers of one process, fed by its follower."""

import asyncio
import contextlib
import logging
import operator
from collections.abc import AsyncIterator, Hashable

from kvclass.access.secrets import redacted
from kvclass.fleet.follower import Follower
from kvclass.fleet.matcher import Matcher
from kvclass.fleet.replica import Replica
from kvclass.fleet.rules import RuleSet
from kvclass.fleet.turns import in_turns
from kvclass.history.past import graph_if_kept
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import ENTRY_FIELDS, HOST, Document, Node
from kvclass.model.times import time_text
from kvclass.runs.digests import Digests
from kvclass.runs.past import PastDigests
from kvclass.store.records import Position, Revision
from kvclass.watch.result_changes import Search
from kvclass.watch.searches import SearchWatchers
from kvclass.watch.watcher import Watcher, event, reset_event

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 25
_MOST_NAMES = 100
_PAST_GRAPHS = 16
_REVISIONS_PER_READ = 16
_notes = operator.attrgetter(*ENTRY_FIELDS)


class Hub:
    def __init__(self, follower: Follower, matcher: Matcher, digests: PastDigests) -> None:
        self.watchers: set[Watcher] = set()
        self._follower, self._matcher, self._store = follower, matcher, follower.store
        self._digests = digests
        self._plain: set[Watcher] = set()
        self._by_node: dict[str, set[Watcher]] = {}
        self._unknown: set[str] = set()
        self._stale: set[str] = set()
        self._wake = asyncio.Event()
        self._past: dict[Position, tuple[Digests, RuleSet]] = {}
        self._rewinding = asyncio.Lock()
        self._searches = SearchWatchers()
        self._closed = False
        follower.listeners.append(self)
        follower.keyring.listeners.append(self._drop_the_unwelcome)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        jobs = (self._beat(), self._refresh(), self._searches.run())
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            yield
        finally:
            self._closed = True
            for task in tasks:
                task.cancel()
            for watcher in self.watchers:
                watcher.close()

    def on_reset(self, replica: Replica) -> None:
        for watcher in self._plain:
            watcher.woken.set()
        self._plain.clear()
        self._searches.reset(replica)
        self._stale.update(self._by_node)
        self._wake.set()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        if self._plain:
            data = _change(revision)
            for watcher in self._plain:
                watcher.send(data)
                watcher.position = revision.position
        self._searches.note(revision, self._replica())
        everyone = impact.classes or impact.attributes
        self._stale.update(self._by_node if everyone else self._by_node.keys() & impact.reached)
        self._stale |= self._unknown
        self._wake.set()

    async def follow_all(self, watcher: Watcher) -> None:
        """Returns when the watcher is closed."""
        self.watchers.add(watcher)
        try:
            head = self._replica().position
            watcher.position = watcher.position or head
            watcher.send(_ready(head, level=watcher.position == head))
            while not (watcher.closed or self._closed):
                watcher.woken.clear()
                await self._catch_up(watcher)
                self._plain.add(watcher)
                await watcher.woken.wait()
        finally:
            self._plain.discard(watcher)
            self.watchers.discard(watcher)

    async def follow_search(self, watcher: Watcher, search: Search, warnings: list[str]) -> None:
        """Returns when the watcher is closed."""
        replica = self._replica()
        is_level = watcher.position in (None, replica.position)
        watcher.send(_ready(replica.position, level=is_level, warnings=warnings))
        if not is_level:
            watcher.send(reset_event(replica.position))
        self.watchers.add(watcher)
        self._searches.add(watcher, search, replica)
        try:
            if not self._closed:
                await watcher.woken.wait()
        finally:
            self._searches.remove(watcher)
            self.watchers.discard(watcher)

    async def follow_node(self, watcher: Watcher, name: str) -> None:
        """Returns when the watcher is closed."""
        resumed, past = watcher.position, None
        if resumed and resumed != self._replica().position:
            past = await self._past_at(resumed)
        replica = self._replica()
        node, digest = self._now(replica, name)
        watcher.digest = digest
        if past:
            digests, rules = past
            watcher.digest = _digest(digests, _node(digests.graph, rules, name))
        lost = resumed not in (None, replica.position) and not past
        watcher.send(_ready(replica.position, level=not lost and watcher.digest == digest))
        if lost:
            watcher.send(reset_event(replica.position))
        _tell(watcher, node, digest, replica)
        self.watchers.add(watcher)
        self._by_node.setdefault(name, set()).add(watcher)
        try:
            if not self._closed:
                await watcher.woken.wait()
        finally:
            self.watchers.discard(watcher)
            self._by_node[name].discard(watcher)
            if not self._by_node[name]:
                del self._by_node[name]
                self._unknown.discard(name)

    def _drop_the_unwelcome(self) -> None:
        for watcher in self.watchers:
            if not watcher.is_allowed():
                watcher.close()

    def _replica(self) -> Replica:
        if self._follower.replica is None:
            raise self._follower.outage()
        return self._follower.replica

    async def _catch_up(self, watcher: Watcher) -> None:
        while not watcher.closed and watcher.position != (head := self._replica().position):
            found = await self._after(watcher.position or head, head, _REVISIONS_PER_READ)
            for revision in found:
                watcher.send(_change(revision))
            if not found:
                watcher.send(reset_event(head))
            watcher.position = found[-1].position if found else head
            await watcher.drained()

    async def _after(self, place: Position, head: Position, count: int) -> list[Revision]:
        """Empty when `place` is not in the history that leads to `head`."""
        if place.revision >= head.revision:
            return []
        found = await self._store.revisions(place.revision + 1, head.revision, count)
        follows = found and Position(found[0].position.revision - 1, found[0].previous_tag) == place
        return found if follows else []

    async def _past_at(self, place: Position) -> tuple[Digests, RuleSet] | None:
        if place in self._past:
            return self._past[place]
        async with self._rewinding:
            if place not in self._past:
                if not await self._after(place, self._replica().position, 1):
                    return None  # Found without copying the fleet, since all watchers may ask.
                graph = await graph_if_kept(self._store, self._replica(), place)
                if graph is None:
                    return None
                if len(self._past) == _PAST_GRAPHS:
                    del self._past[next(iter(self._past))]
                self._past[place] = Digests(graph), RuleSet.of(graph)
            return self._past[place]

    def _now(self, replica: Replica, name: str) -> tuple[Node, Hashable]:
        (self._unknown.discard if name in replica.graph.nodes else self._unknown.add)(name)
        node = _node(replica.graph, self._matcher.rules(replica), name)
        return node, _digest(self._digests.present, node)

    async def _refresh(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            stale, self._stale = self._stale, set()
            async for name in in_turns(stale):
                if watchers := self._by_node.get(name):
                    try:
                        replica = self._replica()
                        node, digest = self._now(replica, name)
                        for watcher in watchers:
                            _tell(watcher, node, digest, replica)
                    except Exception:
                        log.exception("cannot tell the watchers of %s", name)
                        for watcher in watchers:
                            watcher.close()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            self._past.clear()
            async for watcher in in_turns(list(self.watchers)):
                if not watcher.is_allowed():  # Its token has expired.
                    watcher.close()
                elif watcher in self.watchers:
                    watcher.send(b": alive\n\n")


def _node(graph: Graph, rules: RuleSet, name: str) -> Node:
    node = graph.nodes.get(name)
    return node or Node(name, HOST, unclassified=True, matched=rules.by_name(name))


def _digest(digests: Digests, node: Node) -> Hashable:
    """Equal for equal entries, with their real secrets, and None where a lookup gives none."""
    graph = digests.graph
    if node.node_id in graph.retired or not (node.kind != HOST or graph.is_classified(node)):
        return None
    # Digests remembers each name, and anyone may watch any.
    known = node if node.node_id in graph.nodes else node._replace(node_id="")
    return digests.of(known), node.kind, graph.parents(node), _notes(graph.as_reached(node))


def _tell(watcher: Watcher, node: Node, digest: Hashable, now: Replica) -> None:
    """The only place where an entry leaves for a watcher."""
    if digest == watcher.digest:
        return
    if not watcher.is_allowed():
        watcher.close()
        return
    watcher.digest, at, graph = digest, now.position, now.graph
    data: Document = {"revision": at.revision, "node_id": node.node_id}
    if watcher.wants_entry:
        hidden = frozenset() if watcher.sees_secrets else graph.sensitive
        data["entry"] = redacted(hidden, graph.entry(node)) if digest else None
    watcher.send(event("change", data, at))


def _ready(head: Position, *, level: bool, warnings: list[str] | None = None) -> bytes:
    warned = {"warning": warnings} if warnings else {}
    return event("ready", {"revision": head.revision, **warned}, head if level else None)


def _change(revision: Revision) -> bytes:
    edited = [item["node_id"] for item in revision.change if "node_id" in item]
    data = {
        "revision": revision.position.revision,
        "time": time_text(revision.time),
        "actor": revision.actor,
        "comment": revision.comment,
        "node": edited[:_MOST_NAMES],
        "count": len(edited),
    }
    return event("change", data, revision.position)
