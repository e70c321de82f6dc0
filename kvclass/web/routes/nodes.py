"""/node: one node at a time."""

import orjson
from aiohttp import web

from kvclass.access.narrowing import may_list
from kvclass.access.secrets import redacted
from kvclass.changes.base import Change
from kvclass.changes.nodes import DeleteNode, PatchNode, PutNode, RemoveAttribute, SetAttribute
from kvclass.changes.preconditions import declared_view
from kvclass.changes.rename import RenameNode
from kvclass.fleet.lookups import etag_of
from kvclass.formats import documents
from kvclass.model import limits, names
from kvclass.model.changes import NOT_WHOLE
from kvclass.model.nodes import Document, Entry, Node, with_parent_uris
from kvclass.model.values import Json
from kvclass.store.store import parse_stored
from kvclass.web.access import policy
from kvclass.web.access.gate import Needs
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_enc_client, is_openvox
from kvclass.web.http.past import graph_asked, hidden_now
from kvclass.web.http.ready_reply import tagged_ready_reply
from kvclass.web.http.replies import page, reply, tagged_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    ENC,
    ENTRY,
    NAME,
    NODE_KIND,
    NODE_PROPERTIES,
    VALUE,
    Schema,
    any_of,
    enum,
)
from kvclass.web.routes import lookups
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

_NODE_DOCUMENT = Schema(NODE_PROPERTIES, name="NodeDocument", additionalProperties=False)
_DECLARED_NODE = Schema(
    name="Declared",
    allOf=[
        _NODE_DOCUMENT,
        {"node_id": NAME, "kind": NODE_KIND, "parent": [NAME], "class": [NAME], "attribute": dict},
    ],
)
_PATCH_STEP = Schema({
    "op": enum("add", "remove", "replace", "move", "copy", "test"), "path": str, "from?": str,
    "value?": VALUE,
}, name="PatchStep")  # fmt: skip
_RESTATE = params.Param(
    "restate",
    "Writes a declaration though it stands, which ends or extends its expiry; repeatable",
    example="/cancel/ntp",
)

routes = Routes()


@routes.read(
    "/node",
    params.KIND,
    Param("view", "How each node is given", enum("uris", "names")),
    *params.PAGING,
    access=policy.list_nodes,
    reply=[str],
)
async def list_nodes(call: Call) -> web.Response:
    """List nodes."""
    graph = (await call.current()).graph
    nodes, who = graph.of_kind(call.kind("all")), call.who
    shown, headers = page(call, [node.node_id for node in nodes if may_list(who, graph, node)])
    if call.choice("view", ("uris", "names"), "uris") == "uris":
        origin = call.origin
        shown = [origin + names.node_path(name) for name in shown]
    return reply(call, shown, headers=headers)


def _needs(call: Call) -> Needs:
    is_resolved = call.request.query.keys().isdisjoint(("view", "at")) and not is_enc_client(call)
    return Needs(entry=is_resolved and not call.gateway.lookups.has_entry(call.node_id))


@routes.read(
    "/node/{node}",
    params.VIEW,
    params.AT,
    params.KIND,
    access=policy.read_node,
    etag=True,
    reply=any_of(ENTRY, _DECLARED_NODE, ENC),
    needs=_needs,
)
async def read_node(call: Call) -> web.StreamResponse:
    """Read a node, resolved or as declared."""
    node_id = call.node_id
    if call.choice("view", ("resolved", "declared"), "resolved") == "declared":
        node = (await graph_asked(call)).require(node_id)
        return tagged_reply(call, *_declared(call, node))
    if is_enc_client(call):
        return await lookups.puppet_lookup(call)
    if call.text("at") is None:
        entry = await _resolved(call, node_id)
    else:
        graph = await graph_asked(call)
        entry = graph.entry(graph.require(node_id))
    entry = redacted(hidden_now(call), entry)
    etag = etag_of(orjson.dumps(entry))
    return tagged_ready_reply(call, with_parent_uris(entry, call.origin), etag)


