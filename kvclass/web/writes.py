"""What all writes share: their options, guards, retries and reply."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import islice
from typing import NamedTuple, TypeVar

from aiohttp import web

from kvclass import limits, values
from kvclass.access.secrets import hidden_from, redacted_differences
from kvclass.errors import Outdated, OverLimit, TooManyAffected, Unavailable, some
from kvclass.fleet import past
from kvclass.fleet.advice import advice
from kvclass.fleet.preview import Preview, preview
from kvclass.fleet.replica import Replica
from kvclass.inheritance.graph import Graph
from kvclass.store.operations import Operation
from kvclass.store.records import Head, Note, Outcome
from kvclass.values import Json
from kvclass.web.access.credentials import identify
from kvclass.web.access.guard import authorise, rests_on_the_graph
from kvclass.web.access.narrowing import narrowed_differences
from kvclass.web.access.secret_writes import disguised, keeping_stored
from kvclass.web.call import Call
from kvclass.web.outages import as_told_to
from kvclass.web.replies import reply, wants_yaml

T = TypeVar("T")

_RETRY_SECONDS = 5
_MOST_WARNINGS = 100


class Write(NamedTuple):
    operation: Operation
    # The nodes that the operation was worked out from. It is worked out again if one changes.
    depends_on: tuple[str, ...] = ()


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Works a write out again, for a while, when what it rested on changes under it."""
    deadline, number = time.monotonic() + _RETRY_SECONDS, 0
    while True:
        try:
            return await attempt()
        except Outdated:
            if time.monotonic() > deadline:
                raise
            number += 1
            await asyncio.sleep(random.uniform(0, 0.002 * number))


async def commit(call: Call, prepare: Operation | Callable[[Replica], Write]) -> Outcome:
    note = note_of(call)

    async def attempt() -> Outcome:
        replica = await call.current()
        write = Write(prepare) if isinstance(prepare, Operation) else prepare(replica)
        versions = {name: replica.versions.get(name) for name in write.depends_on}
        return await commit_once(call, write.operation, versions, note)

    return await retrying(attempt)


async def commit_once(
    call: Call,
    operation: Operation,
    versions: Mapping[str, str | None],
    note: Note,
    *,
    rests_on_all: bool = False,
    since: Head | None = None,
) -> Outcome:
    store = call.gateway.store
    replica = call.gateway.follower.replica
    assert replica  # Every operation is worked out from it.
    identify(call.request, call.gateway)  # It may have been revoked while the body came.
    authorise(call.who, replica.graph, operation)
    rests_on_all = rests_on_all or rests_on_the_graph(call.who, operation)
    position = replica.position if rests_on_all else None
    given = operation
    operation, kept = keeping_stored(replica.graph, given)
    versions = {**{name: replica.versions.get(name) for name in kept}, **versions}
    if not call.dry_run and call.max_affected is None:
        outcome = await store.write(
            operation, note, versions=versions, position=position, since=since
        )
    else:
        planned = disguised(hidden_from(call.who, replica.graph), given)
        planned = operation if planned is given else keeping_stored(replica.graph, planned)[0]
        outcome = await store.plan(planned, note, versions=versions, position=position, since=since)
        await _judge_plan(call, operation, outcome)
        if not call.dry_run:
            counted = outcome
            outcome = await store.write(operation, note, position=counted.position)
            outcome.details["shown"] = counted.details["shown"]
    call.revision = outcome.position.revision
    if outcome.changed and operation.leaves_matching and not call.dry_run:
        await settle_rules(call, outcome)
    return outcome


async def settle_rules(call: Call, outcome: Outcome) -> None:
    """Waits until hosts are in the groups that they now match."""
    rules = call.gateway.rules
    moved = rules.moved
    try:
        if await rules.settle():
            await call.gateway.follower.current()
            outcome.details.setdefault("shown", {})["moved"] = rules.moved - moved
    except Unavailable as error:
        cause = as_told_to(call.who, error).detail
        call.warnings.append(f"hosts will follow the rules when the store is back: {cause}")


async def _judge_plan(call: Call, operation: Operation, outcome: Outcome) -> None:
    """Lua plans the write as it would make it, so a preview cannot tell another story."""
    store = call.gateway.store
    before = await past.graph_at(store, await call.current(), outcome.position.revision)
    after = before.copy()
    change = outcome.details.pop("change")
    impact = after.apply(change)
    if operation.leaves_matching:
        renames = {item["after"]: item["before"] for item in change if "renamed" in item}
        await call.gateway.rules.foresee(before, after, impact, renames)
    judge(call, outcome, await preview(before, after, impact), after)


def judge(call: Call, outcome: Outcome, effect: Preview, after: Graph) -> None:
    """Holds a write to `max_affected`, and notes in `outcome` what its reply is to show."""
    shown = redacted_differences(hidden_from(call.who, after), effect.difference)
    effect = effect._replace(difference=narrowed_differences(call.who, after, shown))
    most, affected = call.max_affected, len(effect.affected)
    if most is not None and affected > most:
        raise TooManyAffected(
            f"this would affect {affected:,} hosts, and max_affected is {most:,}: "
            + some([group["summary"] for group in effect.difference], 3, "; "),
            **effect.document(),
        )
    if call.dry_run:
        outcome.details.update(shown={"dry_run": True, **effect.document()}, graph=after)
    else:
        outcome.details["shown"] = {"affected": affected}


async def advise(call: Call, outcome: Outcome, node_ids: Iterable[str]) -> Replica | None:
    """Adds warnings about nodes just written. The write stands even if the store is now away."""
    replica, graph = None, outcome.details.get("graph")
    if graph is None:
        try:
            replica = await call.gateway.follower.current()
        except Unavailable:
            return None
        graph = replica.graph
    hidden = hidden_from(call.who, graph)
    call.warnings += islice(advice(graph, node_ids, hidden), _MOST_WARNINGS + 1)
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
        **outcome.details.get("shown", {}),
    }
    if call.dry_run:
        return reply(call, document)
    return reply(call, document, 201 if created else 200, headers)


def note_of(call: Call) -> Note:
    wants_yaml(call)  # A bad format must be refused before the write, not after.
    return Note(
        call.who.name, _note_text(call, "comment"), _note_text(call, "change_id"), call.who.is_admin
    )


def _note_text(call: Call, name: str) -> str:
    text = call.text(name) or ""
    values.check(text, name)
    if len(text.encode()) > limits.COMMENT_BYTES:
        raise OverLimit(f"{name} is over the limit of {limits.COMMENT_BYTES} bytes")
    return text
