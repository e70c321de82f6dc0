"""/batch and /export: many nodes in, and all of them out."""

import asyncio
import contextlib
from collections.abc import Iterator

import orjson
from aiohttp import web

from kvclass import documents, limits, values
from kvclass.access.secrets import hidden_from, redacted
from kvclass.errors import Forbidden, Invalid, KvclassError, PreconditionFailed, TooLarge, some
from kvclass.fingerprint import GUARD_KEY, fingerprint
from kvclass.fleet.replica import Replica
from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Graph
from kvclass.model import (
    HOST,
    UNSAID_SETTINGS,
    BatchItem,
    Deletion,
    Document,
    Node,
    with_parent_uris,
)
from kvclass.names import node_id
from kvclass.store import operations
from kvclass.store.operations import Operation
from kvclass.values import Json
from kvclass.web.access.guard import authorise
from kvclass.web.access.narrowing import may_read
from kvclass.web.access.secret_writes import as_previewed
from kvclass.web.call import Call
from kvclass.web.replies import stream
from kvclass.web.routing import Routes
from kvclass.web.transitions import Transition, checked_order, foresee
from kvclass.web.writes import Write, advise, commit, note_of, written

routes = Routes()


@routes.write("POST", "/batch", "force")
async def write_batch(call: Call) -> web.Response:
    force = call.flag("force")
    guards: dict[str, Json] = {}

    def read(given: Json) -> tuple[Operation, list[str]]:
        guards.update(_take_guards(given))
        items = _read_batch(given)
        node_ids = [item.node_id for item in items if isinstance(item, Node)]
        return operations.batch(items, force=force), node_ids

    operation, node_ids = await call.body(
        read, text_keys=documents.TEXT_KEYS, max_bytes=limits.BATCH_BYTES
    )

    def guarded(replica: Replica) -> Write:
        authorise(call.who, replica.graph, operation)
        _check_guards(call, replica.graph, guards)
        return Write(operation, tuple(guards))

    outcome = await commit(call, guarded if guards else operation)
    await advise(call, outcome, node_ids)
    return written(call, outcome, "created", "updated", "deleted")


@routes.write("POST", "/batch/preview", "force")
async def preview_batches(call: Call) -> web.Response:
    """The dry run of more documents than one batch may hold."""
    call.dry_run = True
    note_of(call)

    def read(given: Json) -> list[BatchItem]:
        _take_guards(given)  # They guard writes, and this is none.
        return _read_batch(given, limits.PREVIEW_DOCUMENTS)

    items = await call.body(
        read,
        text_keys=documents.TEXT_KEYS,
        max_bytes=limits.PREVIEW_BYTES,
    )
    transition = Transition(await call.current())

    def work_out() -> list[str]:
        if not call.who.is_admin:
            authorise(call.who, transition.before, operations.batch(items))
        graph = transition.before
        hidden = hidden_from(call.who, graph)
        planned = (as_previewed(hidden, graph, it) if isinstance(it, Node) else it for it in items)
        transition.apply([_change_for(graph, item) for item in planned])
        names = transition.changed_nodes()
        return checked_order(transition, names, force=call.flag("force"))

    names = await asyncio.to_thread(work_out)
    outcome = await foresee(call, transition, names)
    await advise(call, outcome, names)
    return written(call, outcome, "created", "updated", "deleted")


@routes.read("/export", "view", "kind")
async def export(call: Call) -> web.StreamResponse:
    call.choice("format", ("jsonl",), "jsonl")
    kind, view = call.kind("all"), call.choice("view", ("declared", "resolved"), "declared")
    graph = (await call.current()).graph.copy()
    if view == "declared":
        exported = _declarations(graph, kind)
    else:
        exported = (with_parent_uris(graph.entry(node)) for node in graph.of_kind(kind))
    if not call.who.reads:
        who = call.who
        exported = (
            it for it in exported if "node_id" in it and may_read(who, graph, it["node_id"])
        )
    if hidden := hidden_from(call.who, graph):
        exported = (redacted(hidden, document) for document in exported)
    lines = (orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE) for document in exported)
    return await stream(call, "application/jsonl", lines)


