import hashlib
from concurrent.futures import ThreadPoolExecutor

from tests.ha.support import WEB1, is_stale, looking_up
from tests.ha.topologies import DATA_SETTINGS, HOST, Node
from tests.support import PREFIX, Gateway, wait_until

SECRET = "the-admin-token-of-these-tests"


def test_no_write_is_acknowledged_that_the_replica_lacks(running):
    primary = running(Node(*DATA_SETTINGS))
    # It starts, and makes its first token, before there is any replica.
    gateway = running(
        Gateway("--redis", primary.url, "--min-replicas", 1, env={"KVCLASS_ADMIN_TOKEN": SECRET})
    )
    gateway.headers = {"Authorization": f"Bearer {SECRET}"}
    replica = running(Node(*DATA_SETTINGS, f"replicaof {HOST} {primary.port}"))
    wait_until(lambda: primary.has_replicas(1), "the replica")
    gateway.load(WEB1, {"node_id": "web2"})
    assert replica.client.smembers(f"{PREFIX}:members:nginx") == {"web1"}
    gateway.post("/token", {"name": "old", "scope": ["read"]}).ok()
    gateway.put("/report/saved/racks", {"by": "rack"}).ok()
    assert not primary.client.exists(f"{PREFIX}:mark")

    with replica.paused(), looking_up(gateway) as lookups, ThreadPoolExecutor(40) as pool:
        primary.call("kvclass_add_member", "unreplicated", "web1")
        writes = [
            ("PUT", "/class/ntp/member/web1"),
            *[("PUT", "/class/unreplicated/member/web1")] * 32,  # These change nothing.
            ("PUT", "/class/unreplicated", {"member": ["web1"]}),
            ("PUT", "/report/saved/racks", {"by": "rack"}),
            ("PUT", "/node/web2/facts", {"os": "linux"}),
            ("POST", "/token", {"name": "new", "scope": ["read"]}),
            ("DELETE", "/token/old"),
            ("PUT", f"/handler/{hashlib.sha256(b'1').hexdigest()}", 1),
        ]
        replies = pool.map(lambda w: gateway.request(*w), writes)
        wait_until(
            lambda: primary.client.info()["blocked_clients"] >= 32, "writes on all connections"
        )
        with_facts = gateway.post("/enc/web1", {"fact": {"os": "linux"}})
        for write, reply in zip(writes, replies, strict=True):
            assert (reply.status, reply.json().get("code")) == (503, "outcome-unknown"), write
            assert "only 0 of the 1 required replicas" in reply.text
        assert (with_facts.status, with_facts.headers["X-Kvclass-Warning"]) == (200, None)
        assert "nginx" in with_facts.text
        assert gateway.get("/node/web1/facts").ok() == {"os": "linux"}
    assert not any(map(is_stale, lookups))

    assert not gateway.put("/class/ntp/member/web1").ok()["changed"]
    assert replica.client.smembers(f"{PREFIX}:members:ntp") == {"web1"}
    gateway.delete("/token/new")
    gateway.post("/token", {"name": "new", "scope": ["read"]}).ok()

    primary.client.config_set("maxmemory", 1)
    gateway.delete("/node/web2").ok()
    assert not replica.client.hexists(f"{PREFIX}:nodes", "web2")


def test_it_needs_a_redis_of_ones_own(gateway):
    refused = gateway.run("kvclass", "serve", "--memory", "--port", 0, "--min-replicas", 1)
    assert refused.returncode == 2
    assert "--min-replicas needs --redis" in refused.stderr


def test_a_restore_reaches_the_replica_without_a_wait_for_each_revision(running):
    primary = running(Node(*DATA_SETTINGS))
    replica = running(Node(*DATA_SETTINGS, f"replicaof {HOST} {primary.port}"))
    gateway = running(Gateway("--redis", primary.url, "--min-replicas", 1))
    wait_until(lambda: primary.has_replicas(1), "the replica")
    for number in range(200):
        primary.call("kvclass_put", f"web{number}", "{}")
    backup = gateway.get("/backup").body
    primary.call("kvclass_delete", "web0")
    primary.client.config_resetstat()
    gateway.post("/restore", raw=backup, force="true").ok()
    assert replica.client.xlen(f"{PREFIX}:history") == 200
    assert replica.client.hlen(f"{PREFIX}:nodes") == 200
    assert primary.client.info("commandstats")["cmdstat_wait"]["calls"] < 100
