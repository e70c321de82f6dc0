"""A failover or a restore takes writes back. Nothing that rested on them may live on."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from kvclass.errors import Outdated
from kvclass.jobs.store.cursors import Cursors
from kvclass.model import limits
from kvclass.store import operations
from kvclass.store.connection import Address
from kvclass.store.records import Guard, Note
from kvclass.store.store import Store
from tests.access.office import holder
from tests.checks import problem, revision
from tests.ha.support import write_when_possible
from tests.ha.topologies import Node, Sentinels
from tests.jobs.by_http import define
from tests.support import PREFIX, Gateway, wait_until

LOSSY = ("--min-replicas", 0, "--allow-data-loss")


def fall_behind(primary, replica):
    """From here on, the replica gets nothing."""
    wanted = primary.replication()["master_repl_offset"]
    wait_until(lambda: replica.replication()["slave_repl_offset"] >= wanted, "replication")
    replica.client.config_set("masterauth", "wrong")
    replica.client.execute_command("CLIENT", "KILL", "TYPE", "master")


@pytest.fixture(params=["Sentinels", "one address"])
def failing(request, running):
    """A URL, a call that starts losing writes, and a call that fails over."""
    if request.param == "Sentinels":
        redis = running(Sentinels())
        old, (new,) = redis.primary(), redis.replicas()
        yield redis.url, lambda: fall_behind(old, new), old.kill
    else:
        server = running(Node('save ""'))
        yield server.url, server.client.save, lambda: (server.kill(), server.start())


def test_facts_and_tokens_are_read_anew_though_their_versions_repeat(running, failing):
    url, start_losing, fail_over = failing
    busy, asleep = (running(Gateway("--redis", url, *LOSSY)) for _ in range(2))

    def debian_hosts():
        return asleep.get("/search", q="fact.os:Debian", view="names").ok()

    for name in "abc":
        busy.put(f"/node/{name}/facts", {"os": "Debian"}).ok()
    busy.headers = asleep.headers = holder(busy, "ops", "admin").headers
    leaver = holder(asleep, "leaver", "admin")
    start_losing()
    busy.put("/node/a/facts", {"os": "RedHat"}).ok()
    holder(busy, "lost", "read")
    assert debian_hosts() == ["b", "c"]

    asleep.process.send_signal(signal.SIGSTOP)
    try:
        fail_over()
        wait_until(lambda: busy.put("/node/b/facts", {"os": "RedHat"}).status < 300, "a write")
        busy.delete("/token/leaver").ok()
        holder(busy, "next", "read")
    finally:
        asleep.process.send_signal(signal.SIGCONT)
    wait_until(lambda: leaver.get("/node").status == 401, "the revocation", 10)
    assert debian_hosts() == ["a", "c"]


def test_work_on_a_lost_revision_is_refused_though_its_number_is_used_again(running, failing):
    url, start_losing, fail_over = failing
    gateway = running(Gateway("--redis", url, *LOSSY))
    gateway.load({"node_id": "web1"})
    define(gateway, "dns").ok()

    async def work_late(store):
        await store.link.write("SET", f"{PREFIX}:jobs:dispatcher", "another gateway")
        kept = await store.head()
        start_losing()
        gateway.put("/class/lost/member/web1").ok()
        lost = await store.head()
        _, position, (cursor,) = await Cursors(store).behind()
        await asyncio.to_thread(fail_over)
        for name in ("same_number", "next_number"):
            await asyncio.to_thread(write_when_possible, gateway, f"/class/{name}/member/web1")
            with pytest.raises(Outdated, match="undone"):
                await store.write(operations.add_member("late", "web1"), Note(), Guard(since=lost))
            with pytest.raises(Outdated):
                await cursor.pass_to(position)
        assert (
            await store.write(operations.add_member("ok", "web1"), Note(), Guard(since=kept))
        ).changed

    async def main():
        async with aclosing(Store(Address(url, allow_data_loss=True))) as store:
            await work_late(store)

    asyncio.run(main())


def restored_after_the_next_write(server, request):
    """Redis holds writes back, and then takes them in the order that they came."""

    def wait_for_blocked(count):
        wait_until(lambda: server.client.info("clients")["blocked_clients"] == count, "a write")

    server.client.client_pause(30_000, all=False)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(request)
        wait_for_blocked(1)
        pool.submit(server.client.hset, f"{PREFIX}:meta", "store", "restored-meanwhile")
        wait_for_blocked(2)
        server.client.client_unpause()
        return reply.result()


def test_a_revert_in_steps_stops_at_a_restore(start_gateway, redis_server):
    gateway = start_gateway()
    for part in "ab":
        hosts = [{"node_id": f"{part}{n}"} for n in range(limits.BATCH_DOCUMENTS // 2 + 1)]
        gateway.post("/batch", hosts, change_id="both").ok()
    reply = restored_after_the_next_write(redis_server, lambda: gateway.post("/history/2/revert"))
    problem(reply, 409, "stopped after writing 5,000", "a restore")
    assert revision(redis_server) == 3
