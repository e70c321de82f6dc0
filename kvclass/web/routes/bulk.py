"""/batch and /export: many nodes in, and all of them out."""

from collections.abc import Iterator

import orjson
from aiohttp import web

from kvclass.access.narrowing import may_read
from kvclass.access.secrets import hidden_from, redacted
from kvclass.changes import permanent
from kvclass.changes.batch import Batch, Import
from kvclass.formats import documents
from kvclass.formats.documents import AttributeDocument, ClassDocument
from kvclass.inheritance.graph import Graph
from kvclass.model import limits
from kvclass.model.nodes import Document, with_parent_uris
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import stream
from kvclass.web.openapi import params
from kvclass.web.openapi.schemas import (
    COUNT,
    DRY_RUN,
    NAME,
    NODE_PROPERTIES,
    OPTIONAL_TEXT,
    VALUE,
    WRITTEN,
    Schema,
    all_of,
)
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

_BATCH_NODE = Schema(
    NODE_PROPERTIES | {"if_fingerprint?": OPTIONAL_TEXT},
    name="BatchNode",
    additionalProperties=False,
)
_BATCH_ITEM = Schema(
    name="BatchItem",
    anyOf=[
        all_of(_BATCH_NODE, Schema(required=["node_id"])),
        Schema(
            {"node_id": NAME, "delete": Schema(const=True), "if_fingerprint?": OPTIONAL_TEXT},
            additionalProperties=False,
        ),
        all_of(ClassDocument, Schema(required=["class_id"])),
        all_of(AttributeDocument, Schema(required=["attribute_id"])),
    ],
)

_SOURCE = params.Param("source", "Imports as this source, and refuses to overwrite its drift")
_FROM_EXPORT = params.Param(
    "from_export", "The documents rest on an export, so a temporary value in them is to stay", bool
)

routes = Routes()


@routes.change(
    "POST",
    "/batch",
    params.FORCE,
    _SOURCE,
    _FROM_EXPORT,
    access=policy.any_node | policy.any_source,
    body=[_BATCH_ITEM],
    reply=all_of(WRITTEN, {"created": COUNT, "updated": COUNT, "deleted": COUNT}),
)
async def write_batch(call: Call) -> web.Response:
    """Write many documents as one revision.

    A node or a deletion may carry if_fingerprint: the SHA-256, in hex, of the node's line in your
    GET /export without its newline, or null if it had none. If that no longer holds, the whole
    batch is refused with a 412.
    """
    return await _write(call, Batch, limits.BATCH_BYTES)


@routes.write(
    "POST",
    "/batch/preview",
    params.FORCE,
    _SOURCE,
    _FROM_EXPORT,
    *params.CHANGE_OPTIONS,
    access=policy.any_node | policy.any_source | policy.plan,
    body=[_BATCH_ITEM],
    reply=DRY_RUN,
)
async def preview_batches(call: Call) -> web.Response:
    """The dry run of more documents than one batch may hold.

    It ignores if_fingerprint.
    """
    call.dry_run = True
    return await _write(call, Import, limits.PREVIEW_BYTES)


@routes.change(
    "POST",
    "/import",
    params.FORCE,
    _SOURCE,
    _FROM_EXPORT,
    access=policy.any_source,
    body=[_BATCH_ITEM],
    reply=all_of(WRITTEN, {"created": COUNT, "updated": COUNT, "deleted": COUNT}),
)
async def write_batches(call: Call) -> web.Response:
    """Write more documents than one batch may hold, as one change of several revisions."""
    return await _write(call, Import, limits.PREVIEW_BYTES)


async def _write(call: Call, kind: type[Batch | Import], max_bytes: int) -> web.Response:
    source, from_export = call.text("source"), call.flag("from_export")
    change = await call.body(
        lambda given: kind(given, source, from_export).prepared(),
        text_keys=documents.TEXT_KEYS,
        max_bytes=max_bytes,
    )
    return written(call, await submit(call, change), "created", "updated", "deleted")


@routes.read(
    "/export",
    params.VIEW,
    params.KIND,
    access=policy.read | policy.any_node | policy.any_source,
    media={"application/jsonl": VALUE},
    formats="jsonl",
)
async def export(call: Call) -> web.StreamResponse:
    """Every declaration or resolved entry, one JSON document a line."""
    call.choice("format", ("jsonl",), "jsonl")
    kind, view = call.kind("all"), call.choice("view", ("declared", "resolved"), "declared")
    if view == "declared":
        graph, call.revision = await permanent.graph_of(call.gateway.follower)
        exported = _declarations(graph, kind)
    else:
        graph = (await call.current()).graph.copy()
        exported = (with_parent_uris(graph.entry(node)) for node in graph.of_kind(kind))
    if not (call.who.reads or call.who.sources):
        who = call.who
        exported = (
            it for it in exported if "node_id" in it and may_read(who, graph, it["node_id"])
        )
    if hidden := hidden_from(call.who, graph):
        exported = (redacted(hidden, document) for document in exported)
    lines = (orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE) for document in exported)
    return await stream(call, "application/jsonl", lines)


def _declarations(graph: Graph, kind: str) -> Iterator[Document]:
    if kind == "all":
        for name, settings in sorted(graph.class_settings.items()):
            if settings:
                yield {"class_id": name, **settings}
        for name, settings in sorted(graph.attribute_settings.items()):
            yield {"attribute_id": name, **settings}
    for node in graph.parents_first():
        if graph.is_exported(node) and kind in (node.kind, "all"):
            yield node.document()
