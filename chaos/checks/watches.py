"""What the watchers were told, against the revisions that Redis made."""

from collections.abc import Iterator
from itertools import pairwise

from chaos import fleet
from chaos.checks.reads import lookups, serial_in
from chaos.history import Event, History, number_of

_FEEDS = [watcher for watcher in fleet.WATCHERS if watcher.startswith(fleet.EVERYTHING)]


def _places(history: History, watcher: str) -> list[Event]:
    return [event for event in history.events if event.watcher == watcher and event.id]


def _steps(history: History, watcher: str) -> Iterator[tuple[str, str, Event]]:
    """From where to where each event took the watcher, unless it was a reset."""
    for before, event in pairwise(_places(history, watcher)):
        if event.kind != "reset" and before.id and event.id:
            yield before.id, event.id, event


def watches_have_no_gap(history: History) -> Iterator[str]:
    """Revisions come one by one up to the last, or a `reset` says otherwise. None is repeated, also
    across reconnections to the other gateway."""
    for watcher in _FEEDS:
        for before, after, event in _steps(history, watcher):
            if number_of(after) != number_of(before) + (event.kind == "change"):
                yield f"{event} comes after {before}"
    yield from watchers_behind(history)


def watchers_behind(history: History) -> Iterator[str]:
    if not history.head:
        return
    for watcher in _FEEDS:
        if [event.id for event in _places(history, watcher)[-1:]] != [history.head]:
            yield f"{watcher} never reached {history.head}"
    host = fleet.WATCHED_HOST
    told = [event for event in _places(history, host) if event.kind != "ready"]
    serials = [serial_in(read) for read in lookups(history) if read.subject == host]
    if told and serials and told[-1].kind == "change":
        entry = told[-1].data["entry"] or {}
        if entry.get("attribute", {}).get("serial") != serials[-1]:
            yield f"the watcher of {host} never heard of serial {serials[-1]}"


def going_back_is_noticed(history: History) -> Iterator[str]:
    """No watcher passes from one line of revisions to another without a reset, and no cache
    keeps what a restore has undone."""
    for watcher in _FEEDS:
        for before, after, event in _steps(history, watcher):
            revision = history.revisions.get(after)
            if event.kind == "change" and revision and revision.previous != before:
                yield f"{event} follows {revision.previous}, but the watcher was at {before}"
    undone = {
        (write.writer, write.serial): fault.restore[1]
        for fault in history.faults
        if fault.backup and fault.restore
        for write in history.acknowledged()
        if fault.backup[1] < write.start and write.end < fault.restore[0] and not write.repeat
    }
    for read in lookups(history):
        since = undone.get((fleet.WRITER_OF.get(read.subject, ""), serial_in(read)))
        if since and since < read.start and not read.stale:
            yield f"{read} shows a write that a restore had undone"
