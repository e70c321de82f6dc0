"""What the writers were told, against the revisions that Redis made."""

from collections import defaultdict
from collections.abc import Iterator

from chaos import fleet
from chaos.history import REFUSED, History, Revision, number_of


def writes_are_atomic(history: History) -> Iterator[str]:
    """No revision or read shows a part of a write, and history has no hole."""
    for revision in history.revisions.values():
        nodes = fleet.NODES_OF.get(revision.comment.partition(":")[0])
        if nodes and revision.nodes != list(nodes):
            yield f"{revision} holds a part of its write"
    for read in history.reads:
        if read.subject == fleet.SERIALS and read.status == 200:
            serials = read.body["value"]
            for together in (fleet.TWINS, ("member1", "member2")):
                if len({serials.get(host) for host in together}) > 1:
                    yield f"{read} shows a part of a write"
    if history.head and len(history.line_to(history.head)) != number_of(history.head):
        yield f"history does not lead from the first revision to {history.head}"


def no_acknowledged_write_is_lost(history: History) -> Iterator[str]:
    """Each such write is in the final history, at the revision that its writer was told, unless it
    fell between a backup and its restore."""
    if not history.head:
        return  # The run was cut short, which `service_comes_back` reports.
    kept = {revision.comment: revision.number for revision in history.line_to(history.head)}
    for write in history.acknowledged():
        if history.restored_over(write) is None:
            number = kept.get(write.comment)
            if number is None:
                yield f"{write} is not in the store's history"
            elif number > write.revision or (number < write.revision and not write.repeat):
                yield f"{write} is in the store's history as revision {number}"


def no_write_is_applied_twice(history: History) -> Iterator[str]:
    """A write makes one revision at most."""
    made: dict[str, list[Revision]] = defaultdict(list)
    for revision in history.revisions.values():
        if not revision.change_id:  # A step that a restore has undone must be made again.
            made[revision.comment].append(revision)
    repeated = {write.comment for write in history.writes if write.repeat}
    for comment, revisions in made.items():
        if len(revisions) > 1 and comment not in repeated:
            yield f"{comment} made the revisions {[revision.id for revision in revisions]}"
    for write in history.acknowledged():
        if write.changed is False and not write.repeat:
            yield f"{write} was new, yet found itself already made"


def refused_writes_change_nothing(history: History) -> Iterator[str]:
    """Only `outcome-unknown`, or no reply, leaves a write in doubt."""
    made = {revision.comment for revision in history.revisions.values()}
    made -= {write.comment for write in history.writes if write.outcome != REFUSED}
    for write in history.writes:
        if write.outcome == REFUSED and write.comment in made:
            yield f"{write} made a revision"


def idle_writes_wake_nobody(history: History) -> Iterator[str]:
    """A write that changes nothing makes no revision and no event."""
    for write in history.writes:
        if write.writer in fleet.IDLE_WRITERS and write.changed:
            yield f"{write} claims a change"
    for revision in history.revisions.values():
        if revision.comment.startswith(fleet.IDLE_WRITERS):
            yield f"{revision} is of a write that changes nothing"
    for event in history.events:
        is_idle = event.data.get("comment", "").startswith(fleet.IDLE_WRITERS)
        if event.kind == "change" and (is_idle or event.watcher == fleet.STILL):
            yield f"{event} woke a watcher for nothing"
