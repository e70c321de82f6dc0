"""/session: a browser's sign-in. The cookie holds the token, so gateways keep nothing."""

from typing import Annotated
from urllib.parse import quote

from aiohttp import web

from kvclass.access.scopes import Principal
from kvclass.errors import Invalid, KvclassError, Unauthenticated
from kvclass.formats.structs import Body, told
from kvclass.web.access import credentials, policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.schemas import OPTIONAL_TEXT, Schema
from kvclass.web.routes.tokens import whoami_document
from kvclass.web.routing import Routes

_SESSION = Schema({
    "signed_in": bool, "name?": str, "scope?": [str], "expires?": OPTIONAL_TEXT,
    "max_affected?": int | None, "open?": bool, "detail?": str,
}, name="Session")  # fmt: skip

routes = Routes()

_BODY_BYTES = 2048
_NOT_KEPT = {"Cache-Control": "no-store"}


class SignIn(Body):
    what = "a sign-in"
    token: Annotated[str, told("the secret of a token")]

    def __post_init__(self) -> None:
        if not self.token.strip():
            raise Invalid("a sign-in needs token, the secret of a token")


@routes.read("/session", access=policy.public, reply=_SESSION)
async def read_session(call: Call) -> web.Response:
    """Whether the caller is signed in, and as whom."""
    await call.gateway.follower.check()
    if _has_dead_cookie(call):
        return _without_cookie(call)  # Left in place, it would hide a client certificate.
    return _state(call, call.request)


@routes.read("/session", methods="POST", access=policy.public, body=SignIn, reply=_SESSION)
async def sign_in(call: Call) -> web.Response:
    """Sign a browser in, by setting a cookie that stands for the token."""
    credentials.refuse_other_pages(call.request)
    secret = (await call.struct(SignIn, _BODY_BYTES)).token.strip()
    await call.gateway.follower.check()
    response = _signed_in(call, credentials.holder_of(secret, call.gateway))
    _set_cookie(call, response, secret)
    return response


@routes.read("/session", methods="DELETE", access=policy.public, reply=_SESSION)
async def sign_out(call: Call) -> web.Response:
    """Sign a browser out, by removing its cookie."""
    credentials.refuse_other_pages(call.request)
    await call.gateway.follower.check()
    return _without_cookie(call)


def _has_dead_cookie(call: Call) -> bool:
    secret, keyring = credentials.cookie_secret(call.request), call.gateway.keyring
    return (
        secret is not None and keyring.access_version is not None and not keyring.holder_of(secret)
    )


def _state(call: Call, request: web.Request) -> web.Response:
    try:
        return _signed_in(call, credentials.identify(request, call.gateway))
    except Unauthenticated:
        return reply(call, {"signed_in": False}, headers=_NOT_KEPT)
    except KvclassError as error:  # No token would help.
        return reply(call, {"signed_in": False, "detail": error.detail}, headers=_NOT_KEPT)


def _signed_in(call: Call, who: Principal) -> web.Response:
    return reply(call, {"signed_in": True, **whoami_document(call, who)}, headers=_NOT_KEPT)


def _without_cookie(call: Call) -> web.Response:
    """Removes the cookie, and says who the caller is from then on."""
    headers = call.request.headers.copy()
    headers.popall("Cookie", None)
    response = _state(call, call.request.clone(headers=headers))
    _set_cookie(call, response, "")
    return response


def _set_cookie(call: Call, response: web.Response, secret: str) -> None:
    response.set_cookie(
        credentials.COOKIE,
        quote(secret, safe=""),
        max_age=None if secret else 0,
        httponly=True,
        samesite="Strict",
        secure=call.is_secure,
    )