@routes.change(
    "PUT",
    "/node/{node}",
    params.FORCE,
    _RESTATE,
    access=policy.edit_node | policy.create_host,
    etag=True,
    body=_NODE_DOCUMENT,
    status=201,
)
@routes.change(
    "POST",
    "/node/{node}",
    params.FORCE,
    access=policy.post_node,
    etag=True,
    body=_NODE_DOCUMENT,
    status=201,
)
async def put_node(call: Call) -> web.StreamResponse:
    """Create or replace a node."""
    if call.request.method == "POST" and is_openvox(call):
        return await lookups.puppet_lookup(call)
    restate = tuple(call.request.query.getall("restate", ()))
    return await _write_node(call, PutNode(call.node_id, await _document(call), restate))


@routes.change(
    "PATCH",
    "/node/{node}",
    params.FORCE,
    access=policy.edit_node,
    etag=True,
    body=any_of(_NODE_DOCUMENT, [_PATCH_STEP]),
)
async def patch_node(call: Call) -> web.Response:
    """Edit a node with a JSON Merge Patch or a JSON Patch."""
    return await _write_node(call, PatchNode(call.node_id, await _document(call)))


@routes.change("DELETE", "/node/{node}", params.FORCE, access=policy.edit_node, etag=True)
async def delete_node(call: Call) -> web.Response:
    """Remove a node that has no children."""
    return written(call, await submit(call, DeleteNode(call.node_id)))


@routes.change(
    "POST",
    "/node/{node}/rename",
    params.FORCE,
    access=policy.edit_node,
    etag=True,
    body=documents.Rename,
)
async def rename_node(call: Call) -> web.Response:
    """Rename a node; its children follow."""
    old, origin = call.node_id, call.origin
    new = names.node_id((await call.struct(documents.Rename)).to)
    result = await submit(call, RenameNode(old, new))
    return written(call, result, headers={"Location": origin + names.node_path(new)})


@routes.change(
    "PUT", "/node/{node}/attribute/{attribute}", access=policy.edit_node, etag=True, body=VALUE
)
async def put_attribute(call: Call) -> web.Response:
    """Set one attribute of a node."""
    name = call.attribute_id
    value = await call.body(lambda given: given, max_bytes=limits.DOCUMENT_TEXT_BYTES)
    call.warnings = [f"attribute.{name}: {warning}" for warning in call.warnings]
    return await _write_node(call, SetAttribute(call.node_id, name, value))


@routes.change("DELETE", "/node/{node}/attribute/{attribute}", access=policy.edit_node, etag=True)
async def delete_attribute(call: Call) -> web.Response:
    """Remove one attribute that a node sets."""
    return await _write_node(call, RemoveAttribute(call.node_id, call.attribute_id))


async def _document(call: Call) -> Json:
    return await call.body(
        lambda given: given, text_keys=documents.TEXT_KEYS, max_bytes=limits.DOCUMENT_TEXT_BYTES
    )


async def _resolved(call: Call, node_id: str) -> Entry:
    call.revision, text = await call.gateway.lookups.entry_text(node_id, call.ahead)
    if text is not None:
        return parse_stored(text, node_id)
    replica, node = await call.gateway.rules.as_matched(node_id, or_as_stored=True)
    replica.graph.require(node_id)
    return replica.graph.entry(node)


def _declared(call: Call, node: Node) -> tuple[Document, str]:
    replica = call.gateway.follower.replica
    is_present = replica and call.text("at") is None
    version = replica.versions.get(node.node_id) if replica and is_present else None
    return declared_view(node, hidden_now(call), version)


async def _write_node(call: Call, change: Change) -> web.Response:
    node_id, origin = call.node_id, call.origin
    result = await submit(call, change)
    headers = {"Location": origin + names.node_path(node_id)} if result.created else {}
    replica = call.gateway.follower.replica
    # Only if nobody has written since: the tag must be of what this caller wrote.
    is_written = not call.dry_run and result.state not in NOT_WHOLE
    if replica and replica.position == result.position and is_written:
        _, headers["ETag"] = _declared(call, replica.graph.nodes[node_id])
    return written(call, result, created=result.created > 0, headers=headers)
