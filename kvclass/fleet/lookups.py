"""Answers for hosts: from the cache, else from Lua, else in an outage from the replica."""

import hashlib
from collections.abc import Callable, Collection
from typing import NamedTuple

from kvclass.errors import NotFound, Unavailable
from kvclass.facts.reading import Upload
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.matcher import Matcher
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Graph, Impact, not_a_host
from kvclass.model import GROUP, Entry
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


def etag_of(body: bytes) -> str:
    return f'"{hashlib.sha1(body, usedforsecurity=False).hexdigest()[:24]}"'


def _answer(body: bytes) -> Answer:
    return Answer(body, etag_of(body))


def answer_from(graph: Graph, node_id: str, render: Render) -> Answer:
    return _answer(render(graph.classify(node_id), graph.tags))


class Lookups:
    """The cache always agrees with the follower's replica, so it is exactly as fresh."""

    def __init__(self, follower: Follower, matcher: Matcher, cache_bytes: int) -> None:
        self._follower = follower
        self._matcher = matcher
        self._cache: dict[Render, dict[str, Answer]] = {}
        self._room = cache_bytes
        self.hits = self.misses = 0
        follower.listeners.append(self)

    async def look_up(self, node_id: str, render: Render) -> Served:
        follower = self._follower
        answers = self._cache.get(render)
        if answers and node_id in answers:
            await follower.check()
            if follower.state is State.AWAY:
                return await self._last_known(node_id, render)
            if follower.state is State.CURRENT and (answer := answers.get(node_id)):
                assert follower.replica
                if not self._matcher.may_hold_back(follower.replica, node_id):
                    self.hits += 1
                    return Served(answer, follower.revision)
        self.misses += 1
        try:
            head, tags, text = await follower.resolve(node_id)
        except Unavailable:
            return await self._last_known(node_id, render)
        if text is None:
            return await self.work_out(node_id, render)
        entry = parse_stored(text, node_id)
        if entry.get("kind") == GROUP:
            raise not_a_host(node_id)
        answer = _answer(render(entry, tags))
        if follower.replica and follower.replica.head == head:
            self._keep(node_id, render, answer)
        return Served(answer, head.position.revision)

    async def work_out(self, node_id: str, render: Render, upload: Upload | None = None) -> Served:
        """For a host whose matches are not stored. Lua cannot evaluate rules."""
        try:
            replica, node = await self._matcher.as_matched(node_id, upload)
        except Unavailable:
            return await self._last_known(node_id, render, upload)
        graph = replica.graph
        return Served(
            _answer(render(graph.classified(node), graph.tags)), replica.position.revision
        )

    async def _last_known(
        self, node_id: str, render: Render, upload: Upload | None = None
    ) -> Served:
        replica, node = await self._matcher.last_known(node_id, upload)
        graph = replica.graph
        if node.kind == GROUP:
            raise not_a_host(node_id)
        is_as_stored = node.matched == graph.nodes[node_id].matched
        answer = self._cache.get(render, {}).get(node_id) if is_as_stored else None
        if answer is None:
            try:
                answer = _answer(render(graph.classified(node), graph.tags))
            except NotFound:
                raise self._follower.outage() from None
            if is_as_stored:
                self._keep(node_id, render, answer)
        return Served(answer, replica.position.revision, stale=True)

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
