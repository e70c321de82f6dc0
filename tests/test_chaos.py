"""A short run of scripts/chaos, and proof that each of its checkers can fail."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from chaos import fleet
from chaos.checks import CHECKERS
from chaos.faults import KINDS, schedule
from chaos.history import (
    ACKNOWLEDGED,
    REFUSED,
    UNKNOWN,
    Attempt,
    Check,
    Event,
    Fault,
    History,
    Read,
    Revision,
    Write,
)
from tests.support import ROOT

FEED = fleet.WATCHERS[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_every_kind_of_fault_once_breaks_no_guarantee(tmp_path):
    file = tmp_path / "history.jsonl"
    command = [ROOT / "scripts/chaos", "--seed", "1", "--history", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            output = process.communicate(timeout=280)[0]
        finally:
            process.terminate()  # Not kill: it has servers to stop.
    assert process.returncode == 0, output
    records = map(json.loads, file.read_text().splitlines())
    assert sorted(r["kind"] for r in records if r["type"] == "fault") == sorted(KINDS)


def test_a_seed_fixes_the_order_of_faults():
    assert schedule(7, 200) == schedule(7, 200) != schedule(8, 200)
    assert len(schedule(7, 200)) == 200


def lookup(host, serial, start, revision, stale=False):
    right = fleet.classification(serial)
    body = {"classes": right["class"], "parameters": right["attribute"]}
    return Read(host, 0, start, start + 0.1, 200, revision, stale, body)


def sound_history():
    """Each writer writes serial 1 and then 2, by second 10. Redis is away from 20 to 22."""
    history = History(head="8-t8", checks=[Check(10, []), Check(30, [])])
    for feed in fleet.WATCHERS:
        history.events.append(Event(feed, 0, "ready", "0-t0", {}))
    for number, writer in enumerate(fleet.WRITERS * 2, 1):
        write = Write(writer, (number + 3) // 4, number, number + 0.5, ACKNOWLEDGED, number, True)
        place, before = f"{number}-t{number}", f"{number - 1}-t{number - 1}"
        history.writes.append(write)
        history.revisions[place] = Revision(place, before, write.comment, [*fleet.NODES_OF[writer]])
        history.events += [Event(feed, number, "change", place, {}) for feed in fleet.WATCHERS[:2]]
    entry = fleet.classification(2)
    history.events.append(Event(fleet.WATCHED_HOST, 9, "change", "6-t6", {"entry": entry}))
    history.writes += [Write(w, 1, 9, 9.5, ACKNOWLEDGED, 8, False) for w in fleet.IDLE_WRITERS]
    history.faults.append(Fault("kill-redis", 20, 23, away=(20, 22)))
    history.reads += [lookup(host, 2 * (host != fleet.STILL), 10, 8) for host in fleet.HOSTS]
    history.reads += [
        lookup("typed", 1, 21, 4, stale=True),
        Read(fleet.STRANGER, 0, 21, 21.1, 503),
        Read(fleet.BAD_TOKEN, 0, 21, 21.1, 401),
        Read(fleet.READY, 0, 21, 21.1, 200),
        serials(twin1=2, twin2=2),
    ]
    return history


def canary(host, serial, revision, **attributes):
    right = fleet.released(serial)
    body = {"classes": right["class"], "parameters": right["attribute"] | attributes}
    return Read(host, 0, 12, 12.1, 200, revision, False, body)


STEPS = [
    ("rollout:1", []),
    ("stage 1: rollout:1", fleet.CANARIES[:1]),
    ("timed:1", []),
    ("stage 2: rollout:1", fleet.CANARIES[1:3]),
    ("undone, since its time is over: timed:1", []),
    ("stage 3: rollout:1", fleet.CANARIES[3:]),
    ("completed: rollout:1", []),
    ("rollout:2", []),
    ("stage 1: rollout:2", fleet.CANARIES[:1]),
    ("undone, since its hosts failed: rollout:2", []),
]
ENDS = {"rollout:1": "done", "timed:1": "expired", "rollout:2": "rolled_back"}


def history_of_changes(steps=STEPS):
    """Revision 1 stores the fleet. One fault begins after revision 4, in the middle of two."""
    history = History(head=f"{len(steps) + 1}-t", attempts=[Attempt(1, "timed:1", "approve", 403)])
    history.revisions["1-t"] = Revision("1-t", "0-t", "", [])
    events = {comment: [{"event": "sent", "actor": fleet.PROPOSER}] for comment in ENDS}
    for number, (comment, hosts) in enumerate(steps, 2):
        change_id, people = comment.rpartition(" ")[2], (fleet.PROPOSER, fleet.APPROVER)
        revision = Revision(f"{number}-t", f"{number - 1}-t", comment, [], change_id, *people)
        history.revisions[revision.id] = replace(revision, reached=list(hosts))
        events[change_id].append({"event": "step", "revision": number, "time": number})
    for comment, state in ENDS.items():
        record = {"change_id": comment, "comment": comment, "actor": fleet.PROPOSER, "cause": None}
        rollout = {"failure": [{"status": "failed"}] * (state == "rolled_back")}
        history.changes.append(
            record | {"state": state, "event": events[comment], "rollout": rollout}
        )
    history.faults += [Fault("kill-gateway", 5, 6, position=f"{n}-t") for n in (1, 4, 8, 11)]
    history.reads += [canary("canary1", 1, 3), canary("canary2", 0, 3), canary("excepted1", 1, 4)]
    history.reads += [canary(host, int(host in fleet.CANARIES), 11) for host in fleet.LANE_OF]
    return history


def with_conflict(sent, refused):
    events = [{"event": "sent", "time": sent}, {"event": "refused", "time": refused}]
    record = {"change_id": "late", "comment": "timed:2", "actor": fleet.PROPOSER, "cause": "moved"}
    return lambda history: history.changes.append(record | {"state": "conflict", "event": events})


def with_steps(steps):
    return lambda history: vars(history).update(vars(history_of_changes(steps)))


def changing(number, **members):
    return lambda history: history.changes[number].update(members)


def revising(place, **fields):
    return lambda history: vars(history.revisions[place]).update(fields)


def serials(**value):
    return Read(fleet.SERIALS, 0, 11, 11.1, 200, body={"value": value})


def adding(*records):
    def doctor(history):
        for record in records:
            if isinstance(record, Revision):
                history.revisions[record.id] = record
            else:
                getattr(history, f"{type(record).__name__.lower()}s").append(record)

    return doctor


def without_events(watcher, place):
    def doctor(history):
        history.events = [e for e in history.events if (e.watcher, e.id) != (watcher, place)]

    return doctor


def from_another_line(history):
    next(e for e in history.events if (e.watcher, e.id) == (FEED, "3-t3")).id = "3-other"


RESTORE = Fault("restore", 4.6, 9.9, backup=(4.7, 4.8), restore=(9.6, 9.8))
FRESH = lookup("typed", 2, 12, 8)
DEFAULT = {"classes": [fleet.DEFAULT_CLASS]}
OLD_ENTRY = {"entry": fleet.classification(1)}

DOCTORED = {
    "writes_are_atomic": {
        "half a batch in history": adding(Revision("1-t1", "0-t0", "batch:1", ["twin1"])),
        "half a batch read": adding(serials(twin1=2, twin2=1)),
        "a hole in history": lambda history: history.revisions.pop("3-t3"),
    },
    "no_acknowledged_write_is_lost": {
        "never made": adding(Write("cli", 3, 30, 31, ACKNOWLEDGED, 9)),
        "undone by a failover": lambda history: setattr(history, "head", "7-t7"),
        "at another revision": lambda history: setattr(history.writes[0], "revision", 2),
        "after a restore": adding(RESTORE, Write("cli", 3, 30, 31, ACKNOWLEDGED, 9)),
    },
    "no_write_is_applied_twice": {
        "two revisions": adding(Revision("9-t9", "8-t8", "patch:2", ["patched"])),
        "resent, and found done": lambda history: setattr(history.writes[0], "changed", False),
    },
    "refused_writes_change_nothing": {
        "made anyway": lambda history: setattr(history.writes[0], "outcome", REFUSED),
    },
    "idle_writes_wake_nobody": {
        "a revision": adding(Revision("9-t9", "8-t8", "idle-cli:1", [])),
        "a claim": adding(Write(fleet.IDLE_HTTP, 2, 12, 13, ACKNOWLEDGED, 8, True)),
        "an event": adding(Event(fleet.STILL, 9, "change", "8-t8", {"entry": None})),
    },
    "unmarked_reads_are_fresh": {
        "an old value": adding(lookup("typed", 1, 12, 8)),
        "an old inherited value": adding(lookup("member2", 1, 12, 8)),
        "an old revision": adding(lookup("typed", 2, 12, 7)),
        "older than the backup": adding(RESTORE, lookup("typed", 0, 12, 4)),
    },
    "classifications_are_right": {
        "empty": adding(replace(FRESH, body={})),
        "the default": adding(replace(FRESH, body=DEFAULT, stale=True)),
        "a class short": adding(replace(FRESH, body={**FRESH.body, "classes": ["step2"]})),
        "never written": adding(lookup("typed", 7, 12, 8)),
        "a stranger guessed at": adding(Read(fleet.STRANGER, 0, 1, 2, 200, 1, True, DEFAULT)),
        "a watched host gone": adding(Event("member1", 9, "change", "8-t8", {"entry": None})),
    },
    "known_hosts_are_answered": {
        "a 503": adding(Read("typed", 0, 21, 21.1, 503)),
        "not ready": adding(Read(fleet.READY, 0, 21, 21.1, 503)),
        "the other gateway was killed": adding(
            Fault("kill-gateway", 30, 32, gateway=1), Read("typed", 0, 31, 31.1, 0)
        ),
    },
    "outages_are_admitted": {
        "unmarked": adding(lookup("typed", 2, 21, 8)),
        "a stranger answered": adding(Read(fleet.STRANGER, 0, 21, 21.1, 200, body=DEFAULT)),
        "a bad token taken": adding(Read(fleet.BAD_TOKEN, 0, 21, 21.1, 200)),
        "a write acknowledged": adding(Write("cli", 3, 21, 21.1, ACKNOWLEDGED, 9)),
    },
    "watches_have_no_gap": {
        "a gap": without_events(FEED, "3-t3"),
        "a repeat": adding(Event(FEED, 9, "change", "8-t8", {})),
        "the end missing": without_events(FEED, "8-t8"),
        "a host's last change missing": adding(Event("member1", 9, "change", "8-t8", OLD_ENTRY)),
    },
    "going_back_is_noticed": {"no reset": from_another_line, "a cache kept": adding(RESTORE)},
    "the_store_checks_clean": {"a problem": adding(Check(30, ["members:base lacks typed"]))},
    "dead_connections_are_left": {"slowly": adding(Fault("black-hole", 40, 50, black_hole=41))},
    "drills_lose_nothing": {
        "a host": adding(Fault("cut-file", 40, 41, findings=[("hosts", ["a", "b"], ["a"])]))
    },
    "service_comes_back": {
        "stuck": lambda history: setattr(history, "stuck", "gave up"),
        "a 500": adding(Write("group", 3, 21, 22, REFUSED, detail="500 error")),
    },
    "the_run_is_not_vacuous": {
        "no writes": lambda history: history.writes.clear(),
        "no reads": lambda history: history.reads.clear(),
        "no events": lambda history: history.events.clear(),
        "no faults": lambda history: history.faults.clear(),
        **{f"{kind} unfelt": adding(Fault(kind, 40, 41), Check(42, [])) for kind in KINDS},
    },
}


DOCTORED_CHANGES = {
    "each_step_is_made_once": {
        "a stage twice": with_steps([*STEPS[:2], *STEPS[1:]]),
        "a stage skipped": with_steps([*STEPS[:3], *STEPS[4:]]),
        "a start twice": with_steps([*STEPS[:3], *STEPS[2:]]),
        "an expiry twice": with_steps([*STEPS[:5], *STEPS[4:]]),
        "an expiry skipped": with_steps([*STEPS[:4], *STEPS[5:]]),
        "made again after its end": with_steps([*STEPS, *STEPS[7:]]),
        "a stage too large": revising("3-t", reached=fleet.CANARIES[:2]),
        "twice on a line that was undone": adding(
            Revision("4-u", "3-t", "stage 1: rollout:1", [], "rollout:1", reached=["canary2"])
        ),
        "a record without its write": lambda history: history.changes[0]["event"].pop(),
        "a write without its record": lambda history: history.changes.pop(),
        "a conflict with nothing in its lane": with_conflict(6.5, 7.5),
        "done, though it was undone": changing(1, state="done"),
    },
    "nobody_approves_their_own_change": {
        "an attempt went through": adding(Attempt(2, "rollout:1", "resume", 200)),
        "in history": revising("2-t", approved_by=fleet.PROPOSER),
        "by nobody": revising("2-t", approved_by=""),
        "in the record": changing(0, event=[{"event": "approved", "actor": fleet.PROPOSER}]),
    },
    "runs_decide_rollouts": {
        "a harmful one promoted": with_steps([*STEPS[:9], ("stage 2: rollout:2", [])]),
        "a sound one undone": changing(2, comment="rollout:1"),
    },
    "no_host_gets_a_mixture": {
        "its group's edit without its own": adding(canary("canary1", 1, 3, own=0)),
        "before its stage": adding(canary("canary2", 1, 3)),
        "not in its stage": adding(canary("canary1", 0, 3)),
        "after the roll-back": adding(canary("canary1", 2, 11)),
        "after the expiry": adding(canary("excepted1", 1, 6)),
    },
    "changes_leave_nothing_over": {
        "a key": lambda history: history.leftovers.append("{kvclass}:reached:chg-1"),
        "a canary": adding(canary("canary1", 2, 10)),
    },
    "changes_met_the_faults": {
        "no attempt": lambda history: history.attempts.clear(),
        "no lookup": lambda history: history.reads.clear(),
        "between changes": lambda history: setattr(history.faults[1], "position", "8-t"),
    },
}


def violations(history, doctored=DOCTORED):
    return [found for it in CHECKERS if it.__name__ in doctored for found in it(history)]


def test_a_sound_history_passes():
    assert violations(sound_history()) == []
    assert violations(history_of_changes(), DOCTORED_CHANGES) == []


def test_a_change_is_rightly_refused_when_the_one_before_it_ends_meanwhile():
    history = history_of_changes()
    with_conflict(5.5, 6.5)(history)
    assert violations(history, DOCTORED_CHANGES) == []


def test_an_unknown_write_may_be_made_or_not():
    history = sound_history()
    history.writes[0].outcome = UNKNOWN
    history.writes.append(Write("cli", 3, 21, 22, UNKNOWN))
    assert violations(history) == []


@pytest.mark.parametrize("checker", CHECKERS, ids=lambda checker: checker.__name__)
def test_each_checker_catches_its_doctored_histories(checker):
    for name, doctor in (DOCTORED | DOCTORED_CHANGES)[checker.__name__].items():
        history = sound_history() if checker.__name__ in DOCTORED else history_of_changes()
        doctor(history)
        assert list(checker(history)), name
