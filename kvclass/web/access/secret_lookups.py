"""Judges a lookup by its answer. The policy goes by stored matches, and a new rule is ahead."""

import functools
from collections.abc import Collection

from kvclass.access.reach import is_own_host
from kvclass.access.secrets import holds_secrets
from kvclass.errors import Forbidden
from kvclass.fleet.lookups import Render, Served
from kvclass.model.nodes import Entry
from kvclass.web.http.call import Call


async def guarded_lookup(call: Call, render: Render) -> Served:
    """A lookup for a caller without the scope `enc`, who must not get sensitive values."""
    while True:
        hidden = _hidden(call)
        guarded = _refusing(render, hidden) if hidden else render
        served = await call.gateway.lookups.look_up(call.node_id, guarded, call.ahead)
        if _hidden(call) <= hidden:  # The lookup's own round may have brought a new mark.
            return served


def _hidden(call: Call) -> frozenset[str]:
    replica = call.gateway.follower.replica
    if replica is None:
        raise call.gateway.follower.outage()
    graph = replica.graph
    if not graph.sensitive or is_own_host(call.who, graph, call.node_id):
        return frozenset()
    return graph.sensitive


# Answers are cached under their render function, so equal requests must get the same one.
@functools.lru_cache(maxsize=64)
def _refusing(render: Render, hidden: frozenset[str]) -> Render:
    def guarded(entry: Entry, tags: Collection[str]) -> bytes:
        if holds_secrets(hidden, entry):
            raise Forbidden("this lookup holds sensitive values; it needs the scope enc")
        return render(entry, tags)

    return guarded
