"""/batch and /export: many nodes in, and all of them out."""

import asyncio
from collections.abc import Iterator

import orjson
from aiohttp import web

from kvclass import documents, limits, values
from kvclass.access.secrets import hidden_from, redacted
from kvclass.errors import Invalid, KvclassError, TooLarge
from kvclass.fleet.changes import replacement
from kvclass.fleet.graph import Graph
from kvclass.model import (
    HOST,
    UNSAID_SETTINGS,
    BatchItem,
    Deletion,
    Document,
    Node,
    with_parent_uris,
)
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
from kvclass.web.writes import advise, commit, note_of, written

routes = Routes()


@routes.write("POST", "/batch", "force")
async def write_batch(call: Call) -> web.Response:
    force = call.flag("force")

    def read(given: Json) -> tuple[Operation, list[str]]:
        items = _read_batch(given)
        node_ids = [item.node_id for item in items if isinstance(item, Node)]
        return operations.batch(items, force=force), node_ids

    operation, node_ids = await call.body(
        read, text_keys=documents.TEXT_KEYS, max_bytes=limits.BATCH_BYTES
    )
    outcome = await commit(call, operation)
    await advise(call, outcome, node_ids)
    return written(call, outcome, "created", "updated", "deleted")


@routes.write("POST", "/batch/preview", "force")
async def preview_batches(call: Call) -> web.Response:
    """The dry run of more documents than one batch may hold."""
    call.dry_run = True
    note_of(call)
    items = await call.body(
        lambda given: _read_batch(given, limits.PREVIEW_DOCUMENTS),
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
        # Imported again, a host that has only sent facts would be classified as having nothing.
        is_declared = not node.unclassified or graph.children(node.node_id)
        if is_declared and kind in (node.kind, "all"):
            yield node.document()
