"""What the readers were told, against what the writers had been told by then."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from chaos import fleet
from chaos.history import NO_REPLY, REFUSED, History, Read, Write


def lookups(history: History) -> Iterator[Read]:
    """The answered ones, of known hosts."""
    return (read for read in history.reads if read.subject in fleet.HOSTS and read.status == 200)


def serial_in(read: Read) -> Any:
    return read.body.get("parameters", {}).get("serial")


def unmarked_reads_are_fresh(history: History) -> Iterator[str]:
    """A lookup without `X-Kvclass-Stale` has every write acknowledged before it began."""
    acknowledged: dict[str, list[Write]] = {writer: [] for writer in fleet.WRITERS}
    for write in history.acknowledged():
        acknowledged[write.writer].append(write)
    made = {revision.comment: revision.number for revision in history.line_to(history.head)}
    for read in lookups(history):
        writer, serial = fleet.WRITER_OF.get(read.subject), serial_in(read)
        if read.stale or not writer or serial is None:
            continue
        if owed := _newest_owed(history, acknowledged[writer], read):
            # A write whose outcome was unknown may have been made after its successor.
            is_older = serial < owed.serial and made.get(f"{writer}:{serial}", 0) < owed.revision
            if is_older or read.revision < owed.revision:
                yield f"{read} misses {owed}"


def _newest_owed(history: History, writes: list[Write], read: Read) -> Write | None:
    for index in reversed(range(bisect_left(writes, read.start, key=lambda write: write.end))):
        undone = history.restored_over(writes[index])
        if undone is None or read.end < undone:
            return writes[index]
    return None


def classifications_are_right(history: History) -> Iterator[str]:
    """Stale or not, an answer is the whole of what some write had made it."""
    sent = {(w.writer, w.serial): w.start for w in history.writes[::-1] if w.outcome != REFUSED}

    def is_right(host: str, classes: Any, attributes: Any, time: float) -> bool:
        serial = attributes.get("serial")
        # A run that is cut short has writes on their way, which were not recorded.
        start = sent.get((fleet.WRITER_OF.get(host, ""), serial), 0 if history.stuck else time)
        if not isinstance(serial, int) or (serial and start >= time):
            return False
        return {"class": sorted(classes), "attribute": attributes} == fleet.classification(serial)

    for read in lookups(history):
        classes, attributes = read.body.get("classes", ()), read.body.get("parameters", {})
        attributes = {name: value for name, value in attributes.items() if name != "kvclass_tags"}
        if not is_right(read.subject, classes, attributes, read.end):
            yield f"{read} is not what any write had made it"
    for read in history.reads:
        if read.subject == fleet.STRANGER and read.status not in (NO_REPLY, 503):
            classes = list(read.body.get("classes", ()))
            if read.stale or classes != [fleet.DEFAULT_CLASS]:
                yield f"{read} is neither a fresh default nor a 503"
    for event in history.events:
        if event.kind == "change" and event.watcher in fleet.HOSTS:
            entry = event.data["entry"] or {"class": [], "attribute": {}}
            if not is_right(event.watcher, entry["class"], entry["attribute"], event.time):
                yield f"{event} is not what any write had made it"


def known_hosts_are_answered(history: History) -> Iterator[str]:
    """By every gateway that has not been killed, through every fault. It also stays ready."""
    kills = [fault for fault in history.faults if fault.gateway is not None]
    for read in history.reads:
        if read.subject not in (*fleet.HOSTS, *fleet.LANE_OF, fleet.READY) or read.status == 200:
            continue
        was_killed = any(
            kill.gateway == read.gateway and kill.start < read.end and read.start < kill.end
            for kill in kills
        )
        if not was_killed or read.status not in (NO_REPLY, 503):
            yield f"{read} was not answered"


def outages_are_admitted(history: History) -> Iterator[str]:
    """With no store, lookups are marked, tokens are still checked, and all else is a 503."""
    outages = [fault.away for fault in history.faults if fault.away]
    for read in history.reads:
        if read.subject == fleet.BAD_TOKEN:
            if read.status not in (NO_REPLY, 401, 503):
                yield f"{read} took a token that was never issued"
        elif any(start < read.start and read.end < end for start, end in outages):
            if read.subject in fleet.HOSTS and read.status == 200 and not read.stale:
                yield f"{read} is not marked stale"
            elif read.subject in (fleet.STRANGER, fleet.SERIALS) and read.status != 503:
                yield f"{read} is not a 503"
    for write in history.acknowledged():
        if any(start < write.start and write.end < end for start, end in outages):
            yield f"{write} was acknowledged without a store"