def _take_guards(given: Json) -> dict[str, Json]:
    """Removes them from the documents. What is wrong with a document is for `_read_batch`."""
    guards = {}
    for document in given if isinstance(given, list) else ():
        if isinstance(document, dict) and GUARD_KEY in document and "node_id" in document:
            guard = document.pop(GUARD_KEY)
            if not isinstance(guard, str | None):
                raise Invalid(f"{GUARD_KEY} must be text or null, not {guard!r:.60}")
            with contextlib.suppress(Invalid):
                guards[node_id(document["node_id"])] = guard
    return guards


def _check_guards(call: Call, graph: Graph, guards: dict[str, Json]) -> None:
    hidden = hidden_from(call.who, graph)

    def present(name: str) -> str | None:
        node = graph.nodes.get(name)
        if node is None or not _is_declared(graph, node):
            return None
        if not (call.who.reads or may_read(call.who, graph, name)):
            raise Forbidden(f"{GUARD_KEY} needs the right to read {name}")
        return fingerprint(redacted(hidden, node.document()))

    if changed := [name for name, guard in guards.items() if guard != present(name)]:
        raise PreconditionFailed(
            f"{some(changed)} changed since it was read; nothing of this batch was written"
        )


def _is_declared(graph: Graph, node: Node) -> bool:
    """Imported again, a host that has only sent facts would be classified as having nothing."""
    return not node.unclassified or bool(graph.children(node.node_id))


def _read_batch(given: Json, most: int = limits.BATCH_DOCUMENTS) -> list[BatchItem]:
    if not isinstance(given, list):
        raise Invalid("a batch must be a list of documents")
    if len(given) > most:
        raise TooLarge(f"{len(given)} documents are over the limit of {most:,} for a batch")
    by_subject: dict[tuple[str, str], tuple[int, BatchItem]] = {}
    for number, document in enumerate(given, 1):
        try:
            item = documents.read_batch_item(document)
        except KvclassError as error:
            name = document.get("node_id") if isinstance(document, dict) else None
            where = f"document {number}" + (f" ({name!r:.80})" if name else "")
            raise type(error)(f"{where}: {error.detail}", **error.extra) from None
        first, earlier = by_subject.setdefault((item._fields[0], item[0]), (number, item))
        if earlier is not item and not _say_the_same(earlier, item):
            raise Invalid(f"documents {first} and {number} are both about {item[0]}, and differ")
    return [item for _, item in by_subject.values()]


def _change_for(graph: Graph, item: BatchItem) -> Document:
    """What Lua would make of a batch's item."""
    if isinstance(item, Deletion):
        return replacement(item.node_id, None)
    if isinstance(item, Node):
        old = graph.nodes.get(item.node_id)
        kind = item.kind or (old.kind if old else HOST)
        matched = old.matched if old and kind == HOST else ()
        return replacement(item.node_id, item._replace(kind=kind, matched=matched))
    (key, name), *given = item._asdict().items()
    before = (graph.class_settings if key == "class_id" else graph.attribute_settings).get(name)
    merged = (before or {}) | {setting: value for setting, value in given if value is not None}
    after = {
        setting: value for setting, value in merged.items() if value != UNSAID_SETTINGS[setting]
    }
    return {key: name, "before": before, "after": after if after or key == "class_id" else None}


def _say_the_same(one: BatchItem, other: BatchItem) -> bool:
    if isinstance(one, Node) and isinstance(other, Node):
        return values.same(one.document(), other.document())
    return isinstance(one, Deletion) == isinstance(other, Deletion) and one == other


def _declarations(graph: Graph, kind: str) -> Iterator[Document]:
    if kind == "all":
        for name, settings in sorted(graph.class_settings.items()):
            if settings:
                yield {"class_id": name, **settings}
        for name, settings in sorted(graph.attribute_settings.items()):
            yield {"attribute_id": name, **settings}
    for node in graph.parents_first():
        if _is_declared(graph, node) and kind in (node.kind, "all"):
            yield node.document()
