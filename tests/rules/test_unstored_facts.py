"""A lookup is classified by the facts that it brought, also when they cannot be stored."""

import os
import signal
import subprocess

import pytest

from kvclass.model import limits
from tests.checks import group
from tests.rules.support import DEBIAN, REDHAT, WARNING, classes, look_up, parents, rule, send
from tests.support import wait_until

DEFAULT = group("default", **{"class": ["base"]})
ROUTES = ["/enc/{}?format=json", "/classifier-api/v1/classified/nodes/{}"]


def brought(gateway, route, host, **facts):
    return gateway.post(route.format(host), {"fact": facts})


@pytest.fixture
def own(start_gateway):
    gateway = start_gateway()
    gateway.load(DEBIAN, REDHAT, DEFAULT, rule("racked", "fact.rack:*"), {"node_id": "bare"})
    send(gateway, "d1", os="Debian", rack=1)
    return gateway


def test_a_full_store(own, redis_server):
    redis_server.client.config_set("maxmemory", 1)
    for route in ROUTES:
        for host in ("new", "bare"):
            assert classes(brought(own, route, host, os="RedHat")) == ["redhat"]
        assert classes(brought(own, route, "d1", os="RedHat")) == ["racked", "redhat"]
    assert "not stored" in brought(own, ROUTES[0], "new", os="RedHat").headers[WARNING]
    assert own.get("/node/new").status == 404


def test_a_store_that_takes_no_writes_for_now(own, redis_server):
    redis_server.client.client_pause(60_000, all=False)
    try:
        answer = brought(own, ROUTES[0], "new", os="RedHat")
    finally:
        redis_server.client.client_unpause()
    assert classes(answer) == ["redhat"]
    assert "may not be stored" in answer.headers[WARNING]


def test_an_outage(own, redis_server):
    look_up(own, "d1").ok()
    redis_server.kill()
    for route in ROUTES:
        # The store may have more facts, so one that is missing here decides nothing.
        answer = brought(own, route, "d1", os="RedHat")
        assert classes(answer) == ["racked", "redhat"]
        assert answer.headers["X-Kvclass-Stale"] == "true"
        assert classes(brought(own, route, "bare", os="RedHat")) == ["redhat"]
        assert brought(own, route, "new", os="RedHat").status == 503
    assert classes(look_up(own, "d1")) == ["debian", "racked"]


@pytest.mark.parametrize("route", ROUTES)
def test_in_a_freeze_a_known_host_keeps_its_groups(fleet, route):
    fleet.load(DEFAULT)
    fleet.put("/freeze", {"reason": "a release"}).ok()
    assert classes(brought(fleet, route, "new", os="RedHat")) == ["redhat"]
    assert classes(brought(fleet, route, "d1", os="RedHat")) == ["debian"]
    fleet.delete("/freeze").ok()
    wait_until(lambda: parents(fleet, "d1") == ["redhat"], "the move")


def test_a_host_too_deep_for_its_group_gets_it_in_lookups_and_later_for_good(fleet):
    line = [
        group(f"g{n}", parent=[f"g{n - 1}"] if n else []) for n in range(limits.INHERITANCE_DEPTH)
    ]
    assert classes(look_up(fleet, "d1")) == ["debian"]
    fleet.load(*line, rule("deep", "name:d1", parent=[line[-1]["node_id"]]))
    assert classes(look_up(fleet, "d1")) == ["debian", "deep"]
    assert fleet.get("/class/deep").ok()["member"] == []
    fleet.patch("/node/g1", {"parent": []}).ok()
    assert fleet.get("/class/deep").ok()["member"] != []


def test_large_facts_are_read_by_a_process_that_is_replaced_and_ends_with_the_gateway(own):
    def readers():
        listing = ["ps", "-A", "-ww", "-o", "pid=,ppid=,args="]
        rows = [
            row.split(None, 2) for row in subprocess.check_output(listing, text=True).splitlines()
        ]
        return {int(pid): int(parent) for pid, parent, args in rows if "spawn_main" in args}

    def post_large():
        return brought(own, ROUTES[0], "big", os="RedHat", packages=list(range(30_000)))

    def reader():
        assert wait_until(
            lambda: (reply := post_large()).status == 200 and classes(reply), "200"
        ) == ["redhat"]
        (pid,) = (pid for pid, parent in readers().items() if parent == own.process.pid)
        return pid

    os.kill(reader(), signal.SIGKILL)
    second = reader()
    own.kill()
    wait_until(lambda: second not in readers(), "the reader's end")
