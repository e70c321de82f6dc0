"""Rollouts and timed edits: their records and lookups, against the revisions that Redis made."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from chaos import fleet
from chaos.history import History, Read, Revision

_MADE, _COMPLETED, _UNDONE = "made", "completed", "undone"
_STAGES = {f"stage {n}": hosts for n, hosts in enumerate(fleet.HOSTS_ADDED, 1)}
_UNDONE_STATES = ("expired", "rolled_back")


class _Step(NamedTuple):
    lane: str
    serial: int
    name: str


class _State(NamedTuple):
    """What a line of revisions has led to."""

    releases: dict[str, int]  # By host.
    former: dict[str, int]  # By lane: the release before its newest change.
    last: dict[str, _Step]  # By lane.


_FIRST = _State(dict.fromkeys(fleet.LANE_OF, 0), {}, {})


def _step_of(revision: Revision) -> _Step:
    """The gateway puts the step before the proposer's comment, as in `stage 2: rollout:7`."""
    told, _, comment = revision.comment.rpartition(": ")
    lane, _, serial = comment.partition(":")
    return _Step(lane, int(serial), told.partition(",")[0] or _MADE)


def _after(state: _State, revision: Revision) -> _State:
    lane, serial, name = step = _step_of(revision)
    hosts, former = fleet.LANES[lane], state.former
    if name == _MADE:
        former = former | {lane: state.releases[hosts[0]]}
    if name == _UNDONE:
        moved = dict.fromkeys(hosts, former.get(lane, 0))
    else:
        is_whole = name == _COMPLETED or lane == fleet.TIMED
        moved = dict.fromkeys(hosts if is_whole else revision.reached, serial)
    return _State(state.releases | moved, former, state.last | {lane: step})


def _states(history: History) -> dict[str, _State]:
    """By position, also on the lines that a restore or a failover has undone."""
    states: dict[str, _State] = {}
    for revision in sorted(history.revisions.values(), key=lambda it: it.number):
        state = states.get(revision.previous, _FIRST)
        states[revision.id] = _after(state, revision) if revision.change_id else state
    return states


def _next_steps(lane: str, last: _Step | None) -> list[_Step]:
    """Those that may follow. With none, the change is finished."""
    if last is None or last.name == _UNDONE:
        return []
    names = [_MADE, *_STAGES, _COMPLETED] if lane == fleet.ROLLOUT else [_MADE]
    following = names[names.index(last.name) + 1 :][:1] if last.name in names else []
    if following or "until" in fleet.terms(lane, last.serial):
        following.append(_UNDONE)
    return [last._replace(name=name) for name in following]


def _was_overtaken(change: dict[str, Any], history: History) -> bool:
    """A restore can bring a lane's last change back just as the next one is sent."""
    lane = change["comment"].partition(":")[0]
    sent, refused = change["event"][0]["time"], change["event"][-1]["time"]
    return any(
        "revision" in event and sent < event["time"] < refused
        for other in history.changes
        if other["comment"].startswith(lane)
        for event in other["event"]
    )


def each_step_is_made_once(history: History) -> Iterator[str]:
    """Starts, stages, ends and expiries come in order, with none twice or skipped. Each stage adds
    its number of hosts, and a record names exactly its revisions."""
    states = _states(history)
    for revision in filter(lambda it: it.change_id, history.revisions.values()):
        step, before = _step_of(revision), states.get(revision.previous, _FIRST)
        last = before.last.get(step.lane)
        is_new = step.name == _MADE and (last is None or last.serial != step.serial)
        if step not in (_next_steps(step.lane, last) or [step] * is_new):
            yield f"{revision} comes after {last}"
        added = {host for host in revision.reached if before.releases[host] != step.serial}
        if step.name in _STAGES and len(added) != _STAGES[step.name]:
            yield f"{revision} should have added {_STAGES[step.name]} hosts"
    made: dict[str, list[Revision]] = defaultdict(list)
    for revision in history.line_to(history.head):
        if revision.change_id:
            made[revision.change_id].append(revision)
    for change in history.changes:
        own = made.pop(change["change_id"], [])
        told = [event["revision"] for event in change["event"] if "revision" in event]
        if told != (numbers := [revision.number for revision in own]):
            yield f"{change['comment']} tells of the revisions {told}, but made {numbers}"
        last = _step_of(own[-1]) if own else None
        if not last and change["state"] == "conflict" and _was_overtaken(change, history):
            continue
        if not last or _next_steps(last.lane, last):
            yield f"{change['comment']} is {change['state']} after {last}: {change['cause']}"
        elif (last.name == _UNDONE) != (change["state"] in _UNDONE_STATES):
            yield f"{change['comment']} is {change['state']} after {last}"
    yield from (f"{change_id} made revisions, and has no record" for change_id in made)


