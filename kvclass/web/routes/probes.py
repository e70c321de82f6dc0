"""/healthz and /readyz."""

from aiohttp import web

from kvclass.errors import Unavailable
from kvclass.fleet.follower import State
from kvclass.web.gateway import WRITES_FAIL
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.http.routing import Routes

routes = Routes()


@routes.read("/healthz")
async def health(call: Call) -> web.Response:
    return reply(call, {"status": "alive"})


@routes.read("/readyz")
async def readiness(call: Call) -> web.Response:
    """Ready once it has the fleet: from then on it answers lookups, with or without Redis."""
    follower = call.gateway.follower
    if follower.replica is None:
        away = follower.state is State.AWAY
        raise follower.outage() if away else Unavailable("the gateway is loading the fleet")
    state = call.gateway.store_state()
    why = {"detail": call.gateway.writability.hindrance} if state == WRITES_FAIL else {}
    return reply(call, {"status": "ready", "store": state, **why})
