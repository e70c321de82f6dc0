"""/node: one node at a time."""

from collections.abc import Callable

import orjson
from aiohttp import web

from kvclass import documents, names, values
from kvclass.access.secrets import redacted
from kvclass.errors import PreconditionFailed
from kvclass.fleet.lookups import etag_of
from kvclass.fleet.replica import Replica
from kvclass.model import Deletion, Document, Entry, Node, with_parent_uris
from kvclass.patching import patched
from kvclass.store import operations
from kvclass.store.store import parse_stored
from kvclass.values import Json
from kvclass.web import lookups
from kvclass.web.access.narrowing import may_list
from kvclass.web.access.secret_writes import refuse_partial_edit
from kvclass.web.call import Call
from kvclass.web.enc_clients import is_enc_client, is_openvox
from kvclass.web.past import graph_asked, hidden_now
from kvclass.web.replies import lists_etag, page, reply, tagged_reply, yaml_etag
from kvclass.web.routing import PAGING, Routes
from kvclass.web.writes import Write, advise, commit, written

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


@routes.read("/node/{node}", "view", "at")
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
    node_id = call.node_id
    node = await call.body(
        lambda document: documents.read_node(document, node_id), text_keys=documents.TEXT_KEYS
    )
    operation = operations.batch([node], force=call.flag("force"))
    return await _write_node(
        call, lambda replica: Write(operation, check_preconditions(call, replica))
    )


@routes.write("PATCH", "/node/{node}", "force")
async def patch_node(call: Call) -> web.Response:
    patch = await call.body(_checked_patch, text_keys=documents.TEXT_KEYS)

    def edit(declared: Document) -> Json:
        refuse_partial_edit(declared, patch)
        return patched(declared, patch)

    return await _edit_node(call, edit)


@routes.write("DELETE", "/node/{node}", "force")
async def delete_node(call: Call) -> web.Response:
    deletion = operations.batch([Deletion(call.node_id)], force=call.flag("force"), must_exist=True)
    outcome = await commit(
        call, lambda replica: Write(deletion, check_preconditions(call, replica))
    )
    return written(call, outcome)


@routes.write("PUT", "/node/{node}/attribute/{attribute}")
async def put_attribute(call: Call) -> web.Response:
    name = call.attribute_id
    value = await call.body(lambda given: given)
    call.warnings = [f"attribute.{name}: {warning}" for warning in call.warnings]
    return await _edit_node(call, lambda declared: documents.with_attribute(declared, name, value))


@routes.write("DELETE", "/node/{node}/attribute/{attribute}")
async def delete_attribute(call: Call) -> web.Response:
    name = call.attribute_id

    def edit(declared: Document) -> Document:
        call.warnings.clear()
        if name not in declared["attribute"]:
            call.warnings.append(
                f"{call.node_id} does not set {name} itself; to drop an inherited value, unset it"
            )
        declared["attribute"].pop(name, None)
        return declared

    return await _edit_node(call, edit)


async def _resolved(call: Call, node_id: str) -> Entry:
    head, _, text = await call.gateway.follower.resolve(node_id)
    call.revision = head.position.revision
    if text is not None:
        return parse_stored(text, node_id)
    replica, node = await call.gateway.rules.as_matched(node_id)
    replica.graph.require(node_id)
    return replica.graph.entry(node)


def _declared(call: Call, node: Node) -> tuple[Document, str]:
    """The declared view as the caller may see it, and its ETag."""
    document = node.document()
    shown = redacted(hidden_now(call), document)
    replica = call.gateway.follower.replica
    if shown is document or replica is None or call.text("at") is not None:
        return shown, etag_of(orjson.dumps(shown))
    # A hash of a secret could confirm a guess. The version changes with it, and tells nothing.
    return shown, etag_of(orjson.dumps([shown, replica.versions.get(node.node_id)]))


def _lists(call: Call, header: str, node: Node) -> bool:
    _, etag = _declared(call, node)
    return lists_etag(header, etag) or lists_etag(header, yaml_etag(etag))


def _checked_patch(patch: Json) -> Json:
    # A patch wraps its values more deeply than a document. The result gets the exact check.
    values.check(patch, "the patch", depth=-4)
    return patch


def check_preconditions(call: Call, replica: Replica) -> tuple[str, ...]:
    """Checks If-Match and If-None-Match, and gives the nodes that the check rests on."""
    node_id, headers = call.node_id, call.request.headers
    expected, unwanted = headers.get("If-Match"), headers.get("If-None-Match")
    if expected is None and unwanted is None:
        return ()
    node = replica.graph.nodes.get(node_id)
    if expected is not None and not (node and _lists(call, expected, node)):
        raise PreconditionFailed(
            f"{node_id} is not as it was read; If-Match takes the ETag of view=declared"
        )
    if unwanted is not None and node and _lists(call, unwanted, node):
        raise PreconditionFailed(f"{node_id} already exists")
    return (node_id,)


async def _edit_node(call: Call, edit: Callable[[Document], Json]) -> web.Response:
    node_id = call.node_id

    def prepare(replica: Replica) -> Write:
        declared = redacted(hidden_now(call), replica.graph.require(node_id).document())
        check_preconditions(call, replica)
        node = documents.read_node(edit(declared), node_id)
        return Write(operations.batch([node], force=call.flag("force")), (node_id,))

    return await _write_node(call, prepare)


async def _write_node(call: Call, prepare: Callable[[Replica], Write]) -> web.Response:
    node_id, origin = call.node_id, call.origin
    outcome = await commit(call, prepare)
    created = outcome.details["created"] > 0
    headers = {"Location": origin + names.node_path(node_id)} if created else {}
    replica = await advise(call, outcome, [node_id])
    # Only if nobody has written since: the tag must be of what this caller wrote.
    if replica and replica.position == outcome.position:
        _, headers["ETag"] = _declared(call, replica.graph.nodes[node_id])
    return written(call, outcome, created=created, headers=headers)
