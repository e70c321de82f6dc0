"""Writes that the gateway works out on a copy of the fleet: reverts, renames, long previews."""

import asyncio
import uuid
from collections.abc import Iterable

from kvclass import limits, values
from kvclass.errors import Conflict, KvclassError, OutcomeUnknown, TooLarge, some
from kvclass.fleet.preview import preview
from kvclass.fleet.replica import Replica
from kvclass.inheritance import hierarchy_checks
from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Impact
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.model import ID_KEYS, Document, Node
from kvclass.store import operations
from kvclass.store.operations import Operation
from kvclass.store.records import Note, Outcome
from kvclass.web.access.guard import authorise
from kvclass.web.call import Call
from kvclass.web.writes import commit_once, judge, note_of, settle_rules

_NODES_PER_STEP = 5000
_COUNTS = ("created", "updated", "deleted")


class Transition:
    """From `before` to `after`, which the caller changes."""

    def __init__(self, replica: Replica) -> None:
        self.head = replica.head
        self.before, self.after = replica.graph.copy(), replica.graph.copy()
        self._versions = replica.versions.copy()
        self._touched: dict[str, set[str]] = {key: set() for key in ID_KEYS}
        self.renames: list[tuple[str, str]] = []

    def apply(self, change: list[Document]) -> None:
        self.after.apply(change)
        self.note_applied(change)

    def replace(self, nodes: Iterable[tuple[str, Node | None]]) -> None:
        self.apply([replacement(name, node) for name, node in nodes])

    def note_applied(self, change: list[Document]) -> None:
        for item in change:
            if "renamed" in item:
                self.renames.append((item["before"], item["after"]))
            for key in self._touched.keys() & item.keys():
                self._touched[key].add(item[key])

    def changed_nodes(self) -> list[str]:
        before, after = self.before.nodes, self.after.nodes
        touched = sorted(self._touched["node_id"])
        return [name for name in touched if not _same_node(before.get(name), after.get(name))]

    def changed_settings(self, key: str) -> dict[str, Document | None]:
        section = "class_settings" if key == "class_id" else "attribute_settings"
        before, after = getattr(self.before, section), getattr(self.after, section)
        return {
            name: after.get(name)
            for name in self._touched[key]
            if before.get(name) != after.get(name)
        }

    def impact(self) -> Impact:
        edited, attributes = set(self.changed_nodes()), set(self.changed_settings("attribute_id"))
        reached = edited | self.before.descendants(edited) | self.after.descendants(edited)
        return Impact(
            edited, reached | (set(self.after.nodes) if attributes else set()), set(), attributes
        )

    def operation(self, names: Iterable[str], *, with_settings: bool = True) -> Operation:
        pairs = [(name, self.before.nodes.get(name), self.after.nodes.get(name)) for name in names]
        if not with_settings:
            return operations.transition(pairs)
        classes, attributes = map(self.changed_settings, ("class_id", "attribute_id"))
        return operations.transition(pairs, classes, attributes, self.renames)

    def versions(self, names: Iterable[str]) -> dict[str, str | None]:
        return {name: self._versions.get(name) for name in names}


def _same_node(one: Node | None, other: Node | None) -> bool:
    if one is None or other is None:
        return one is other
    return values.same(one.stored(), other.stored())


async def commit_transition(call: Call, transition: Transition, comment: str) -> Outcome:
    """As one revision where Redis can take that, and else as several with one change_id."""
    note = note_of(call)
    note = note._replace(comment=note.comment or comment)
    names = await asyncio.to_thread(transition.changed_nodes)
    whole = await asyncio.to_thread(transition.operation, names)
    authorise(call.who, transition.before, whole)
    if len(whole.request["put"]) + len(whole.request["delete"]) <= limits.BATCH_DOCUMENTS:
        try:
            return await commit_once(
                call, whole, transition.versions(names), note, since=transition.head
            )
        except TooLarge:
            if transition.renames or len(names) < 2:
                raise
    ordered = await asyncio.to_thread(checked_order, transition, names, force=True)
    outcome = await foresee(call, transition, names)
    if call.dry_run:
        return outcome
    note = note._replace(change_id=note.change_id or uuid.uuid4().hex)
    # Shielded, so that a caller who hangs up does not leave half of it done.
    last = await asyncio.shield(_commit_in_steps(call, transition, ordered, note))
    call.revision = last.position.revision
    await settle_rules(call, outcome)
    return outcome._replace(position=last.position)


def checked_order(transition: Transition, names: list[str], *, force: bool) -> list[str]:
    """Parents first and deletions last, so that the fleet is sound after every step."""
    before, after = Hierarchy(transition.before.nodes), Hierarchy(transition.after.nodes)
    where = {name: name for name in names}
    if mistakes := list(hierarchy_checks.mistakes(before, after, where, (), force=force)):
        raise Conflict(some(mistakes, separator="; "))
    kept = sorted((name for name in names if name in after.nodes), key=after.depth.__getitem__)
    deleted = (name for name in names if name not in after.nodes)
    return kept + sorted(deleted, key=lambda name: -before.depth[name])


async def foresee(call: Call, transition: Transition, names: list[str]) -> Outcome:
    """The outcome by Python's reckoning alone, for more than Lua can plan in one call."""
    before, after = transition.before, transition.after
    created = sum(name not in before.nodes for name in names)
    deleted = sum(name not in after.nodes for name in names)
    details = dict(zip(_COUNTS, (created, len(names) - created - deleted, deleted), strict=True))
    changed = bool(names or any(map(transition.changed_settings, ID_KEYS[1:])))
    outcome = Outcome(transition.head.position, changed, details)
    impact = await asyncio.to_thread(transition.impact)
    after = after.copy()  # The moves that rules would add are no part of the write.
    await call.gateway.rules.foresee(before, after, impact, {})
    judge(call, outcome, await preview(before, after, impact), after)
    return outcome


async def _commit_in_steps(
    call: Call, transition: Transition, names: list[str], note: Note
) -> Outcome:
    done, size = 0, _NODES_PER_STEP
    since = transition.head
    guard = since.position if call.max_affected is not None else None
    while True:
        step = names[done : done + size]
        is_last = done + size >= len(names)
        try:
            outcome = await call.gateway.store.write(
                transition.operation(step, with_settings=is_last),
                note,
                versions=transition.versions(step),
                position=None if done else guard,
                since=since,
            )
        except KvclassError as error:
            if isinstance(error, TooLarge) and size > 1:
                size //= 2
                continue
            if not done:
                raise
            raise (OutcomeUnknown if isinstance(error, OutcomeUnknown) else Conflict)(
                f"stopped after writing {done:,} of {len(names):,} nodes: "
                f"{error.detail}. Send the same request again to finish"
            ) from None
        if is_last:
            return outcome
        done, since = done + size, since._replace(position=outcome.position)
