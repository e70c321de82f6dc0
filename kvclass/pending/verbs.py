"""What people do with a stored change, and who may."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

import msgspec

from kvclass.access.scopes import Principal
from kvclass.changes.base import PASSING, Step
from kvclass.errors import ChangeMoved, Conflict, Forbidden, Frozen, KvclassError
from kvclass.model.nodes import Document
from kvclass.pending import making, moves
from kvclass.pending.rollouts import steps
from kvclass.pending.terms import Services
from kvclass.store.changes import StoredChange

_ATTEMPTS = 5


class Asked(NamedTuple):
    services: Services
    stored: StoredChange  # With its body.
    who: Principal
    comment: str

    def event(self, word: str, **more: object) -> Document:
        return moves.event(word, self.who.name, comment=self.comment, **more)


# What a verb does to a change in each state that takes it.
Actions = Mapping[str, Callable[[Asked], Awaitable[None]]]


class Verb(NamedTuple):
    actions: Actions
    goes_on: bool  # It brings the change to hosts, so where approval is needed it takes another.
    by_proposer: bool = True


async def _approve(asked: Asked) -> None:
    services, stored, who, _ = asked
    token = services.follower.keyring.tokens.get(who.name)
    maker = token and (token.rotated_by or token.created_by)
    record = msgspec.structs.replace(
        stored.record, approved_by=who.name, approver_token_made_by=maker
    )
    told, due = asked.event("approved", token_made_by=maker), record.start or time.time()
    await _schedule(asked, stored.move("scheduled", told, due=due, record=record))


async def _resume(asked: Asked) -> None:
    due = max(asked.stored.record.start or 0, time.time())
    await _schedule(asked, asked.stored.move("scheduled", asked.event("resumed"), due=due))


async def _schedule(asked: Asked, move: Document) -> None:
    """Makes it at once if it is due, so that the reply can tell what came of it."""
    services = asked.services
    await services.changes.move(move)
    if move["due"] <= time.time() and not services.follower.keyring.freeze:
        with contextlib.suppress(*PASSING):  # Then the timer makes it, or has.
            stored = await services.changes.require(move["id"], "body")
            if stored.version == move["version"] + 1:
                await making.start(services, stored, time.time())


def _stopping(state: str) -> Callable[[Asked], Awaitable[None]]:
    async def stop(asked: Asked) -> None:
        await asked.services.changes.move(asked.stored.move(state, asked.event(state)))

    return stop


async def _undo(asked: Asked) -> None:
    services, stored, who, _ = asked
    step = Step(stored.change_id, stored.move("aborted", asked.event("aborted")))
    await making.undo(services, stored, step, f"{who.name or 'an admin'} aborted it")


async def _promote(asked: Asked) -> None:
    services, stored = asked.services, asked.stored
    if services.follower.keyring.freeze:
        raise Frozen("the store is frozen, which holds every promotion; lift the freeze first")
    await steps.advance(services, stored, await services.changes.now(), asked.event("promoted"))


def _steering(state: str, word: str) -> Callable[[Asked], Awaitable[None]]:
    async def steer(asked: Asked) -> None:
        stored = asked.stored
        due = stored.due or await asked.services.changes.now()
        await asked.services.changes.move(stored.move(state, asked.event(word), due=due))

    return steer


async def _withdraw(asked: Asked) -> None:
    services, stored, who, _ = asked
    why = f"{who.name or 'an admin'} aborted it"
    await steps.withdraw(services, stored, "aborted", asked.event("aborted"), why)


# In place of a verb's own actions, while a rollout is under way.
_OF_ROLLOUTS: dict[str, Actions] = {
    "pause": {"rolling": _steering("paused", "paused")},
    "resume": {"paused": _steering("rolling", "resumed")},
    "promote": dict.fromkeys(("rolling", "paused"), _promote),
    "abort": dict.fromkeys(("rolling", "paused"), _withdraw),
}
VERBS = {
    "approve": Verb({"proposed": _approve}, goes_on=True, by_proposer=False),
    "reject": Verb({"proposed": _stopping("rejected")}, goes_on=False, by_proposer=False),
    "pause": Verb({"scheduled": _stopping("paused")}, goes_on=False),
    "resume": Verb({"paused": _resume}, goes_on=True),
    "promote": Verb({}, goes_on=True),
    "abort": Verb(
        dict.fromkeys(("proposed", "scheduled", "paused"), _stopping("aborted"))
        | {"temporary": _undo},
        goes_on=False,
    ),
}


def _actions(stored: StoredChange, name: str) -> Actions:
    own = VERBS[name].actions
    return _OF_ROLLOUTS.get(name, own) if stored.is_under_way else own


def is_proposer(who: Principal, stored: StoredChange) -> bool:
    return who.name == stored.record.proposer.name


def may_see(who: Principal, stored: StoredChange) -> bool:
    return who.reads or who.approves or is_proposer(who, stored)


def require_sight(who: Principal, stored: StoredChange) -> None:
    if not may_see(who, stored):
        raise Forbidden(f"this change is not {who.name}'s own; it needs the scope read or approve")


def refusal(who: Principal, stored: StoredChange, name: str) -> KvclassError | None:
    """Why `who` cannot do that to the change now."""
    verb, record, change = VERBS[name], stored.record, f"the change {stored.change_id}"
    proposer = Principal(record.proposer.name, (), people=record.proposer.people)
    takes_another = verb.goes_on and (record.needs_approval or not verb.by_proposer)
    if takes_another and who.may_be(proposer):
        return Forbidden(f"nobody may {name} their own change; it needs another approver")
    if not (who.approves or (verb.by_proposer and is_proposer(who, stored))):
        return Forbidden(f"{who.name} may not {name} {change}; it needs the scope approve")
    if stored.state not in (actions := _actions(stored, name)):
        states = " or ".join(actions) or "under way in stages"
        return Conflict(
            f"{change} is {stored.state}, and {name} is for one that is {states}",
            state=stored.state,
        )
    if stored.is_begun and stored.state != "paused":
        return Conflict(f"{change} is being written in several revisions; try again afterwards")
    return None


async def act(
    services: Services,
    who: Principal,
    change_id: str,
    name: str,
    comment: str = "",
    *,
    if_version: int | None = None,
    dry_run: bool = False,
) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        stored = await services.changes.require(change_id, "body")
        if error := refusal(who, stored, name):
            raise error
        if if_version not in (None, stored.version):
            raise ChangeMoved(f"the change {change_id} has moved on; look at it again")
        try:
            if not dry_run:
                await _actions(stored, name)[stored.state](Asked(services, stored, who, comment))
            return
        except ChangeMoved:
            # To approve again could approve another effect than the one that was shown.
            # To promote again could skip a stage that has only just begun.
            if attempt == _ATTEMPTS or name in ("approve", "promote"):
                raise
