"""Writes to the hosts that a query finds."""

import asyncio
from collections.abc import Callable

from kvclass.errors import Invalid, some
from kvclass.fleet.search.reading import Reading
from kvclass.model import HOST, Node
from kvclass.query.parser import parse
from kvclass.query.tree import Query, terms
from kvclass.store.operations import Operation
from kvclass.store.records import Outcome
from kvclass.web.call import Call
from kvclass.web.writes import commit_once, note_of, retrying


def refuse_doubts(reading: Reading, query: Query) -> None:
    """A mistyped field matches nothing, and so its negation matches every host."""
    fields = [term.field for term in terms(query)]
    if doubts := reading.warnings(fields) + reading.fact_warnings(fields):
        raise Invalid(f"q is too doubtful for a write: {some(doubts, separator='; ')}")


async def commit_to_matches(call: Call, prepare: Callable[[list[Node]], Operation]) -> Outcome:
    """One revision, with `hosts` in its details. `prepare` runs on a thread.

    If one of the hosts is edited meanwhile, the search runs again.
    """
    query, note = parse(call.text("q") or ""), note_of(call)
    if not any(terms(query)):
        raise Invalid("a write needs a q that is not empty; to mean every host, write name:*")

    async def attempt() -> Outcome:
        call.is_fresh = False
        async with call.gateway.index.reading(call.who) as (reading, replica):
            nodes, versions = replica.graph.nodes.copy(), replica.versions.copy()
            found = await reading.select(query, reading.tables.of_kind(HOST))
            refuse_doubts(reading, query)
            names = reading.tables.numbering.sorted_names(found)
        operation = await asyncio.to_thread(prepare, [nodes[name] for name in names])
        outcome = await commit_once(call, operation, {name: versions[name] for name in names}, note)
        outcome.details["hosts"] = len(names)
        return outcome

    outcome = await retrying(attempt)
    if not outcome.details["hosts"]:
        call.warnings.append("no host matches q")
    return outcome
