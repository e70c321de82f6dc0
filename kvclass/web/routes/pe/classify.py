"""PE's lookup, and its explanation."""

import re

from aiohttp import web

from kvclass.access.pe_secrets import as_seen_by
from kvclass.access.scopes import NOBODY
from kvclass.access.secrets import holds_secrets, sensitive_names
from kvclass.errors import ClassificationConflict, Forbidden
from kvclass.facts.reading import Upload, read_posted
from kvclass.fleet.lookups import entry_for
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import GROUP, Document, Entry, Node
from kvclass.pe.classification import classification, named_groups
from kvclass.pe.conflicts import Conflicts
from kvclass.pe.errors import Refusal
from kvclass.pe.explanation import conflict_details, explanation
from kvclass.render import openvox
from kvclass.render.puppet import AGENT_SPECIFIED
from kvclass.web.access import policy
from kvclass.web.access.policy import sends_facts
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_openvox
from kvclass.web.http.pe_replies import BASE, PREFIX, pe_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.schemas import (
    CLASS_PARAMETERS,
    NAME,
)
from kvclass.web.routes.facts import needs_facts, read_upload
from kvclass.web.routes.group_lookups import asks_for_group, group_asked
from kvclass.web.routes.lookup_facts import SentFacts, take_facts
from kvclass.web.routes.lookups import STALE
from kvclass.web.routes.metrics import measured
from kvclass.web.routing import Routes

routes = Routes()

_NODE = BASE + "/classified/nodes/{node}"
_NODE_V2 = PREFIX + "v2/classified/nodes/{node}"
_OPENVOX_BODY = re.compile(rb'\s*\{\s*"(certname|facts)"')


@routes.read(
    _NODE_V2,
    params.DRY_RUN,
    params.KIND,
    params.TOKEN,
    methods="POST",
    access=policy.lookup,
    needs=needs_facts,
    summary="A host's classification in PE's form, with its groups' names",
    reply={
        "name": NAME,
        "groups": [{"id": str, "name": str}],
        "classes": CLASS_PARAMETERS,
        "parameters": dict,
        "config_data": dict,
        "environment?": NAME,
    },
)
@routes.read(
    _NODE,
    params.DRY_RUN,
    params.KIND,
    params.TOKEN,
    methods="GET POST",
    access=policy.lookup,
    needs=needs_facts,
    reply={
        "name": NAME,
        "groups": [str],
        "classes": CLASS_PARAMETERS,
        "parameters": dict,
        "config_data": dict,
        "environment?": NAME,
    },
)
@measured("puppet", STALE)
async def classify(call: Call) -> web.Response:
    """A host's classification in PE's form; a POST may bring its facts."""
    name, is_post = call.node_id, call.request.method == "POST"
    upload, body = await take_facts(call) if is_post else SentFacts(None)
    is_terminus = is_post and not is_openvox(call) and not _OPENVOX_BODY.match(body)
    if asks_for_group(call):
        graph, entry = await group_asked(call)
        node, is_stale = graph.nodes[name], False
    else:
        matched = await call.gateway.lookups.matched(name, upload, checked=bool(call.ahead))
        graph, node, call.revision, is_stale = matched
        graph, node = graph.seen_by(node)
        try:
            entry = entry_for(graph, node)
        except ClassificationConflict as error:
            raise _in_pe_form(error, graph, node) from None
    document = classification(graph, node, entry)
    if not call.who.is_admin and (node.kind == GROUP or not sends_facts(call, name)):
        refuse_secrets(graph, entry, document["config_data"])
    # Only PE's terminus knows this name; openvox-enc would hand it to Puppet as an environment.
    if not is_terminus and document.get("environment") == AGENT_SPECIFIED:
        del document["environment"]
    if not call.request.path.startswith(BASE):
        document["groups"] = named_groups(graph, document["groups"])
    response = pe_reply(call, document)
    if is_openvox(call) and call.text("format") is None:
        response.body = openvox.dump(document)
    if is_stale:
        response.headers[STALE] = "true"
    return response


@routes.read(
    _NODE + "/explanation",
    params.TOKEN,
    methods="POST",
    access=policy.read,
    optional_body={"fact?": dict, "trusted?": dict},
    reply={
        "node_as_received": dict,
        "match_explanations": dict,
        "leaf_groups": dict,
        "inherited_classifications": dict,
        "individual_classification": dict,
        "final_classification?": dict,
        "classification_sources?": dict,
        "conflicts?": dict,
    },
)
async def explain(call: Call) -> web.Response:
    """How a host comes by its classification; stores nothing.

    Any reader may try facts out.
    """
    upload = await _completed(call, await read_upload(call, read_posted))
    replica, node = await call.gateway.rules.as_matched(call.node_id, upload)
    disputed = Conflicts(replica.graph).of(node)
    graph, node = replica.graph.seen_by(node)
    graph, call.revision = as_seen_by(call.who, graph, node), replica.position.revision
    node = graph.nodes.get(node.node_id, node)._replace(matched=node.matched)
    facts = dict(upload.facts)
    return pe_reply(call, explanation(graph, node, disputed, facts, upload.trusted or {}))


async def _completed(call: Call, upload: Upload) -> Upload:
    """What the request leaves out is as the host last sent it."""
    if call.node_id not in (await call.current()).graph.nodes:
        return upload
    stored = await call.gateway.store.facts.read(call.node_id)
    if stored is None:
        return upload
    trusted = stored.trusted if upload.trusted is None else upload.trusted
    return upload._replace(facts=upload.over(stored.blob), trusted=trusted)


def _in_pe_form(error: ClassificationConflict, graph: Graph, node: Node) -> Refusal:
    """Failures get logged, so not even an admin's has sensitive values."""
    details = conflict_details(as_seen_by(NOBODY, graph, node), node, Conflicts(graph).of(node))
    return Refusal(error.code, error.detail, details, 500)


def refuse_secrets(graph: Graph, entry: Entry, config_data: Document) -> None:
    """The gate has looked at the stored entry, which has no `config_data`."""
    names = sensitive_names(graph)
    data = {"attribute": {}, "class_parameter": config_data}
    if holds_secrets(names, entry) or holds_secrets(names, data):
        raise Forbidden("this lookup holds sensitive values; it needs the scope enc")
