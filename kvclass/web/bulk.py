"""/batch and /export: many nodes in, and all of them out."""

from collections.abc import Iterator

import orjson
from aiohttp import web

from kvclass import documents, limits, values
from kvclass.errors import Invalid, KvclassError, TooLarge
from kvclass.fleet.graph import Graph
from kvclass.model import BatchItem, Deletion, Document, Node, with_parent_uris
from kvclass.store import operations
from kvclass.store.operations import Operation
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.replies import stream
from kvclass.web.routing import Routes
from kvclass.web.writes import advise, commit, written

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
    await advise(call, node_ids)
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
    lines = (orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE) for document in exported)
    return await stream(call, "application/jsonl", lines)


def _read_batch(given: Json) -> list[BatchItem]:
    if not isinstance(given, list):
        raise Invalid("a batch must be a list of documents")
    if len(given) > limits.BATCH_DOCUMENTS:
        raise TooLarge(
            f"{len(given)} documents are over the limit of {limits.BATCH_DOCUMENTS:,} for a batch"
        )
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
        if kind in (node.kind, "all"):
            yield node.document()
