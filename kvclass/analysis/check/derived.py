"""What the declarations imply, against what Redis and the gateway hold."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import Protocol

import orjson

from kvclass.analysis.check.soundness import Problem, Subject
from kvclass.errors import KvclassError, Unavailable
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import HOST, Document, Node
from kvclass.store.inspection import Inspection, Mend
from kvclass.store.store import parse_stored

_NODES_PER_CALL = 100  # Redis answers no lookup meanwhile, and an entry may have megabytes.

_DECLARATION_FAMILIES = ("node", "classes", "attributes")
# The derived sets, and what their items are. A name that ends in ":" takes a suffix.
_INDEXES: dict[str, Subject] = {
    "members:": "entry",
    "declared:": "node",
    "cancelled:": "node",
    "parameterised:": "node",
    "children:": "node",
    "subgroups:": "node",
    "staged_parents:": "staged",
    "parents": "parent",
    "tags": "class",
}


class Found(Protocol):
    def __call__(
        self, sentence: str, subject: Subject, name: str, mend: Mend | None = None
    ) -> None: ...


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


class DerivedChecks:
    def __init__(self, inspection: Inspection, graph: Graph, found: Found) -> None:
        self._inspection, self._graph, self._found = inspection, graph, found

    async def check_keys(self) -> dict[str, str]:
        """Gives the type of each derived set."""
        indexes, strays = {}, {}
        async for key, found in self._inspection.key_types():
            family, _, name = key.partition(":")
            if _index_subject(key) and found != "none":
                indexes[key] = found
            elif family in _DECLARATION_FAMILIES and name not in self._graph.nodes:
                strays[key] = name
            elif family in ("staged_edits", "reached") and name not in self._graph.staged:
                self._found(f"{key} belongs to no staged change", "staged", "", Mend("drop", key))
        for key, name in sorted(strays.items()):
            self._found(f"the key {key} belongs to no node; delete it", "node", name)
        if not await self._inspection.revision_agrees():
            self._found("the key revision is not the store's revision", "store", "", Mend("reload"))
        return indexes

    async def check_live(self, live: Graph, broken: set[str]) -> None:
        graph, differs = self._graph, "was changed in Redis without a revision"
        async for name in in_turns((graph.nodes.keys() | live.nodes.keys()) - broken):
            if not _same_declarations(graph.nodes.get(name), live.nodes.get(name)):
                mend = Mend("stamp", "versions", name) if name in graph.nodes else Mend("reload")
                self._found(f"the node {name} {differs}", "node", name, mend)
        for key in sorted(graph.staged.keys() | live.staged.keys()):
            if graph.staged.get(key) != live.staged.get(key):
                self._found(f"the staged change {key} {differs}", "staged", "", Mend("reload"))
        settings: dict[Subject, tuple[Document, Document]] = {
            "class": (graph.class_settings, live.class_settings),
            "attribute": (graph.attribute_settings, live.attribute_settings),
        }
        for subject, (stored, known) in settings.items():
            async for name in in_turns(stored.keys() | known.keys()):
                if stored.get(name) != known.get(name):
                    self._found(f"the {subject} {name} {differs}", subject, name, Mend("reload"))

    async def _implied_indexes(self, broken: set[str]) -> dict[str, list[str]]:
        graph = self._graph
        implied: defaultdict[str, list[str]] = defaultdict(list)
        members: defaultdict[str, list[str]] = defaultdict(list)
        parents: set[str] = set()
        named: set[str] = set()
        async for node in in_turns(graph.nodes.values()):
            parents.update(node.parent, node.matched)
            named.update(node.classes, node.cancel, node.class_parameter)
            for key in _own_indexes(graph.side(()), node):
                implied[key].append(node.node_id)
            if node.kind == HOST and node.node_id not in broken:
                for name, is_in in graph.view(node).classes.items():
                    if is_in:
                        members[name].append(node.node_id)
        for name in sorted(named - graph.class_settings.keys()):
            mend = Mend("list", "class_settings", name)
            self._found(f"the class {name} is in use, but not listed", "class", name, mend)
        implied.update({f"members:{name}": hosts for name, hosts in members.items()})
        implied.update({f"staged_parents:{key}": [*it.moved] for key, it in graph.staged.items()})
        return {**implied, "parents": list(parents), "tags": list(graph.tags)}

    async def check_indexes(self, types: dict[str, str], broken: set[str]) -> None:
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
            async for item in in_turns(() if expected == stored else sorted(expected ^ stored)):
                if item in expected:
                    self._found(f"{key} lacks {item}", subject, item, Mend("add", key, item))
                else:
                    mend = Mend("remove", key, item)
                    self._found(f"{key} should not hold {item}", subject, item, mend)

    async def resolver_problems(self, passed_over: set[str]) -> list[Problem]:
        graph, problems = self._graph, []
        names = [name for name in graph.nodes if name not in passed_over]
        names.sort(key=lambda name: graph.nodes[name].parent)  # A call reads each ancestor once.
        for first in range(0, len(names), _NODES_PER_CALL):
            some = names[first : first + _NODES_PER_CALL]
            try:
                texts, entries = await asyncio.gather(
                    self._inspection.entries(some), self._entries(some)
                )
                for name, text, entry in zip(some, texts, entries, strict=True):
                    # redis-cli may have spelled a value otherwise.
                    if text != entry and orjson.dumps(text and parse_stored(text, name)) != entry:
                        sentence = f"Lua and Python resolve {name} differently"
                        problems.append(Problem(sentence, "entry", name))
            except Unavailable:
                raise
            except KvclassError as error:
                sentence = f"Lua cannot resolve {some[0]} or a node read with it: {error.detail}"
                problems.append(Problem(sentence))
        return problems

    async def _entries(self, names: list[str]) -> list[bytes]:
        """Python's, worked out while Redis works out Lua's."""
        return [orjson.dumps(self._graph.entry(self._graph.nodes[name])) for name in names]
