"""The records of a backup, read from a store while writes go on."""

import asyncio
import graphlib
import re
from collections.abc import AsyncIterator, Collection, Mapping
from datetime import UTC, datetime

import orjson

from kvclass.errors import Unavailable
from kvclass.model.nodes import Document, Node
from kvclass.store import backup_keys
from kvclass.store.backup_file import FORMAT, pack
from kvclass.store.changes import Dumped
from kvclass.store.library import STORE_FORMAT
from kvclass.store.records import Head
from kvclass.store.retired import retirement_texts
from kvclass.store.server import as_hash
from kvclass.store.store import Damaged, Store

# The keys of lua/keys.lua, which a restore rebuilds, and its own. Others are copied as found.
_REBUILT = re.compile(
    rb"(meta|revision|history|history_sizes|nodes|versions|class_settings|attribute_settings"
    rb"|parents|tags|staged|unsettled|held_back|rule_lease|sessions|retired)\Z|(node|classes|attributes|members|declared|cancelled|parameterised"
    rb"|children|subgroups|staging|staged_edits|staged_parents|reached):"
)
# These must be as they were at the backup's revision, or a step would be made twice or never.
_OF_CHANGES = re.compile(
    rb"(change_due|change_lease|temporary|temporary_parents)\Z|(change|change_states|temporary):"
)
_NODES_PER_TURN = 200
_BYTES_PER_TURN = 256 * 1024
# How far history has been acted on. Read first, so that work done meanwhile is repeated, not lost.
_CURSORS = b"cursors"


def _parents_first(nodes: Mapping[str, Node]) -> list[Node]:
    links = {name: node.parent + node.matched for name, node in nodes.items()}
    try:
        return [nodes[name] for name in graphlib.TopologicalSorter(links).static_order()]
    except (KeyError, graphlib.CycleError) as error:
        raise Damaged(f"a parent is missing or in a cycle ({error}); run kvclass check") from None


async def records(
    store: Store,
    changes: Dumped,
    nodes: Mapping[str, Node],
    versions: Mapping[str, str],
    class_settings: Mapping[str, Document],
    attribute_settings: Mapping[str, Document],
    staged: Mapping[str, Document],
    retired: Collection[str],
) -> AsyncIterator[list[Document]]:
    """A few at a time. The declarations given are those at the head of `changes`."""
    head, require_same_primary = changes.head, store.link.pinned()
    key = f"{store.prefix}:".encode() + _CURSORS
    cursors = [record async for _, record in backup_keys.dump(store.link, [key])]
    retirements = await _retirements(store, retired)
    ordered = await asyncio.to_thread(_parents_first, nodes)
    revision, tag = head.position
    yield [
        {
            "kvclass_backup": FORMAT,
            "store_format": STORE_FORMAT,
            "revision": revision,
            "tag": tag,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "nodes": len(ordered),
        }
    ]
    yield [{"class": {"class_id": name, **given}} for name, given in class_settings.items()]
    yield [
        {"attribute": {"attribute_id": name, **given}} for name, given in attribute_settings.items()
    ]
    for start in range(0, len(ordered), _NODES_PER_TURN):
        yield [
            {
                "node": node.stored(),
                "version": versions.get(node.node_id, tag),
            }
            for node in ordered[start : start + _NODES_PER_TURN]
        ]
    yield [{"staged": {"staged_id": key, **whole}} for key, whole in staged.items()]
    async for entries in backup_keys.entries(
        store.link, f"{store.prefix}:history", f"{revision}-0"
    ):
        yield [{"history": entry} for entry in entries]
    if cursors:
        yield [{"key": pack(_CURSORS), **record} for record in cursors]
    yield retirements
    async for some in _of_changes(store, changes):
        yield some
    async for some in _of_other_keys(store):
        yield some
    await _require_same_past(store, head)
    require_same_primary()


async def _of_other_keys(store: Store) -> AsyncIterator[list[Document]]:
    seen, start = {_CURSORS}, len(store.prefix) + 1
    found: list[Document] = []
    size = 0
    async for keys in backup_keys.scan(store.link, store.prefix):
        wanted = []
        for key in keys:
            name = key[start:]
            if not (_REBUILT.match(name) or _OF_CHANGES.match(name)) and name not in seen:
                seen.add(name)
                wanted.append(key)
        async for key, record in backup_keys.dump(store.link, wanted):
            found.append({"key": pack(key[start:]), **record})
            size += len(orjson.dumps(record))
            if size > _BYTES_PER_TURN:
                yield found
                found, size = [], 0
    yield found


async def _retirements(store: Store, names: Collection[str]) -> list[Document]:
    """Read at once, since a reinstatement removes a record, and the nodes lack that host."""
    found = await retirement_texts(store, sorted(names))
    if len(found) < len(names):
        raise Unavailable("a host was reinstated just as the backup began; try again")
    items = [part for name, text in found.items() for part in (name.encode(), text)]
    return [{"key": "retired", **it} for it in backup_keys.records_of("hash", items)]


async def _of_changes(store: Store, changes: Dumped) -> AsyncIterator[list[Document]]:
    for first in range(0, len(changes.keys), _NODES_PER_TURN):
        found: list[Document] = []
        for name, kind, items in changes.keys[first : first + _NODES_PER_TURN]:
            if items is None:
                stored = as_hash(await store.link.read("HGETALL", f"{store.prefix}:{name}"))
                items = [part for pair in stored.items() for part in pair]
            found += [{"key": name, **it} for it in backup_keys.records_of(kind, items)]
        yield found


async def _require_same_past(store: Store, head: Head) -> None:
    revision = head.position.revision
    kept = await store.revisions(revision, revision, 1)
    same = revision == 0 or [entry.position for entry in kept] == [head.position]
    if not same or (await store.head()).store != head.store:
        raise Unavailable("the store's history lost the revision being backed up; try again")
