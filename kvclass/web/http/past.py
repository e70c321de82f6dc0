"""`at=` and `since=`: a revision or a time."""

from kvclass.access.secrets import hidden_from
from kvclass.history import past
from kvclass.inheritance.graph import Graph
from kvclass.model.times import parse_time
from kvclass.web.http.call import Call


async def revision_asked(call: Call, name: str, newest: int) -> int | None:
    given = call.text(name)
    if given is None or given.isdigit():
        return call.number(name)
    time = parse_time(given, f"{name}, unless it is a revision,")
    return await past.revision_at(call.gateway.store, time, newest)


def hidden_now(call: Call) -> frozenset[str]:
    """The names whose values the caller may not see. Today's marks hold for the past too."""
    follower = call.gateway.follower
    if call.who.is_admin:
        return frozenset()
    if follower.replica is None:
        raise follower.outage()
    return hidden_from(call.who, follower.replica.graph)


async def graph_asked(call: Call) -> Graph:
    """The fleet at `at=`, or else the current one, which moves on at the next `await`."""
    replica = await call.current()
    if call.text("at") is None:
        return replica.graph
    revision = await revision_asked(call, "at", replica.position.revision)
    assert revision is not None
    graph = await past.graph_at(call.gateway.store, replica, revision)
    call.revision = revision
    return graph
