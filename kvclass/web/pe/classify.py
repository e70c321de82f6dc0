"""PE's lookup, and its explanation."""

import re

from aiohttp import web

from kvclass.access.scopes import NOBODY
from kvclass.access.secrets import holds_secrets, sensitive_names
from kvclass.errors import ClassificationConflict, Forbidden, KvclassError, NotFound, Unavailable
from kvclass.facts import packing
from kvclass.facts.reading import Upload, read_posted
from kvclass.formats import json_yaml
from kvclass.inheritance.graph import Graph
from kvclass.model import Document, Entry, Node
from kvclass.pe.classification import classification, named_groups
from kvclass.pe.conflicts import Conflicts
from kvclass.pe.errors import Refusal
from kvclass.pe.explanation import conflict_details, explanation
from kvclass.render.puppet import AGENT_SPECIFIED
from kvclass.web.access.policy import sends_facts
from kvclass.web.call import Call
from kvclass.web.enc_clients import is_openvox
from kvclass.web.facts import read_upload, require_sender, store_upload
from kvclass.web.lookups import STALE
from kvclass.web.metrics import measured
from kvclass.web.outages import as_told_to
from kvclass.web.pe.replies import BASE, PREFIX, pe_reply
from kvclass.web.pe.secrets import as_seen_by
from kvclass.web.routing import Routes

routes = Routes()

_NODE = BASE + "/classified/nodes/{node}"
_NODE_V2 = PREFIX + "v2/classified/nodes/{node}"
_OPENVOX_BODY = re.compile(rb'\s*\{\s*"(certname|facts)"')


@routes.read(_NODE_V2, "dry_run", "token", methods=("POST",))
@routes.read(_NODE, "dry_run", "token", methods=("GET", "POST"))
@measured("puppet", STALE)
async def classify(call: Call) -> web.Response:
    name, is_terminus = call.node_id, call.request.method == "POST" and not is_openvox(call)

    def read(data: bytes) -> Upload:
        nonlocal is_terminus
        is_terminus = is_terminus and not _OPENVOX_BODY.match(data)
        return read_posted(data)

    upload = await read_upload(call, read) if call.request.method == "POST" else None
    is_stale = False
    try:
        upload = await _accepted(call, upload)
        replica, node = await call.gateway.rules.as_matched(name, upload)
        graph, call.revision = replica.graph, replica.position.revision
        entry = graph.classified(node)
    except Unavailable:
        (graph, node, entry), is_stale = _last_known(call, name), True
    _refuse_conflicts(graph, node)
    document = classification(graph, node, entry)
    if not call.who.is_admin and not sends_facts(call, name):
        _refuse_secrets(graph, entry, document)
    # Only PE's terminus knows this name; openvox-enc would hand it to Puppet as an environment.
    if not is_terminus and document.get("environment") == AGENT_SPECIFIED:
        del document["environment"]
    if not call.request.path.startswith(BASE):
        document["groups"] = named_groups(graph, document["groups"])
    response = pe_reply(call, document)
    if is_openvox(call) and call.text("format") is None:
        response.body = json_yaml.dump(document).encode()  # It may parse this as YAML.
    if is_stale:
        response.headers[STALE] = "true"
    return response


@routes.read(_NODE + "/explanation", "token", methods=("POST",))
async def explain(call: Call) -> web.Response:
    """Stores nothing, so any reader may try facts out."""
    upload = await _completed(call, await read_upload(call, read_posted))
    replica, node = await call.gateway.rules.as_matched(call.node_id, upload)
    disputed = Conflicts(replica.graph).of(node)
    graph, call.revision = as_seen_by(call.who, replica.graph, node), replica.position.revision
    node = graph.nodes.get(node.node_id, node)._replace(matched=node.matched)
    return pe_reply(call, explanation(graph, node, disputed, upload.facts, upload.trusted or {}))


async def _accepted(call: Call, upload: Upload | None) -> Upload | None:
    """Stores the facts that came along. Trouble with that must not leave a host unclassified."""
    if upload is None or not (upload.facts or upload.trusted):
        return None
    try:
        require_sender(call, call.node_id, upload)
        if not upload.facts:
            return await _completed(call, upload)
        if not call.dry_run:
            await store_upload(call, call.node_id, upload)
    except KvclassError as error:
        cause = as_told_to(call.who, error).detail
        call.warnings.append(f"the facts were not stored: {cause}")
        return None
    return upload


async def _completed(call: Call, upload: Upload) -> Upload:
    """What the request leaves out is as the host last sent it."""
    if call.node_id not in (await call.current()).graph.nodes:
        return upload
    stored = await call.gateway.store.facts.read(call.node_id)
    if stored is None:
        return upload
    facts = upload.facts or (packing.unpack(stored.blob) if stored.blob else {})
    return Upload(facts, stored.trusted if upload.trusted is None else upload.trusted, [])


def _last_known(call: Call, name: str) -> tuple[Graph, Node, Entry]:
    follower = call.gateway.follower
    if follower.replica is None:
        raise follower.outage()
    graph, call.revision = follower.replica.graph, follower.replica.position.revision
    try:
        return graph, graph.require(name), graph.classify(name)
    except NotFound:
        raise follower.outage() from None


def _refuse_conflicts(graph: Graph, node: Node) -> None:
    """In PE's form. Failures get logged, so not even an admin's has sensitive values."""
    conflicts = Conflicts(graph)
    try:
        conflicts.refuse(node)
    except ClassificationConflict as error:
        details = conflict_details(as_seen_by(NOBODY, graph, node), node, conflicts.of(node))
        raise Refusal(error.code, error.detail, details, 500) from None


def _refuse_secrets(graph: Graph, entry: Entry, document: Document) -> None:
    """The gate has looked at the stored entry, which has no `config_data`."""
    names = sensitive_names(graph)
    data = {"attribute": {}, "class_parameter": document["config_data"]}
    if holds_secrets(names, entry) or holds_secrets(names, data):
        raise Forbidden("this lookup holds sensitive values; it needs the scope enc")
