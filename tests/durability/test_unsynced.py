"""No write is acknowledged that a crash of Redis, or a failover, would lose."""

import contextlib

import pytest

from kvclass.store import durability
from tests.checks import problem
from tests.ha.topologies import Sentinels
from tests.server.support import WEB, classes_of
from tests.support import Gateway, RedisServer, wait_until

NEW = "/class/ntp/member/web1.example.com"


def has_waitaof(server):
    return durability.version_of(server.client.info()) >= (7, 2)


def wait_for_state(gateway, state):
    wait_until(lambda: gateway.get("/readyz").ok()["store"] == state, state)
    metrics = gateway.get("/metrics").text
    assert f'kvclass_store_state{{state="{state}"}} 1' in metrics
    return gateway.get("/readyz").ok()


def test_writes_stop_while_a_setting_would_lose_them_and_lookups_go_on(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(WEB)
    unsafe = [("appendfsync", "no"), ("maxmemory-policy", "allkeys-lru"), ("appendonly", "no")]
    if not has_waitaof(redis_server):
        unsafe[:0] = [("appendfsync", "everysec"), ("no-appendfsync-on-rewrite", "yes")]
    for name, value in unsafe:
        safe, before = redis_server.client.config_get(name)[name], redis_server.contents()
        redis_server.client.config_set(name, value)
        problem(gateway.put(NEW), 503, name)
        problem(gateway.post("/token", {"name": "new", "scope": ["admin"]}), 503, name)
        assert redis_server.contents() == before
        assert classes_of(gateway) == ["nginx"]
        redis_server.client.config_set(name, safe)
    assert gateway.put(NEW).ok()["changed"]


def test_a_request_learns_of_a_setting_that_changed_just_after_the_last_write(
    start_gateway, redis_server
):
    gateway = start_gateway()
    gateway.load(WEB)
    for _ in range(10):
        gateway.put(NEW).ok()
        redis_server.client.config_set("appendfsync", "no")
        problem(gateway.delete(NEW), 503, "appendfsync")
        redis_server.client.config_set("appendfsync", "always")
        assert gateway.delete(NEW).ok()["changed"]


def test_the_store_is_not_taken_for_away_when_config_becomes_forbidden(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(WEB)
    redis_server.client.execute_command("ACL", "SETUSER", "default", "-config")
    assert gateway.put(f"{NEW}?dry_run=true").ok()["affected"] == 1
    if not has_waitaof(redis_server):
        problem(gateway.put(NEW), 503, "does not show its appendfsync")
    assert "the store is away" not in gateway.log.read_text()


def test_a_redis_without_a_file_takes_writes_only_with_allow_data_loss():
    with contextlib.closing(RedisServer("--appendonly", "no")) as server:
        with contextlib.closing(Gateway("--redis", server.url, "--allow-data-loss")) as gateway:
            gateway.load(WEB)
        with contextlib.closing(Gateway("--redis", server.url)) as gateway:
            problem(gateway.put(NEW), 503, "no append-only file", "--allow-data-loss")
            assert gateway.post(f"/enc/{WEB['node_id']}", {"fact": {"os": "linux"}}).status == 200
            assert "no append-only file" in wait_for_state(gateway, "writes-fail")["detail"]
            assert "writes fail: Redis keeps no append-only file" in gateway.log.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--appendfsync", "everysec"), "appendfsync everysec"),
        (("--rename-command", "CONFIG", ""), "CONFIG GET"),
        (("--user", "default", "on", "nopass", "~*", "&*", "+@all", "-config"), "CONFIG GET"),
    ],
)
def test_a_write_that_may_be_unsynced_waits_for_the_disk_or_is_refused(options, cause):
    with (
        contextlib.closing(RedisServer(*options)) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        if has_waitaof(server):
            gateway.load(WEB)
            assert server.client.info("commandstats")["cmdstat_waitaof"]["calls"]
        else:
            problem(gateway.post("/batch", [WEB]), 503, cause)


def test_under_sentinel_a_write_waits_for_a_replica_in_place_of_the_disk():
    with (
        contextlib.closing(Sentinels("appendonly no")) as redis,
        contextlib.closing(Gateway("--redis", redis.url)) as gateway,
    ):
        gateway.load(WEB)
        assert "only replicas keep its writes" in gateway.log.read_text()
        redis.replicas()[0].kill()
        problem(gateway.put(NEW), 503, "only 0 of the 1 required replicas")
        assert "--min-replicas" in wait_for_state(gateway, "writes-fail")["detail"]


def test_a_full_redis_shows_in_the_probe_the_metrics_and_the_log(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(WEB)
    redis_server.client.config_set("maxmemory", 1)
    assert "maxmemory" in wait_for_state(gateway, "writes-fail")["detail"]
    assert 'kvclass_store_state{state="current"} 0' in gateway.get("/metrics").text
    assert "writes fail: Redis has reached its maxmemory" in gateway.log.read_text()
    assert classes_of(gateway) == ["nginx"]
    redis_server.client.config_set("maxmemory", 0)
    wait_for_state(gateway, "current")
    assert "writes work again" in gateway.log.read_text()


def test_a_step_back_is_logged():
    with (
        contextlib.closing(RedisServer("--appendonly", "no")) as server,
        contextlib.closing(Gateway("--redis", server.url, "--allow-data-loss")) as gateway,
    ):
        gateway.load(WEB)
        server.client.save()
        gateway.put(NEW).ok()
        assert sorted(classes_of(gateway)) == ["nginx", "ntp"]
        server.kill()
        server.start()
        wait_until(lambda: "back from revision 2 to 1" in gateway.log.read_text(), "the log")
