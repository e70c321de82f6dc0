"""PE's routes that list environments and their classes."""

from aiohttp import web

from kvclass.code.environment import Code, PuppetClass
from kvclass.code.type_syntax import literal
from kvclass.errors import NotFound
from kvclass.fleet.turns import in_turns
from kvclass.model.nodes import Document
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.pe_replies import BASE, pe_reply
from kvclass.web.openapi.params import TOKEN
from kvclass.web.openapi.schemas import NAME, Schema
from kvclass.web.routes.environments import ENVIRONMENT, known_code
from kvclass.web.routing import Routes

_ENVIRONMENT = Schema({"name": NAME, "sync_succeeded": bool}, name="PeEnvironment")
_CLASS = Schema({"name": str, "environment": NAME, "parameters": dict}, name="PeClass")

routes = Routes(ENVIRONMENT)


@routes.read(BASE + "/environments", TOKEN, access=policy.read, reply=[_ENVIRONMENT])
async def list_environments(call: Call) -> web.Response:
    """List the environments whose code is known, as PE does."""
    await call.current()
    return pe_reply(call, list(map(_environment, call.gateway.follower.environments)))


@routes.read(BASE + "/environments/{environment}", TOKEN, access=policy.read, reply=_ENVIRONMENT)
async def get_environment(call: Call) -> web.Response:
    """Read one environment, as PE does."""
    await known_code(call)
    return pe_reply(call, _environment(call.request.match_info["environment"]))


@routes.read(BASE + "/classes", TOKEN, access=policy.read, reply=[_CLASS])
async def list_classes(call: Call) -> web.Response:
    """List the classes of every environment, as PE does."""
    await call.current()
    known = dict(call.gateway.follower.environments)
    return pe_reply(call, [one for pair in known.items() for one in await _classes(*pair)])


@routes.read(
    BASE + "/environments/{environment}/classes", TOKEN, access=policy.read, reply=[_CLASS]
)
async def list_classes_of_environment(call: Call) -> web.Response:
    """List an environment's classes, as PE does."""
    code = await known_code(call)
    return pe_reply(call, await _classes(call.request.match_info["environment"], code))


@routes.read(
    BASE + "/environments/{environment}/classes/{class}", TOKEN, access=policy.read, reply=_CLASS
)
async def get_class(call: Call) -> web.Response:
    """Read one class of an environment, as PE does."""
    environment, name = call.request.match_info["environment"], call.class_id.lower()
    known = (await known_code(call)).find(name)
    if known is None:
        raise NotFound(f"{environment} has no class {name!r}")
    return pe_reply(call, _class(environment, name, known))


def _environment(name: str) -> Document:
    return {"name": name, "sync_succeeded": True}


async def _classes(environment: str, code: Code) -> list[Document]:
    return [_class(environment, *pair) async for pair in in_turns(code.classes.items())]


def _class(environment: str, name: str, known: PuppetClass) -> Document:
    """To PE's clients, a default of null means that the parameter is required."""
    parameters = {
        parameter: None if one.default is None else literal(one.default)
        for parameter, one in known.parameter.items()
    }
    return {"name": name, "environment": environment, "parameters": parameters}
