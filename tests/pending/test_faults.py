"""No step is made twice or skipped: with several gateways, one that dies, and a restore."""

import time
from collections import Counter

from tests.checks import declared, group
from tests.support import PREFIX, wait_until

DUE = f"{PREFIX}:change_due"


def make_all_due(server):
    server.client.zadd(DUE, dict.fromkeys(server.client.zrange(DUE, 0, -1), time.time()))


def test_gateways_without_a_lease_make_each_step_once(start_gateway, redis_server):
    first, _second, _third = (start_gateway() for _ in range(3))
    first.load(*({"node_id": f"h{n}"} for n in range(150)))
    for n in range(150):
        first.put(f"/node/h{n}/attribute/a", 1, start="1h", until="0.5s").ok()
    make_all_due(redis_server)

    def has_ended():
        redis_server.client.delete(f"{PREFIX}:change_lease")  # As after a failover.
        return not redis_server.client.exists(DUE)

    wait_until(has_ended, "the timers")
    history = redis_server.client.xrange(f"{PREFIX}:history", "2")
    assert Counter(Counter(fields["change_id"] for _, fields in history).values()) == {2: 150}
    changes = first.get("/change", limit=200).ok()
    assert {tuple(it["event"] for it in one["event"]) for one in changes} == {
        ("sent", "made", "expired")
    }


def test_another_gateway_finishes_a_large_write_whose_gateway_died(start_gateway, redis_server):
    dying, client = start_gateway(), redis_server.client
    hosts = [{"node_id": f"h{n}", "parent": "base"} for n in range(15_000)]
    sent = dying.post("/import", [group("base"), *hosts], start="1h", until="1h").ok()
    make_all_due(redis_server)
    deadline = time.monotonic() + 60
    while not client.hget(f"{PREFIX}:change:{sent['change_id']}", "begun"):
        assert time.monotonic() < deadline
    with redis_server.paused():
        dying.kill()
    other = start_gateway()
    assert 0 < client.hlen(f"{PREFIX}:nodes") < 15_001
    client.delete(f"{PREFIX}:change_lease")
    make_all_due(redis_server)
    path = f"/change/{sent['change_id']}"
    wait_until(lambda: other.get(path).ok()["state"] != "scheduled", "the other gateway")
    found = other.get(path).ok()
    assert (found["state"], found["affected"]) == ("temporary", 15_000)
    assert (client.hlen(f"{PREFIX}:nodes"), other.get("/export").text) == (15_001, "")


def test_the_lease_of_a_killed_gateway_ends_in_time_for_another(start_gateway, redis_server):
    dying, client, lease = start_gateway(), redis_server.client, f"{PREFIX}:change_lease"
    dying.post("/import", [{"node_id": f"h{n}"} for n in range(3000)], start="1h").ok()
    make_all_due(redis_server)
    deadline = time.monotonic() + 60
    while (milliseconds := client.pttl(lease)) < 0:
        assert time.monotonic() < deadline
    dying.kill()
    assert milliseconds <= 1500  # The rest of the 2 s is for the other's retry, and its write.
    start_gateway()
    wait_until(lambda: client.hlen(f"{PREFIX}:nodes") == 3000, "the other gateway")


def test_gateways_that_race_for_a_large_write_finish_it(start_gateway, redis_server):
    gateway, _other, client = start_gateway(), start_gateway(), redis_server.client
    sent = gateway.post("/import", [{"node_id": f"h{n}"} for n in range(15_000)], start="1h").ok()
    make_all_due(redis_server)

    def state():
        client.delete(f"{PREFIX}:change_lease")
        found = client.hget(f"{PREFIX}:change:{sent['change_id']}", "state")
        return found != "scheduled" and found

    assert (wait_until(state, "the timers"), client.hlen(f"{PREFIX}:nodes")) == ("done", 15_000)
    assert client.xlen(f"{PREFIX}:history") == 3


def test_after_a_restore_starts_are_paused_and_expiries_go_on(site):
    temporary = site.admin.put("/node/db1/attribute/rack", 2, until="1h").ok()
    scheduled = site.admin.put("/node/web1/attribute/a", 1, start="1h").ok()
    proposed = site.admin.put("/node/web2/attribute/a", 1, propose="true").ok()
    backup = site.admin.get("/backup").body
    site.expire(temporary)
    later = site.admin.put("/node/web3/attribute/a", 1, start="1h").ok()
    site.admin.put("/policy", {"approve": {"above": 100}}).ok()
    site.admin.post("/restore", raw=backup, force="true").ok()
    states = [site.change(it)["state"] for it in (temporary, scheduled, proposed)]
    assert states == ["temporary", "paused", "proposed"]
    assert site.admin.get(f"/change/{later['change_id']}").status == 404
    assert site.admin.get("/policy").ok() == {"approve": {"above": 100}}
    site.expire(temporary)
    assert declared(site.admin, "db1")["attribute"] == {"rack": 1}
    assert site.approve(proposed)["state"] == "done"


def test_check_finds_an_expiry_that_would_never_come(site):
    sent = site.admin.put("/node/db1/attribute/rack", 2, until="1h").ok()
    assert site.admin.get("/check").ok()["problem"] == []
    site.store.client.delete(DUE, f"{PREFIX}:temporary:{sent['change_id']}")
    lost_time, lost_edit = site.admin.get("/check").ok()["problem"]
    assert "has lost its time" in lost_time
    assert "db1 has a temporary edit" in lost_edit
