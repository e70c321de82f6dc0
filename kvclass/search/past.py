"""Searches of the fleet as it was."""

from collections.abc import Iterable

from pyroaring import BitMap

from kvclass.errors import Malformed
from kvclass.query.states import asks_of_runs
from kvclass.query.tree import OBSERVED, Field, Query, terms
from kvclass.search.snapshot import IndexSnapshot


def refuse_observed(query: Query, fields: Iterable[Field]) -> None:
    """Today's facts and runs would pass for those of the past."""
    asked = [*fields, *(term.field for term in terms(query))]
    if any(field.kind in OBSERVED for field in asked) or any(map(asks_of_runs, terms(query))):
        raise Malformed(
            "facts, runs, seen, looked_up and created have no history, so they cannot go with at; "
            "for the hosts that a rule matched then, use under:GROUP"
        )


class PastSnapshot(IndexSnapshot):
    """For a query and fields that have passed `refuse_observed`."""

    async def run_state(self, state: str) -> BitMap:
        """The field `is` has only the states that follow from declarations."""
        return BitMap()
