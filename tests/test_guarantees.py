"""Reads are never stale, lookups outlive Redis, idle writes wake nobody, rewinds are noticed."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import yaml

from tests.checks import announcements, group, problem, unchanged
from tests.support import PREFIX, wait_until

STALE = "X-Kvclass-Stale"


def load_fleet(gateway):
    gateway.load(
        group("default", **{"class": ["quarantine"]}),
        group("g", attribute={"n": 0}, **{"class": ["web"]}),
        {"node_id": "asked", "parent": "g"},
        {"node_id": "unasked", "parent": "g"},
    )
    assert fresh_lookup(gateway, "asked")["parameters"] == {"n": 0, "kvclass_tags": []}


def fresh_lookup(gateway, name):
    reply = gateway.get(f"/enc/{name}")
    assert (reply.status, reply.headers[STALE]) == (200, None), reply.text
    return yaml.safe_load(reply.body)


def set_by_function(server, value):
    server.call("kvclass_put", "g", json.dumps({"class": ["web"], "attribute": {"n": value}}))


def snapshot(server):
    return {key: server.client.dump(key) for key in server.client.scan_iter()}


def restore(server, dumped):
    """In one step, and with no announcement, as a failover would."""
    with server.client.pipeline(transaction=True) as steps:
        steps.flushall()
        for key, value in dumped.items():
            steps.restore(key, 0, value)
        steps.execute()


def test_a_write_is_seen_at_once_on_every_gateway(redis_server, start_gateway):
    gateways = [start_gateway(), start_gateway("--workers", "2")]
    load_fleet(gateways[0])
    for n in range(1, 61):
        if n % 3 == 2:
            set_by_function(redis_server, n)
        else:
            gateways[n % 3].put("/node/g/attribute/n", n).ok()
        for gateway in gateways:
            assert fresh_lookup(gateway, "asked")["parameters"] == {"n": n, "kvclass_tags": []}
            assert gateway.get("/attribute/n").ok()["value"] == {"asked": n, "unasked": n}


def test_a_read_among_many_never_shares_an_older_check(gateway, store):
    load_fleet(gateway)
    acknowledged = 0

    def read():
        while (floor := acknowledged) < 150:
            assert gateway.get("/enc/asked", format="json").ok()["parameters"]["n"] >= floor

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        try:
            for n in range(1, 151):
                set_by_function(store, n)
                acknowledged = n
                assert fresh_lookup(gateway, "asked")["parameters"] == {"n": n, "kvclass_tags": []}
        finally:
            acknowledged = 150
    for reader in readers:
        reader.result()


def test_a_lost_announcement_leaves_nothing_stale(redis_server, start_gateway):
    gateway = start_gateway()
    load_fleet(gateway)
    wait_until(lambda: redis_server.client.client_list("pubsub"), "the subscription")
    with redis_server.client.pipeline(transaction=True) as steps:
        steps.client_kill_filter(_type="pubsub")
        steps.fcall("kvclass_add_member", 1, PREFIX, "new", "g")
        steps.execute()
    assert "new" in fresh_lookup(gateway, "asked")["classes"]


def test_a_gateway_catches_up_when_the_history_it_missed_is_gone(gateway, store):
    load_fleet(gateway)
    with store.client.pipeline(transaction=True) as steps:
        steps.fcall("kvclass_add_member", 1, PREFIX, "first", "g")
        steps.fcall("kvclass_add_member", 1, PREFIX, "second", "unasked")
        steps.xtrim(f"{PREFIX}:history", 1, approximate=False)
        steps.execute()
    assert "first" in fresh_lookup(gateway, "asked")["classes"]


@contextlib.contextmanager
def killed(server):
    server.client.config_set("appendfsync", "always")
    server.client.set("flush-the-log", 1)
    server.kill()
    yield
    server.start()


@contextlib.contextmanager
def paused(server):
    with server.paused():
        yield


@contextlib.contextmanager
def busy(server):
    def answers_busy():
        try:
            server.client.get("anything")
        except redis.ResponseError as error:
            return "BUSY" in str(error)

    server.client.config_set("busy-reply-threshold", 20)
    with socket.socket(socket.AF_UNIX) as hog:
        hog.connect(str(server.socket))
        hog.sendall(b'EVAL "while true do end" 0\r\n')
        wait_until(answers_busy, "Redis to be busy")
        yield
        server.client.script_kill()
        hog.recv(1000)


@contextlib.contextmanager
def emptied(server):
    dumped = snapshot(server)
    server.client.flushall()
    yield
    restore(server, dumped)


@contextlib.contextmanager
def replaced_by_an_empty_redis(server):
    dumped = snapshot(server)
    server.client.flushall()
    server.client.client_kill_filter(_type="normal")
    yield
    server.client.function_flush()  # Late, so that no lookup is what loads them again.
    restore(server, dumped)


def assert_rides_out_the_outage(gateway):
    lookups = ["/enc/asked", "/enc/unasked", "/cfengine/unasked", "/node/unasked?format=yml"]
    others = ["/enc/stranger", "/cfengine/stranger", "/node/stranger", "/node", "/class/web"]
    with ThreadPoolExecutor(10) as pool:
        answers, refusals = pool.map(gateway.get, lookups), pool.map(gateway.get, others)
    for reply in answers:
        assert (reply.status, reply.headers[STALE]) == (200, "true"), reply.text
        assert "web" in reply.text
    for reply in refusals:
        problem(reply, 503)
    problem(gateway.put("/node/new", {}), 503)
    assert gateway.get("/readyz").status == gateway.get("/healthz").status == 200


@pytest.mark.parametrize("outage", [killed, paused, busy, emptied, replaced_by_an_empty_redis])
def test_known_hosts_are_answered_while_redis_is_away(redis_server, start_gateway, outage):
    gateway = start_gateway()
    load_fleet(gateway)
    with outage(redis_server):
        assert_rides_out_the_outage(gateway)
    wait_until(lambda: gateway.get("/node").status == 200, "the gateway to recover")
    wait_until(redis_server.client.function_list, "the gateway to load its functions again")
    set_by_function(redis_server, 1)
    assert fresh_lookup(gateway, "asked")["parameters"] == {"n": 1, "kvclass_tags": []}
    assert gateway.get("/node/new").status == 404


def test_a_gateway_that_nobody_asked_still_knows_the_fleet(redis_server, start_gateway):
    load_fleet(start_gateway())
    idle = start_gateway()
    set_by_function(redis_server, 1)
    # A probe reports the revision that the gateway has, without catching up.
    wait_until(lambda: idle.get("/healthz").headers["X-Kvclass-Revision"] == "2", "the change")
    redis_server.kill()
    assert_rides_out_the_outage(idle)
    assert idle.get("/enc/unasked", format="json").ok()["parameters"] == {
        "n": 1,
        "kvclass_tags": [],
    }


def test_a_store_that_another_gateway_began_afresh_counts_as_away(redis_server, start_gateway):
    survivor = start_gateway()
    load_fleet(survivor)
    redis_server.client.flushall()
    newcomer = start_gateway()
    assert_rides_out_the_outage(survivor)
    newcomer.load(group("default"))
    assert_rides_out_the_outage(survivor)
    survivor.stop()
    survivor.start()
    assert survivor.get("/node", view="names").ok() == ["default"]


def test_a_write_that_changes_nothing_makes_no_revision_and_wakes_nobody(gateway, store):
    load_fleet(gateway)
    with unchanged(store), announcements(store) as heard:
        for reply in (
            gateway.put("/node/ASKED", {"parent": ["/node/g"]}, comment="again"),
            gateway.patch("/node/g", {"attribute": {"absent": None}}),
            gateway.put("/node/g/attribute/n", 0),
            gateway.put("/class/web/member/g"),
            gateway.put("/class/web", {"member": ["asked"]}),
            gateway.post("/class/web", {}),
            gateway.put("/attribute/n", {"merge": "replace"}),
            gateway.post("/batch", []),
            gateway.post("/batch", [{"node_id": "asked", "parent": "g"}]),
        ):
            assert (reply.ok()["revision"], reply.ok()["changed"]) == (1, False)
        set_by_function(store, 0)
        assert store.call("kvclass_add_member", "web", "g") == 1
    assert heard == []


@pytest.mark.parametrize("value", [0.0, False, "0", None])
def test_a_value_that_only_looks_the_same_is_a_change(gateway, value):
    load_fleet(gateway)
    assert gateway.put("/node/g/attribute/n", value).ok()["revision"] == 2


@pytest.mark.parametrize("later_writes", [0, 1, 2], ids=["behind", "same number", "ahead"])
def test_a_store_taken_back_in_time_is_noticed(gateway, store, later_writes):
    load_fleet(gateway)
    backup = snapshot(store)
    for n in range(later_writes):
        store.call("kvclass_add_member", f"other{n}", "unasked")
    other_future = snapshot(store)
    restore(store, backup)
    gateway.put("/class/lost/member/asked").ok()
    etag = gateway.get("/enc/asked").headers["ETag"]
    restore(store, other_future)
    reply = gateway.get("/enc/asked", headers={"If-None-Match": etag})
    assert (reply.status, reply.headers["X-Kvclass-Revision"]) == (200, str(1 + later_writes))
    assert list(fresh_lookup(gateway, "asked")["classes"]) == ["web"]
    problem(gateway.get("/class/lost"), 404)


def test_a_full_redis_refuses_writes_whole_and_still_classifies(redis_server, start_gateway):
    gateway = start_gateway()
    load_fleet(gateway)
    redis_server.client.config_set("maxmemory", 1)
    with unchanged(redis_server):
        problem(gateway.put("/class/new/member/g"), 503, "maxmemory")
    assert list(fresh_lookup(gateway, "unasked")["classes"]) == ["web"]


def test_a_demoted_redis_counts_as_away(redis_server, start_gateway):
    gateway = start_gateway()
    load_fleet(gateway)
    with socket.create_server(("127.0.0.1", 0)) as mute_primary:
        redis_server.client.replicaof(*mute_primary.getsockname())
        assert gateway.get("/enc/asked").headers[STALE] == "true"
        problem(gateway.get("/node/asked"), 503, "replica")
        redis_server.client.replicaof("NO", "ONE")
    assert fresh_lookup(gateway, "asked")["parameters"] == {"n": 0, "kvclass_tags": []}
