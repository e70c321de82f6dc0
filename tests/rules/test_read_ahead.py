"""What a first question to Redis brings ahead, a host's entry and facts, never goes stale."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.model import limits
from kvclass.store.library import STORE_FORMAT
from tests.rules.support import classes, post_lookup, send
from tests.support import PREFIX


def test_posted_facts_that_move_a_host_get_the_new_answer(fleet):
    for system in ("Debian", "Debian", "RedHat", "RedHat", "Debian"):
        assert classes(post_lookup(fleet, "d1", {"os": system})) == [system.lower()]


def test_a_posted_lookup_sees_the_edit_before_it(fleet):
    for number in range(4):
        fleet.put("/node/debian/attribute/n", number // 2).ok()
        answer = post_lookup(fleet, "d1", {"os": "Debian", "uptime": number}).ok()
        assert answer["parameters"]["n"] == number // 2


@pytest.mark.parametrize("size", [10, 100_000])
def test_posted_facts_keep_those_of_the_agent_at_any_size(fleet, size):
    key = random.Random(1).randbytes(size).hex()
    send(fleet, "d1", os="RedHat", key=key)
    assert classes(post_lookup(fleet, "d1", {"uptime": 1})) == ["redhat"]
    assert fleet.get("/node/d1/facts").ok() == {"uptime": 1, "os": "RedHat", "key": key}


def test_hosts_that_share_a_question_each_get_their_own_entry_and_facts(gateway):
    names = [f"web{number}" for number in range(24)]
    gateway.load(*({"node_id": name, "attribute": {"own": name}} for name in names))
    for name in names:
        send(gateway, name, agent=name)

    def visit(name):
        for number in range(3):
            answer = post_lookup(gateway, name, {"puppet": name, "run": number}).ok()
            assert answer["parameters"]["own"] == name
            assert gateway.get(f"/node/{name}").ok()["attribute"] == {"own": name}
        assert gateway.get(f"/node/{name}/facts").ok() == {"puppet": name, "run": 2, "agent": name}

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, names))


@pytest.mark.parametrize("empty", [[], {}])
def test_facts_may_be_as_deep_as_the_limit_and_no_deeper(gateway, empty):
    value = empty
    for _ in range(limits.VALUE_NESTING - 1):
        value = {"in": value}
    send(gateway, "web", deep=value)
    refused = gateway.put("/node/web/facts", {"deep": [value]})
    assert "nested deeper" in refused.json()["detail"]


@pytest.mark.parametrize("kind", ["facts", "trusted"])
def test_a_question_that_lookups_share_does_not_read_large_facts(gateway, store, kind):
    send(gateway, "web", os="Debian")
    store.client.set(f"{PREFIX}:{kind}:web", bytes(100_000))
    keys = PREFIX, f"{PREFIX}:format:{STORE_FORMAT}"
    with store.client.pipeline(transaction=True) as together:
        together.config_resetstat().fcall_ro("kvclass_lookup", 2, *keys, 0, "web")
        _, reply, commands = together.info("commandstats").execute()
    assert reply[4:] == [None]
    assert commands.keys().isdisjoint({"cmdstat_get", "cmdstat_mget"})
