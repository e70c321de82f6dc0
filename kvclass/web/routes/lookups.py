"""/enc and /cfengine: what a host is to be, in its consumer's own form."""

import functools
from collections.abc import Awaitable, Callable, Collection

import orjson
from aiohttp import web

from kvclass.fleet.lookups import Render, answer_from, etag_of
from kvclass.fleet.matcher import host_named
from kvclass.model.nodes import Entry
from kvclass.render import cfengine, openvox, puppet
from kvclass.web.access import policy
from kvclass.web.access.gate import Handler, Needs
from kvclass.web.access.secret_lookups import guarded_lookup
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_openvox
from kvclass.web.http.past import graph_asked
from kvclass.web.http.ready_reply import ReadyReply, takes_ready_reply
from kvclass.web.http.replies import (
    JSON_TYPE,
    YAML_TYPE,
    is_unchanged,
    store_mark,
    wants_yaml,
    warning_headers,
)
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import ENC, Schema
from kvclass.web.routes.group_lookups import asks_for_group, group_asked
from kvclass.web.routes.lookup_facts import take_facts
from kvclass.web.routes.metrics import measured
from kvclass.web.routes.sensitive_list import ASKS_FOR_SENSITIVE, sensitive_header
from kvclass.web.routing import Routes

_WRITTEN = Param(
    "written",
    "With POST: when Puppet Server wrote the body to its fact cache, in seconds since 1970",
)
_TRUSTED = Param("trusted", "With POST: the trusted facts from the host's certificate, as JSON")
_SIGNED = Param(
    "signed", "With POST: fail if a rule needs the host's trusted facts and none are known", bool
)

routes = Routes()

STALE = "X-Kvclass-Stale"


def _needs(call: Call) -> Needs:
    if call.request.method != "POST":
        return Needs()
    return Needs(not call.gateway.lookups.has_answer(call.node_id), call.request.body_exists)


def _puppet_route(path: str) -> Callable[[Handler], Handler]:
    query = (
        ASKS_FOR_SENSITIVE,
        params.AT,
        params.KIND,
        params.DRY_RUN,
        _WRITTEN,
        _TRUSTED,
        _SIGNED,
    )
    return routes.read(
        path, *query, methods="GET POST", access=policy.lookup, etag=True, reply=ENC, needs=_needs
    )


@_puppet_route("/v1/classify/{node}")
@_puppet_route("/enc/node/{node}")
@_puppet_route("/enc/{node}")
@measured("puppet", STALE)
def puppet_lookup(call: Call) -> Awaitable[web.StreamResponse]:
    """Puppet's ENC document for a host, YAML by default."""
    request = call.request
    is_plain = not request.query_string and "json" not in request.headers.get("Accept", "")
    if is_plain or wants_yaml(call, default=True):
        return answer(call, puppet.enc_yaml, YAML_TYPE)
    if is_openvox(call) and call.text("format") is None:
        return answer(call, openvox.enc_answer, JSON_TYPE)
    return answer(call, _enc_json, JSON_TYPE)


@routes.read(
    "/cfengine/{node}",
    Param("context", "The bundle that holds the variables"),
    params.AT,
    params.KIND,
    access=policy.lookup,
    etag=True,
    media={
        "text/plain": str,
        "application/json": {
            "variables": dict,
            "classes": Schema(dict, additionalProperties=[str]),
        },
    },
    formats="module augments",
)
@measured("cfengine", STALE)
async def cfengine_lookup(call: Call) -> web.StreamResponse:
    """CFEngine's module protocol or augments file for a host."""
    given = call.text("context")
    context = cfengine.DEFAULT_CONTEXT if given is None else cfengine.check_context(given)
    if call.choice("format", ("module", "augments"), "module") == "augments":
        return await answer(call, _cfengine_augments(context), JSON_TYPE)
    return await answer(call, _cfengine_module(context), "text/plain; charset=utf-8")


async def answer(call: Call, render: Render, media_type: str) -> web.StreamResponse:
    request = call.request
    has_query = bool(request.query_string)
    if has_query and asks_for_group(call):
        graph, entry = await group_asked(call)
        body, stale = render(entry, graph.tags), False
        etag = etag_of(body)
    elif has_query and call.text("at") is not None:
        graph = await graph_asked(call)
        (body, etag), stale = answer_from(graph, host_named(graph, call.node_id), render), False
    elif request.method == "POST" and (upload := (await take_facts(call)).unstored):
        served = await call.gateway.lookups.work_out(call.node_id, render, upload)
        (body, etag), call.revision, stale = served
    elif call.who.enc:
        served = await call.gateway.lookups.look_up(call.node_id, render, call.ahead)
        (body, etag), call.revision, stale = served
    else:
        (body, etag), call.revision, stale = await guarded_lookup(call, render)
    unchanged, revision = is_unchanged(call, etag), call.revision
    asked = sensitive_header(call, body, media_type) if has_query else None
    is_plain = not (stale or unchanged or call.warnings or asked)
    if is_plain and revision and takes_ready_reply(request):
        return ReadyReply(body, media_type, etag, revision, store_mark(call))
    headers = {"Content-Type": media_type, "ETag": etag, **(asked or {})}
    if stale:
        headers[STALE] = "true"
    if unchanged:
        return web.Response(status=304, headers=headers)
    return web.Response(body=body, headers=[*headers.items(), *warning_headers(call)])


def _enc_json(entry: Entry, tags: Collection[str]) -> bytes:
    return orjson.dumps(puppet.enc_document(entry, tags), option=orjson.OPT_APPEND_NEWLINE)


# Answers are cached under their render function, so a context must get the same one each time.
@functools.lru_cache(maxsize=64)
def _cfengine_module(context: str) -> Render:
    return lambda entry, tags: cfengine.module(entry, context)


@functools.lru_cache(maxsize=64)
def _cfengine_augments(context: str) -> Render:
    return lambda entry, tags: orjson.dumps(cfengine.augments(entry, context))
