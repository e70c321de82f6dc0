"""Answers for hosts: from the cache, else from Lua, else in an outage from the replica."""

import hashlib
from collections.abc import Callable, Collection
from typing import NamedTuple

import orjson

from kvclass.errors import Unavailable
from kvclass.facts.reading import Upload
from kvclass.fleet.follower import Follower, Resolved, State
from kvclass.fleet.matcher import Matcher
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Graph, Impact, not_a_host
from kvclass.model.nodes import GROUP, HOST, Entry, Node
from kvclass.pe.conflicts import Conflicts, may_conflict
from kvclass.store.records import Revision
from kvclass.store.store import parse_stored

# From an entry and the classes that are plain tags. It is the cache's key, so it must be hashable.
Render = Callable[[Entry, Collection[str]], bytes]

_OVERHEAD_BYTES = 250
# A request can name its own context, and each one is a rendering of its own.
_CACHED_RENDERINGS = 8


class Answer(NamedTuple):
    body: bytes
    etag: str


class Served(NamedTuple):
    answer: Answer
    revision: int
    stale: bool = False


class Matched(NamedTuple):
    """A node in the groups that a lookup goes by. The graph moves on at the next `await`."""

    graph: Graph
    node: Node
    revision: int
    stale: bool = False


def etag_of(body: bytes) -> str:
    return f'"{hashlib.sha1(body, usedforsecurity=False).hexdigest()[:24]}"'


def _answer(body: bytes) -> Answer:
    return Answer(body, etag_of(body))


def _entry_json(entry: Entry, tags: Collection[str]) -> bytes:
    """The cache's key for entries as they are."""
    return orjson.dumps(entry)


def entry_for(graph: Graph, node: Node) -> Entry:
    """What a lookup tells the host."""
    if may_conflict(node.matched):
        Conflicts(graph).refuse(node)
    return graph.classified(node)


def answer_from(graph: Graph, node: Node, render: Render) -> Answer:
    return _answer(render(entry_for(graph, node), graph.tags))


