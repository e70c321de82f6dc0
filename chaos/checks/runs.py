"""The run as a whole: it ended well, and it tried what it claims to have tried."""

from collections.abc import Iterator

from chaos import fleet
from chaos.checks.reads import lookups
from chaos.drills import DRILLS
from chaos.history import ACKNOWLEDGED, NO_REPLY, REFUSED, UNKNOWN, Fault, History

_BLACK_HOLE_SECONDS = 5


def the_store_checks_clean(history: History) -> Iterator[str]:
    """`kvclass check` finds nothing after any fault, nor at the end."""
    for check in history.checks:
        for problem in check.problems:
            yield f"at {check.time:.1f} s: {problem}"


def service_comes_back(history: History) -> Iterator[str]:
    """Writes succeed again within a minute, and none is refused but for an outage."""
    if history.stuck:
        yield history.stuck
    for write in history.writes:
        if write.outcome == REFUSED and write.detail.startswith(("4", "500")):
            yield f"{write} was refused, and not for an outage"


def dead_connections_are_left(history: History) -> Iterator[str]:
    """Lookups are fresh again within 5 s of a black hole."""
    for fault in history.faults:
        if fault.black_hole is not None and fault.end - fault.black_hole > _BLACK_HOLE_SECONDS:
            yield f"lookups were stale for {fault.end - fault.black_hole:.1f} s after {fault}"


def drills_lose_nothing(history: History) -> Iterator[str]:
    """Each drill ends as its docstring says."""
    for fault in history.faults:
        for what, wanted, found in fault.findings:
            if found != wanted:
                yield f"{fault.kind} at {fault.start:.1f} s: {what} is {found!r}, not {wanted!r}"


def the_run_is_not_vacuous(history: History) -> Iterator[str]:
    """Every client did its work, and every fault left its mark. An empty history breaks no promise,
    and neither does a fault that nobody felt."""
    seen = {
        *(f"write by {w.writer}" for w in history.writes if w.outcome == ACKNOWLEDGED),
        *(f"fresh lookup of {read.subject}" for read in lookups(history) if not read.stale),
        *(f"reply to {read.subject}" for read in history.reads if read.status != NO_REPLY),
        *(f"event for {event.watcher}" for event in history.events),
        *(f"change for {event.watcher}" for event in history.events if event.kind == "change"),
    }
    wanted = [
        *(f"write by {writer}" for writer in (*fleet.WRITERS, *fleet.IDLE_WRITERS)),
        *(f"fresh lookup of {host}" for host in fleet.HOSTS),
        *(f"reply to {probe}" for probe in fleet.PROBES),
        *(f"{'event' if w == fleet.STILL else 'change'} for {w}" for w in fleet.WATCHERS),
    ]
    yield from (f"there was no {thing}" for thing in wanted if thing not in seen)
    if not (history.faults and history.head and len(history.checks) > len(history.faults)):
        yield "the run lacks faults, a check after each, or an end"
    for fault in history.faults:
        if not _was_felt(history, fault):
            yield f"nobody felt {fault}"


def _was_felt(history: History, fault: Fault) -> bool:
    reads = [r for r in history.reads if fault.start < r.end and r.start < fault.end]
    writes = [w for w in history.writes if fault.start < w.end and w.start < fault.end]
    if fault.away and not any(read.stale for read in reads):
        return False
    if fault.kind in DRILLS:
        return bool(fault.findings)
    match fault.kind:
        case "kill-gateway":
            return any(read.status == NO_REPLY for read in reads)
        case "kill-primary" | "kill-lone-primary" | "kill-unsynced-primary" | "pause-primary":
            return fault.promoted
        case "drop-connections" | "black-hole":
            return fault.cut > 0
        case "lose-replies":
            made = {revision.comment for revision in history.revisions.values()}
            return any(write.outcome == UNKNOWN and write.comment in made for write in writes)
        case "fill-memory":
            return any(write.outcome == REFUSED for write in writes)
        case "restore":
            return any(e.kind == "reset" and e.time > fault.start for e in history.events)
    return fault.away is not None
