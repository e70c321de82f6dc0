"""Changes to many nodes and settings at once."""

import asyncio
import contextlib
import functools
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from kvclass.access.narrowing import may_read
from kvclass.access.secrets import REDACTED, redacted
from kvclass.changes import permanent, round_trip
from kvclass.changes.base import Change, Context, Write, nodes_among
from kvclass.changes.classes import retired_among
from kvclass.changes.secrets import as_previewed
from kvclass.changes.source_imports import check_import, refuse_guessing_schemas
from kvclass.changes.transition import Transition
from kvclass.errors import Forbidden, Invalid, KvclassError, PreconditionFailed, TooLarge, some
from kvclass.formats import documents
from kvclass.formats.fingerprint import GUARD_KEY, fingerprint
from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Graph
from kvclass.model import limits, names, values
from kvclass.model.nodes import (
    HOST,
    NOTE_FIELDS,
    UNSAID_SETTINGS,
    BatchItem,
    Deletion,
    Document,
    Node,
)
from kvclass.model.values import Json
from kvclass.sources.ownership import source_name
from kvclass.store import operations
from kvclass.store.changes import ChangeStore, Temporary
from kvclass.store.operations import Operation

_EXPORTED_KEYS = {"node_id", "kind", "parent", "class", "attribute"}
NEEDS_ADMIN_OR_SOURCE = "more than one batch at once takes the scope admin, or its source:NAME"


class _Read(NamedTuple):
    items: list[BatchItem]
    fingerprints: dict[str, str | None]
    looking_resolved: list[Node]


class _Documents(Change):
    documents: Json
    source: str | None = None  # Makes it an import of that source.
    from_export: bool = False  # So a value that stands for a while is meant to stay.
    most: ClassVar[int]

    @functools.cached_property
    def read(self) -> _Read:
        return _read(self.documents, self.most)

    def prepared(self) -> Self:
        """Does the slow part of `build` now, so that a caller can have it done on a thread."""
        _ = self.read
        return self

    def _is_by_source(self, context: Context) -> bool:
        """Whether the scope `source:` allows it, as far as `check_import` does."""
        return self.source is not None and source_name(self.source) in context.who.sources

    async def _as_import(self, context: Context, write: Write, temporary: Temporary) -> Write:
        refuse_guessing_schemas(context, self.read.items)
        if self.source is not None:
            graph = permanent.view(context.graph, temporary)
            versions = await check_import(context, graph, self.source, self.read.items)
            write.versions = {**versions, **write.versions}
            write.source, write.is_authorised = self.source, self._is_by_source(context)
        return write

    async def _temporary(self, context: Context) -> Temporary:
        subjects = map(permanent.subject_of, self.read.items)
        return await ChangeStore(context.follower.store).temporary(subjects)

    def _kept(self, context: Context, temporary: Temporary) -> permanent.Kept:
        items = self._items(context)
        if not temporary:
            return permanent.Kept(items, [], [])
        extends = context.step is not None and context.step.is_temporary
        kept = permanent.keeping_temporary(
            context.graph, items, temporary, restates=self.from_export, extends=extends
        )
        context.warn(*kept.warnings)
        return kept

    def _items(self, context: Context) -> list[BatchItem]:
        """Without the resolved entries that were only sent back, and without retired hosts."""
        items, _, suspects = self.read
        if context.graph.retired and (
            retired := retired_among(context, (node.node_id for node in nodes_among(items)))
        ):
            items = [it for it in items if not (isinstance(it, Node) and it.node_id in retired)]
            suspects = [node for node in suspects if node.node_id not in retired]
        sent_back: set[int] = set()
        # Without parents, a declared document has the same form. Such a one goes by the others.
        for node in sorted(suspects, key=lambda node: not node.parent):
            if (node.parent or sent_back) and round_trip.is_sent_back(context, node):
                sent_back.add(id(node))
        return [item for item in items if id(item) not in sent_back] if sent_back else items


