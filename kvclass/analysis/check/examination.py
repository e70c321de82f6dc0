"""One pass over the store, and the repair of what it found.

Writes go on meanwhile. So each problem names its subject, and is dropped if a revision made
during the check touched that subject.
"""

import asyncio
import random
from collections import defaultdict
from typing import NamedTuple

from kvclass.analysis.check import changes, records, soundness, staged
from kvclass.analysis.check.derived import DerivedChecks
from kvclass.analysis.check.soundness import Problem, Subject
from kvclass.errors import Outdated
from kvclass.fleet.replica import Diverged, Replica
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import Document
from kvclass.store.changes import ChangeStore
from kvclass.store.environments import damaged_environments
from kvclass.store.inspection import MENDS_PER_CALL, Inspection, Mend
from kvclass.store.records import Head, Note, Revision
from kvclass.store.store import Damaged, Store

_COMMIT_ATTEMPTS = 200

_SOURCE_TYPES = {
    "nodes": "hash",
    "class_settings": "hash",
    "attribute_settings": "hash",
    "environments": "hash",
    "staged": "set",
    "temporary": "hash",
    "temporary_parents": "zset",
    "change_due": "zset",
    "history": "stream",
    "history_sizes": "list",
}


class Report(NamedTuple):
    revision: int
    nodes: int
    problems: list[Problem]


