"""The fleet before and after a write that is not made yet, and the limits on what it may do."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kvclass.access.narrowing import may_read, narrowed_differences
from kvclass.access.secrets import hidden_from, redacted_differences
from kvclass.changes.base import Context, Options
from kvclass.changes.staged_edits import withdrawals
from kvclass.changes.transition import Transition
from kvclass.errors import EffectChanged, Outdated, TooManyAffected, some
from kvclass.history import past
from kvclass.history.preview import Preview, digest_of, preview
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import GROUP, Document
from kvclass.store.operations import Operation
from kvclass.store.records import Outcome

# Beyond this, copying the whole graph is quicker than picking nodes out of it.
_MOST_NODES_IN_PART = 500


class Effect(NamedTuple):
    """The graphs stand still, and `after` has the moves that rules would make.

    They may be only a part of the fleet: all settings, the nodes that the write reaches, and
    their ancestors. They are whole if the write changes a setting or a rule, or a group in
    a fleet with sensitive values.
    """

    before: Graph
    after: Graph
    impact: Impact
    renames: dict[str, str]  # From the new name to the old.


class Planned(NamedTuple):
    """What a write would do."""

    shown: Effect  # Every secret that the actor gave and may not see counts as new.
    real: Effect  # Checks must see the real secrets, and not their stand-ins.
    taken: Mapping[str, Sequence[str]]  # As in `Outlook`.
    is_shown: bool  # The result gets a preview, which the limits apply to.


def is_limited(options: Options) -> bool:
    return options.max_affected is not None or options.if_effect is not None


async def of_plan(context: Context, plan: Outcome, operation: Operation) -> Effect:
    change: list[Document] = plan.details.pop("change")
    follower, replica = context.follower, context.replica
    if replica.position != plan.position:
        replica = await follower.current()
    moves_hosts = operation.leaves_matching and any(map(_may_match_anew, change))
    if replica.position != plan.position:
        before = await past.graph_if_kept(follower.store, replica, plan.position)
        if before is None:
            raise Outdated("the store went back in time while this write was planned")
    elif part := _part_reached(replica.graph, change, with_rules=moves_hosts):
        before = part
    else:
        before = replica.graph.copy()
    after = before.copy()
    impact = after.apply(change)
    renames = {item["after"]: item["before"] for item in change if "renamed" in item}
    reaches_rules = not impact.reached.isdisjoint(before.rule_groups | after.rule_groups)
    if moves_hosts or (operation.leaves_matching and reaches_rules):
        await context.rules.simulate(before, after, impact, renames)
    return Effect(before, after, impact, renames)


async def of_transition(context: Context, transition: Transition) -> Effect:
    """By Python's reckoning alone, for more than Lua can plan in one call."""
    impact = await asyncio.to_thread(transition.impact)
    after = transition.after.copy()  # The moves that rules would add are no part of the write.
    ended = withdrawals(transition, override=context.options.override)
    context.result.withdrawn = [item["staged_id"] for item in ended]
    impact.reached.update(after.apply(ended).reached)
    renames = {new: old for old, new in transition.renames}
    await context.rules.simulate(transition.before, after, impact, renames)
    return Effect(transition.before, after, impact, renames)


async def enforce_limits(context: Context, effect: Effect) -> Preview:
    """Holds a write to `max_affected` and `if_effect`, and gives the result its preview.

    Returns that preview with nothing hidden.
    """
    who, options = context.who, context.options
    before, after, impact, renames = effect
    hidden = hidden_from(who, before) | hidden_from(who, after)
    found = whole = await preview(before, after, impact, renames, options.examples)
    shown = narrowed_differences(who, after, redacted_differences(hidden, found.difference))
    groups = [it for it in found.groups if may_read(who, after, it.node_id)]
    found = context.result.effect = found._replace(difference=shown, groups=groups)
    if options.dry_run or options.if_effect is not None:
        found = context.result.effect = found._replace(digest=await digest_of(found, after, hidden))
    if options.if_effect not in (None, found.digest):
        # An admin may carry out what someone previewed who does not see secrets.
        secrets = before.sensitive | after.sensitive
        require_effect(options, found, await digest_of(found, after, secrets))
    most, affected = options.max_affected, len(found.affected)
    if most is not None and affected > most:
        raise TooManyAffected(
            f"this would affect {affected:,} hosts, and max_affected is {most:,}: {_told(found)}",
            **found.document(),
        )
    return whole


def require_effect(options: Options, found: Preview, digest: str) -> None:
    if options.if_effect not in (None, digest):
        raise EffectChanged(
            f"this would no longer do what was previewed; now {_told(found)}", **found.document()
        )


def _told(found: Preview) -> str:
    hosts = some([group["summary"] for group in found.difference], 3, "; ") or "no host changes"
    groups = some([group.node_id for group in found.groups], 3)
    return f"{hosts} (groups that change: {groups})" if groups else hosts


def _may_match_anew(item: Document) -> bool:
    after = item["after"] if "node_id" in item else None
    return after is not None and (item["before"] is None or "kind" in after or "matched" in after)


def _part_reached(graph: Graph, change: list[Document], *, with_rules: bool) -> Graph | None:
    """None if the change may reach much of the fleet."""
    edited, parents = set(), set(graph.rule_groups if with_rules else ())
    for item in change[: _MOST_NODES_IN_PART + 1]:
        if "node_id" in item:
            after = item["after"] or {}
            is_inherited = after.get("kind") == GROUP or graph.passes_on(item["node_id"])
            if "match" in after or (graph.sensitive and is_inherited):
                return None
            edited.add(item["node_id"])
            parents.update(after.get("parent", ()), after.get("matched", ()))
        elif "renamed" not in item and (item["before"] or item["after"]):
            return None
    reached = graph.reached_by(edited)
    if max(len(change), len(reached)) > _MOST_NODES_IN_PART or reached & graph.rule_groups:
        return None
    return graph.part(reached | parents)
