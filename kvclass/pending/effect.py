"""What an unfinished change would do to the fleet as it is now, with as many hosts as are asked."""

import msgspec

from kvclass.access.narrowing import narrowed_differences
from kvclass.access.scopes import Principal
from kvclass.access.secrets import redacted_differences
from kvclass.changes import staging
from kvclass.changes.base import Actor, Step
from kvclass.errors import Conflict
from kvclass.history.preview import Preview, nothing
from kvclass.model.changes import NOT_WHOLE
from kvclass.model.nodes import Document
from kvclass.pending.body import Body, followed
from kvclass.pending.terms import Services
from kvclass.store.changes import StoredChange


async def present(
    services: Services, who: Principal, stored: StoredChange, examples: int
) -> Document:
    """`stored` was read with its body."""
    if stored.state not in NOT_WHOLE:
        raise Conflict(f"the change {stored.change_id} is {stored.state}; history has what it did")
    graph = (await services.follower.current()).graph
    if stored.is_under_way:
        found = await staging.effect_of(graph, stored.change_id, examples)
    else:
        found = await _dry_run(services, stored, examples)
    sent = await services.changes.require(stored.change_id, "effect")
    secrets = graph.sensitive.union((sent.effect or {})["secrets"])
    shown = found.document()
    difference = redacted_differences(frozenset() if who.is_admin else secrets, shown["difference"])
    if not who.approves:
        difference = narrowed_differences(who, graph, difference)
    counts = shown.keys() & {"affected", "unaffected", "more_differences"}
    return {key: shown[key] for key in sorted(counts)} | {"difference": difference}


async def _dry_run(services: Services, stored: StoredChange, examples: int) -> Preview:
    """With the proposer's scopes, so that it tells no more of a secret than the proposal did."""
    replica, proposer = await services.follower.current(), stored.record.proposer
    body = await followed(msgspec.convert(stored.body, Body), services.follower.store, replica)
    if body is None:
        return nothing(replica.graph)
    step = Step(
        stored.change_id, has_approval=True, only_checks=True, unstageable="it is only shown"
    )
    actor = Actor(Principal(proposer.name, proposer.scopes, people=proposer.people), step=step)
    options = msgspec.structs.replace(body.options, dry_run=True, examples=examples)
    effect = (await services.writer.submit(actor, body.change, options)).effect
    assert effect
    return effect
