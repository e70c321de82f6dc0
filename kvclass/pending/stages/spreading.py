"""Sorts a rollout's hosts by the field of `spread`, and checks a plan against those hosts."""

import math
from collections.abc import Collection
from itertools import pairwise

from kvclass.access.scopes import Principal
from kvclass.changes.base import Context
from kvclass.errors import Forbidden, Invalid, counted
from kvclass.pending.stages.choosing import quotas
from kvclass.query.leaves import spelling
from kvclass.query.tree import Field
from kvclass.search.index import Index
from kvclass.store.rollouts import Amount, Plan


async def groups_of(
    index: Index, who: Principal, spread: str | None, hosts: Collection[str]
) -> list[Collection[str]]:
    """A host with several values goes by the rarest. The last group has those with none."""
    if spread is None:
        return [hosts]
    field, left = Field.named(spread), set(hosts)
    groups: list[Collection[str]] = []
    async with index.snapshot(who) as (snapshot, _):
        if field.kind == "attribute" and field.path.partition(".")[0] in snapshot.hidden:
            raise Forbidden(f"{spread} is sensitive, so only an admin may spread by it")
        found, names = await snapshot.groups(field), snapshot.tables.numbering.names
        for leaf in sorted(found, key=lambda leaf: (len(found[leaf]), spelling(leaf))):
            if group := left.intersection(names[number] for number in found[leaf]):
                groups.append(group)
                left -= group
    return [*groups, left]


async def check(context: Context, plan: Plan, hosts: Collection[str]) -> None:
    """Refuses stages that shrink, and a `spread` that would do nothing or reach all at once."""
    _check_growth(plan, len(hosts))
    if plan.spread is None or not hosts:
        return
    *groups, rest = await groups_of(context.index, context.who, plan.spread, hosts)
    if not groups:
        raise Invalid(f"spread names {plan.spread!r:.80}, which no affected host has")
    first = sum(quotas(plan.sizes[0], [*map(len, groups), len(rest)]))
    if first == len(hosts) > math.ceil(Amount.read(plan.sizes[0]).of(len(hosts))):
        raise Invalid(
            f"spread by {plan.spread} would bring the first stage to all {counted(first, 'host')}, "
            "since it takes some from every value"
        )


def _check_growth(plan: Plan, hosts: int) -> None:
    """Numbers and shares can be compared only when the affected hosts are known."""
    sizes = [(math.ceil(Amount.read(text).of(hosts)), text) for text in plan.stages]
    for (one, earlier), (other, later) in pairwise(sizes):
        if other < one:
            raise Invalid(
                f"stages must grow, but {later} of {hosts:,} hosts is fewer than {earlier}"
            )
