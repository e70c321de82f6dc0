import asyncio
import time

import pytest

from kvclass.errors import Unavailable
from kvclass.store.connection import Address, Link
from kvclass.store.prepare import prepare
from tests.ha.support import WEB1, is_stale, looking_up, write_when_possible
from tests.ha.topologies import HOST, NAME, Node, Sentinels
from tests.support import PREFIX, Gateway, wait_until
from tests.tls import Pki


def test_every_path_follows_a_killed_primary_over_tls_with_passwords(running, tmp_path):
    identity = Pki(tmp_path).server
    redis = running(Sentinels(password="s3cret/@,", sentinel_password="0ther&+", tls=identity))
    url = redis.url.replace(f"/{NAME}?", f"/{NAME}/3?")
    gateway = running(Gateway(env={"KVCLASS_REDIS": url}))
    gateway.load(WEB1)
    gateway.put("/report/saved/before", {"by": "rack", "q": "class:nginx"}).ok()
    old = redis.primary()
    assert list(old.client.info("keyspace")) == ["db3"]

    with looking_up(gateway) as replies:
        old.kill()
        new = redis.wait_for_failover(old)
        redis.stop_failing_over()
        old.config.write_text(f"{old.config.read_text()}replicaof 127.0.0.1 {new.port}\n")
        old.start()
        write_when_possible(gateway, "/class/ntp/member/web1")
    assert any(map(is_stale, replies))
    assert not is_stale(gateway.get("/enc/web1"))
    assert new.client.pubsub_numsub(f"{PREFIX}:changes")[0][1] == 1
    gateway.put("/report/saved/after", {"by": "rack", "q": "class:ntp"}).ok()
    assert gateway.get("/report/saved/before").status == 200
    assert gateway.get("/queue").ok() == []
    assert gateway.get("/backup").status == 200

    recovered = gateway.run("kvclass", "token", "recover", env={"KVCLASS_REDIS": url})
    assert recovered.returncode == 0, recovered.stderr
    assert gateway.get("/node").status == 401
    assert "s3cret" not in gateway.log.read_text()
    assert "0ther" not in gateway.log.read_text()

    for wrong, cause in [
        (url.replace("0ther", "wrong"), "invalid username-password"),
        (url.replace("s3cret", "wrong"), "invalid username-password"),
        (url.replace(f"/{NAME}/", "/other/"), "No such master"),
        (url.replace("ssl_ca_certs", "ssl_ca_path"), "CERTIFICATE_VERIFY_FAILED"),
    ]:
        with pytest.raises(Unavailable, match=cause) as refusal:
            asyncio.run(prepare(Address(wrong)))
        assert "s3cret" not in str(refusal.value)


def test_a_paused_primary_is_left_for_good_though_one_sentinel_still_names_it(running):
    redis = running(Sentinels())
    gateway = running(Gateway("--redis", redis.url, "--min-replicas", 0))
    gateway.load(WEB1)
    old, (new,) = redis.primary(), redis.replicas()
    wait_until(lambda: new.client.exists(f"{PREFIX}:members:nginx"), "replication")
    behind = redis.sentinels[0]
    behind.kill()

    with looking_up(gateway):
        old.pause()
        redis.wait_for_failover(old)
        write_when_possible(gateway, "/class/ntp/member/web1")
    # What the far side of a partition looks like: nobody there has heard of the failover.
    for sentinel in redis.sentinels[1:]:
        sentinel.kill()
    old.resume()
    behind.start()
    assert redis.primary() is old
    wait_until(lambda: behind.client.info("clients")["connected_clients"] > 1, "the gateway")

    gateway.put("/class/late/member/web1").ok()
    reply = gateway.get("/enc/web1")
    assert "ntp" in reply.text
    assert not is_stale(reply)
    assert old.replication()["role"] == "master"
    assert new.client.exists(f"{PREFIX}:members:late")
    assert not old.client.exists(f"{PREFIX}:members:late")


def test_sentinels_that_were_set_up_anew_are_believed_after_a_while(running, monkeypatch):
    monkeypatch.setattr("kvclass.store.primary._FORGET_SECONDS", 1.0)
    first, second = running(Node()), running(Node())
    watch = f"sentinel monitor {NAME} {HOST} {first.port} 1"
    epoch = f"sentinel config-epoch {NAME} 7"
    sentinel = running(Node(watch, epoch, arguments=["--sentinel"]))

    async def main():
        async with asyncio.timeout(20):
            link = Link(
                Address(f"redis+sentinel://{sentinel.address}/{NAME}", allow_data_loss=True)
            )
            await link.write("SET", "where", "first")
            sentinel.client.sentinel_remove(NAME)
            sentinel.client.sentinel_monitor(NAME, HOST, second.port, 1)
            began = time.monotonic()
            while await link.read("GET", "where"):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            assert time.monotonic() - began > 0.5
            await link.close()

    asyncio.run(main())
