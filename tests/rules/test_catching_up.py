"""Rules get applied though gateways race or die, or a backup comes too early."""

from concurrent.futures import ThreadPoolExecutor

from tests.checks import group, members, revision
from tests.rules.support import (
    DEBIAN,
    LEASE,
    assert_sound,
    classes,
    look_up,
    parents,
    rule,
    send,
)
from tests.support import wait_until


def test_two_gateways_agree_while_facts_and_rules_change_at_once(start_gateway, redis_server):
    one, two = start_gateway(), start_gateway()
    hosts = [f"h{n}" for n in range(20)]

    def keep_sending():
        for turn in range(5):
            for n, host in enumerate(hosts):
                send(two, host, n=(n + turn) % 5)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        for wanted in range(10):
            (one, two)[wanted % 2].load(rule("picked", f"fact.n:{wanted % 5}"))
        sending.result()
    assert members(redis_server, "picked") == set(hosts[::5])
    assert classes(look_up(two, "h0")) == ["picked"]
    one.load(rule("picked", "fact.n:0"))
    assert look_up(two, "h0").status == 404
    assert classes(look_up(two, "h1")) == ["picked"]
    assert_sound(two)


def test_another_gateway_finishes_what_a_dead_one_left(start_gateway, redis_server):
    dying = start_gateway()
    send(dying, "d1", os="Debian")
    redis_server.client.set(LEASE, "held")  # Stops it between the edit and the moves.
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(dying.load, DEBIAN)
        wait_until(lambda: revision(redis_server) == 2, "the edit")
        dying.kill()
        assert isinstance(edit.exception(), OSError)
    redis_server.call("kvclass_put", "later", "{}")
    heir = start_gateway()
    assert members(redis_server, "debian") == set()
    redis_server.client.pexpire(LEASE, 100)
    wait_until(lambda: members(redis_server, "debian") == {"d1"}, "the moves")
    assert_sound(heir)


def test_a_restore_brings_back_facts_and_rules_that_still_work(fleet, store):
    fleet.load(rule("web", "name:web*"))
    send(fleet, "idle", {"role": "db"}, os="Other")
    before, backup = fleet.get("/node/idle/facts", view="full").ok(), fleet.get("/backup").body
    send(fleet, "idle", os="Debian")
    fleet.patch("/node/debian", {"match": "name:*"}).ok()
    fleet.delete("/node/web").ok()
    fleet.post("/restore", raw=backup, force="true").ok()
    assert members(store, "debian") == {"d1", "d2"}
    assert fleet.get("/node/idle/facts", view="full").ok() == before
    assert look_up(fleet, "idle").status == 404
    fleet.put("/node/web1", {}).ok()
    assert parents(fleet, "web1") == ["web"]
    fleet.load(rule("db", "trusted.role:db"))
    assert parents(fleet, "idle") == ["db"]


def test_a_backup_taken_before_the_hosts_moved_is_finished_on_restore(fleet, store):
    start = revision(store)
    store.client.set(LEASE, "held", px=30_000)
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(fleet.load, rule("debian", "name:r1"))
        wait_until(lambda: revision(store) > start, "the edit")
        backup = fleet.get("/backup").body
        store.client.delete(LEASE)
        edit.result()
    fleet.post("/restore", raw=backup, force="true").ok()
    store.client.delete(LEASE)
    wait_until(lambda: members(store, "debian") == {"r1"}, "the moves", 10)


def test_a_rule_goes_by_the_facts_sent_since_its_dry_run(gateway):
    for host in ("same", "twin", "by_fact", "by_trusted"):
        send(gateway, host, {"role": "db"}, os="Debian")
    picked = rule("picked", "fact.os:Debian trusted.role:db -name:twin")
    assert gateway.put("/node/picked", picked, dry_run="true").ok()["affected"] == 3
    send(gateway, "by_fact", {"role": "db"}, os="RedHat")
    send(gateway, "by_trusted", {"role": "web"}, os="Debian")
    assert gateway.put("/node/picked", picked).ok()["moved"] == 1
    assert parents(gateway, "same") == ["picked"]


def test_a_moved_group_moves_hosts_if_a_rule_group_is_below_it(gateway):
    plain = [group("middle"), group("top"), group("team"), {"node_id": "web1", "parent": "team"}]
    gateway.load(*plain, DEBIAN, rule("low", "fact.os:Debian", parent="middle"))
    send(gateway, "web1", os="Debian")
    for moved, above, matched in (
        ("team", ["top"], ["debian", "low"]),
        ("middle", ["top"], ["debian", "low"]),
        ("top", ["debian"], ["low"]),
        ("team", [], ["low"]),
        ("middle", [], ["debian", "low"]),
    ):
        gateway.patch(f"/node/{moved}", {"parent": above}).ok()
        assert parents(gateway, "web1") == [*matched, "team"]
    assert_sound(gateway)
