"""/healthz and /readyz."""

from aiohttp import web

from kvclass.errors import Unavailable
from kvclass.fleet.follower import State
from kvclass.web.access import policy
from kvclass.web.gateway import WRITES_FAIL
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.schemas import Schema, enum
from kvclass.web.routing import Routes

routes = Routes()


@routes.read("/healthz", access=policy.public, reply={"status": Schema(const="alive")})
async def health(call: Call) -> web.Response:
    """Whether the process runs."""
    return reply(call, {"status": "alive"})


@routes.read(
    "/readyz",
    access=policy.public,
    reply={
        "status": Schema(const="ready"),
        "store": enum("current", "loading", "away", "writes-fail"),
        "detail?": str,
    },
)
async def readiness(call: Call) -> web.Response:
    """Whether the gateway has loaded the fleet.

    Ready once it has the fleet: from then on it answers lookups, with or without Redis.
    """
    follower = call.gateway.follower
    if follower.replica is None:
        away = follower.state is State.AWAY
        raise follower.outage() if away else Unavailable("the gateway is loading the fleet")
    state = call.gateway.store_state()
    why = {"detail": call.gateway.writability.hindrance} if state == WRITES_FAIL else {}
    return reply(call, {"status": "ready", "store": state, **why})
