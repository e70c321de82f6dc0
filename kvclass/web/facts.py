"""/node/ID/facts, Foreman's upload, and the facts that come with a lookup."""

import asyncio
import re
from collections.abc import Callable

from aiohttp import web

from kvclass import limits
from kvclass.errors import Forbidden, NotFound, OutcomeUnknown
from kvclass.facts import packing
from kvclass.facts.aside import SMALL_BYTES, aside
from kvclass.facts.reading import Upload, read_facts, read_foreman, read_packed
from kvclass.fleet.matcher import host_named
from kvclass.store import operations
from kvclass.store.records import Outcome
from kvclass.times import time_text
from kvclass.web.access.policy import sends_facts
from kvclass.web.call import Call
from kvclass.web.replies import reply
from kvclass.web.routing import Routes
from kvclass.web.writes import commit_once, note_of, retrying, written

routes = Routes()

_PLAIN_JSON = re.compile(rb'\s*(\{\s*["}]|\Z)')
_LOOKUP_WRITE_SECONDS = 1


@routes.read("/node/{node}/facts", "view")
async def read_node_facts(call: Call) -> web.Response:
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


@routes.write("PUT", "/node/{node}/facts")
async def put_node_facts(call: Call) -> web.Response:
    outcome = await store_upload(call, call.node_id, await read_upload(call, read_facts))
    return written(call, outcome, "matched", created=outcome.details["created"] > 0)


@routes.write("POST", "/api/hosts/facts")
async def post_foreman_facts(call: Call) -> web.Response:
    upload = await read_upload(call, read_foreman)
    outcome = await store_upload(call, upload.host, upload)
    return written(call, outcome, "matched", created=outcome.details["created"] > 0)


async def read_upload(call: Call, read: Callable[[bytes], Upload]) -> Upload:
    return await parse_upload(call, read, await call.raw_body(limits.FACTS_BYTES))


async def parse_upload(call: Call, read: Callable[[bytes], Upload], data: bytes) -> Upload:
    # YAML is slow to read, and its aliases can make much of little.
    if len(data) <= SMALL_BYTES and _PLAIN_JSON.match(data):
        upload = read(data)
    else:
        upload = await aside(len(data), read_packed, read, data)
    call.warnings += upload.warnings
    return upload


def require_sender(call: Call, name: str, upload: Upload) -> None:
    """Also for facts that are only tried out: they decide which secrets a lookup shows."""
    if not sends_facts(call, name):
        raise Forbidden(f"{call.who.name} may not send the facts of {name}")
    if upload.trusted is not None and not call.who.enc:
        raise Forbidden("only the scopes enc and admin may send trusted facts")


async def store_upload(
    call: Call, name: str, upload: Upload, *, in_lookup: bool = False
) -> Outcome:
    """A lookup waits for no replica, and only briefly for the primary."""
    require_sender(call, name, upload)
    gateway, note, packed = call.gateway, note_of(call), packing.pack(upload.facts)

    async def attempt() -> Outcome:
        replica = await call.current()
        rules, head = gateway.rules.rules(replica), replica.head
        trusted, version = upload.trusted, None
        if trusted is None and rules.uses("trusted"):
            stored = await gateway.store.facts.read(name)
            trusted, version = (stored.trusted, stored.version) if stored else ({}, 0)
        match = await rules.match(name, upload.facts, trusted or {})
        refusal = rules.withholding(replica.graph, host_named(replica.graph, name), match)
        matched = None if refusal else match.groups
        rules_at = head.position.revision
        operation = operations.put_facts(name, packed, upload.trusted, matched, rules_at, version)
        operation = operation._replace(replicated=not in_lookup)
        try:
            async with asyncio.timeout(_LOOKUP_WRITE_SECONDS if in_lookup else None):
                outcome = await commit_once(call, operation, {}, note, since=head)
        except TimeoutError:
            raise OutcomeUnknown(f"Redis took over {_LOOKUP_WRITE_SECONDS} s") from None
        call.warnings += [refusal.detail] if refusal else []
        return outcome

    return await retrying(attempt)
