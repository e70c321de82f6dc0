"""A retired host's tokens have ended, but it must still learn to drop its cached answers."""

import contextlib

from kvclass.errors import KvclassError, Retired
from kvclass.inheritance.graph import retired_host
from kvclass.store.retired import retirements
from kvclass.store.tokens import digest_of
from kvclass.web.access.credentials import token_shown
from kvclass.web.http.call import Call


async def retirement_of_caller(call: Call) -> Retired | None:
    """For a refused request about a retired host, made with a token that ended with that host."""
    replica = call.gateway.follower.replica
    with contextlib.suppress(KvclassError, KeyError):  # KeyError: the route names no node.
        name, (_, secret) = call.node_id, token_shown(call.request)
        if replica and secret and name in replica.graph.retired:
            digest = digest_of(secret)
            if (
                name in call.gateway.keyring.hosts_of_ended.get(digest, ())
                or digest in (await retirements(call.gateway.store, [name]))[name].token
            ):
                return retired_host(name)
    return None
