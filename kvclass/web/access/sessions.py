"""Starts and ends the session of a browser."""

import secrets
import time

from aiohttp import web

from kvclass.host.tokens import SESSION_PREFIX
from kvclass.store.sessions import Session
from kvclass.store.tokens import digest_of
from kvclass.web.access import credentials
from kvclass.web.http.call import Call

SESSION_SECONDS = 12 * 3600
NOT_KEPT = {"Cache-Control": "no-store"}
# Carries the reason of a failed sign-in from the provider's callback to the console.
REFUSAL_COOKIE = "kvclass_refusal"


async def start(call: Call, response: web.Response, name: str, token: str = "") -> None:
    """In place of the browser's present one. `token` is the digest of a pasted token."""
    gateway, secret = call.gateway, SESSION_PREFIX + secrets.token_urlsafe(32)
    await end(call, credentials.cookie_secret(call.request))
    session = Session(name, time.time() + SESSION_SECONDS, token)
    await gateway.keyring.stored_sessions.start(digest_of(secret), session)
    by = "token" if token else "provider"
    await gateway.audit.record(name, "session.start", name, by=by, address=call.request.remote)
    await gateway.follower.check()  # A lookup may be judged before its own round.
    set_cookie(call, response, secret)


async def end(call: Call, secret: str | None) -> None:
    gateway = call.gateway
    if secret and (session := gateway.keyring.sessions.get(digest := digest_of(secret))):
        await gateway.keyring.stored_sessions.end(digest)
        await gateway.audit.record(session.name, "session.end", session.name)
        await gateway.follower.check()


def set_cookie(call: Call, response: web.Response, secret: str) -> None:
    response.set_cookie(
        credentials.COOKIE,
        secret,
        max_age=None if secret else 0,
        httponly=True,
        samesite="Strict",
        secure=call.is_secure,
    )
