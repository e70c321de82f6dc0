import asyncio
from contextlib import aclosing

import pytest
from redis.crc import key_slot

from kvclass.errors import Unavailable
from kvclass.store import library
from kvclass.store.connection import Address
from kvclass.store.prepare import prepare
from kvclass.store.store import Store
from tests.ha.support import WEB1, is_stale, looking_up, write_when_possible
from tests.ha.topologies import Cluster
from tests.support import PREFIX, Gateway, wait_until
from tests.tls import Pki

SLOT = key_slot(PREFIX.encode())
ALONE = ("--min-replicas", 0)  # Only one primary has a replica.


def test_namespaces_spread_and_a_store_follows_its_slot(running):
    redis = running(Cluster(node_timeout_ms=5000))
    home = redis.primary()
    namespace = next(name for name in "abcdef" if redis.primary(name) is not home)
    target = next(node for node in redis.nodes[:3] if node not in (home, redis.primary(namespace)))
    gateway = running(Gateway("--redis", redis.url, *ALONE))
    neighbour = running(
        Gateway("--redis", f"redis+cluster://{target.address}", "--namespace", namespace, *ALONE)
    )
    gateway.load(WEB1)
    neighbour.load({"node_id": "db1"})
    assert home.client.hkeys(f"{PREFIX}:nodes") == ["web1"]
    assert redis.primary(namespace).client.hkeys(f"{{{namespace}}}:nodes") == ["db1"]
    assert not target.client.function_list()

    with looking_up(gateway), redis.migrating(target):
        refused = gateway.put("/class/during/member/web1")
        assert (refused.status, refused.json()["code"]) == (503, "unavailable")
        assert "being moved" in refused.text
        assert gateway.get("/backup").status == 503
        neighbour.put("/class/ntp/member/db1").ok()
    write_when_possible(gateway, "/class/ntp/member/web1")

    assert redis.tell(home, "COUNTKEYSINSLOT", SLOT) == 0
    assert target.client.smembers(f"{PREFIX}:members:ntp") == {"web1"}
    assert target.client.get(f"{PREFIX}:revision") == "2"
    gateway.put("/report/saved/racks", {"by": "rack"}).ok()
    assert gateway.get("/queue").ok() == []
    backup = gateway.get("/backup").body
    gateway.delete("/report/saved/racks").ok()
    gateway.post("/restore", raw=backup, force="true").ok()
    assert gateway.get("/report/saved/racks").status == 200
    assert gateway.run("kvclass", "check").returncode == 0


def test_a_paused_primary_is_left_over_tls_with_a_password(running, tmp_path):
    redis = running(Cluster(password="s3cret", tls=Pki(tmp_path).server))
    old, new = redis.primary(), redis.nodes[-1]
    # The only seed is the node that fails, so the gateway must have learnt of others.
    url = redis.url.replace(",".join(node.address for node in redis.nodes[:3]), old.address)
    gateway = running(Gateway("--redis", url, *ALONE))
    gateway.load(WEB1)
    wait_until(
        lambda: new.replication()["slave_repl_offset"] >= old.replication()["master_repl_offset"],
        "replication",
    )

    with looking_up(gateway):
        old.pause()
        wait_until(lambda: new.replication()["role"] == "master", "a failover")
        write_when_possible(gateway, "/class/ntp/member/web1")
        old.resume()
        gateway.put("/class/late/member/web1").ok()
    assert not is_stale(gateway.get("/enc/web1"))
    assert new.client.smembers(f"{PREFIX}:members:late") == {"web1"}
    assert new.client.get(f"{PREFIX}:revision") == "3"


def test_a_link_runs_a_redirected_write_once_and_never_scans_half_a_store(running):
    redis = running(Cluster(node_timeout_ms=5000))
    home = redis.primary()
    target = next(node for node in redis.nodes[:3] if node is not home)
    older = library.source().replace(library.digest(), "older")
    target.client.function_load(older)
    address, counter = Address(redis.url), f"{PREFIX}:a_counter"

    async def use(store):
        await store.link.write("SET", counter, 0)
        require_same_primary = store.link.pinned()
        with redis.migrating(target):
            assert target.client.execute_command("CLUSTER", "COUNTKEYSINSLOT", SLOT)
            with pytest.raises(Unavailable, match="being moved"):
                await store.link.read("SCAN", 0)
            write = asyncio.create_task(store.link.write("INCR", counter))
            await asyncio.sleep(0.25)
            assert not write.done()
        assert await write == 1
        with pytest.raises(Unavailable, match="primary changed"):
            require_same_primary()
        await store.dump()

    async def main():
        await prepare(address)
        async with aclosing(Store(address)) as store:
            await use(store)

    asyncio.run(main())
    assert target.client.get(counter) == "1"
    assert target.client.fcall_ro("kvclass_version", 0)[1] == library.digest()


def test_a_link_finds_a_replica_that_its_lost_seed_never_named(running):
    # Until a replica has told of its progress, CLUSTER SLOTS leaves it out.
    redis = running(Cluster("repl-ping-replica-period 3600"))
    old, new = redis.primary(), redis.nodes[-1]
    assert new.port not in [node[1] for row in redis.tell(old, "SLOTS") for node in row[2:]]

    async def main():
        async with aclosing(Store(Address(f"redis+cluster://{old.address}"))) as store:
            link = store.link
            await link.read("PING")
            old.kill()
            await asyncio.to_thread(wait_until, lambda: link.moves, "the link to move")
            assert f"tcp_port:{new.port}".encode() in await link.read("INFO")

    asyncio.run(main())
