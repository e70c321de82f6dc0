"""A rollout and a roll-back, decided by real `puppet apply` with the kvclass module."""

import pytest

from tests.consumers.puppet_module import PuppetWithModule
from tests.support import wait_until

HOSTS = {"web1", "web2", "web3"}
CODE = """
class motd { file { "%s.motd": content => $::banner } }
class broken { exec { '/bin/false': } }
"""


@pytest.fixture
def apply(tmp_path, gateway):
    puppet = PuppetWithModule(tmp_path, gateway.url)
    base = {"node_id": "base", "kind": "group", "class": ["motd"], "attribute": {"banner": "old"}}
    gateway.load(base, *({"node_id": host, "parent": "base"} for host in HOSTS))

    def apply(hosts):
        for host in hosts:
            puppet.apply(host, CODE % (tmp_path / host), "--report")
        return {host: (tmp_path / f"{host}.motd").read_text() for host in hosts}

    return apply


def test_a_rollout_and_then_a_roll_back(gateway, apply):
    def having(query):
        return set(gateway.get("/search", q=query, view="names").ok())

    def comes_to(sent, state):
        path = f"/change/{sent['change_id']}"
        wait_until(lambda: gateway.get(path).ok()["state"] == state, state)
        return gateway.get(path).ok()

    sent = gateway.put("/node/base/attribute/banner", "new", stages="1", soak="0s").ok()
    (first,) = having("banner:new")
    assert apply([min(HOSTS - {first})]) == {min(HOSTS - {first}): "old"}
    assert apply([first]) == {first: "new"}
    wait_until(lambda: having("banner:new") == HOSTS, "the last stage")
    assert apply(HOSTS - {first}) == dict.fromkeys(HOSTS - {first}, "new")
    comes_to(sent, "done")

    sent = gateway.patch("/class/broken", {"add": ["base"]}, stages="1").ok()
    (first,) = having("class:broken")
    apply([first])
    rollout = comes_to(sent, "rolled_back")["rollout"]
    assert (rollout["failure"][0]["node_id"], rollout["failed_class"]) == (first, {"broken": 1})
    assert having("class:broken") == set()

    # `puppet apply` sends no report when the compile fails, and silence never promotes.
    gateway.patch("/class/missing", {"add": ["base"]}, stages="1", soak="0s").ok()
    (first,) = having("class:missing")
    runs = gateway.get(f"/node/{first}/run").ok()
    apply([first])
    assert gateway.get(f"/node/{first}/run").ok() == runs
    assert having("class:missing") <= {first}
