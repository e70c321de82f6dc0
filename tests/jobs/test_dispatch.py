"""From revisions to jobs: once each, whatever happens to gateways and to history."""

import asyncio
import time
from contextlib import aclosing, contextmanager
from unittest.mock import AsyncMock, Mock

import pytest

from kvclass.errors import Outdated
from kvclass.jobs.dispatcher import Dispatcher
from kvclass.jobs.store.cursors import Cursors
from kvclass.store.connection import Address
from kvclass.store.store import Store
from tests.jobs.by_http import claim, define, passed, report, start
from tests.support import PREFIX, wait_until


def hosts(count, first=0):
    return [{"node_id": f"web{n:05}", "class": ["app"]} for n in range(first, first + count)]


def settled(server):
    def is_level():
        position = server.client.hget(f"{PREFIX}:meta", "position")
        return set(server.client.hvals(f"{PREFIX}:cursors")) == {position}

    wait_until(is_level, "the dispatcher")


@contextmanager
def dispatcher_held_back(server):
    lease = f"{PREFIX}:jobs:dispatcher"
    server.client.set(lease, "another gateway")
    yield
    server.client.delete(lease)


def made(gateway, server, **filters):
    """Oldest first."""
    settled(server)
    jobs = gateway.get("/job", limit=1000, **filters).ok()
    return [(job["host"], job["event"]) for job in reversed(jobs)]


def paused(gateway, server, queue="dns"):
    settled(server)
    return (gateway.get(f"/queue/{queue}").ok()["paused"] or {}).get("reason")


def run_all(gateway, server, outputs=lambda job: {}):
    done = []
    settled(server)
    while jobs := claim(gateway):
        done += jobs
        assert len(done) < 50, "a loop"
        assert report(gateway, *(passed(job, **outputs(job)) for job in jobs)) == []
        settled(server)
    return done


def test_changes_after_the_push_become_jobs_in_order(gateway, store):
    gateway.load({"node_id": "early", "class": ["app"]})
    define(gateway, "dns").ok()
    define(gateway, "gone", on=["leave"]).ok()
    gateway.load({"node_id": "web1", "class": ["app"], "attribute": {"n": 1}})
    gateway.load({"node_id": "web1", "class": ["app"], "attribute": {"n": 2}}, {"node_id": "db1"})
    gateway.delete("/node/web1").ok()
    assert made(gateway, store, queue="gone") == [("web1", "leave")]
    seen = [
        (job["event"], *(job[side] and job[side]["attribute"]["n"] for side in ("before", "after")))
        for job in run_all(gateway, store)
        if job["queue"] == "dns"
    ]
    assert seen == [("enter", None, 1), ("change", 1, 2), ("leave", 2, None)]


def test_two_gateways_make_each_job_once(start_gateway, redis_server):
    pair = start_gateway(), start_gateway()
    define(pair[0], "dns").ok()
    for n, host in enumerate(hosts(40)):
        pair[n % 2].load(host)
        redis_server.client.delete(f"{PREFIX}:jobs:dispatcher")  # The cursor alone must do.
    assert made(pair[1], redis_server) == [(host["node_id"], "enter") for host in hosts(40)]


def test_changes_made_while_no_gateway_ran_are_caught_up(start_gateway, redis_server):
    gateway = start_gateway()
    define(gateway, "dns").ok()
    gateway.stop()
    redis_server.call("kvclass_put", "web1", '{"class": ["app"]}')
    redis_server.call("kvclass_remove_member", "app", "web1")
    gateway.start()
    assert made(gateway, redis_server) == [("web1", "enter"), ("web1", "leave")]


def test_a_kill_within_a_large_revision_neither_loses_nor_repeats(start_gateway, redis_server):
    gateway, client, count = start_gateway(), redis_server.client, 5000
    gateway.load({"node_id": "all", "kind": "group"})
    gateway.load(*({"node_id": f"web{n}", "parent": ["all"]} for n in range(count)))
    define(gateway, "dns", limit=count).ok()
    redis_server.call("kvclass_add_member", "app", "all")
    deadline = time.monotonic() + 30
    while not client.hlen(f"{PREFIX}:jobs:records"):
        assert time.monotonic() < deadline
    gateway.kill()
    assert client.hlen(f"{PREFIX}:jobs:records") < count
    gateway.start()
    assert not paused(gateway, redis_server)
    places = client.zrange(f"{PREFIX}:jobs:by_host", 0, -1)
    assert len(places) == len({place.split()[0] for place in places}) == count