class Batch(_Documents):
    """Node documents, deletions and settings, in any order, as one revision."""

    most = limits.BATCH_DOCUMENTS

    @functools.cached_property
    def operation(self) -> Operation:
        return operations.batch(self.read.items)

    def prepared(self) -> Self:
        _ = self.operation
        return self

    async def build(self, context: Context) -> Write:
        operation, guards = self.operation, self.read.fingerprints
        authorised_at = context.replica.position
        if not self._is_by_source(context):
            context.authorise(operation)  # First, since the next refusals tell of the nodes.
        temporary = await self._temporary(context)
        _check_fingerprints(context, guards, temporary)
        items, named, _ = self._kept(context, temporary)
        if items is self.read.items:
            forced = operation.request | {"force": context.options.force}
            versions = context.versions(guards)
            write = Write(operation._replace(request=forced), versions, nodes=nodes_among(items))
            write.is_authorised = context.replica.position == authorised_at
        else:
            write = context.write(items, [*guards, *temporary])
        write.named = named
        return await self._as_import(context, write, temporary)


class Import(_Documents):
    """A batch of any length, stored in as many revisions as it takes."""

    most = limits.PREVIEW_DOCUMENTS

    async def build(self, context: Context) -> Write:
        if not (context.who.is_admin or context.only_plans or self._is_by_source(context)):
            if not context.options.dry_run:
                raise Forbidden(NEEDS_ADMIN_OR_SOURCE)
            context.authorise(await asyncio.to_thread(operations.batch, self.read.items))
        temporary = await self._temporary(context)
        if not context.options.dry_run:
            _check_fingerprints(context, self.read.fingerprints, temporary)
        items, named, _ = self._kept(context, temporary)
        write = await in_steps(context, items)
        write.named = named
        write.taken = {it["node"][0]: it["key"] for it in named if it["key"]}
        return await self._as_import(context, write, temporary)


async def in_steps(context: Context, items: Sequence[BatchItem]) -> Write:
    """A write of whole documents that may take several revisions."""
    hidden, transition = context.hidden, Transition(context.replica, force=context.options.force)

    def work_out() -> list[Node]:
        graph = transition.before
        if hidden and not context.options.dry_run:
            _refuse_given_secrets(hidden, graph, nodes_among(items))
        kept = (as_previewed(hidden, graph, it) if isinstance(it, Node) else it for it in items)
        transition.apply([_history_item(graph, item) for item in kept])
        return list(filter(None, map(transition.after.nodes.get, transition.changed_nodes)))

    return Write(None, transition=transition, nodes=await asyncio.to_thread(work_out))


def _refuse_given_secrets(hidden: frozenset[str], graph: Graph, nodes: Sequence[Node]) -> None:
    """One copy of the fleet is both previewed and written, and a preview has only stand-ins."""
    for node in nodes:
        if as_previewed(hidden, graph, node) != as_previewed(frozenset(), graph, node):
            raise Forbidden(
                f"{node.node_id} gives a sensitive value, which in more than one batch at once "
                f"needs the scope admin; give {REDACTED} to keep the stored value"
            )


class SetAttributeSettings(Change):
    attribute_id: str
    settings: Json

    async def build(self, context: Context) -> Write:
        name = names.attribute_name(self.attribute_id)
        items = [documents.read_attribute_settings(self.settings, name)]
        refuse_guessing_schemas(context, items)
        return context.write(items)


def exported_nodes(change: Change) -> set[str]:
    """Those given as an export has them, which must import whole. One that merges is guarded."""
    return {
        names.node_id(document["node_id"])
        for document in (change.documents if isinstance(change, _Documents) else ())
        if document.keys() >= _EXPORTED_KEYS and GUARD_KEY not in document
    }


