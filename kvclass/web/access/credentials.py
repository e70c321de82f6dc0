"""Finds out who is asking. No message here repeats a credential."""

import base64
import functools
import ipaddress
import time
from urllib.parse import unquote, urlsplit

from aiohttp import web

from kvclass.access.scopes import LOCAL_ADMIN, Principal
from kvclass.errors import Forbidden, Unauthenticated
from kvclass.host.tokens import SESSION_PREFIX
from kvclass.store.tokens import digest_of
from kvclass.web.access.local_users import local_user
from kvclass.web.gateway import Gateway

COOKIE = "kvclass_session"
# Whom a page takes itself for. Another tab may have changed the cookie under it.
_SHOWN_AS = "X-Kvclass-As"
_ENDED = "the session has ended; sign in again"

_UNKNOWN_TOKEN = "the token is unknown, revoked or expired"
_OTHER_ORIGIN = "a page of another origin may not use this gateway"


def identify(request: web.Request, gateway: Gateway) -> Principal:
    keyring = gateway.keyring
    if keyring.access_version is None:
        raise gateway.follower.outage()
    if not keyring.closed:
        who = LOCAL_ADMIN if gateway.config.no_auth else local_user(request)
        if gateway.config.on_loopback:
            _refuse_web_pages(request)
        return who
    name, secret = token_shown(request)
    if secret is None:
        if "Cookie" in request.headers and (secret := cookie_secret(request)):
            refuse_other_pages(request)
            return _in_session(request, gateway, secret)
        if gateway.certificates and (holder := gateway.certificates.holder(request)):
            _refuse_other_origins(request)
            return holder
        raise Unauthenticated("this gateway needs a token, as in Authorization: Bearer TOKEN")
    holder = keyring.holder_of(secret)
    if holder is None or name not in (None, holder.name):
        is_session = secret.startswith(SESSION_PREFIX)
        raise Unauthenticated(f"{_ENDED} with kvclass login" if is_session else _UNKNOWN_TOKEN)
    if name is not None:  # A browser sends Basic credentials along by itself.
        _refuse_other_origins(request)
    gateway.token_use.noted[holder.name] = time.time()
    return holder


def _in_session(request: web.Request, gateway: Gateway, secret: str) -> Principal:
    holder = session_holder(secret, gateway)
    if holder is None:
        raise Unauthenticated(_ENDED)
    if _SHOWN_AS in request.headers and unquote(request.headers[_SHOWN_AS]) != holder.name:
        raise Unauthenticated("someone else has signed in since this page was loaded")
    gateway.token_use.noted[holder.name] = time.time()
    return holder


def session_holder(secret: str, gateway: Gateway) -> Principal | None:
    """A token is no cookie: signing out could not end it."""
    keyring = gateway.keyring
    return keyring.holder_of(secret) if digest_of(secret) in keyring.sessions else None


def token_holder(secret: str, gateway: Gateway) -> Principal:
    """A session is no token: it could be renewed for ever."""
    if gateway.keyring.access_version is None:
        raise gateway.follower.outage()
    holder = gateway.keyring.holder_of(secret)
    if holder is None or digest_of(secret) in gateway.keyring.sessions:
        raise Unauthenticated(_UNKNOWN_TOKEN)
    gateway.token_use.noted[holder.name] = time.time()
    return holder


def cookie_secret(request: web.Request) -> str | None:
    return request.cookies.get(COOKIE) or None


def refuse_other_pages(request: web.Request) -> None:
    """SameSite lets a cookie go to other ports and sibling hosts, and their GETs name no Origin."""
    _refuse_other_origins(request)
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise Forbidden(_OTHER_ORIGIN)


def token_shown(request: web.Request) -> tuple[str | None, str | None]:
    """Its name, where the form has one, and its secret."""
    given = request.headers.get("Authorization")
    if given is None:
        secret = request.headers.get("X-Authentication")
        if secret is None and request.path.startswith("/classifier-api/"):
            secret = request.query.get("token")
        return None, secret
    scheme, _, rest = given.partition(" ")
    if scheme.lower() == "bearer":
        return None, rest.strip()
    if scheme.lower() != "basic":
        raise Unauthenticated("Authorization must be Bearer or Basic")
    try:
        name, _, secret = base64.b64decode(rest.strip(), validate=True).decode().rpartition(":")
    except ValueError:
        raise Unauthenticated("the Basic credentials are not base64 of NAME:TOKEN") from None
    return name, secret


def _refuse_web_pages(request: web.Request) -> None:
    """Any page can send requests to loopback, also under a name of its own that resolves there."""
    host = request.headers.get("Host")
    if host is not None and not _is_local(host):
        raise Forbidden("an open gateway answers only as localhost; create a token to use a name")
    _refuse_other_origins(request)


@functools.lru_cache(maxsize=16)
def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return "@" not in host and (name == "localhost" or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False


def _refuse_other_origins(request: web.Request) -> None:
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
        raise Forbidden(_OTHER_ORIGIN)
