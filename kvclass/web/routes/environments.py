"""/environment: the Puppet code that writes are checked against."""

import contextlib

import msgspec
from aiohttp import web

from kvclass.access.secrets import hidden_from
from kvclass.code.environment import Code, read_code
from kvclass.errors import Invalid, NotFound
from kvclass.fleet.code_causes import in_fleet
from kvclass.fleet.code_findings import Judge
from kvclass.model import limits, names
from kvclass.model.nodes import Document
from kvclass.store.store import Damaged
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, Schema
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written

ENVIRONMENT = Param("environment", "", NAME, example="production")
_CODE = Schema(Code, examples=[{"class": {"ntp": {"parameter": {"port": {"type": "Integer"}}}}}])
_CAUSE = {"kind": str, "message": str, "hosts": COUNT, "node": [NAME]}

routes = Routes(ENVIRONMENT)

_MOST_WARNINGS = 20


@routes.read(
    "/environment",
    access=policy.read,
    reply=[{"environment": NAME, "classes": COUNT, "aliases": COUNT}],
)
async def list_environments(call: Call) -> web.Response:
    """List the environments whose Puppet code is known."""
    await call.current()
    rows = [
        {"environment": name, "classes": len(code.classes), "aliases": len(code.alias)}
        for name, code in call.gateway.follower.environments.items()
    ]
    return reply(call, rows)


@routes.read("/environment/{environment}", access=policy.read, reply=Code)
async def read_environment(call: Call) -> web.Response:
    """Read an environment's classes and type aliases."""
    return reply(call, msgspec.to_builtins(await known_code(call)))


@routes.write("PUT", "/environment/{environment}", body=_CODE, status=201)
async def put_environment(call: Call) -> web.Response:
    """Store an environment's classes and type aliases, which writes are then checked against."""
    name, code, known = _name(call), await _given_code(call), call.gateway.follower.environments
    result = await without_revision(call)
    created, changed = name not in known, True
    with contextlib.suppress(Damaged):  # This replaces it.
        changed = known.get(name) != code
    broken = (await _checked(call, name, code))["cause"][:_MOST_WARNINGS]
    call.warnings += (f"{one['message']}; hosts that fail: {one['hosts']:,}" for one in broken)
    if not call.dry_run:  # Even if it is the same, since the replicas may not have it yet.
        await known.put(name, code)
    return written(call, result, changed=changed, created=created)


@routes.write("DELETE", "/environment/{environment}")
async def delete_environment(call: Call) -> web.Response:
    """Forget an environment's code."""
    name, known = _name(call), call.gateway.follower.environments
    result = await without_revision(call)
    if name not in known:
        raise _unknown(name)
    if not call.dry_run:
        await known.delete(name)
    return written(call, result)


@routes.read(
    "/environment/{environment}/check",
    methods="POST",
    access=policy.read,
    body=_CODE,
    reply={"hosts": COUNT, "cause": [_CAUSE], "warning": [str]},
)
async def check_environment(call: Call) -> web.Response:
    """List the hosts that this code would break, and store nothing."""
    return reply(call, await _checked(call, _name(call), await _given_code(call)))


async def known_code(call: Call) -> Code:
    await call.current()
    name, known = _name(call), call.gateway.follower.environments
    if name not in known:
        raise _unknown(name)
    return known[name]


async def _checked(call: Call, name: str, code: Code) -> Document:
    graph, codes = (await call.current()).graph.copy(), {name: code}
    # With types of their own choosing, a reader could work out a secret.
    hidden = hidden_from(call.who, graph)
    found = {}
    for side in dict.fromkeys([(), tuple(graph.staged)]):  # Without staged changes, and with them.
        for cause in await in_fleet(Judge(graph.side(side), codes, graph.sensitive, hidden)):
            found[cause.finding] = cause
    causes = list(found.values())
    broken = [cause for cause in causes if cause.finding.breaks]
    warnings = [f"{text}; hosts: {len(hosts):,}" for one, text, hosts in causes if not one.breaks]
    if hidden:
        warnings.append("the types of sensitive values are checked only for an admin")
    return {
        "hosts": len(set().union(*(cause.nodes for cause in broken))),
        "cause": [
            {"kind": one.kind, "message": message, "hosts": len(hosts), "node": hosts}
            for one, message, hosts in broken
        ],
        "warning": warnings,
    }


async def _given_code(call: Call) -> Code:
    return await call.body(read_code, max_bytes=limits.ENVIRONMENT_BYTES)


def _name(call: Call) -> str:
    name = names.plain_name(call.request.match_info["environment"], "an environment's name")
    if not (name.isascii() and name.replace("_", "a").isalnum()):
        raise Invalid(f"the environment {name!r} may hold only letters, digits and '_'")
    return name


def _unknown(name: str) -> NotFound:
    return NotFound(f"the code of the environment {name!r} is not known")
