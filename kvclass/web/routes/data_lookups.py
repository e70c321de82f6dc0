"""/salt and /terraform: lookups whose answer is a plain document, in JSON or YAML."""

import functools
from collections.abc import Callable, Collection

import orjson
from aiohttp import web

from kvclass.errors import Conflict
from kvclass.fleet.lookups import Render
from kvclass.formats import yaml_text
from kvclass.model import names
from kvclass.model.nodes import GROUP, Document, Entry
from kvclass.render import host_data, salt
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE, YAML_TYPE, wants_yaml
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import CLASS_PARAMETERS, NAME, Schema
from kvclass.web.routes.lookups import STALE, answer
from kvclass.web.routes.metrics import measured
from kvclass.web.routing import Routes

_SALT_TOP = Schema({"classes": [str], "environment": str}, name="SaltTop")
_HOST_DATA = Schema({
    "kvclass": {"node_id": NAME, "environment": Schema(type=["string", "null"]), "class": [str],
    "attribute": dict, "class_parameter": CLASS_PARAMETERS, "classified": bool},
}, name="HostData")  # fmt: skip
_FOLD = Param("fold", "Lets a minion id match in another letter case or with a final dot", bool)

routes = Routes()

Shape = Callable[[Entry, Collection[str]], Document]


@routes.read(
    "/salt/pillar/{node}",
    _FOLD,
    params.AT,
    params.KIND,
    access=policy.lookup,
    etag=True,
    reply=_HOST_DATA,
)
@measured("salt", STALE)
async def salt_pillar(call: Call) -> web.StreamResponse:
    """A minion's pillar, for Salt."""
    await _refuse_namesake(call)
    return await _answer_with(call, host_data.document)


@routes.read(
    "/salt/top/{node}",
    Param("saltenv", "The Salt environment of every host"),
    Param("production", "The Salt environment of hosts in `production`"),
    _FOLD,
    params.AT,
    params.KIND,
    access=policy.lookup,
    etag=True,
    reply=_SALT_TOP,
)
@measured("salt", STALE)
async def salt_top(call: Call) -> web.StreamResponse:
    """A minion's states, for Salt's ext_nodes."""
    await _refuse_namesake(call)
    return await _answer_with(call, _top(_saltenv(call, "saltenv"), _saltenv(call, "production")))


@routes.read(
    "/terraform/{node}", params.AT, params.KIND, access=policy.lookup, etag=True, reply=_HOST_DATA
)
@measured("terraform", STALE)
async def terraform_variables(call: Call) -> web.StreamResponse:
    """A host's .tfvars.json file, which is never stale."""
    response = await _answer_with(call, host_data.document)
    # A plan can wait, and one made from old values could undo a newer apply.
    if STALE in response.headers:
        raise call.gateway.follower.outage()
    return response


async def _refuse_namesake(call: Call) -> None:
    """To Salt, `DB1` and `db1.` are other minions than `db1`, each with a key of its own."""
    minion, name = call.request.match_info["node"], call.node_id
    if call.flag("fold") or minion == name:
        return
    last_known = call.gateway.follower.replica
    node = last_known.graph.nodes.get(name) if last_known else None
    if node is None:
        replica, node = await call.gateway.rules.as_matched(name)
        if not node.matched and name not in replica.graph.nodes:
            return
    if node.kind == GROUP:
        return
    raise Conflict(
        f"the minion id {minion!r} matches {name!r} only if letter case and a final dot are "
        "ignored; to allow that, give kvclass-salt the option --fold, or add fold=true"
    )


async def _answer_with(call: Call, shape: Shape) -> web.StreamResponse:
    as_yaml = wants_yaml(call)
    return await answer(call, _render(shape, as_yaml), YAML_TYPE if as_yaml else JSON_TYPE)


def _saltenv(call: Call, parameter: str) -> str | None:
    given = call.text(parameter)
    return None if given is None else names.plain_name(given, f"the parameter {parameter}")


# Answers are cached under their render function, so equal requests must get the same one.
@functools.lru_cache(maxsize=64)
def _top(saltenv: str | None, production: str | None) -> Shape:
    return functools.partial(salt.top, saltenv=saltenv, production=production)


@functools.lru_cache(maxsize=64)
def _render(shape: Shape, as_yaml: bool) -> Render:
    if as_yaml:
        return lambda entry, tags: yaml_text.dump(shape(entry, tags)).encode()
    return lambda entry, tags: orjson.dumps(shape(entry, tags), option=orjson.OPT_APPEND_NEWLINE)