class Lookups:
    """The cache always agrees with the follower's replica, so it is exactly as fresh."""

    def __init__(self, follower: Follower, matcher: Matcher, cache_bytes: int) -> None:
        self._follower = follower
        self._matcher = matcher
        self._cache: dict[Render, dict[str, Answer]] = {}
        self._room = cache_bytes
        # The last lookup's revision and groups, of hosts whose groups were not yet stored.
        self.unstored_matches: dict[str, tuple[int, tuple[str, ...]]] = {}
        self.hits = self.misses = 0
        follower.listeners.append(self)

    def has_answer(self, node_id: str) -> bool:
        """In any consumer's form."""
        return any(node_id in kept for key, kept in self._cache.items() if key is not _entry_json)

    def has_entry(self, node_id: str) -> bool:
        return node_id in self._cache.get(_entry_json, ())

    async def look_up(self, node_id: str, render: Render, ahead: Resolved | None = None) -> Served:
        """`ahead` is from a round of this request, since which the request has made no revision."""
        if ahead and (served := self._without_round(node_id, render, ahead)):
            return served
        follower = self._follower
        answers = self._cache.get(render)
        if answers and node_id in answers:
            await follower.check()
            if follower.state is State.AWAY:
                return await self._last_known(node_id, render)
            if answer := self._if_fresh(answers, node_id):
                self.hits += 1
                return Served(answer, follower.revision)
        self.misses += 1
        try:
            resolved = await follower.resolve(node_id)
        except Unavailable:
            return await self._last_known(node_id, render)
        return self._rendered(node_id, render, resolved) or await self.work_out(node_id, render)

    def _without_round(self, node_id: str, render: Render, ahead: Resolved) -> Served | None:
        follower, replica = self._follower, self._follower.replica
        if not (follower.state is State.CURRENT and replica and replica.head == ahead.head):
            return None
        if self._matcher.may_hold_back(replica, node_id):
            return None
        if answer := self._cache.get(render, {}).get(node_id):
            self.hits += 1
            return Served(answer, follower.revision)
        self.misses += bool(ahead.entry_text)
        return self._rendered(node_id, render, ahead)

    def _rendered(self, node_id: str, render: Render, resolved: Resolved) -> Served | None:
        """None if the gateway must work it out."""
        head, tags, text, _ = resolved
        if text is None:
            return None
        entry = parse_stored(text, node_id)
        if entry.get("kind") == GROUP:
            raise not_a_host(node_id)
        replica = self._follower.replica
        if replica and replica.head != head:
            replica = None
        if may_conflict(entry["parent"]):
            if replica is None:
                return None
            Conflicts(replica.graph).refuse(replica.graph.nodes[node_id])
        answer = _answer(render(entry, tags))
        if replica:
            self._keep(node_id, render, answer)
        return Served(answer, head.position.revision)

    async def entry_text(self, node_id: str, ahead: Resolved | None) -> tuple[int, bytes | None]:
        """After a `check` or the round of `ahead`: the revision, and any node's entry as Lua gives
        it. Never stale."""
        follower = self._follower
        if follower.state is State.AWAY:
            raise follower.outage()
        if answer := self._if_fresh(self._cache.get(_entry_json, {}), node_id):
            return follower.revision, answer.body
        head, _, text, _ = ahead or await follower.resolve(node_id)
        if text and follower.replica and follower.replica.head == head:
            self._keep(node_id, _entry_json, Answer(text, ""))
        return head.position.revision, text

    def _if_fresh(self, answers: dict[str, Answer], node_id: str) -> Answer | None:
        """After a `check`."""
        replica = self._follower.replica
        if self._follower.state is State.CURRENT and replica:
            return None if self._matcher.may_hold_back(replica, node_id) else answers.get(node_id)
        return None

    async def work_out(self, node_id: str, render: Render, upload: Upload | None = None) -> Served:
        """For a host whose matches are not stored. Lua cannot evaluate rules."""
        return self._served(await self.matched(node_id, upload), render)

    async def matched(
        self, node_id: str, upload: Upload | None = None, *, checked: bool = False
    ) -> Matched:
        try:
            replica, node = await self._matcher.as_matched(node_id, upload, checked=checked)
        except Unavailable:
            return await self._last_matched(node_id, upload)
        stored = replica.graph.nodes.get(node_id)
        if stored and stored.matched != node.matched:
            self.unstored_matches[node_id] = replica.position.revision, node.matched
        return Matched(replica.graph, node, replica.position.revision)

    async def _last_matched(self, node_id: str, upload: Upload | None = None) -> Matched:
        replica, node = await self._matcher.last_known(node_id, upload)
        if node.kind == HOST and not replica.graph.is_classified(node):
            raise self._follower.outage()  # A 404 would make the host drop its copy.
        return Matched(replica.graph, node, replica.position.revision, stale=True)

    async def _last_known(self, node_id: str, render: Render) -> Served:
        return self._served(await self._last_matched(node_id), render)

    def _served(self, matched: Matched, render: Render) -> Served:
        graph, node, revision, stale = matched
        uses_cache = stale and node.matched == graph.nodes[node.node_id].matched
        answer = self._cache.get(render, {}).get(node.node_id) if uses_cache else None
        if answer is None:
            answer = answer_from(graph, node, render)
            if uses_cache:
                self._keep(node.node_id, render, answer)
        return Served(answer, revision, stale)

    def _keep(self, node_id: str, render: Render, answer: Answer) -> None:
        # A fleet asks in a cycle, where evicting the oldest would make every lookup a miss.
        size = len(answer.body) + _OVERHEAD_BYTES
        if size > self._room:
            return
        if render not in self._cache and len(self._cache) == _CACHED_RENDERINGS:
            self._drop(min(self._cache, key=lambda other: len(self._cache[other])))
        answers = self._cache.setdefault(render, {})
        if node_id not in answers:
            answers[node_id] = answer
            self._room -= size

    def _drop(self, render: Render) -> None:
        answers = self._cache.pop(render)
        self._room += sum(len(answer.body) + _OVERHEAD_BYTES for answer in answers.values())
        answers.clear()  # A waiting request holds on to it.

    def _clear(self) -> None:
        for render in list(self._cache):
            self._drop(render)

    def on_reset(self, replica: Replica) -> None:
        self._clear()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        if impact.classes:
            self._clear()
        for answers in self._cache.values():
            for node_id in answers.keys() & impact.reached:
                self._room += len(answers.pop(node_id).body) + _OVERHEAD_BYTES
