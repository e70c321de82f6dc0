"""/puppet/node: all that the Puppet module needs for one compile, in one request."""

import orjson
from aiohttp import web

from kvclass.fleet.lookups import entry_for
from kvclass.pe.classification import config_data
from kvclass.render import hiera, puppet
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE, reply, warning_headers
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import CLASS_PARAMETERS, NAME
from kvclass.web.routes.facts import needs_facts
from kvclass.web.routes.lookup_facts import take_facts
from kvclass.web.routes.lookups import STALE
from kvclass.web.routes.metrics import measured
from kvclass.web.routes.pe.classify import refuse_secrets
from kvclass.web.routes.sensitive_list import ASKS_FOR_SENSITIVE, sensitive_header
from kvclass.web.routing import Routes

routes = Routes()


@routes.read(
    "/puppet/node/{node}",
    params.DRY_RUN,
    ASKS_FOR_SENSITIVE,
    Param("trusted", "The trusted facts from the host's certificate, as JSON"),
    methods="POST",
    access=policy.lookup,
    needs=needs_facts,
    reply={"classes": CLASS_PARAMETERS, "parameters": dict, "hiera": dict, "environment?": NAME},
)
@measured("puppet", STALE)
async def module_lookup(call: Call) -> web.Response:
    """A host's ENC document and its Hiera data, by the facts in the body."""
    upload = (await take_facts(call)).unstored
    matched = await call.gateway.lookups.matched(call.node_id, upload, checked=bool(call.ahead))
    graph, node, call.revision, is_stale = matched
    entry, data = entry_for(graph, node), config_data(graph, node)
    if not policy.sends_facts(call, call.node_id):
        refuse_secrets(graph, entry, data)
    document, by_class = puppet.enc_document(entry, graph.tags), hiera.parameters(entry, data)
    # A class that gets its value from Hiera may want it as Sensitive too.
    supplied = {"environment": document.get("environment"), "classes": by_class}
    headers = sensitive_header(call, orjson.dumps(supplied), JSON_TYPE)
    if is_stale:
        headers[STALE] = "true"
    response = reply(call, document | {"hiera": hiera.by_key(entry, by_class)}, headers=headers)
    response.headers.extend(warning_headers(call))
    return response
