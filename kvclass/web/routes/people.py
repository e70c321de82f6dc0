"""/person, and signing a person in through the OpenID Connect provider."""

import asyncio
import importlib
import logging
import time
import unicodedata
from operator import itemgetter
from urllib.parse import quote, unquote

import msgspec
from aiohttp import web

from kvclass.access.group_scopes import scopes_of
from kvclass.access.scopes import PERSON
from kvclass.errors import Forbidden, KvclassError, NotFound, Unauthenticated
from kvclass.fleet.keyring import Keyring
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.sessions import Person
from kvclass.store.tokens import digest_of
from kvclass.web.access import policy, sessions
from kvclass.web.access.auditing import audited
from kvclass.web.config import OidcConfig
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written

log = logging.getLogger(__name__)

routes = Routes(Param("person", "", NAME, example="person:ops@example.com"))

_CALLBACK = "/session/callback"
_CONSOLE = "../ui/"  # Relative, since a proxy may serve the gateway under a prefix.
_ATTEMPT_COOKIE = "kvclass_attempt"
_ATTEMPT_SECONDS = 600
_LONGEST_PAGE = 1000


@routes.read(
    "/person",
    *params.PAGING,
    reply=[{"name": str, "scope": [str], "signed_in": str, "sessions": COUNT}],
    formats="json yaml csv",
)
async def list_people(call: Call) -> web.Response:
    """List the people who have signed in, with the scopes that they got the last time."""
    await call.current()
    keyring, now = call.gateway.keyring, time.time()
    live = [session.name for session in keyring.sessions.values() if session.expires > now]
    rows: list[Document] = [
        {"name": name, "scope": list(person.scope), "signed_in": time_text(person.signed_in)}
        | {"sessions": live.count(name)}
        for name, person in sorted(keyring.people.items())
    ]
    shown, headers = page(call, rows, itemgetter("name"))
    columns = ("name", "scope", "signed_in", "sessions")
    return await table_reply(call, columns, shown, headers=headers)


@routes.write("DELETE", "/person/{person}")
async def revoke_person(call: Call) -> web.Response:
    """End a person's sessions, and take their scopes until they sign in again."""
    result, keyring = await without_revision(call), call.gateway.keyring
    name = PERSON + call.request.match_info["person"].removeprefix(PERSON)
    if name not in keyring.people:
        raise NotFound("nobody of that name has signed in")
    if not call.dry_run:
        person = msgspec.structs.replace(keyring.people[name], scope=())
        await keyring.stored_sessions.put_person(name, person)
    await audited(call, "person.revoke", name)
    call.warnings += (
        f"{name} has seen the secret of the token {token}, which still works"
        for token in sorted({holder.name for holder in keyring.holders if name in holder.people})
    )
    return written(call, result)


@routes.read(
    "/session/oidc",
    Param("page", "The page of the console to come back to", example="/classes"),
    access=policy.public,
    media={"text/plain": str},
    status=303,
)
async def begin_sign_in(call: Call) -> web.Response:
    """Send a browser to the sign-in provider."""
    config = await _provider(call)
    from kvclass.web.access import oidc

    attempt, back = oidc.Attempt.new(), quote(call.text("page") or "", safe="", errors="replace")
    back = back if len(back) <= _LONGEST_PAGE else ""
    try:
        response = _redirect(await oidc.authorization_url(config, attempt, _callback(call, config)))
    except KvclassError as error:
        return _refused(call, error, back)
    # Lax, since the way back from the provider is a navigation from another site.
    response.set_cookie(
        _ATTEMPT_COOKIE,
        ".".join((*attempt, back)),
        max_age=_ATTEMPT_SECONDS,
        httponly=True,
        samesite="Lax",
        secure=call.is_secure,
    )
    return response


