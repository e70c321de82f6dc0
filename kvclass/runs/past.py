"""What a host's classification was at a revision, as a digest."""

import asyncio
import time

from kvclass.errors import Gone, NotFound
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.history.past import graph_at
from kvclass.inheritance.graph import Impact
from kvclass.model.names import DEFAULT_GROUP
from kvclass.runs.digests import Digests
from kvclass.store.records import Position, Revision

_KEPT_GRAPHS = 4
_KEPT_TAGS = 10_000
_FARTHEST_REVISIONS = 20_000  # Any host may name any revision, and going back takes time.
_LONGEST_RUN_SECONDS = 6 * 3600
_SETTINGS = ""  # Stands for those of classes and attributes, among the edited nodes.


class PastDigests:
    present: Digests

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._followed_since = 0
        self._edited_at: dict[str, int] = {}
        self._tags: dict[int, str] = {}
        self._tags_before_reset: dict[int, str] = {}
        self._reset_at = 0.0
        self._given_anew: set[tuple[str, int]] = set()
        self._graphs: dict[int, Digests] = {}
        self._lock = asyncio.Lock()
        follower.listeners.append(self)

    def on_reset(self, replica: Replica) -> None:
        self.present = Digests(replica.graph)
        self._followed_since = replica.position.revision
        self._edited_at, self._graphs, self._given_anew = {}, {}, set()
        self._tags_before_reset, self._reset_at = self._tags, time.time()
        self._tags = dict([replica.position])

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        number, tag = revision.position
        self.present.forget(impact)
        self._edited_at.update(dict.fromkeys(impact.edited | impact.switched, number))
        if impact.classes or impact.attributes:
            self._edited_at[_SETTINGS] = number
        self._tags[number] = tag
        self._tags.pop(number - _KEPT_TAGS, None)

    def note_given(self, host: str, revision: int) -> None:
        """A lookup since the last reset shows which revision of that number the host means."""
        if revision in self._tags_before_reset:
            self._given_anew.add((host, revision))

    async def is_reused(self, host: str, revision: int, duration: float | None) -> bool:
        """Whether a run that ends now may mean a revision which a restore or failover undid."""
        tag = (host, revision) not in self._given_anew and self._tags_before_reset.get(revision)
        if not tag or time.time() - (duration or _LONGEST_RUN_SECONDS) > self._reset_at:
            return False
        kept = await self._follower.store.revisions(revision, revision, 1)
        return [each.position for each in kept] != [Position(revision, tag)]

    async def at(
        self, host: str, revision: int, matched: tuple[str, ...] | None = None
    ) -> int | None:
        """None if history cannot tell. `matched` stands in for the groups that were stored."""
        replica = self._follower.replica
        if not replica or revision > replica.position.revision:
            return None
        digests: Digests | None = self.present
        if revision < replica.position.revision and (
            matched is not None or not self._is_untouched(host, revision)
        ):
            digests = await self.of_revision(revision)
        if not digests or not (node := digests.graph.nodes.get(host)):
            return None
        return digests.of(node if matched is None else node._replace(matched=matched))

    async def of_revision(self, revision: int) -> Digests | None:
        async with self._lock:
            replica, graphs = self._follower.replica, self._graphs
            if revision not in graphs:
                if not replica or replica.position.revision - revision > _FARTHEST_REVISIONS:
                    return None
                try:
                    graph = await graph_at(self._follower.store, replica, revision)
                except (Gone, NotFound):
                    return None
                if len(graphs) == _KEPT_GRAPHS:
                    del graphs[next(iter(graphs))]
                graphs[revision] = Digests(graph)
            return graphs[revision]

    def _is_untouched(self, host: str, revision: int) -> bool:
        graph = self.present.graph
        if revision < self._followed_since or host not in graph.nodes:
            return False
        sources = (host, DEFAULT_GROUP, _SETTINGS, *graph.ancestors(graph.nodes[host]))
        return all(self._edited_at.get(name, 0) <= revision for name in sources)
