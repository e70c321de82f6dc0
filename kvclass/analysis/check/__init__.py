"""Compares all that is derived from the declarations with the declarations, and repairs it."""

from kvclass.analysis.check.examination import Examination, Report
from kvclass.errors import Outdated
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.replica import Diverged, Replica
from kvclass.store.records import Note

__all__ = ["Report", "check", "repair"]

_ATTEMPTS = 3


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


async def _examine(follower: Follower) -> Examination:
    for _ in range(_ATTEMPTS):
        # Not `current`: a gateway that cannot load its replica must still be able to check.
        await follower.check()
        live = follower.replica if follower.state is State.CURRENT else None
        live = live and Replica(live.head, live.graph.copy(), live.versions.copy())
        examination = Examination(
            follower.store, live.head if live else await follower.store.head()
        )
        try:
            await examination.run(live)
        except Diverged:
            continue
        return examination
    raise Outdated("the store was repaired or restored, or outran its history, during the check")
