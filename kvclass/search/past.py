"""Searches of the fleet as it was."""

from collections.abc import Iterable

from pyroaring import BitMap

from kvclass.errors import Malformed
from kvclass.inheritance.graph import Graph
from kvclass.query.states import asks_of_runs
from kvclass.query.tree import OBSERVED, Field, Query, terms
from kvclass.search.doubts import is_set
from kvclass.search.indexer import Indexer
from kvclass.search.pace import Pace
from kvclass.search.snapshot import IndexSnapshot
from kvclass.search.tables import Tables


def refuse_observed(query: Query, fields: Iterable[Field]) -> None:
    """Today's facts and runs would pass for those of the past."""
    asked = [*fields, *(term.field for term in terms(query))]
    if any(field.kind in OBSERVED for field in asked) or any(map(asks_of_runs, terms(query))):
        raise Malformed(
            "facts, runs, seen, looked_up and created have no history, so they cannot go with at; "
            "for the hosts that a rule matched then, use under:GROUP"
        )


async def tables_for(graph: Graph, query: Query, fields: list[Field]) -> Tables:
    """Of the fields that are asked for, unless a warning may have to name another attribute."""
    asked = [*fields, *(term.field for term in terms(query))]
    # A value with a colon may be two terms run together.
    if not any(
        term.field.kind == "attribute" and term.text.count(":") > 1 for term in terms(query)
    ):
        tables = await _filled(Indexer(graph, only=asked))
        if all(is_set(tables, path) for kind, path in asked if kind == "attribute"):
            return tables
    return await _filled(Indexer(graph))


async def _filled(indexer: Indexer) -> Tables:
    pace = Pace()
    while indexer.step():
        if pace.due():
            await pace.rest()
    return indexer.tables


class PastSnapshot(IndexSnapshot):
    """For a query and fields that have passed `refuse_observed`."""

    async def run_state(self, state: str) -> BitMap:
        """The field `is` has only the states that follow from declarations."""
        return BitMap()
