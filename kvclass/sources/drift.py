"""Drift: what others changed on a source's nodes since it last wrote each of them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kvclass.access.scopes import JOB_ACTOR
from kvclass.fleet.follower import Follower
from kvclass.inheritance.difference import ABSENT
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import (
    UNSAID_SETTINGS,
    AttributeSettings,
    BatchItem,
    ClassSettings,
    Document,
    Node,
)
from kvclass.model.values import Json, same
from kvclass.sources.declarations import NODE, Declaration, changes_between, differs, value_in
from kvclass.sources.ownership import Source, records_in
from kvclass.store.records import Position, Revision

_REVISIONS_PER_READ = 256
_SMALL_READ_ITEMS = 2000
_IMPORT_ID = re.compile(r"[0-9a-f]{32}")


class Edit(NamedTuple):
    """Of one declaration: its value as the source left it, and the last write to it."""

    before: Json
    revision: int
    time: float
    actor: str
    comment: str
    is_sync: bool  # By another source, or by a job.


class Drift(NamedTuple):
    source: str
    node_id: str
    declaration: Declaration
    after: Json
    edit: Edit


class Ledger:
    """Reads history once, and after that only the new revisions."""

    def __init__(self, graph: Graph, start: Position) -> None:
        self.position = start
        self._is_whole = start.revision == 0
        self._seen: set[str] = set()  # The sources whose writes history still has.
        # By node, and by each source of that node.
        self._edits: dict[str, dict[str, dict[Declaration, Edit]]] = defaultdict(dict)
        self._released: set[tuple[str, str]] = set()
        self._staged: dict[str, str] = {}  # The source of each staged import.
        self._importers: dict[str, set[str]] = defaultdict(set)
        # By source, what others did to settings since its last import: ID key, name and setting.
        self._settings: dict[str, dict[tuple[str, str, str], Edit]] = {}
        for node in () if self._is_whole else graph.nodes.values():
            for source in records_in(node.meta):
                self._edits[node.node_id][source] = {}

    def reaches(self, source: str) -> bool:
        """Whether history goes back to an import of that source."""
        return self._is_whole or source in self._seen

    def drift(self, graph: Graph, node_ids: Iterable[str] | None = None) -> Iterator[Drift]:
        for name in self._edits if node_ids is None else node_ids:
            for source, edits in self._edits.get(name, {}).items():
                if edits and name not in graph.retired:  # No import would bring it back.
                    yield from _standing(source, name, graph.nodes.get(name), edits)

    def overwritten_settings(
        self, graph: Graph, source: str, items: Iterable[BatchItem]
    ) -> Iterator[tuple[str, str, Edit]]:
        """The subject and the setting of each edit by others that `items` would undo."""
        edits = self._settings.get(source, {})
        for item in items if edits else ():
            if isinstance(item, ClassSettings | AttributeSettings):
                (id_key, name), *given = item._asdict().items()
                section = graph.class_settings if id_key == "class_id" else graph.attribute_settings
                now = UNSAID_SETTINGS | section.get(name, {})
                for key, value in given:
                    edit = None if value is None else edits.get((id_key, name, key))
                    if edit and not (same(now[key], edit.before) or same(now[key], value)):
                        yield f"{id_key.removesuffix('_id')} {name}", key, edit

    def add(self, revision: Revision) -> None:
        self.position = revision.position
        source = revision.source
        for item in revision.change:
            if key := item.get("staged_id"):  # Whoever completes it, it is the source's write.
                source = self._staged.setdefault(key, source) or source
                if item["after"] is None:
                    del self._staged[key]
        authors = {source} if source else self._unmarked_authors(revision)
        self._seen |= authors
        renamed = {item["after"] for item in revision.change if "renamed" in item}
        for item in () if revision.undoes else revision.change:  # An expiry is nobody's edit.
            if "node_id" in item:
                self._add_item(revision, item, authors, item["node_id"] in renamed)
            for id_key in item.keys() & {"class_id", "attribute_id"}:
                self._add_settings(revision, id_key, item)
        self._settings |= {source: {} for source in authors}

    def _add_settings(self, revision: Revision, id_key: str, item: Document) -> None:
        old, new = (UNSAID_SETTINGS | (item[side] or {}) for side in ("before", "after"))
        write = revision.position.revision, revision.time, revision.actor, revision.comment, False
        for key in [key for key in UNSAID_SETTINGS if not same(old[key], new[key])]:
            it = id_key, item[id_key], key
            for edits in self._settings.values():
                edits[it] = Edit(edits[it].before if it in edits else old[key], *write)

    def _unmarked_authors(self, revision: Revision) -> set[str]:
        """Format 1 names no source. There, it is an import by one who has written its records."""
        if not (revision.is_format_1 and _IMPORT_ID.fullmatch(revision.change_id)):
            return set()
        sources = self._importers[revision.actor]
        for had, has in (_records(item) for item in revision.change if "node_id" in item):
            sources.update(name for name in had | has if had.get(name) != has.get(name))
        return sources

    def _add_item(
        self, revision: Revision, item: Document, authors: set[str], is_renamed: bool
    ) -> None:
        name, (had, has) = item["node_id"], _records(item)
        if not (has or name in self._edits):
            return
        by_source, watching = self._edits[name], []
        for source in {*by_source, *has}:
            if source in authors:
                by_source[source] = {}
                if source in had and source not in has:
                    del by_source[source]
                    self._released.add((name, source))
            elif source in by_source or is_renamed or (name, source) in self._released:
                watching.append(by_source.setdefault(source, {}))
            else:  # The record came with the node, as from another store's export.
                by_source[source] = {}
                self._seen.add(source)
        if not watching:
            return
        is_sync = bool(authors) or revision.actor.startswith(JOB_ACTOR)
        write = revision.position.revision, revision.time, revision.actor, revision.comment, is_sync
        old, new = (
            None if side is None else Node.from_stored({**side, "node_id": name})
            for side in (item["before"], item["after"])
        )
        for it, (before, _) in changes_between(old, new).items():
            for edits in watching:
                edits[it] = Edit(edits[it].before if it in edits else before, *write)


def _records(item: Document) -> tuple[Document, Document]:
    before, after = item["before"] or {}, item["after"] or {}
    return records_in(before.get("meta")), records_in(after.get("meta"))


def _standing(
    source: str, name: str, node: Node | None, edits: dict[Declaration, Edit]
) -> Iterator[Drift]:
    """Without what has been changed back, and what other syncs keep beside the source's own."""
    value_of = value_in(node)
    if NODE in edits and edits[NODE].before is not value_of(NODE):
        yield Drift(source, name, NODE, value_of(NODE), edits[NODE])
        return
    mine = Source(source).written(node)
    # A list of a class's members says nothing about the rest of a host.
    is_list = bool(mine) and all(it[0] == "class" for it in mine)
    for it, edit in sorted(edits.items()):
        if differs(it, edit.before, value_of(it)):
            is_beside = it not in mine and (is_list or edit.is_sync)
            if not is_beside or (not mine and edit.before is not ABSENT):
                yield Drift(source, name, it, value_of(it), edit)


class _Reader:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.ledger: Ledger | None = None


_readers: WeakKeyDictionary[Follower, _Reader] = WeakKeyDictionary()


async def current_ledger(follower: Follower) -> Ledger:
    """Brought as far as the follower's replica, or further."""
    reader, store = _readers.setdefault(follower, _Reader()), follower.store
    async with reader.lock:
        count = 1
        while True:
            replica, ledger = await follower.current(), reader.ledger
            if ledger and ledger.position == replica.position:
                return ledger
            first = ledger.position.revision + 1 if ledger else 0
            found = await store.revisions(first, replica.position.revision, count)
            if ledger is None:
                start = found[0].previous if found else replica.position
                ledger = reader.ledger = Ledger(replica.graph, start)
            elif not found or found[0].previous != ledger.position:
                reader.ledger = None  # A restore or a failover, or history was trimmed past it.
                continue
            for revision in found:
                ledger.add(revision)
            is_small = sum(len(revision.change) for revision in found) < _SMALL_READ_ITEMS
            count = min(2 * count, _REVISIONS_PER_READ) if is_small else 1
