"""/node/ID/facts, Foreman's upload, and the facts that come with a lookup."""

import re
import time
from collections.abc import Callable

from aiohttp import web

from kvclass.changes.base import Result
from kvclass.changes.facts import PutFacts
from kvclass.errors import Forbidden, NotFound
from kvclass.facts import packing
from kvclass.facts.reading import Upload, read_facts, read_foreman, read_packed
from kvclass.facts.subprocesses import SMALL_BYTES, in_subprocess
from kvclass.model import limits
from kvclass.model.times import time_text
from kvclass.store.facts import StoredFacts
from kvclass.web.access import policy
from kvclass.web.access.gate import Needs
from kvclass.web.access.policy import sends_facts
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import NAME, enum
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

routes = Routes()

_PLAIN_JSON = re.compile(rb'\s*(\{\s*["}]|\Z)')


def needs_facts(call: Call) -> Needs:
    return Needs(facts=call.request.body_exists)


@routes.read(
    "/node/{node}/facts",
    Param("view", "With full: `{fact, trusted, seen}`", enum("facts", "full")),
    access=policy.read_own,
    reply=dict,
)
async def read_node_facts(call: Call) -> web.Response:
    """The facts that a host last sent."""
    name, view = call.node_id, call.choice("view", ("facts", "full"), "facts")
    (await call.current()).graph.require(name)
    stored = await call.gateway.store.facts.read(name)
    if stored is None or stored.blob is None:
        raise NotFound(f"{name} has sent no facts")
    facts = packing.unpack(stored.blob)
    if view == "facts":
        return reply(call, facts)
    seen = time_text(stored.seen) if stored.seen else None
    return reply(call, {"fact": facts, "trusted": stored.trusted, "seen": seen})


@routes.change(
    "PUT",
    "/node/{node}/facts",
    Param("source", "Whose facts these replace", enum("agent", "puppet")),
    access=policy.enc | policy.own_host,
    body=dict,
    needs=needs_facts,
    status=201,
)
async def put_node_facts(call: Call) -> web.Response:
    """Store a host's facts, register it if it is new, and match it against the rules."""
    source = call.choice("source", ("agent", "puppet"), "agent")
    upload = await read_upload(call, read_facts)
    if source == "puppet":
        upload = upload._replace(puppet_time=time.time())
    result = await store_upload(call, call.node_id, upload)
    return written(call, result, "matched", created=result.created > 0)


@routes.change(
    "POST",
    "/api/hosts/facts",
    access=policy.enc | policy.any_host,
    body={"facts": dict, "certname?": NAME, "name?": NAME},
    status=201,
)
async def post_foreman_facts(call: Call) -> web.Response:
    """Store facts as Foreman's ENC script sends them, for the host `certname`, else `name`."""
    upload = await read_upload(call, read_foreman)
    result = await store_upload(call, upload.host, upload)
    return written(call, result, "matched", created=result.created > 0)


async def read_upload(call: Call, read: Callable[[bytes], Upload]) -> Upload:
    return await parse_upload(call, read, await call.raw_body(limits.FACTS_BYTES))


async def parse_upload(call: Call, read: Callable[[bytes], Upload], data: bytes) -> Upload:
    # YAML is slow to read, and its aliases can make much of little.
    if len(data) <= SMALL_BYTES and _PLAIN_JSON.match(data):
        upload = read(data)
    else:
        upload = await in_subprocess(len(data), read_packed, read, data)
    call.warnings += upload.warnings
    return upload


def require_sender(call: Call, name: str, upload: Upload) -> None:
    """Also for facts that are only tried out: they decide which secrets a lookup shows."""
    if not sends_facts(call, name):
        raise Forbidden(
            f"{call.who.name} may not send the facts of {name}; "
            f"it needs the scope enc or host:{name}"
        )
    if upload.trusted is not None and not call.who.enc:
        raise Forbidden("only the scopes enc and admin may send trusted facts")


async def store_upload(call: Call, name: str, upload: Upload, *, in_lookup: bool = False) -> Result:
    if in_lookup or not (call.dry_run and call.who.plans):
        require_sender(call, name, upload)
    change = PutFacts(name, upload.facts, upload.trusted, in_lookup, upload.puppet_time)
    ahead, call.ahead = call.ahead, None
    if ahead and ahead.facts:
        change.read_ahead.append(StoredFacts.parse(ahead.facts))
    result = await submit(call, change)
    if ahead and result.position == ahead.head.position:
        call.ahead = ahead
    return result
