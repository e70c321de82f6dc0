"""Compares all that is derived from the declarations with the declarations, and mends it.

Writes go on meanwhile. So each problem names its subject, and is dropped if a revision made
during the check touched that subject.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import NamedTuple, TypeVar

from kvclass import values
from kvclass.errors import KvclassError, Outdated, Unavailable
from kvclass.fleet import soundness
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.graph import Graph, Impact
from kvclass.fleet.replica import Diverged, Replica
from kvclass.fleet.soundness import Problem, Subject
from kvclass.model import HOST, Document, Node
from kvclass.store.inspection import MENDS_PER_CALL, Inspection, Mend
from kvclass.store.records import Head, Note, Revision
from kvclass.store.store import Damaged, Store, parse_stored

T = TypeVar("T")

_NODES_PER_TURN = 200
_ATTEMPTS = 3
_COMMIT_ATTEMPTS = 200

_SOURCE_TYPES = {
    "nodes": "hash",
    "class_settings": "hash",
    "attribute_settings": "hash",
    "history": "stream",
    "history_sizes": "list",
}
_DECLARATION_FAMILIES = ("node", "classes", "attributes")
# The derived sets, and what their items are. A name that ends in ":" takes a suffix.
_INDEXES: dict[str, Subject] = {
    "members:": "entry",
    "declared:": "node",
    "cancelled:": "node",
    "parameterised:": "node",
    "children:": "node",
    "subgroups:": "node",
    "parents": "parent",
    "tags": "class",
}


class Report(NamedTuple):
    revision: int
    nodes: int
    problems: list[Problem]


async def check(follower: Follower) -> Report:
    return (await _examine(follower)).report()


async def repair(follower: Follower, note: Note) -> tuple[int, Report]:
    """The number of problems mended, and what remains."""
    repaired = 0
    examination = await _examine(follower)
    for _ in range(_ATTEMPTS):
        if not (mended := await examination.mend(note)):
            break
        repaired += mended
        examination = await _examine(follower)
    return repaired, examination.report()


async def _examine(follower: Follower) -> "_Examination":
    for _ in range(_ATTEMPTS):
        # Not `current`: a gateway that cannot load its replica must still be able to check.
        await follower.check()
        live = follower.replica if follower.state is State.CURRENT else None
        live = live and Replica(live.head, live.graph.copy(), live.versions.copy())
        examination = _Examination(
            follower.store, live.head if live else await follower.store.head()
        )
        try:
            await examination.run(live)
        except Diverged:
            continue
        return examination
    raise Outdated("the store was repaired or restored, or outran its history, during the check")


async def _in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    for count, item in enumerate(items, 1):
        yield item
        if count % _NODES_PER_TURN == 0:
            await asyncio.sleep(0)


def _index_subject(key: str) -> Subject | None:
    return _INDEXES.get("".join(key.partition(":")[:2]))


def _own_indexes(graph: Graph, node: Node) -> Iterator[str]:
    yield from (f"declared:{name}" for name in node.classes)
    yield from (f"cancelled:{name}" for name in node.cancel)
    yield from (f"parameterised:{name}" for name in node.class_parameter)
    family = "children" if node.kind == HOST else "subgroups"
    if node.parent or node.matched:
        yield from (f"{family}:{name}" for name in graph.parents(node))
    elif node.kind == HOST:
        yield "children:"


def _same_declarations(one: Node | None, other: Node | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.matched == other.matched and values.same(one.document(), other.document())


class _Examination:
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
        for name, sentence in await asyncio.to_thread(list, soundness.broken_lines(graph)):
            broken.add(name)
            self._problems.append(Problem(sentence))
        broken |= graph.descendants(broken)
        keys = await self._check_keys()
        await self._check_versions(live)
        if not self._is_blocked():
            if live:
                await self._check_live(live.graph, broken)
            await self._check_indexes(keys, broken)
            if keys.get("tags", "set") == "set":  # Lua reads it for every lookup.
                await self._check_resolvers(broken | flawed | graph.descendants(flawed))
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
        return [found for found in problems if found.name not in self._touched[found.subject]]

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
            for side in filter(None, (item["before"], item["after"])):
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

    async def _settings(self, key: str) -> dict[str, Document]:
        records = {}
        async for name, text in _in_turns((await self._inspection.hash_of(key)).items()):
            try:
                records[name] = soundness.read_settings(name, text)
            except Damaged as error:
                self._problems.append(soundness.unreadable(f"{name} in {key}", error))
        return records

    async def _check_keys(self) -> dict[str, str]:
        """Gives the type of each derived set."""
        indexes, strays = {}, {}
        async for key, found in self._inspection.key_types():
            family, _, name = key.partition(":")
            if _index_subject(key) and found != "none":
                indexes[key] = found
            elif family in _DECLARATION_FAMILIES and name not in self._replica.graph.nodes:
                strays[key] = name
        for key, name in sorted(strays.items()):
            self._found(f"the key {key} belongs to no node; delete it", "node", name)
        if not await self._inspection.revision_agrees():
            self._found("the key revision is not the store's revision", "store", "", Mend("reload"))
        return indexes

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
        async for name in _in_turns(nodes):
            if name not in versions or known.get(name, versions[name]) != versions[name]:
                mend = Mend("stamp", "versions", name)
                self._found(f"versions lacks the version of {name}", "node", name, mend)

    async def _check_live(self, live: Graph, broken: set[str]) -> None:
        graph, differs = self._replica.graph, "was changed in Redis without a revision"
        async for name in _in_turns((graph.nodes.keys() | live.nodes.keys()) - broken):
            if not _same_declarations(graph.nodes.get(name), live.nodes.get(name)):
                mend = Mend("stamp", "versions", name) if name in graph.nodes else Mend("reload")
                self._found(f"the node {name} {differs}", "node", name, mend)
        settings: dict[Subject, tuple[Document, Document]] = {
            "class": (graph.class_settings, live.class_settings),
            "attribute": (graph.attribute_settings, live.attribute_settings),
        }
        for subject, (stored, known) in settings.items():
            async for name in _in_turns(stored.keys() | known.keys()):
                if stored.get(name) != known.get(name):
                    self._found(f"the {subject} {name} {differs}", subject, name, Mend("reload"))

    async def _implied_indexes(self, broken: set[str]) -> dict[str, list[str]]:
        graph = self._replica.graph
        implied: defaultdict[str, list[str]] = defaultdict(list)
        members: defaultdict[str, list[str]] = defaultdict(list)
        parents: set[str] = set()
        named: set[str] = set()
        async for node in _in_turns(graph.nodes.values()):
            parents.update(node.parent, node.matched)
            named.update(node.classes, node.cancel, node.class_parameter)
            for key in _own_indexes(graph, node):
                implied[key].append(node.node_id)
            if node.kind == HOST and node.node_id not in broken:
                for name, is_in in graph.view(node).classes.items():
                    if is_in:
                        members[name].append(node.node_id)
        for name in sorted(named - graph.class_settings.keys()):
            mend = Mend("list", "class_settings", name)
            self._found(f"the class {name} is in use, but not listed", "class", name, mend)
        implied.update({f"members:{name}": hosts for name, hosts in members.items()})
        return {**implied, "parents": list(parents), "tags": list(graph.tags)}

    async def _check_indexes(self, types: dict[str, str], broken: set[str]) -> None:
        implied = await self._implied_indexes(broken)
        for key in sorted(implied.keys() | types.keys()):
            subject, stored = _index_subject(key) or "store", set[str]()
            if (found := types.get(key, "set")) == "set":
                stored = await self._inspection.set_of(key)
            else:
                self._found(
                    f"the key {key} is a {found}, not a set", "store", "", Mend("drop", key)
                )
            if subject == "entry":
                stored -= broken
            expected = set(implied.get(key, ()))
            async for item in _in_turns(sorted(expected ^ stored)):
                if item in expected:
                    self._found(f"{key} lacks {item}", subject, item, Mend("add", key, item))
                else:
                    mend = Mend("remove", key, item)
                    self._found(f"{key} should not hold {item}", subject, item, mend)

    async def _check_resolvers(self, passed_over: set[str]) -> None:
        graph = self._replica.graph
        names = [name for name in graph.nodes if name not in passed_over]
        for first in range(0, len(names), _NODES_PER_TURN // 2):
            some = names[first : first + _NODES_PER_TURN // 2]
            try:
                for name, text in zip(some, await self._inspection.entries(some), strict=True):
                    entry = text and parse_stored(text, name)
                    if not values.same(entry, graph.entry(graph.nodes[name])):
                        self._found(f"Lua and Python resolve {name} differently", "entry", name)
            except Unavailable:
                raise
            except KvclassError as error:
                sentence = f"Lua cannot resolve {some[0]} or a node read with it: {error.detail}"
                self._problems.append(Problem(sentence))
