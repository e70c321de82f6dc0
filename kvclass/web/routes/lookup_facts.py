"""The facts that a lookup brings. The host is classified by them, or the lookup fails."""

from typing import NamedTuple

from kvclass.errors import Conflict, Forbidden, KvclassError, OutcomeUnknown, Unavailable, some
from kvclass.facts.reading import Upload
from kvclass.model import limits
from kvclass.web.body_limits import let_go
from kvclass.web.http.call import Call
from kvclass.web.http.outages import as_told_to
from kvclass.web.routes.facts import parse_upload, require_sender, store_upload
from kvclass.web.routes.puppet_files import body_reader


class SentFacts(NamedTuple):
    unstored: Upload | None  # What the answer must be worked out from.
    body: bytes = b""


async def take_facts(call: Call) -> SentFacts:
    """Stores them, if the store takes them."""
    name, read = call.node_id, body_reader(call)
    try:
        body = await call.raw_body(limits.FACTS_BYTES)
        upload = await parse_upload(call, read, body)
    except KvclassError as error:
        if _answer_rests_on_facts(call):
            raise
        _warn(call, error)
        return SentFacts(None)
    if not (upload.facts or upload.trusted):
        return SentFacts(None, body)
    try:
        require_sender(call, name, upload)
    except Forbidden as error:
        if _answer_rests_on_facts(call) and await _would_move(call, upload):
            raise
        _warn(call, error)
        return SentFacts(None, body)
    if call.flag("signed") and not upload.trusted:
        await _refuse_without_trusted(call, upload)
    if call.dry_run or not upload.facts:
        return SentFacts(upload, body)
    try:
        await store_upload(call, name, upload, in_lookup=True)
    except KvclassError as error:
        _warn(call, error)
        return SentFacts(upload, body)
    return SentFacts(None, body)


def _answer_rests_on_facts(call: Call) -> bool:
    replica = call.gateway.follower.replica
    return replica is None or call.gateway.rules.rules(replica).uses("fact", "trusted")


async def _refuse_without_trusted(call: Call, upload: Upload) -> None:
    """The host has trusted facts, so an answer without them may be a wrong one."""
    gateway, name = call.gateway, call.node_id
    try:
        rules = gateway.rules.rules(await gateway.follower.current())
        if not rules.uses("trusted"):
            return
        stored = await gateway.store.facts.read(name)
    except Unavailable:
        return  # Only a known host is answered then, and its undecided rules stay as they were.
    if stored and stored.trusted:
        return
    if groups := await rules.undecided(name, upload.over(stored.blob if stored else None)):
        raise Conflict(
            f"the certificate of {name} was not found, and its trusted facts decide whether it is "
            f"in {some(groups)}; give this server a current copy of the CA's signed/ folder, and "
            "name its parent in kvclass-enc's --cadir"
        )


async def _would_move(call: Call, upload: Upload) -> bool:
    _, by_stored = await call.gateway.rules.as_matched(call.node_id)
    _, by_sent = await call.gateway.rules.as_matched(call.node_id, upload)
    return by_stored.matched != by_sent.matched


def _warn(call: Call, error: KvclassError) -> None:
    fate = "may not be stored" if isinstance(error, OutcomeUnknown) else "were not stored"
    call.warnings.append(f"the facts {fate}: {as_told_to(call.who, error).detail}")
    let_go(error)
