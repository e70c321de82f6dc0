"""Between HTTP and `changes/`: a write's actor and options, and its reply."""

from collections.abc import Mapping

import msgspec
from aiohttp import web

from kvclass.changes.base import Actor, Change, Options, Result
from kvclass.changes.writer import MOST_WARNINGS
from kvclass.errors import Invalid, OverLimit
from kvclass.history.preview import nothing
from kvclass.model import limits, values
from kvclass.model.changes import NOT_WHOLE, is_id
from kvclass.model.nodes import Document
from kvclass.pending.sending import send
from kvclass.pending.terms import Terms
from kvclass.web.access.credentials import identify
from kvclass.web.http.call import Call
from kvclass.web.http.replies import etags_in, reply, wants_yaml
from kvclass.web.openapi.params import ROLLOUT_OPTIONS

_NO_TERMS = Terms()


def options_of(call: Call) -> Options:
    headers = call.request.headers
    if not (call.request.query_string or "If-Match" in headers or "If-None-Match" in headers):
        return Options(dry_run=call.dry_run, max_affected=call.max_affected)
    wants_yaml(call)  # A bad format must be refused before the write, not after.
    examples = call.number("examples")
    options = Options(
        comment=_note_text(call, "comment"),
        change_id=_note_text(call, "change_id"),
        force=call.flag("force"),
        unchecked=call.flag("unchecked"),
        override=call.flag("override"),
        dry_run=call.dry_run,
        max_affected=call.max_affected,
        if_effect=call.text("if_effect"),
        if_match=etags_in(headers.get("If-Match")),
        if_none_match=etags_in(headers.get("If-None-Match")),
    )
    if is_id(options.change_id):
        raise Invalid("a change_id of that form is the gateway's own; choose another")
    return options if examples is None else msgspec.structs.replace(options, examples=examples)


def _terms_of(call: Call) -> Terms:
    terms = Terms.read(call.flag("propose"), call.text("start"), call.text("until"))
    query = call.request.query
    given = {it.name: call.text(it.name) for it in ROLLOUT_OPTIONS if it.name in query}
    return terms.in_stages(given) if given else terms


async def submit(call: Call, change: Change) -> Result:
    async def confirm() -> None:
        identify(call.request, call.gateway)  # It may have been revoked while the body came.

    actor = Actor(call.who, confirm, is_up_to_date=call.is_fresh)
    call.is_fresh = False
    terms = _terms_of(call) if call.request.query_string else _NO_TERMS
    result = await send(call.gateway, actor, change, options_of(call), terms)
    call.revision = result.position.revision
    call.warnings += result.warnings
    return result


async def without_revision(call: Call) -> Result:
    """Begins a write of what is no declaration, such as a token. Read the body first."""
    options_of(call)
    replica = await call.current()
    identify(call.request, call.gateway)  # It may have been revoked while the body came.
    return Result(replica.position, effect=nothing(replica.graph) if call.dry_run else None)


def written(
    call: Call,
    result: Result,
    *fields: str,
    created: bool = False,
    headers: Mapping[str, str] | None = None,
    subject: Mapping[str, object] | None = None,
    **members: object,
) -> web.Response:
    """The reply of every write. It also has those `fields` of the result, and `members`.

    `subject` gives more members, whose names may be those of these parameters.
    """
    members |= subject or {}
    warnings = call.warnings[:MOST_WARNINGS]
    if len(call.warnings) > MOST_WARNINGS:
        warnings.append(f"only the first {MOST_WARNINGS} warnings are shown")
    document: Document = {
        "revision": result.position.revision,
        "changed": result.changed,
        "warning": warnings,
        **{name: getattr(result, name) for name in fields},
    }
    if call.dry_run:
        assert result.effect
        if result.stages:
            document["stages"] = result.stages
        if result.needs_approval:
            document["needs_approval"] = result.needs_approval
        return reply(call, document | {"dry_run": True} | result.effect.document() | members)
    if result.effect:
        document["affected"] = len(result.effect.affected)
    if result.moved is not None:
        document["moved"] = result.moved
    if result.change_id:
        document |= {key: getattr(result, key) for key in ("change_id", "state", "affected")}
    if result.state in NOT_WHOLE:
        return reply(call, document | members, 202, {"Location": change_url(call, result)})
    return reply(call, document | members, 201 if created else 200, headers)


def change_url(call: Call, result: Result) -> str:
    return f"{call.origin}/change/{result.change_id}"


def _note_text(call: Call, name: str) -> str:
    text = call.text(name) or ""
    values.check(text, name)
    if len(text.encode()) > limits.COMMENT_BYTES:
        raise OverLimit(f"{name} is over the limit of {limits.COMMENT_BYTES} bytes")
    return text
