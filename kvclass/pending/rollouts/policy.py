"""Gives a write the plan that it asks for, or the policy's."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec

from kvclass.changes.base import Change, Result
from kvclass.changes.revert import Revert
from kvclass.changes.review import NeedsStages
from kvclass.errors import Invalid, some
from kvclass.history import past
from kvclass.pending.terms import Services
from kvclass.store.rollouts import Plan

# Takes the plan, if it is to go in stages, or else why it cannot.
Attempt = Callable[[Plan | None, str], Awaitable[Result]]


async def options_for(
    services: Services, change: Change, given: Mapping[str, Any]
) -> Mapping[str, Any]:
    """Reverting a roll-back rolls the change out again, so by default it takes the same plan."""
    if not isinstance(change, Revert) or "stages" in given:
        return given
    newest = (await services.follower.current()).position.revision
    revision = await past.one_revision(services.follower.store, change.revision, newest)
    if not (revision.undoes and any("staged_id" in item for item in revision.change)):
        return given
    for stored in await services.changes.read([revision.change_id]):
        if stored.record.plan:
            return {**msgspec.structs.asdict(stored.record.plan), **given}
    raise Invalid(f"revision {change.revision} undid a rollout; give stages to roll it out again")


async def by_policy(services: Services, given: Mapping[str, Any], attempt: Attempt) -> Result:
    """For a write that names no stages. `given` has those of the other options that it names."""
    if given:
        await services.follower.current()
        if not ((policy := services.follower.policy.current) and policy.stage):
            raise Invalid(f"{some(list(given))} can only go with stages, and the policy gives none")
    try:
        return await attempt(None, "")
    except NeedsStages as needed:
        plan, cause = needed.stage.plan(given), needed.cause
    try:
        result = await attempt(plan, "")
    except Invalid as error:
        return await attempt(None, error.detail)
    result.warnings.append(f"this goes in stages of {','.join(plan.stages)}, since {cause}")
    return result
