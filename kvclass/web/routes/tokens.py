"""/token, /whoami and /freeze."""

import time
from operator import itemgetter
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from kvclass.access.scopes import Principal, checked_name, checked_scopes
from kvclass.errors import Conflict, Forbidden, Invalid, NotFound
from kvclass.formats.structs import Body, Name, told
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.model.times import age_seconds, parse_time, time_text
from kvclass.web.access import policy
from kvclass.web.access.auditing import audited
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import NAME, OPTIONAL_TEXT, Schema
from kvclass.web.routing import Routes
from kvclass.web.writes import options_of, without_revision, written

routes = Routes(Param("token", "", NAME, example="billing"))

_COLUMNS = ("name", "scope", "expires", "max_affected", "created", "created_by", "last_used")
_MOST_SCOPES = 256
_NAMED = Param("name", "The token's name", NAME, required=True, example="billing")
_LONGEST_OVERLAP = 365 * 86_400
_LATEST_EXPIRY = 253_402_214_400  # The year 9999.


class NewToken(Body):
    what = "a token"
    name: Name
    scope: list[str]
    expires: Annotated[str | None, told("a time, or a span such as 90d")] = None
    max_affected: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None

    def holder(self, maker: Principal) -> Principal:
        if len(self.scope) > _MOST_SCOPES:
            raise Invalid(f"{len(self.scope)} scopes are over the limit of {_MOST_SCOPES}")
        name, scopes = checked_name(self.name), checked_scopes(self.scope)
        return Principal(name, scopes, self.max_affected, _expiry(self.expires), maker.people)


class Rotation(Body):
    what = "a rotation"
    overlap: Annotated[str, told("a span such as 48h")] = "0s"
    expires: Annotated[str | None, told("a time, or a span such as 90d")] = None


_HOLDER = {
    "name": str,
    "scope": [str],
    "expires": OPTIONAL_TEXT,
    "max_affected": Schema(type=["integer", "null"]),
}


@routes.read("/whoami", access=policy.signed_in, reply={**_HOLDER, "open": bool})
async def who_am_i(call: Call) -> web.Response:
    """The caller's name and scopes."""
    return reply(call, whoami_document(call, call.who))


def whoami_document(call: Call, who: Principal) -> Document:
    return {**_holder(who), "open": not call.gateway.keyring.closed}


@routes.read(
    "/token",
    *params.PAGING,
    reply=[
        {
            **_HOLDER,
            "created": str,
            "created_by": str,
            "last_used": OPTIONAL_TEXT,
            "overlap_ends": OPTIONAL_TEXT,
        }
    ],
    formats="json yaml csv",
)
async def list_tokens(call: Call) -> web.Response:
    """List tokens, without their secrets."""
    used, now = await call.gateway.token_use.times(), time.time()
    await call.current()
    rows = [
        _holder(token.principal(name))
        | {"created": time_text(token.created), "created_by": token.created_by}
        # What is noted may be of an earlier token of this name.
        | {"last_used": time_text(used[name]) if used.get(name, 0) >= token.created else None}
        | {"overlap_ends": time_text(token.former_expires) if token.former_expires > now else None}
        for name, token in sorted(call.gateway.keyring.tokens.items())
    ]
    shown, headers = page(call, rows, itemgetter("name"))
    return await table_reply(call, _COLUMNS, shown, headers=headers)


@routes.write("POST", "/token", body=NewToken, status=201)
async def create_token(call: Call) -> web.Response:
    """Create a token, whose secret is shown only in this reply."""
    holder = (await call.struct(NewToken)).holder(call.who)
    result, keyring = await without_revision(call), call.gateway.keyring
    if not keyring.closed and not (holder.is_admin and holder.expires is None):
        raise Invalid("the first token closes the gateway, so it must be admin and not expire")
    _hold_to_own_limit(call, holder)
    if holder.name in (".", ".."):
        raise Invalid(f"a token named {holder.name!r} could not be revoked; choose another name")
    if holder.name in keyring.tokens:
        raise Conflict(f"there is already a token named {holder.name!r}; revoke it first")
    shown = _holder(holder)
    if not call.dry_run:
        shown["token"] = await keyring.stored.create(holder, call.who.name)
    await audited(call, "token.create", holder.name, **_terms(holder))
    return written(call, result, created=True, headers={"Cache-Control": "no-store"}, **shown)