@routes.read(
    _CALLBACK,
    *(Param(name, "From the provider") for name in ("code", "state", "iss", "error")),
    access=policy.public,
    media={"text/plain": str},
    status=303,
    any_query=True,
)
async def finish_sign_in(call: Call) -> web.Response:
    """Where the sign-in provider sends the browser back to."""
    config = await _provider(call)
    from kvclass.web.access import oidc

    *kept, back = call.request.cookies.get(_ATTEMPT_COOKIE, "").split(".", 3)
    try:
        if len(kept) != 3 or not kept[0] or call.text("state") != kept[0]:
            raise Unauthenticated(
                "this browser did not begin that sign-in, or took over 10 minutes (wrong state)"
            )
        if call.text("iss") not in (None, config.issuer):
            raise Unauthenticated("the answer comes from another issuer")
        if not (code := call.text("code")):
            raise Unauthenticated(f"the provider refuses the sign-in: {call.text('error')!s:.100}")
        claims = await oidc.claims_for(config, oidc.Attempt(*kept), _callback(call, config), code)
        response = _to_console(back)
        await sessions.start(call, response, await _admit(call, config, claims))
    except KvclassError as error:
        response = _refused(call, error, back)
    response.del_cookie(_ATTEMPT_COOKIE)
    return response


async def _provider(call: Call) -> OidcConfig:
    if call.gateway.config.oidc is None:
        raise NotFound("this gateway has no sign-in provider; see serve --oidc-issuer")
    # Slow to import, which must hold up neither a start nor lookups.
    await asyncio.to_thread(importlib.import_module, "kvclass.web.access.oidc")
    return call.gateway.config.oidc


async def _admit(call: Call, config: OidcConfig, claims: Document) -> str:
    """Stores the scopes that the person's groups give now, for all of their sessions."""
    await call.current()
    keyring, subject = call.gateway.keyring, f"{config.issuer} {claims['sub']}"
    name, groups = _name(keyring, subject, claims), claims.get(config.groups_claim)
    scopes = scopes_of(groups if isinstance(groups, list) else [groups], config.grants)
    if scopes or name in keyring.people:
        await keyring.stored_sessions.put_person(name, Person(subject, scopes, time.time()))
    if not scopes:
        await call.gateway.audit.record(name, "session.refuse", name, groups=groups)
        lack = "is in no group that has a scope here"
        if groups is None:
            lack = f"has no claim {config.groups_claim!r} from the provider"
        raise Forbidden(f"{name.removeprefix(PERSON)} {lack}; ask an admin of kvclass")
    return name


def _name(keyring: Keyring, subject: str, claims: Document) -> str:
    """It is given once: with a new one, a person could approve what they had proposed."""
    for name, person in keyring.people.items():
        if person.subject == subject:
            return name
    email = claims.get("email") if claims.get("email_verified") is True else None
    given = email or claims.get("preferred_username") or claims["sub"]
    name = names.plain_name(f"{PERSON}{given!s:.100}", "your name")
    is_taken = name in keyring.people or name in keyring.tokens
    # People often choose their own user name, which must not pass for an address or a suffix.
    is_lookalike = not email and not {"@", "~"}.isdisjoint(unicodedata.normalize("NFKC", name))
    return f"{name}~{digest_of(subject)[:8]}" if is_taken or is_lookalike else name


def _callback(call: Call, config: OidcConfig) -> str:
    return (config.public_url.rstrip("/") or call.origin) + _CALLBACK


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, text="", headers={"Location": location, **sessions.NOT_KEPT})


def _to_console(back: str) -> web.Response:
    return _redirect(f"{_CONSOLE}#{quote(unquote(back), safe='/?&=:,%', errors='replace')}")


def _refused(call: Call, error: KvclassError, back: str) -> web.Response:
    log.warning("a sign-in failed: %r", error.detail)
    call.gateway.counters.count_refusal(error.status)
    response, reason = _to_console(back), quote(error.detail[:300], safe="", errors="replace")
    response.set_cookie(sessions.REFUSAL_COOKIE, reason, max_age=60, httponly=True)
    return response
