"""Runs a handler only for those whom the policy admits."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from aiohttp import web

from kvclass.access.scopes import NOBODY
from kvclass.errors import Forbidden, KvclassError
from kvclass.fleet.follower import State
from kvclass.web.access import policy
from kvclass.web.access.credentials import identify
from kvclass.web.http.call import Call

Handler = Callable[[Call], Awaitable[web.StreamResponse]]


class Needs(NamedTuple):
    """What a request will need of the node in its path. Its freshness round brings that along."""

    entry: bool = False
    facts: bool = False


Foresee = Callable[[Call], Needs]


def admit(call: Call, rule: policy.Rule) -> None:
    """By the tokens and the fleet as this gateway knows them right now."""
    call.who = who = identify(call.request, call.gateway)
    if not who.is_admin and not rule.allows(call):
        held = f"the scopes of {who.name} ({', '.join(who.scopes)})"
        raise Forbidden(f"{held} do not allow this; it needs the scope {rule.needed(call)}")
    if who.max_affected is not None and (
        call.max_affected is None or call.max_affected > who.max_affected
    ):
        call.max_affected = who.max_affected


def is_admitted(call: Call, rule: policy.Rule) -> bool:
    try:
        admit(call, rule)
    except KvclassError:
        return False
    return True


async def _looked_ahead(call: Call, rule: policy.Rule, foresee: Foresee) -> bool:
    """Whether a round has passed. Redis does this work only for a caller who seems admitted."""
    follower = call.gateway.follower
    with contextlib.suppress(KvclassError):  # The handler will meet it again.
        entry, facts = foresee(call)
        if (entry or facts) and follower.state is State.CURRENT and is_admitted(call, rule):
            call.ahead = await follower.resolve(call.node_id, entry=entry, facts=facts)
    call.who = NOBODY
    return call.ahead is not None


async def admitted(
    call: Call, rule: policy.Rule, handler: Handler, foresee: Foresee | None = None
) -> web.StreamResponse:
    if rule is policy.public:
        return await handler(call)
    gateway = call.gateway
    if rule is policy.lookup and call.request.method == "GET" and is_admitted(call, rule):
        # The lookup's own freshness round also tells of revoked tokens, which saves a second.
        access_version = gateway.keyring.access_version
        try:
            return await handler(call)
        finally:
            if gateway.keyring.access_version is not access_version or not call.who.enc:
                admit(call, rule)
    if call.request.method != "GET" and rule is not policy.lookup:
        gateway.store.link.expect_write()
    if not (foresee and await _looked_ahead(call, rule, foresee)):
        await gateway.follower.check()
    call.is_fresh = True
    if gateway.follower.state is State.LOADING and not identify(call.request, gateway).enc:
        await gateway.follower.current()  # Narrow scopes depend on what is in the fleet.
    admit(call, rule)
    return await handler(call)
