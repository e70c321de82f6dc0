"""/session: signing a browser or the command line in, and out."""

from typing import Annotated
from urllib.parse import quote, unquote

from aiohttp import web
from msgspec import Meta

from kvclass.errors import Conflict, Invalid, KvclassError, Unauthenticated
from kvclass.fleet.follower import State
from kvclass.formats.structs import Body, told
from kvclass.store.tokens import digest_of
from kvclass.web.access import credentials, policy, sessions
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import OPTIONAL_TEXT, Schema
from kvclass.web.routes.tokens import whoami_document
from kvclass.web.routing import Routes

_SESSION = Schema({
    "signed_in": bool, "name?": str, "scope?": [str], "expires?": OPTIONAL_TEXT,
    "max_affected?": int | None, "open?": bool, "detail?": str, "oidc?": bool, "refusal?": str,
}, name="Session")  # fmt: skip

routes = Routes()

_BODY_BYTES = 2048
_CONFIRMED = {"confirmed": bool}
_KEY = Param("key", "The SHA-256 of the secret that the command line made")


class SignIn(Body):
    what = "a sign-in"
    token: Annotated[str, told("the secret of a token")]

    def __post_init__(self) -> None:
        if not self.token.strip():
            raise Invalid("a sign-in needs token, the secret of a token")


class Login(Body):
    what = "a login"
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$", max_length=64), told("a SHA-256")]


@routes.read("/session", access=policy.public, reply=_SESSION)
async def read_session(call: Call) -> web.Response:
    """Whether the caller is signed in, and as whom."""
    await call.gateway.follower.check()
    # Left in place, a dead cookie would hide a client certificate.
    response = _without_cookie(call) if _has_dead_cookie(call) else _state(call, call.request)
    if sessions.REFUSAL_COOKIE in call.request.cookies:
        response.del_cookie(sessions.REFUSAL_COOKIE)
    return response


@routes.read("/session", methods="POST", access=policy.public, body=SignIn, reply=_SESSION)
async def sign_in(call: Call) -> web.Response:
    """Sign a browser in, with a session that stands for the token."""
    credentials.refuse_other_pages(call.request)
    secret = (await call.struct(SignIn, _BODY_BYTES)).token.strip()
    await call.gateway.follower.check()
    call.who = credentials.token_holder(secret, call.gateway)
    response = _told(call, signed_in=True, **whoami_document(call, call.who))
    await sessions.start(call, response, call.who.name, digest_of(secret))
    return response


@routes.read("/session", methods="DELETE", access=policy.public, reply=_SESSION)
async def sign_out(call: Call) -> web.Response:
    """End the caller's session, on every gateway."""
    credentials.refuse_other_pages(call.request)
    await call.gateway.follower.check()
    if call.gateway.follower.state is State.AWAY:
        raise call.gateway.follower.outage()  # The session may be one that it has not heard of.
    shown = credentials.token_shown(call.request)[1]
    await sessions.end(call, credentials.cookie_secret(call.request))
    await sessions.end(call, shown)
    return _without_cookie(call)


@routes.read(
    "/session/login", methods="POST", access=policy.signed_in, body=Login, reply=_CONFIRMED
)
async def confirm_login(call: Call) -> web.Response:
    """Let the secret whose SHA-256 is key act as the caller, until the caller's session expires."""
    key, gateway = (await call.struct(Login, _BODY_BYTES)).key, call.gateway
    await gateway.follower.check()
    name = credentials.identify(call.request, gateway).name
    session = gateway.keyring.sessions.get(digest_of(credentials.cookie_secret(call.request) or ""))
    if session is None or session.name != name:
        raise Conflict("only a browser that has signed in can confirm a login")
    await gateway.keyring.stored_sessions.start(key, session)
    await gateway.audit.record(name, "session.start", name, by="login", address=call.request.remote)
    return reply(call, {"confirmed": True}, headers=sessions.NOT_KEPT)


@routes.read("/session/login", _KEY, access=policy.public, reply=_CONFIRMED)
async def read_login(call: Call) -> web.Response:
    """Whether a browser has confirmed that login."""
    await call.gateway.follower.check()
    confirmed = call.text("key") in call.gateway.keyring.sessions
    return reply(call, {"confirmed": confirmed}, headers=sessions.NOT_KEPT)


def _has_dead_cookie(call: Call) -> bool:
    secret, gateway = credentials.cookie_secret(call.request), call.gateway
    if secret is None or gateway.keyring.access_version is None:
        return False
    return credentials.session_holder(secret, gateway) is None


def _state(call: Call, request: web.Request) -> web.Response:
    try:
        call.who = credentials.identify(request, call.gateway)
    except Unauthenticated as error:
        is_shown = "Authorization" in request.headers or "X-Authentication" in request.headers
        if is_shown and request.method != "DELETE":
            call.gateway.counters.count_refusal(error.status)
        return _told(call, signed_in=False)
    except KvclassError as error:  # No token would help.
        return _told(call, signed_in=False, detail=error.detail)
    return _told(call, signed_in=True, **whoami_document(call, call.who))


def _told(call: Call, **state: object) -> web.Response:
    if call.gateway.config.oidc:
        state["oidc"] = True
    if refusal := call.request.cookies.get(sessions.REFUSAL_COOKIE):
        state["refusal"] = unquote(quote(refusal, safe="%", errors="replace"))
    return reply(call, state, headers=sessions.NOT_KEPT)


def _without_cookie(call: Call) -> web.Response:
    """Removes the cookie, and says who the caller is from then on."""
    headers = call.request.headers.copy()
    headers.popall("Cookie", None)
    response = _state(call, call.request.clone(headers=headers))
    sessions.set_cookie(call, response, "")
    return response