def test_a_push_does_not_change_what_earlier_revisions_mean(gateway, store):
    define(gateway, "dns").ok()
    with dispatcher_held_back(store):
        gateway.load({"node_id": "web1", "class": ["app"]}, {"node_id": "db1", "class": ["db"]})
        define(gateway, "dns", when="class:db").ok()
        gateway.load({"node_id": "web2", "class": ["app"]}, {"node_id": "db2", "class": ["db"]})
    assert made(gateway, store) == [("web1", "enter"), ("db2", "enter")]


def test_a_burst_in_one_revision_runs_nothing_until_it_is_confirmed(gateway, store):
    define(gateway, "dns", limit=150).ok()
    gateway.load(*hosts(300))
    assert claim(gateway, wait=0.3) == []
    assert "300 jobs" in paused(gateway, store)
    gateway.post("/queue/dns/confirm").ok()
    gateway.load(*hosts(1, first=300))
    assert not paused(gateway, store)
    assert len(claim(gateway, count=500)) == 301


def test_a_burst_of_small_revisions_can_be_discarded(gateway, store):
    define(gateway, "dns", limit=3).ok()
    for host in hosts(3):
        gateway.load(host)
    assert not paused(gateway, store)
    gateway.load(*hosts(1, first=3))
    assert "limit of 3" in paused(gateway, store)
    gateway.load(*hosts(300, first=4))
    settled(store)
    gateway.post("/queue/dns/confirm", discard="true").ok()
    assert made(gateway, store) == []


def test_outputs_start_no_loop_even_between_two_queues(gateway, store):
    define(gateway, "dns").ok()
    define(gateway, "lb").ok()
    gateway.load({"node_id": "web1", "class": ["app"]})
    done = run_all(gateway, store, lambda job: {job["queue"]: job["job_id"]})
    assert sorted((job["queue"], job["event"]) for job in done) == [
        ("dns", "change"),
        ("dns", "enter"),
        ("lb", "change"),
        ("lb", "enter"),
    ]
    gateway.post("/batch", hosts(1), change_id="queue:dns/lb").ok()
    assert len(run_all(gateway, store)) == 2


def test_sensitive_values_are_stored_only_for_a_queue_with_secrets(gateway, store):
    define(gateway, "dns").ok()
    define(gateway, "vault", secrets=True).ok()
    gateway.load({"attribute_id": "key", "sensitive": True})
    gateway.load({"node_id": "web1", "class": ["app"], "attribute": {"key": "k", "n": 1}})
    settled(store)
    jobs = [gateway.get(f"/job/{job['job_id']}").ok() for job in gateway.get("/job").ok()]
    stored = {job["queue"]: job["after"]["attribute"] for job in jobs}
    assert stored == {"dns": {"n": 1}, "vault": {"key": "k", "n": 1}}


def test_a_gap_in_history_pauses_the_queue(gateway, store):
    define(gateway, "dns").ok()
    with dispatcher_held_back(store):
        for host in hosts(3):
            gateway.load(host)
        gateway.get("/node/web00002").ok()
        store.client.xtrim(f"{PREFIX}:history", maxlen=1, approximate=False)
    assert "history no longer leads from revision 0 to 3" in paused(gateway, store)
    gateway.load(*hosts(1, first=3))
    assert made(gateway, store) == [("web00003", "enter")]


def test_a_cursor_from_another_line_of_time_pauses_the_queue(gateway, store):
    gateway.load(*hosts(1))
    define(gateway, "dns").ok()
    # Held back, or it could pause the queue before the change, which would then get its job.
    with dispatcher_held_back(store):
        store.client.hset(f"{PREFIX}:cursors", "queue:dns", "1-other")
        gateway.load(*hosts(1, first=1))
    assert "history no longer leads" in paused(gateway, store)
    assert made(gateway, store) == []