@routes.write("POST", "/token/{token}/rotate", optional_body=Rotation)
async def rotate_token(call: Call) -> web.Response:
    """Give a token a new secret; the old one works until the overlap ends."""
    given = await call.struct(Rotation, optional=True)
    overlap, expires = age_seconds(given.overlap), _expiry(given.expires)
    if overlap is None or overlap > _LONGEST_OVERLAP:
        raise Invalid("overlap must be a span such as 48h, and at most 365d")
    result, keyring = await without_revision(call), call.gateway.keyring
    name = call.request.match_info["token"]
    if (old := keyring.tokens.get(name)) is None:
        raise NotFound("there is no token of that name")
    was, now = old.principal(name), time.time()
    people = tuple(dict.fromkeys(was.people + call.who.people))
    holder = Principal(name, was.scopes, was.max_affected, expires or was.expires, people)
    _hold_to_own_limit(call, holder)
    if holder.has_expired:
        raise Invalid(f"the token {name!r} has expired, so it needs a new expiry as well")
    if old.former_expires > now:
        call.warnings.append("the secret from before the last rotation stops working now")
    ends = min(now + overlap, was.expires or now + overlap) if overlap else 0
    terms = _terms(holder) | {"overlap_ends": time_text(ends) if ends else None}
    shown: Document = {"name": name, **terms}
    if not call.dry_run:
        shown["token"] = await keyring.stored.rotate(old, holder, ends, call.who.name)
    await audited(call, "token.rotate", name, **terms)
    return written(call, result, headers={"Cache-Control": "no-store"}, **shown)


@routes.write("DELETE", "/token/{token}")
@routes.write(
    "DELETE", "/token", _NAMED, summary="Revoke a token, also one whose name fits no path"
)
async def revoke_token(call: Call) -> web.Response:
    """Revoke a token on every gateway."""
    given = call.request.match_info.get("token") or call.text("name") or ""
    result, keyring = await without_revision(call), call.gateway.keyring
    name = names.plain_name(given, "a token's name")
    if not (name in keyring.tokens if call.dry_run else await keyring.stored.revoke(name)):
        raise NotFound("there is no token of that name")
    await audited(call, "token.revoke", name)
    others = (token.principal(other) for other, token in keyring.tokens.items() if other != name)
    if not any(holder.is_admin and not holder.has_expired for holder in others):
        call.warnings.append("no admin token is left; `kvclass token recover` makes one in Redis")
    return written(call, result)


@routes.read(
    "/freeze",
    access=policy.signed_in,
    reply={"frozen": bool, "since?": str, "actor?": str, "comment?": str},
)
async def read_freeze(call: Call) -> web.Response:
    """Whether the store is frozen, since when and why."""
    await call.current()
    freeze = call.gateway.keyring.freeze
    return reply(call, {"frozen": freeze is not None, **(freeze or {})})


@routes.write("PUT POST", "/freeze")
@routes.write("DELETE", "/freeze", summary="Lift the freeze")
async def set_freeze(call: Call) -> web.Response:
    """Freeze the store: only admins write, and rules move no host."""
    comment, keyring = options_of(call).comment, call.gateway.keyring
    result, freezing = await without_revision(call), call.request.method != "DELETE"
    freeze = {"since": time_text(time.time()), "actor": call.who.name, "comment": comment}
    changed = freezing != (keyring.freeze is not None)
    if not call.dry_run:
        changed = await keyring.stored.set_freeze(freeze if freezing else None)
        if changed:
            await audited(call, "freeze.set" if freezing else "freeze.lift")
        if not freezing:
            await call.gateway.writer.settle_rules(result, tell_cause=True)
            call.warnings += result.warnings
    if freezing and not keyring.closed:
        call.warnings.append(
            "this gateway is open, so whoever can write is an admin, and still may"
        )
    result.changed = changed
    return written(call, result, frozen=freezing)


def _hold_to_own_limit(call: Call, holder: Principal) -> None:
    most = call.who.max_affected
    if most is not None and (holder.max_affected is None or holder.max_affected > most):
        raise Forbidden(
            f"a token made by {call.who.name} needs a max_affected of {most} or less; "
            "more needs the scope admin on a token with no such limit"
        )


def _holder(who: Principal) -> Document:
    return {"name": who.name, **_terms(who)}


def _terms(who: Principal) -> Document:
    return {
        "scope": list(who.scopes),
        "expires": who.expires and time_text(who.expires),
        "max_affected": who.max_affected,
    }


def _expiry(given: str | None) -> float | None:
    if given is None:
        return None
    age = age_seconds(given)
    expires = parse_time(given, "expires") if age is None else time.time() + age
    if not time.time() < expires < _LATEST_EXPIRY:
        raise Invalid("expires must be a time in the future, or a span such as 90d")
    return expires
