"""Choosing hosts and judging a stage, on a made-up clock."""

import pytest

from kvclass.model.runs import Run
from kvclass.pending.stages.choosing import DAY, before_of, choose, quotas
from kvclass.pending.stages.judging import Decision, Start, judge, word_of
from kvclass.store.rollouts import Plan, Progress

WAIT, PROMOTE, ROLL_BACK, PAUSE = Decision
T, REVISION, EVERY = 10 * DAY, 50, 1800


def good(time, revision=REVISION, **more):
    return Run("changed", revision, received=T + time, **more)


def failed(time, revision=REVISION, **more):
    return Run("failed", revision, received=T + time, **more)


USUAL = [good(-100 - n * EVERY, 1) for n in range(3)]
FAILING = [failed(-100, 1)]


def judged(hosts, time, progress=None, **plan):
    """Each host is its runs before the stage, and those since, newest first."""
    progress = progress or Progress(stage=1)
    words = {
        f"h{n}": word_of(
            before_of(1, earlier, T), Start(T, REVISION), [*later, *earlier][:4], progress.runs_from
        )
        for n, (earlier, later) in enumerate(hosts)
    }
    return judge(Plan(("1%",), **plan), progress, words, T, T + time)


@pytest.mark.parametrize(
    ("earlier", "later", "decision"),
    [
        (USUAL, [good(10)], PROMOTE),
        (USUAL, [], WAIT),
        (USUAL, [good(10, REVISION - 1)], WAIT),
        (USUAL, [good(10, noop=True)], WAIT),
        (USUAL, [good(10, stale=True)], WAIT),
        (USUAL, [failed(10)], ROLL_BACK),
        (USUAL, [failed(10, 1, duration=5)], ROLL_BACK),
        (USUAL, [failed(10, None)], ROLL_BACK),
        (USUAL, [failed(10, duration=11)], ROLL_BACK),
        (USUAL, [good(20, noop=True), failed(10)], ROLL_BACK),
        (USUAL, [failed(20), good(10)], ROLL_BACK),
        (USUAL, [good(20), failed(10)], PROMOTE),
        (USUAL, [failed(10, 1, duration=11)], WAIT),
        (USUAL, [failed(20), failed(10, 1, duration=11)], WAIT),
        ([good(-2 * DAY, 1)], [failed(10)], ROLL_BACK),
        (FAILING, [failed(10)], WAIT),
        (FAILING, [good(10)], PROMOTE),
        ([], [], WAIT),
        ([], [failed(10)], WAIT),
        ([], [good(10)], PROMOTE),
    ],
)
def test_a_stage_of_one_host(earlier, later, decision):
    assert judged([(earlier, later)], 30, soak="0s")[0] is decision


@pytest.mark.parametrize(("applied", "decision"), [(9, WAIT), (10, PROMOTE)])
def test_the_quorum_rounds_up_and_leaves_out_hosts_that_were_not_well(applied, decision):
    hosts = [(USUAL, [good(10)] * (n < applied)) for n in range(11)]
    others = [(FAILING, [failed(10)]), ([good(-2 * DAY, 1)], []), ([], [])] * 5
    assert judged(hosts + others, 30, soak="0s")[0] is decision


@pytest.mark.parametrize(
    ("hosts", "limit", "allowed"), [(49, "2%", 0), (149, "2%", 2), (20, "3", 3), (20, "19%", 3)]
)
def test_max_failed_rounds_down(hosts, limit, allowed):
    for count, decision in ((allowed, WAIT), (allowed + 1, ROLL_BACK)):
        stage = [(USUAL, [failed(10)] * (n < count)) for n in range(hosts)]
        assert judged(stage, 30, max_failed=limit)[0] is decision


def test_the_default_soak_takes_a_second_run_and_ten_minutes():
    _, progress = judged([(USUAL, [good(10)])], 10)
    assert judged([(USUAL, [good(10)])], 700, progress)[0] is WAIT
    assert judged([(USUAL, [good(20), good(10)])], 609, progress)[0] is WAIT
    assert judged([(USUAL, [good(20), good(10)])], 611, progress)[0] is PROMOTE


@pytest.mark.parametrize("later", [[], [good(10)], [good(30), good(20), good(10), good(5)]])
def test_a_host_that_misses_two_of_its_usual_runs_counts(later):
    assert judged([(USUAL, later)], 2 * EVERY, soak="1d")[0] is WAIT
    decision, progress = judged([(USUAL, later)], 3 * EVERY, soak="1d")
    assert (decision, progress.failures[0].status) == (ROLL_BACK, "silent")


def test_silence_does_not_count_from_before_the_stage_or_in_an_outage():
    gone = [good(-5 * EVERY - n * EVERY, 1) for n in range(3)]
    assert judged([(gone, [])], 3 * EVERY)[0] is WAIT
    outage = Progress(stage=1, outages=((T + 20, T + 2 * EVERY),))
    assert judged([(USUAL, [good(10)])], 3 * EVERY, outage)[0] is WAIT
    assert judged([(USUAL, [good(10)])], 5 * EVERY, outage)[0] is ROLL_BACK


def test_a_day_undecided_pauses_but_a_long_soak_does_not():
    assert [judged([([], [])], DAY + more)[0] for more in (-1, 1)] == [WAIT, PAUSE]
    assert judged([([], [good(10)])], DAY + 1, soak="2d")[0] is WAIT


def test_shares_round_up_in_every_group_and_numbers_are_exact():
    assert quotas("1%", [30_000]) == [300]
    assert quotas("7%", [100, 101, 1, 0]) == [7, 8, 1, 0]
    assert quotas("12", [100, 10, 1]) == [10, 1, 1]
    assert quotas("500", [100, 10]) == [100, 10]


def test_early_stages_take_healthy_hosts_and_other_ones_for_each_change():
    hosts = [f"h{n}" for n in range(100)]
    runs = {host: USUAL if n < 50 else FAILING for n, host in enumerate(hosts[:90])}
    first, other = (choose(key, 1, "10%", [hosts], (), runs, T) for key in ("a", "b"))
    assert first.keys() != other.keys() and first.keys() | other.keys() < set(hosts[:50])
    later = choose("a", 2, "60%", [hosts], first, runs, T)
    assert sorted([*first, *later]) == sorted(hosts[:50] + hosts[90:])