def test_a_repair_pauses_the_queue(gateway, store):
    gateway.load({"node_id": "web1"})
    define(gateway, "dns").ok()
    store.client.sadd(f"{PREFIX}:classes:web1", "app")
    gateway.run("kvclass", "check", "--repair")
    assert "is a repair" in paused(gateway, store)
    gateway.delete("/node/web1").ok()
    assert made(gateway, store) == [("web1", "leave")]


def test_a_restore_brings_back_jobs_leases_and_state_and_goes_on(gateway, store):
    define(gateway, "dns").ok()
    gateway.load(*hosts(3))
    settled(store)
    later = start(gateway, "dns", "web00001")
    finished, running = claim(gateway, count=2)
    report(gateway, passed(finished))
    state = f"/work/state/{running['job_id']}?lease={running['lease']}&handler=10-a.py"
    gateway.put(state, raw=b"\xff state").ok()
    # As if these had been copied at other moments than the records.
    store.client.xtrim(f"{PREFIX}:jobs:stream:dns", maxlen=0, approximate=False)
    store.client.zadd(f"{PREFIX}:jobs:lines:dns", {"web00002 00000000000000": 0})
    store.client.set(f"{PREFIX}:jobs:dispatcher", "another gateway", px=300)
    gateway.load(*hosts(1, first=3))
    backup = gateway.get("/backup").body
    gateway.delete("/queue/dns", force="true").ok()
    gateway.post("/restore", raw=backup, force="true").ok()

    assert "restored" in paused(gateway, store)
    gateway.post("/queue/dns/confirm").ok()
    assert gateway.get(state).body == b"\xff state"
    assert [job["host"] for job in run_all(gateway, store)] == ["web00002", "web00003"]
    assert report(gateway, passed(running)) == []
    assert [job["job_id"] for job in run_all(gateway, store)] == [later]
    assert gateway.get("/queue/dns").ok()["count"]["PASSED"] == 5


def test_work_that_began_before_a_restore_is_not_taken_after_it(gateway, store):
    define(gateway, "dns").ok()
    backup = gateway.get("/backup").body
    with dispatcher_held_back(store):
        gateway.load(*hosts(1))

        async def dispatch_across_the_restore():
            async with aclosing(Store(Address(store.url))) as other:
                this_round, head, (cursor,) = await Cursors(other).behind()
                gateway.post("/restore", raw=backup, force="true").ok()
                with pytest.raises(Outdated):
                    await cursor.pass_to(head)
                assert not await this_round.take_turn("another gateway", 1)

        asyncio.run(dispatch_across_the_restore())
    assert made(gateway, store) == []


@pytest.mark.parametrize("is_lost", [False, True], ids=["over the store", "after its loss"])
def test_a_restore_pauses_the_queues_and_no_job_id_comes_twice(
    start_gateway, redis_server, is_lost
):
    gateway = start_gateway()
    define(gateway, "dns").ok()
    gateway.load(*hosts(1))
    settled(redis_server)
    backup = gateway.get("/backup").body
    gateway.load(*hosts(2, first=1))
    given = [int(job["job_id"]) for job in run_all(gateway, redis_server)]
    for _ in range(2):
        if is_lost:
            redis_server.client.flushall()
        gateway.post("/restore", raw=backup, force="true").ok()
        assert "restored" in gateway.get("/queue/dns").ok()["paused"]["reason"]
        assert claim(gateway) == []
        new = start(gateway, "dns", "web00000")
        assert int(new) > max(given)
        assert is_lost or int(new) == max(given) + 1
        given.append(int(new))
    gateway.post("/queue/dns/confirm").ok()
    assert run_all(gateway, redis_server)[-1]["job_id"] == new


def test_without_a_queue_nothing_is_run_or_stored(gateway, store):
    gateway.load(*hosts(1))
    time.sleep(0.4)
    assert store.client.keys(f"{PREFIX}:jobs:*") == []


def test_a_stop_that_comes_with_a_wake_up_is_not_lost():
    async def stop_on_waking():
        dispatcher = Dispatcher(Mock())
        dispatcher._round = AsyncMock(return_value=0)
        async with dispatcher.running():
            await asyncio.sleep(0.01)
            dispatcher.on_reset(None)
            await asyncio.sleep(0)

    async def main():
        async with asyncio.timeout(5):
            await stop_on_waking()

    asyncio.run(main())
