"""A copy of the declarations at one position, moved forward along the history stream."""

import asyncio
import sys
from collections.abc import Callable

from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import Node
from kvclass.store.records import Head, Position, Revision
from kvclass.store.retired import retired_names
from kvclass.store.store import Store

_REVISIONS_PER_READ = 200
_NODES_PER_TURN = 2000


class Diverged(Exception):
    """History does not lead from the replica to the store, so the replica must be loaded anew."""


class Replica:
    def __init__(self, head: Head, graph: Graph, versions: dict[str, str]) -> None:
        self.head = head
        self.graph = graph
        self.versions = versions  # For each node, the tag of the revision that last changed it.

    @property
    def position(self) -> Position:
        return self.head.position

    @classmethod
    async def load(cls, store: Store) -> "Replica":
        """Raises Diverged if the store went back in time meanwhile."""
        dump = await store.dump()
        graph = Graph((), dump.class_settings, dump.attribute_settings)
        versions = {}
        for count, (name, document) in enumerate(dump.nodes.items(), 1):
            document["node_id"] = name
            versions[name] = sys.intern(document.get("version", ""))
            graph.add(Node.from_stored(document))
            if count % _NODES_PER_TURN == 0:
                await asyncio.sleep(0)
        graph.apply(dump.staged)
        graph.retired = frozenset(await retired_names(store) - graph.nodes.keys())
        replica = cls(dump.head, graph, versions)
        # Replaying what was written during the dump makes the copy consistent.
        await replica.advance(store, await store.head(), lambda revision, impact: None)
        return replica

    async def advance(
        self, store: Store, target: Head, on_revision: Callable[[Revision, Impact], None]
    ) -> None:
        while self.head != target:
            first, last = self.position.revision + 1, target.position.revision
            if target.store != self.head.store or last < first:
                raise Diverged
            revisions = await store.revisions(first, last, _REVISIONS_PER_READ)
            if not revisions:
                raise Diverged
            for revision in revisions:
                on_revision(revision, self._apply(revision))

    def _apply(self, revision: Revision) -> Impact:
        follows = Position(revision.position.revision - 1, revision.previous_tag) == self.position
        if not follows or any("reload" in item for item in revision.change):
            raise Diverged
        impact = self.graph.apply(revision.change)
        for name in impact.edited:
            if name in self.graph.nodes:
                self.versions[name] = revision.position.tag
            else:
                self.versions.pop(name, None)
        self.head = Head(self.head.store, revision.position)
        return impact