class Examination:
    def __init__(self, store: Store, head: Head) -> None:
        self._store = store
        self._inspection = Inspection(store)
        self._replica = Replica(head, Graph(), {})
        self._problems: list[Problem] = []
        self._touched: defaultdict[Subject, set[str]] = defaultdict(set)

    async def run(self, live: Replica | None) -> None:
        await self._check_source_types()
        if not self._problems:
            await self._load()
            await self._catch_up()
        if self._is_blocked():
            return  # Without all the declarations, nothing says what the rest should be.
        graph = self._replica.graph
        flawed = {problem.name for problem in self._problems}
        broken = set()
        for name, sentence in await asyncio.to_thread(list, soundness.broken_lines(graph.side(()))):
            broken.add(name)
            self._problems.append(Problem(sentence))
        for key, change in graph.staged.items():
            self._problems += staged.problems(graph, key, change)
            for parent in change.moved.keys() - graph.nodes.keys():
                broken |= change.moved[parent]
        broken |= graph.descendants(broken)
        derived = DerivedChecks(self._inspection, graph, self._found)
        keys = await derived.check_keys()
        await self._check_versions(live)
        self._problems += map(Problem, await damaged_environments(self._store))
        self._problems += map(Problem, changes.problems(await ChangeStore(self._store).dump()))
        self._problems += [Problem(it) async for it in records.problems(self._inspection)]
        if not self._is_blocked():
            passed_over = broken | flawed | graph.descendants(flawed)
            if keys.get("tags", "set") != "set":  # Lua reads it for every lookup.
                passed_over = set(graph.nodes)
            # Together, since this mostly waits for Redis and the rest is mostly Python's work.
            resolving = asyncio.create_task(derived.resolver_problems(passed_over))
            try:
                if live:
                    await derived.check_live(live.graph, broken)
                await derived.check_indexes(keys, broken)
                self._problems += await resolving
            finally:
                resolving.cancel()
                await asyncio.gather(resolving, return_exceptions=True)
        await self._catch_up()

    def report(self) -> Report:
        # What needs a person comes first, so that a long list never hides it.
        problems = sorted(self._standing(self._problems), key=lambda found: bool(found.mend))
        return Report(self._replica.position.revision, len(self._replica.graph.nodes), problems)

    async def mend(self, note: Note) -> int:
        """Gives the number of problems mended."""
        if self._is_blocked():
            return 0  # A repair makes every gateway reload, and none of them could.
        mendable = [problem for problem in self._problems if problem.mend]
        mended = 0
        try:
            for first in range(0, len(mendable), MENDS_PER_CALL):
                mended += await self._commit(mendable[first : first + MENDS_PER_CALL], note)
        except Diverged:
            raise Outdated("the store was repaired or restored meanwhile; check again") from None
        return mended

    async def _commit(self, problems: list[Problem], note: Note) -> int:
        replica = self._replica
        for attempt in range(_COMMIT_ATTEMPTS):
            mends = [problem.mend for problem in self._standing(problems) if problem.mend]
            if not mends:
                return 0
            try:
                position = await self._inspection.mend(mends, replica.position, note)
            except Outdated:
                await asyncio.sleep(random.uniform(0, 0.0002 * attempt))
                await self._catch_up()
            else:
                replica.head = Head(replica.head.store, position)
                return len(mends)
        raise Outdated("the store is too busy to repair; pause its writers and try again")

    def _is_blocked(self) -> bool:
        return any(problem.blocks_repair for problem in self._problems)

    def _standing(self, problems: list[Problem]) -> list[Problem]:
        touched = self._touched
        return [
            found
            for found in problems
            if not (
                touched["staged"]
                if found.subject == "staged"
                else found.name in touched[found.subject]
            )
        ]

    def _found(self, sentence: str, subject: Subject, name: str, mend: Mend | None = None) -> None:
        self._problems.append(Problem(sentence, subject, name, mend))

    async def _catch_up(self) -> None:
        await self._replica.advance(self._store, await self._store.head(), self._on_revision)

    def _on_revision(self, revision: Revision, impact: Impact) -> None:
        touched = self._touched
        touched["node"] |= impact.edited
        touched["entry"] |= impact.reached
        touched["attribute"] |= impact.attributes
        for item in revision.change:
            if "class_id" in item:
                touched["class"].add(item["class_id"])
            if "staged_id" in item:
                touched["staged"].add(item["staged_id"])
            for side in filter(None, (item["before"], item["after"]) if "node_id" in item else ()):
                touched["parent"].update(side.get("parent", ()), side.get("matched", ()))

    async def _check_source_types(self) -> None:
        for key, expected in _SOURCE_TYPES.items():
            if (found := await self._inspection.type_of(key)) not in (expected, "none"):
                error = Damaged(f"it is a {found}, not a {expected}")
                self._problems.append(soundness.unreadable(f"the key {key}", error))

    async def _load(self) -> None:
        """As `Replica.load`, which would stop at the first damage."""
        settings = [await self._settings(key) for key in ("class_settings", "attribute_settings")]
        graph = self._replica.graph = Graph((), *settings)
        async for raw in self._inspection.nodes():
            try:
                node, problems = soundness.read_node(raw)
            except Damaged as error:
                self._problems.append(soundness.unreadable(f"the node {raw.node_id}", error))
            else:
                if raw.node_id not in graph.nodes:  # A scan may repeat itself.
                    self._problems += problems
                graph.add(node)
        for key in sorted(await self._inspection.set_of("staged")):
            try:
                graph.apply([await staged.read(self._inspection, key)])
            except Damaged as error:
                self._problems.append(soundness.unreadable(f"the staged change {key}", error))

    async def _settings(self, key: str) -> dict[str, Document]:
        found = {}
        async for name, text in in_turns((await self._inspection.hash_of(key)).items()):
            try:
                found[name] = soundness.read_settings(name, text)
            except Damaged as error:
                self._problems.append(soundness.unreadable(f"{name} in {key}", error))
        return found

    async def _check_versions(self, live: Replica | None) -> None:
        nodes, versions = self._replica.graph.nodes, {}
        if (found := await self._inspection.type_of("versions")) in ("hash", "none"):
            versions = await self._inspection.hash_of("versions")
        else:
            mend = Mend("drop", "versions")
            self._found(f"the key versions is a {found}, not a hash", "store", "", mend)
        strays = sorted(versions.keys() - nodes.keys())
        if strays and not nodes:
            await self._catch_up()  # The fleet may just have been written.
            if set(strays) - self._touched["node"]:
                sentence = "the key nodes is missing; restore the store"
                self._problems.append(Problem(sentence, blocks_repair=True))
                return
        for name in strays:
            mend = Mend("forget", "versions", name)
            self._found(f"versions holds {name}, which is no node", "node", name, mend)
        known = live.versions if live else {}
        async for name in in_turns(nodes):
            if name not in versions or known.get(name, versions[name]) != versions[name]:
                mend = Mend("stamp", "versions", name)
                self._found(f"versions lacks the version of {name}", "node", name, mend)
