"""/enc: Puppet's documents for many hosts in one request, as a mirror copies them."""

import asyncio
from typing import Annotated

from aiohttp import web

from kvclass.errors import KvclassError
from kvclass.formats.structs import Body, told
from kvclass.model import names
from kvclass.render import puppet
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply, store_mark
from kvclass.web.openapi.schemas import Schema
from kvclass.web.routing import Routes

routes = Routes()

_MOST_HOSTS = 1000
_MOST_BYTES = 8 * 1024 * 1024
_AT_ONCE = 50  # They share a round, and other lookups wait for all of them.


class Hosts(Body):
    what = "a list of hosts"
    host: Annotated[tuple[str, ...], told("a list of names", max_length=_MOST_HOSTS)]


@routes.read(
    "/enc",
    methods="POST",
    access=policy.enc,
    body=Hosts,
    reply=Schema(dict, additionalProperties=str),
)
async def puppet_lookups(call: Call) -> web.Response:
    """Puppet's ENC documents for many hosts, as YAML text by name.

    A host is left out if it has no fresh answer, or once the answers come to 8 MiB. Ask for it
    alone.
    """
    hosts, gateway = (await call.struct(Hosts)).host, call.gateway
    store = (await call.current()).head.store
    found: dict[str, str] = {}
    room = _MOST_BYTES

    async def look_up(share: tuple[str, ...]) -> None:
        nonlocal room
        for name in share:
            try:
                served = await gateway.lookups.look_up(names.node_id(name), puppet.enc_yaml)
            except KvclassError:
                continue
            room -= len(served.answer.body)
            if served.stale or room < 0:
                return
            found[name] = served.answer.body.decode()

    await asyncio.gather(*(look_up(hosts[start::_AT_ONCE]) for start in range(_AT_ONCE)))
    if found and gateway.puppet_use.is_due(store):
        await gateway.puppet_use.note(store)
    # A copy is kept under the store that the reply names.
    return reply(call, found if store_mark(call) == store else {})