def _read(given: Json, most: int) -> _Read:
    if not isinstance(given, list):
        raise Invalid("a batch must be a list of documents")
    if len(given) > most:
        raise TooLarge(f"{len(given)} documents are over the limit of {most:,} for a batch")
    by_subject: dict[tuple[str, str], tuple[int, BatchItem]] = {}
    fingerprints: dict[str, str | None] = {}
    looking_resolved = []
    for number, document in enumerate(given, 1):
        if isinstance(document, dict) and GUARD_KEY in document and "node_id" in document:
            document = dict(document)
            guard = document.pop(GUARD_KEY)
            if not isinstance(guard, str | None):
                raise Invalid(f"{GUARD_KEY} must be text or null, not {guard!r:.60}")
            with contextlib.suppress(Invalid):
                fingerprints[names.node_id(document["node_id"])] = guard
        try:
            item = documents.read_batch_item(document)
        except KvclassError as error:
            name = document.get("node_id") if isinstance(document, dict) else None
            where = f"document {number}" + (f" ({name!r:.80})" if name else "")
            raise type(error)(f"{where}: {error.detail}", **error.extra) from None
        first, earlier = by_subject.setdefault((item._fields[0], item[0]), (number, item))
        if earlier is not item and not _say_the_same(earlier, item):
            raise Invalid(f"documents {first} and {number} are both about {item[0]}, and differ")
        if isinstance(earlier, Node) and round_trip.looks_resolved(document):
            looking_resolved.append(earlier)
    return _Read([item for _, item in by_subject.values()], fingerprints, looking_resolved)


def _check_fingerprints(
    context: Context, guards: dict[str, str | None], temporary: Temporary
) -> None:
    """A node with temporary edits has two: of its line in an export, and of its declared view."""
    graph, hidden = context.graph, context.hidden

    def of(name: str, node: Node | None) -> str | None:
        if node is None or not graph.is_exported(node):
            return None
        if not may_read(context.who, graph, name):
            raise Forbidden(f"{GUARD_KEY} needs the right to read {name}: the scope read")
        return fingerprint(redacted(hidden, node.document()))

    def holds(name: str, guard: str | None) -> bool:
        return guard == of(name, graph.nodes.get(name)) or (
            name in temporary and guard == of(name, permanent.node_of(graph, name, temporary))
        )

    if changed := [name for name, guard in guards.items() if not holds(name, guard)]:
        raise PreconditionFailed(
            f"{some(changed)} changed since it was read; nothing of this batch was written"
        )


def _history_item(graph: Graph, item: BatchItem) -> Document:
    """What Lua would make of a batch's item."""
    if isinstance(item, Deletion):
        return replacement(item.node_id, None)
    if isinstance(item, Node):
        old = graph.nodes.get(item.node_id)
        kind = item.kind or (old.kind if old else HOST)
        matched = old.matched if old and kind == HOST else ()
        node = item._replace(kind=kind, matched=matched)
        if old and old.unclassified and _notes_only(node) and any(map(_has_notes, (old, node))):
            node = node._replace(unclassified=True)
        return replacement(item.node_id, node)
    (key, name), *given = item._asdict().items()
    before = (graph.class_settings if key == "class_id" else graph.attribute_settings).get(name)
    merged = (before or {}) | {setting: value for setting, value in given if value is not None}
    after = {
        setting: value for setting, value in merged.items() if value != UNSAID_SETTINGS[setting]
    }
    return {key: name, "before": before, "after": after if after or key == "class_id" else None}


def _has_notes(node: Node) -> bool:
    return any(getattr(node, key) for key in NOTE_FIELDS)


def _notes_only(node: Node) -> bool:
    bare = node._replace(matched=(), **{key: Node._field_defaults[key] for key in NOTE_FIELDS})
    return bare == Node(node.node_id, HOST)


def _say_the_same(one: BatchItem, other: BatchItem) -> bool:
    if isinstance(one, Node) and isinstance(other, Node):
        return values.same(one.document(), other.document())
    return isinstance(one, Deletion) == isinstance(other, Deletion) and one == other
