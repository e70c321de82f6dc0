"""Keeps hosts in the groups whose rules they match.

The store says what is left to do, so any gateway finishes what a dead one began.
"""

import asyncio
import contextlib
import logging
from collections.abc import Mapping

from kvclass.errors import Cycle, Frozen, Outdated, OverLimit, TooLarge, counted
from kvclass.facts.packing import Packed
from kvclass.facts.reading import Upload
from kvclass.fleet import exposure
from kvclass.fleet.background import LeasedLoop
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.fleet.rules import RuleSet, rules_in
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import HOST, Document, Node
from kvclass.store import operations
from kvclass.store.facts import UPGRADED, RuleWork
from kvclass.store.records import Guard, Head, Note, Outcome, Revision

log = logging.getLogger(__name__)

ACTOR = "rules"

_HOSTS_PER_WRITE = 10_000
_PAUSE_SECONDS = 0.05

Matches = list[tuple[str, tuple[str, ...]]]


class Matcher:
    def __init__(self, follower: Follower) -> None:
        self.moved = 0  # Hosts that any gateway has moved since this one started.
        self._follower = follower
        self._store = follower.store
        self._rules: RuleSet | None = None
        self._had_rules = False
        self._groups: frozenset[str] = frozenset()
        # Counts the revisions that reached a rule group, and notes when all hosts were up to date.
        self._edition = 0
        self._applied_edition: int | None = None
        self._reported: exposure.Exposures = {}
        self._loop = LeasedLoop(self._keep_settled, "hosts could not be matched against the rules")
        self._working = asyncio.Lock()
        follower.listeners.append(self)
        follower.keyring.listeners.append(self._loop.wake)  # A freeze may have been lifted.

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return self._loop.running()

    def on_reset(self, replica: Replica) -> None:
        self._had_rules = bool(replica.graph.rule_groups)
        self._note_edition(replica.graph)
        self._report_exposure(replica)
        self._loop.wake()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        assert self._follower.replica
        graph = self._follower.replica.graph
        groups = graph.rule_groups
        if not (impact.reached.isdisjoint(groups) and self._groups.isdisjoint(impact.edited)):
            self._note_edition(graph)
        elif impact.attributes:
            self._rules = None
        elif graph.sensitive and not all(_is_host(graph.nodes.get(n)) for n in impact.edited):
            self._rules = None  # Any group may hold a parameter that a rule group brings out.
        elif graph.sensitive and any("staged_id" in item for item in revision.change):
            self._rules = None
        if revision.actor == ACTOR:
            self.moved += len(impact.edited)
        self._had_rules |= bool(groups)
        if self._had_rules:
            self._loop.wake()

    def _note_edition(self, graph: Graph) -> None:
        self._rules, self._groups = None, frozenset(graph.rule_groups)
        self._edition += 1

    def rules(self, replica: Replica) -> RuleSet:
        if self._rules is None:
            self._rules = RuleSet.of(replica.graph)
        return self._rules

    def may_hold_back(self, replica: Replica, name: str) -> bool:
        """Whether the host's answer can change without a revision."""
        rules = self.rules(replica)
        # Its children may be too deep for it to move.
        return rules.may_hold_back or bool(rules.rules and replica.graph.children(name))

    async def as_matched(
        self,
        name: str,
        upload: Upload | None = None,
        *,
        or_as_stored: bool = False,
        checked: bool = False,
    ) -> tuple[Replica, Node]:
        """The node, known or not, in the groups that it matches now, or would with `upload`.

        Raises Conflict for a host that may not have them, unless `or_as_stored`. `checked` is as
        in `Follower.current`.
        """
        while True:
            replica = await self._follower.current(checked)
            rules, stored = self.rules(replica), None
            if rules.uses("fact", "trusted") and name in replica.graph.nodes:
                stored = await self._store.facts.read(name)
            blob = stored.blob if stored else None
            facts = upload.over(blob) if upload else Packed(blob) if blob else {}
            trusted = upload.trusted if upload else None
            if trusted is None:
                trusted = stored.trusted if stored else {}
            match = await rules.match(name, facts, trusted)
            if rules is self._rules:
                break
        replica.graph.refuse_retired(name)
        node = host_named(replica.graph, name)
        is_held = self._follower.keyring.freeze is not None and name in replica.graph.nodes
        if node.kind != HOST or is_held:
            return replica, node
        if refusal := rules.withholding(replica.graph, node, match):
            if or_as_stored:
                return replica, node
            raise refusal
        return replica, node._replace(matched=match.groups)

    async def last_known(self, name: str, upload: Upload | None) -> tuple[Replica, Node]:
        """For an outage: a known node as stored, but for what the facts of `upload` decide."""
        while (replica := self._follower.replica) and (node := replica.graph.nodes.get(name)):
            rules = self.rules(replica)
            if upload is None or node.kind != HOST or self._follower.keyring.freeze:
                if rules.may_hold_back and node.unclassified and not node.matched:
                    break  # If it is held back, `default` is not its answer.
                return replica, node
            match = await rules.match(name, upload.facts, upload.trusted or {}, node.matched)
            if rules is self._rules:
                if rules.withholding(replica.graph, node, match):
                    break
                return replica, node._replace(matched=match.groups)
        if replica:
            replica.graph.refuse_retired(name)
        raise self._follower.outage()

    async def settle(self) -> bool:
        """Returns when every host is in the groups that it matches, whoever moves them.

        Tells whether there was anything to do.
        """
        had_work = False
        while work := await self._rule_work():
            had_work = True
            if not self._working.locked():
                async with self._working:
                    with contextlib.suppress(Outdated, Frozen):
                        if await self._work_on(work):
                            continue
            await asyncio.sleep(_PAUSE_SECONDS)
        return had_work

    async def simulate(
        self, before: Graph, after: Graph, impact: Impact, renames: Mapping[str, str]
    ) -> None:
        """Makes in `after` the moves that would follow a write. `renames` maps new to old."""
        if not (before.rule_groups or after.rule_groups) or self._follower.keyring.freeze:
            return
        hosts = [node for node in after.nodes.values() if node.kind == HOST]
        if rules_in(after) == rules_in(before):
            hosts = [node for node in hosts if _is_new_host(before, node)]
        # A host that a revert brings back has its facts put by, and comes with its matches.
        names = [
            node.node_id
            for node in hosts
            if node.node_id in before.nodes or node.node_id in renames or not node.matched
        ]
        if not names:
            return
        rules = RuleSet.of(after)
        matches = rules.match_stored(self._store.facts, names, renames, is_trial=True)
        moves: list[Document] = [
            {"node_id": name, "before": {}, "after": {"matched": match.groups}}
            async for name, match in matches
            if match.groups != after.nodes[name].matched
            and not rules.withholding(after, after.nodes[name], match)
        ]
        impact.reached.update(after.apply(moves).reached)

    async def _rule_work(self) -> RuleWork:
        edition, work = self._edition, await self._store.facts.rule_work()
        if 0 <= work.changed <= work.applied:  # A frozen store gives -1, whatever is left to do.
            self._applied_edition = edition
        return work

    async def _keep_settled(self) -> float:
        if self._follower.replica:
            self._report_exposure(self._follower.replica)
        await self.settle()
        return _PAUSE_SECONDS

    def _report_exposure(self, replica: Replica) -> None:
        exposed = self.rules(replica).exposed if replica.graph.sensitive else {}
        if exposed and exposed != self._reported:
            log.warning("%s", exposure.undecided(exposed))
        self._reported = exposed

    async def _work_on(self, work: RuleWork) -> bool:
        """False when another gateway is at it."""
        replica = await self._follower.current()
        async with self._loop.lease(self._store.facts.lease_rule_work, release=True) as is_ours:
            if is_ours:
                await self._match(work, self._follower.replica or replica)
            return is_ours

    async def _match(self, work: RuleWork, replica: Replica) -> None:
        if work.store != replica.head.store:
            raise Outdated("the store was restored meanwhile")
        rules, graph, nodes = self.rules(replica), replica.graph, replica.graph.nodes
        head, unsettled = replica.head, set(work.unsettled)
        # The rules may have changed again since `work` was read; the next pass covers that.
        applied = work.changed if work.covers_all else None
        # Lua asks for all hosts when any group moves, as it cannot tell if a rule group is below.
        covers_all = work.covers_all and self._applied_edition != self._edition
        names = sorted(nodes.keys() | unsettled if covers_all else unsettled)
        current = {name: nodes[name].matched for name in names if _is_host(nodes.get(name))}
        pending: Matches = [(name, ()) for name in unsettled - current.keys()]
        held_back = []
        async for name, match in rules.match_stored(self._store.facts, list(current)):
            if match.claimed and rules.withholding(graph, host_named(graph, name), match):
                held_back.append(name)
            elif name in unsettled or match.groups != current[name]:
                pending.append((name, match.groups))
            if len(pending) >= _HOSTS_PER_WRITE:
                await self._move(pending, head, work, None)
                pending = []
        if held_back:
            await self._hold_back(held_back, head, work, None)
        await self._move(pending, head, work, applied)

    async def _move(
        self, matches: Matches, head: Head, work: RuleWork, applied: int | None
    ) -> None:
        rules_at = head.position.revision
        try:
            moves = operations.rematch(matches, rules_at, work.facts_version, applied)
            outcome = await self._store.write(moves, _note(rules_at, work), Guard(since=head))
        except (TooLarge, OverLimit, Cycle) as error:
            if len(matches) > 1:
                half = len(matches) // 2
                await self._move(matches[:half], head, work, None)
                await self._move(matches[half:], head, work, applied)
                return
            name = matches[0][0]
            log.error("%s is in the groups that it matches only in lookups: %s", name, error.detail)
            await self._hold_back([name], head, work, applied)
        else:
            if work.applied == UPGRADED and outcome.changed:
                _announce(outcome)

    async def _hold_back(
        self, names: list[str], head: Head, work: RuleWork, applied: int | None
    ) -> None:
        """Their stored groups stay as they are, and gateways work their lookups out."""
        rules_at = head.position.revision
        staying = operations.rematch([], rules_at, work.facts_version, applied, names)
        await self._store.write(staying, _note(rules_at, work), Guard(since=head))


def host_named(graph: Graph, name: str) -> Node:
    return graph.nodes.get(name) or Node(name, HOST, unclassified=True)


def _note(rules_at: int, work: RuleWork) -> Note:
    cause = ", after the upgrade of the store" if work.applied == UPGRADED else ""
    return Note(ACTOR, f"hosts matched against the rules of revision {rules_at}{cause}")


def _announce(outcome: Outcome) -> None:
    count, revision = outcome.details["updated"], outcome.position.revision
    hosts = counted(count, "host")
    log.warning("the upgrade moved %s in revision %d; see kvclass history", hosts, revision)


def _is_host(node: Node | None) -> bool:
    return node is not None and node.kind == HOST


def _is_new_host(before: Graph, node: Node) -> bool:
    old = before.nodes.get(node.node_id)
    return old is None or old.kind != HOST or old.matched != node.matched
