"""What runs and lookups put into a table of hosts."""

from collections.abc import Sequence

from kvclass.model.times import time_text
from kvclass.query.states import RUN_STATES
from kvclass.query.tree import AGES, LAST_STATUS, RUN_FIELDS
from kvclass.search.snapshot import IndexSnapshot


async def run_cells(
    snapshot: IndexSnapshot, column: str, names: Sequence[str]
) -> dict[str, list[str]]:
    """By host. An age is shown as its time, and `is` has only the states of runs."""
    if column == "is":
        states = {state: await snapshot.run_state(state) for state in RUN_STATES}
        numbers = snapshot.tables.numbering.numbers
        return {name: [s for s in RUN_STATES if numbers[name] in states[s]] for name in names}
    if column not in RUN_FIELDS:
        return {}
    if column in AGES:
        times = await snapshot.times(column)
        return {name: [time_text(times[name])] for name in names if name in times}
    hosts = await snapshot.last_runs()
    last = {name: hosts[name].runs[0] for name in names if name in hosts}
    return {
        name: [run.status] if column == LAST_STATUS else list(run.failed_class)
        for name, run in last.items()
    }
