"""A host's classification: from the gateway, or while that is away, its last answer."""

from __future__ import annotations

from kvclass.host.cache import Cache
from kvclass.host.connection import Reply
from kvclass.host.failures import Refused, Unreachable, is_unclassified
from kvclass.host.last_answers import STORE_HEADER, LastAnswers
from kvclass.host.transport import LookupConnection


class Form:
    """A kind of answer: how to ask for it, and how to know one."""

    key: str  # Keeps its copies apart from those of other forms.
    media_type: str

    def path(self, name: str) -> str:
        raise NotImplementedError

    def ask(self, gateway: LookupConnection, name: str) -> Reply:
        return gateway.get(self.path(name), self.media_type)

    def is_classification(self, body: bytes) -> bool:
        raise NotImplementedError


def look_up(
    gateway: LookupConnection, cache: Cache, form: Form, name: str, notes: list[str]
) -> bytes:
    """Adds to `notes` what the operator should hear of, whether or not it raises Failure."""
    answers = LastAnswers(cache, gateway.url)
    try:
        reply = form.ask(gateway, name)
        if reply.status >= 500:
            raise Unreachable(describe_reply(gateway, reply))
        if reply.status == 200 and not form.is_classification(reply.body):
            raise Unreachable(f"{gateway.url} sent something that is not a classification")
    except Unreachable as outage:
        return _last_answer(answers, form, name, outage, notes)

    mark = reply.headers.get(STORE_HEADER, "")
    try:
        if reply.status == 200:
            answers.keep(form.key, name, reply.body, mark)
        elif is_unclassified(reply.status, reply.body) and not answers.drop(form.key, name, mark):
            notes.append(f"the cached answer for {name} is kept, since another store gave it")
    except OSError as error:
        notes.append(f"cannot update the cache in {cache.folder}: {error.strerror or error}")
    if reply.status != 200:
        raise Refused(describe_reply(gateway, reply))
    if reply.headers.get("x-kvclass-stale") == "true":
        notes.append(f"the answer for {name} may be stale: the gateway cannot reach its store")
    if warning := reply.headers.get("x-kvclass-warning"):
        notes.append(warning)
    return reply.body


def _last_answer(
    answers: LastAnswers, form: Form, name: str, outage: Unreachable, notes: list[str]
) -> bytes:
    try:
        answer, age = answers.read(form.key, name)
    except FileNotFoundError:
        folder = answers.cache.folder
        raise Unreachable(f"{outage}; no answer for {name} is cached in {folder}") from None
    except OSError as error:
        raise Unreachable(f"{outage}; cannot use the cache: {error}") from None
    notes.append(f"{outage}; using the cached answer for {name}, {_duration(age)} old")
    return answer


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.1f} seconds"


def describe_reply(gateway: LookupConnection, reply: Reply) -> str:
    import json

    try:
        detail = f": {json.loads(reply.body)['detail']!s:.500}"
    except (ValueError, KeyError, TypeError, RecursionError):
        location = reply.headers.get("location")
        detail = f", a redirect to {location:.200}" if location else ""
    return f"{gateway.url} answered {reply.status}{detail}"
