"""/node: one node at a time."""

import orjson
from aiohttp import web

from kvclass.access.narrowing import may_list
from kvclass.access.secrets import redacted
from kvclass.changes.base import Change
from kvclass.changes.nodes import DeleteNode, PatchNode, PutNode, RemoveAttribute, SetAttribute
from kvclass.changes.preconditions import declared_view
from kvclass.changes.rename import RenameNode
from kvclass.errors import Invalid
from kvclass.fleet.lookups import etag_of
from kvclass.formats import documents
from kvclass.model import limits, names
from kvclass.model.nodes import Document, Entry, Node, with_parent_uris
from kvclass.model.values import Json
from kvclass.store.store import parse_stored
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_enc_client, is_openvox
from kvclass.web.http.past import graph_asked, hidden_now
from kvclass.web.http.replies import page, reply, tagged_reply
from kvclass.web.http.routing import PAGING, Routes
from kvclass.web.http.writes import submit, written
from kvclass.web.routes import lookups

routes = Routes()


@routes.read("/node", "kind", "view", *PAGING)
async def list_nodes(call: Call) -> web.Response:
    graph = (await call.current()).graph
    nodes, who = graph.of_kind(call.kind("all")), call.who
    shown, headers = page(call, [node.node_id for node in nodes if may_list(who, graph, node)])
    if call.choice("view", ("uris", "names"), "uris") == "uris":
        origin = call.origin
        shown = [origin + names.node_path(name) for name in shown]
    return reply(call, shown, headers=headers)


@routes.read("/node/{node}", "view", "at", "kind")
async def read_node(call: Call) -> web.StreamResponse:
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
    return tagged_reply(call, with_parent_uris(entry, call.origin), etag_of(orjson.dumps(entry)))


@routes.write("PUT POST", "/node/{node}", "force")
async def put_node(call: Call) -> web.StreamResponse:
    if call.request.method == "POST" and is_openvox(call):
        return await lookups.puppet_lookup(call)
    return await _write_node(call, PutNode(call.node_id, await _document(call)))


@routes.write("PATCH", "/node/{node}", "force")
async def patch_node(call: Call) -> web.Response:
    return await _write_node(call, PatchNode(call.node_id, await _document(call)))


@routes.write("DELETE", "/node/{node}", "force")
async def delete_node(call: Call) -> web.Response:
    return written(call, await submit(call, DeleteNode(call.node_id)))


@routes.write("POST", "/node/{node}/rename", "force")
async def rename_node(call: Call) -> web.Response:
    old, origin, document = call.node_id, call.origin, await _document(call)
    documents.expect_keys(document, ("to",), "a rename")
    if "to" not in document:
        raise Invalid("a rename needs the new name, as `to`")
    new = names.node_id(document["to"])
    result = await submit(call, RenameNode(old, new))
    return written(call, result, headers={"Location": origin + names.node_path(new)})


@routes.write("PUT", "/node/{node}/attribute/{attribute}")
async def put_attribute(call: Call) -> web.Response:
    name = call.attribute_id
    value = await call.body(lambda given: given, max_bytes=limits.DOCUMENT_TEXT_BYTES)
    call.warnings = [f"attribute.{name}: {warning}" for warning in call.warnings]
    return await _write_node(call, SetAttribute(call.node_id, name, value))


@routes.write("DELETE", "/node/{node}/attribute/{attribute}")
async def delete_attribute(call: Call) -> web.Response:
    return await _write_node(call, RemoveAttribute(call.node_id, call.attribute_id))


async def _document(call: Call) -> Json:
    return await call.body(
        lambda given: given, text_keys=documents.TEXT_KEYS, max_bytes=limits.DOCUMENT_TEXT_BYTES
    )


async def _resolved(call: Call, node_id: str) -> Entry:
    head, _, text = await call.gateway.follower.resolve(node_id)
    call.revision = head.position.revision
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
    if replica and replica.position == result.position and not call.dry_run:
        _, headers["ETag"] = _declared(call, replica.graph.nodes[node_id])
    return written(call, result, created=result.created > 0, headers=headers)
