"""What all writes share: their options, guards, retries and reply."""

import asyncio
import random
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from aiohttp import web

from kvclass import limits, values
from kvclass.errors import Outdated, OverLimit, Unavailable
from kvclass.fleet.advice import advice
from kvclass.fleet.replica import Replica
from kvclass.store.operations import Operation
from kvclass.store.records import Note, Outcome
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.replies import reply, wants_yaml

_ATTEMPTS = 50
_MOST_WARNINGS = 100


class Write(NamedTuple):
    operation: Operation
    # The nodes that the operation was worked out from. It is worked out again if one changes.
    depends_on: tuple[str, ...] = ()


async def commit(call: Call, prepare: Operation | Callable[[Replica], Write]) -> Outcome:
    note = note_of(call)
    wants_yaml(call)  # A bad format must be refused before the write, not after.
    attempt = 0
    while True:
        replica = await call.current()
        write = Write(prepare) if isinstance(prepare, Operation) else prepare(replica)
        versions = {name: replica.versions.get(name) for name in write.depends_on}
        try:
            outcome = await call.gateway.store.write(write.operation, note, versions=versions)
        except Outdated:
            if (attempt := attempt + 1) == _ATTEMPTS:
                raise
            await asyncio.sleep(random.uniform(0, 0.002 * attempt))
        else:
            call.revision = outcome.position.revision
            return outcome


async def advise(call: Call, node_ids: Iterable[str]) -> Replica | None:
    """Adds warnings about nodes just written. The write stands even if the store is now away."""
    try:
        replica = await call.gateway.follower.current()
    except Unavailable:
        return None
    call.warnings += islice(advice(replica.graph, node_ids), _MOST_WARNINGS + 1)
    return replica


def written(
    call: Call,
    outcome: Outcome,
    *detail_keys: str,
    created: bool = False,
    headers: Mapping[str, str] | None = None,
) -> web.Response:
    warnings = call.warnings[:_MOST_WARNINGS]
    if len(call.warnings) > _MOST_WARNINGS:
        warnings.append(f"only the first {_MOST_WARNINGS} warnings are shown")
    document: dict[str, Json] = {
        "revision": outcome.position.revision,
        "changed": outcome.changed,
        "warning": warnings,
        **{key: outcome.details[key] for key in detail_keys},
    }
    return reply(call, document, 201 if created else 200, headers)


def note_of(call: Call) -> Note:
    return Note("", _note_text(call, "comment"), _note_text(call, "change_id"))


def _note_text(call: Call, name: str) -> str:
    text = call.text(name) or ""
    values.check(text, name)
    if len(text.encode()) > limits.COMMENT_BYTES:
        raise OverLimit(f"{name} is over the limit of {limits.COMMENT_BYTES} bytes")
    return text
