"""Which hosts a revision brings into the result of a search, takes out of it, or changes in it."""

import functools
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

from kvclass.access.secrets import redacted
from kvclass.errors import Malformed
from kvclass.fleet.turns import in_turns
from kvclass.history.preview import Comparison
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, Document, Entry
from kvclass.model.values import Json
from kvclass.query.evaluate import entry_values, matches
from kvclass.query.parser import parse
from kvclass.query.states import asks_of_runs, states
from kvclass.query.tree import OBSERVED, RUN_FIELDS, Field, Query, terms

Key = TypeVar("Key", bound=Hashable)


class Search(NamedTuple):
    query: Query
    sees_secrets: bool = True


class ResultChange(NamedTuple):
    """The hosts that one revision brings into a search's result, takes out, or changes in it."""

    enter: list[str]
    leave: list[str]
    change: list[str]


def parse_followed(text: str) -> Query:
    """Facts and runs make no revisions, so a search that is followed cannot use them."""
    query = parse(text)
    for term in terms(query):
        if asks_of_runs(term) or term.field.kind in RUN_FIELDS:
            raise Malformed(f"{term.text:.80} cannot be followed: it changes without a revision")
    if any(term.field.kind in OBSERVED for term in terms(query)):
        raise Malformed(
            "fact.*, trusted.* and seen cannot be followed; "
            "make a group with that match, and use under:GROUP"
        )
    return query


class _Host:
    """One side of a revision, resolved only if a search asks for more than the name."""

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph = graph
        node = graph.nodes.get(name)
        self._node = node and graph.as_reached(node)

    @functools.cached_property
    def entry(self) -> Entry:
        assert self._node
        return self._graph.entry(self._node)

    def is_in(self, search: Search) -> bool:
        node = self._node
        if node is None or node.kind != HOST:
            return False

        def lookup(field: Field) -> list[Json]:
            if field.kind == "name":
                return [node.node_id]
            if field.kind == "is":
                return [states(node)]
            entry = self.entry
            if not search.sees_secrets:
                # An empty hash is there for `has`, and matches nothing else.
                entry = redacted(self._graph.sensitive, entry, {})
            return entry_values(entry, lambda: self._graph.ancestors(node), field)

        return matches(search.query, lookup)


class Stepper:
    """Keeps the fleet on both sides of one revision after another."""

    def __init__(self, graph: Graph) -> None:
        self.before, self.after = graph.copy(), graph.copy()
        self._last: list[Document] = []

    async def step(
        self, change: list[Document], searches: Mapping[Key, Search]
    ) -> dict[Key, ResultChange]:
        """Only for the searches whose result was touched."""
        before, after = self.before, self.after
        before.apply(self._last)
        impact, self._last = after.apply(change), change
        if not searches:
            return {}
        comparison = Comparison(before, after, impact)
        retagged = before.tags ^ after.tags
        # Ancestors and states can change while the entry stays as it is.
        by_ancestry = any(
            term.field.kind in ("under", "is")
            for each in searches.values()
            for term in terms(each.query)
        )
        remarked = before.sensitive != after.sensitive
        reached = impact.reached.union(after.nodes if retagged or remarked else ())
        differences: dict[Key, ResultChange] = {}
        async for name in in_turns(sorted(reached)):
            differs = bool(comparison.of(name)) or self._looks_up_otherwise(name, retagged)
            if not (differs or by_ancestry or remarked):
                continue
            old, new = _Host(before, name), _Host(after, name)
            for key, search in searches.items():
                was, now = old.is_in(search), new.is_in(search)
                if was != now or (now and differs):
                    enter, leave, stay = differences.setdefault(key, ResultChange([], [], []))
                    (stay if was == now else enter if now else leave).append(name)
        return differences

    def _looks_up_otherwise(self, name: str, retagged: frozenset[str]) -> bool:
        old, new = self.before.nodes.get(name), self.after.nodes.get(name)
        if old is None or new is None:
            return False
        old, new = self.before.as_reached(old), self.after.as_reached(new)
        return old.unclassified != new.unclassified or any(
            self.after.view(new).classes.get(tag) for tag in retagged
        )
