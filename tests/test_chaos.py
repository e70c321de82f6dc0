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


def violations(history):
    return [found for checker in CHECKERS for found in checker(history)]


def test_a_sound_history_passes():
    assert violations(sound_history()) == []


def test_an_unknown_write_may_be_made_or_not():
    history = sound_history()
    history.writes[0].outcome = UNKNOWN
    history.writes.append(Write("cli", 3, 21, 22, UNKNOWN))
    assert violations(history) == []


@pytest.mark.parametrize("checker", CHECKERS, ids=lambda checker: checker.__name__)
def test_each_checker_catches_its_doctored_histories(checker):
    for name, doctor in DOCTORED[checker.__name__].items():
        history = sound_history()
        doctor(history)
        assert list(checker(history)), name
