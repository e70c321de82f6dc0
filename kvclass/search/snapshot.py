"""Answers from the tables, which stand still for as long as an IndexSnapshot lasts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pyroaring import BitMap

from kvclass.access.scopes import Principal
from kvclass.access.secrets import REDACTED, hidden_from
from kvclass.inheritance.graph import Graph
from kvclass.query.leaves import NULL, Leaf, spelling, steps
from kvclass.query.matchers import Counted, Exact, Matcher, Phrase
from kvclass.query.states import RUN_STATES
from kvclass.query.tree import FACTS, OBSERVED, And, Field, Not, Or, Query
from kvclass.search.columns import pick, union
from kvclass.search.observed import Observed
from kvclass.search.pace import Pace
from kvclass.search.tables import Hits, Key, Layer, Tables
from kvclass.store.runs import HostRuns

L = TypeVar("L", bound=Leaf)
Wanted = Callable[[Leaf], bool] | None


class IndexSnapshot:
    def __init__(
        self, tables: Tables, observed: Observed, pace: Pace, graph: Graph, who: Principal
    ) -> None:
        hidden = hidden_from(who, graph)
        self.classes = graph.class_settings.keys()  # Also those without members.
        self.suggests = who.reads  # Whether a warning may name what the query did not.
        self.tables = tables
        self.pace = pace
        self._observed = observed
        self._classes = tables.keys["class"]
        self.hidden = hidden  # Of these attributes, only who has one can be asked.
        self.attributes = self._readable = tables.keys["attribute"]
        if hidden:
            self._readable = {n: key for n, key in self.attributes.items() if n not in hidden}

    async def select(self, query: Query, among: BitMap, *, or_undecided: bool = False) -> BitMap:
        """As with a rule, no negation finds a node for lacking facts that it never sent.

        With `or_undecided`, it does.
        """

        async def select(query: Query, among: BitMap, is_negated: bool) -> BitMap:
            if self.pace.due():
                await self.pace.rest()
            if isinstance(query, Not):
                return among - await select(query.part, among, not is_negated)
            if isinstance(query, And):
                for part in query.parts:
                    among = await select(part, among, is_negated)
                return among
            if isinstance(query, Or):
                return union([await select(part, among, is_negated) for part in query.parts])
            if isinstance(query.matcher, Counted):
                found = await self._counted(query.field, query.matcher.leaf, among)
            else:
                found = among & await self._term(query.field, query.matcher) if among else among
            if among and is_negated and query.field.kind in FACTS and not or_undecided:
                undecided = await self._observed.undecided(query, self.tables.numbering, self.pace)
                return found | (among & undecided)
            return found

        return await select(query, among, False)

    async def run_state(self, state: str) -> BitMap:
        """Not to be changed by the caller."""
        return await self._observed.runs.state(state, self.tables.numbering, self.pace)

    async def times(self, kind: str) -> dict[str, float]:
        """By name, for one of RUN_FIELDS that is an age."""
        return await self._observed.runs.times(kind, self.tables.numbering, self.pace)

    async def last_runs(self) -> Mapping[str, HostRuns]:
        await self._observed.runs.catch_up(self.tables.numbering, self.pace)
        return self._observed.runs.hosts

    def having(self, key: Key) -> BitMap:
        return self.tables.resolve(*_presence(key))

    def members(self, class_id: str, kind: str) -> list[str]:
        key = self._classes.get(class_id)
        found = self.having(key) & self.tables.of_kind(kind) if key else BitMap()
        return self.tables.numbering.sorted_names(found)

    async def is_unsent(self, field: Field) -> bool:
        return await self._observed.is_unsent(field, self.tables.numbering, self.pace)

    def is_bulky(self, field: Field) -> bool:
        return self._observed.is_bulky(field)

    async def groups(self, field: Field, wanted: Wanted = None) -> dict[Leaf, BitMap]:
        """The nodes under each value of a field, or each that is `wanted`."""
        tables, pace = self.tables, self.pace
        found: dict[Leaf, BitMap] = defaultdict(BitMap)
        parts: Iterable[tuple[Leaf, BitMap]]
        if field.kind in OBSERVED:
            columns = await self._observed.columns(field, tables.numbering, pace)
            parts = (
                (leaf, column.get(leaf))
                for column in columns
                for leaf in _among(column.held, wanted)
            )
        elif field.kind in ("class", "has"):
            keys = self._classes if field.kind == "class" else self.attributes
            parts = ((name, self.having(keys[name])) for name in _among(keys, wanted))
        elif field.kind in ("parent", "under"):
            below = tables.children if field.kind == "parent" else tables.descendants
            numbers = {tables.numbering.names[n]: n for n in tables.parents}
            parts = ((name, below(BitMap((numbers[name],)))) for name in _among(numbers, wanted))
        elif key := self._hidden_key(field):
            parts = [(REDACTED, self.having(key))]
        else:
            parts = (
                part for key, path in self._keys(field) for part in self._values(key, path, wanted)
            )
        if field.kind == "is":
            for state in _among(RUN_STATES, wanted):
                if nodes := await self.run_state(state):
                    found[state] |= nodes
        for leaf, nodes in parts:
            found[leaf] |= nodes
            if pace.due():
                await pace.rest()
        return found

    def _values(self, key: Key, path: str | None, wanted: Wanted) -> Iterable[tuple[Leaf, BitMap]]:
        heirs = self.tables.heirs(key)
        for layer in (key.own, key.inheritable):
            for branch in layer.root.at(path):
                for column in (branch.scalars, branch.hashes):
                    for leaf in _among(column.held, wanted):
                        nodes = column.get(leaf)
                        yield leaf, nodes if layer is key.own else union(heirs[n] for n in nodes)

    def _keys(self, field: Field) -> list[tuple[Key, str | None]]:
        if field.kind != "attribute":
            return [(key, None) for key in self.tables.keys[field.kind].values()]
        return [(self._readable[name], rest) for name, rest in steps(field.path, self._readable)]

    def _hidden_key(self, field: Field) -> Key | None:
        is_hidden = field.kind == "attribute" and field.path in self.hidden
        return self.attributes.get(field.path) if is_hidden else None

    async def _counted(self, field: Field, leaf: Leaf, among: BitMap) -> BitMap:
        groups = await self.groups(field, None if leaf == NULL else lambda other: other == leaf)
        found = among & groups.get(leaf, BitMap())
        return found | (among - union(groups.values())) if leaf == NULL else found

    async def _term(self, field: Field, matcher: Matcher) -> BitMap:
        if field.kind in OBSERVED:
            return await self._observed.select(field, matcher, self.tables.numbering, self.pace)
        if field.kind == "is" and isinstance(matcher, Exact) and matcher.text in RUN_STATES:
            return await self.run_state(matcher.text)
        if field.kind in ("parent", "under"):
            numbering, tables = self.tables.numbering, self.tables
            names = await pick(matcher, [numbering.names[n] for n in tables.parents], self.pace)
            parents = BitMap([numbering.numbers[spelling(name)] for name in names])
            return (tables.children if field.kind == "parent" else tables.descendants)(parents)
        return await self._resolve(await self._hits(field, matcher))

    async def _hits(self, field: Field, matcher: Matcher) -> list[Hits]:
        if field.kind == "class":
            return await self._named(self._classes, matcher)
        if field.kind == "has" and isinstance(matcher, Exact):
            asked = Field("attribute", matcher.text)
            secret = self._hidden_key(asked)
            return ([_presence(secret)] if secret else []) + [
                (key, _present(key.own, path), _present(key.inheritable, path))
                for key, path in self._keys(asked)
            ]
        if field.kind == "has":
            return await self._named(self.attributes, matcher)
        if field.kind == "text":
            return await self._named(self._classes, matcher) + [
                (
                    key,
                    await self._text(key.own, matcher),
                    await self._text(key.inheritable, matcher),
                )
                for key in (*self.tables.keys["name"].values(), *self._readable.values())
            ]
        return [
            (
                key,
                await self._at(key.own, path, matcher),
                await self._at(key.inheritable, path, matcher),
            )
            for key, path in self._keys(field)
        ]

    async def _named(self, keys: dict[str, Key], matcher: Matcher) -> list[Hits]:
        names = await pick(matcher, list(keys), self.pace)
        return [_presence(keys[spelling(name)]) for name in names]

    async def _at(self, layer: Layer, path: str | None, matcher: Matcher) -> BitMap:
        return union([await b.scalars.select(matcher, self.pace) for b in layer.root.at(path)])

    async def _text(self, layer: Layer, matcher: Matcher) -> BitMap:
        if isinstance(matcher, Phrase):
            if len(matcher.words) == 1:
                return layer.words.get(matcher.words[0])
            if not all(word in layer.words.held for word in matcher.words):
                return BitMap()
        return union([await b.scalars.select(matcher, self.pace) for b in layer.root.everywhere()])

    async def _resolve(self, hits: list[Hits]) -> BitMap:
        found, unopposed = BitMap(), BitMap()
        for key, own, inheritable in hits:
            if not inheritable:
                found |= own
            elif own == key.own.declarers and inheritable == key.inheritable.declarers:
                # Nobody says otherwise, so the order of parents does not matter.
                found |= own
                unopposed |= inheritable
            else:
                found |= self.tables.resolve(key, own, inheritable)
                if self.pace.due():
                    await self.pace.rest()
        return found | self.tables.children(unopposed)


def _among(leaves: Iterable[L], wanted: Wanted) -> Iterable[L]:
    return filter(wanted, leaves) if wanted else leaves


def _presence(key: Key) -> Hits:
    return key, key.own.root.present, key.inheritable.root.present


def _present(layer: Layer, path: str | None) -> BitMap:
    return union(branch.present for branch in layer.root.at(path))