def nobody_approves_their_own_change(history: History) -> Iterator[str]:
    """The proposer is always refused, and every step names the approver."""
    for attempt in history.attempts:
        if attempt.status < 300:
            yield f"the proposer's {attempt} went through"
    for revision in history.revisions.values():
        people = revision.actor, revision.approved_by
        if revision.change_id and people != (fleet.PROPOSER, fleet.APPROVER):
            yield f"{revision} is not the proposer's, approved by the approver"
    for change in history.changes:
        for event in change["event"]:
            if event.get("actor") == change["actor"] and event["event"] != "sent":
                yield f"{change['comment']} was {event['event']} by its proposer"


def runs_decide_rollouts(history: History) -> Iterator[str]:
    """A harmful change never passes its first stage, and no failure is held against a sound one.
    Only silence may undo a sound change."""
    for revision in filter(lambda it: it.change_id, history.revisions.values()):
        lane, serial, name = _step_of(revision)
        is_harmful = lane == fleet.ROLLOUT and fleet.is_harmful(serial)
        if is_harmful and name not in (_MADE, "stage 1", _UNDONE):
            yield f"{revision} promotes a harmful release"
    for change in history.changes:
        failures = change["rollout"]["failure"] if change["state"] == "rolled_back" else []
        is_harmful = fleet.is_harmful(int(change["comment"].partition(":")[2]))
        if not is_harmful and any(it["status"] == "failed" for it in failures):
            yield f"{change['comment']} was sound, yet {change['cause']}"


def no_host_gets_a_mixture(history: History) -> Iterator[str]:
    """A lookup has all of a change or none of it, as history says for that host and revision."""
    by_number: dict[int, list[_State]] = defaultdict(list)
    for position, state in _states(history).items():
        by_number[history.revisions[position].number].append(state)
    # While the store goes back, readers can see revisions that are gone before they are copied.
    going_back = [
        (fault.start, later.start if later else float("inf"))
        for fault, later in pairwise([*history.faults, None])
        if fault and (fault.promoted or fault.backup)
    ]
    for read in _lookups(history):
        attributes = {k: v for k, v in read.body["parameters"].items() if k != "kvclass_tags"}
        found = {"class": sorted(read.body["classes"]), "attribute": attributes}
        serial = attributes.get("release")
        if not isinstance(serial, int) or found != fleet.released(serial):
            yield f"{read} is not the whole of any release"
        elif not (
            any(state.releases[read.subject] == serial for state in by_number[read.revision])
            or any(start < read.end < end for start, end in going_back)
        ):
            yield f"{read} is not what the host had at that revision"


def _lookups(history: History) -> Iterator[Read]:
    return (it for it in history.reads if it.subject in fleet.LANE_OF and it.status == 200)


def changes_leave_nothing_over(history: History) -> Iterator[str]:
    """At the end no host keeps what was undone, and Redis has no staged edit, mark or due time."""
    yield from (f"{leftover} is left in Redis" for leftover in history.leftovers)
    if end := _states(history).get(history.head):
        for host, read in {read.subject: read for read in _lookups(history)}.items():
            if read.body["parameters"].get("release") != end.releases[host]:
                yield f"{read} is the last lookup, and the release is {end.releases[host]}"


def changes_met_the_faults(history: History) -> Iterator[str]:
    """A quarter of the faults, or more, began in the middle of a rollout, and as many during a
    timed edit. Without this, the checks above would pass a run in which no change was under way."""
    if not any(attempt.status == 403 for attempt in history.attempts):
        yield "the proposer was never refused"
    if not any(_lookups(history)):
        yield "no host of a change was looked up"
    states, faults = _states(history), [it for it in history.faults if it.position]
    for lane in fleet.LANES:
        steps = [states.get(fault.position, _FIRST).last.get(lane) for fault in faults]
        if (met := sum(bool(_next_steps(lane, step)) for step in steps)) < len(faults) // 4:
            yield f"only {met} of {len(faults)} faults began in the middle of a {lane} change"
