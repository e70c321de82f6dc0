"""Facts from Puppet and from the host's agent stand side by side, and Puppet's win."""

import pytest
import zstandard

from kvclass.facts.packing import combined, pack, unpack
from tests.rules.support import rule

AGENTS = {"site": "osl", "packages": ["nginx"]}
PUPPETS = {"site": "ams", "kernel": "Linux"}
BOTH = {**AGENTS, **PUPPETS}
PE = "/classifier-api/v1/classified/nodes/web1"
WAYS = {
    "enc": lambda gateway, facts: gateway.post("/enc/web1", facts, format="json"),
    "pe": lambda gateway, facts: gateway.post(PE, {"fact": facts}),
    "foreman": lambda gateway, facts: gateway.post(
        "/api/hosts/facts", {"certname": "web1", "facts": facts}
    ),
    "put": lambda gateway, facts: gateway.put("/node/web1/facts", facts, source="puppet"),
}
QUERY = "fact.packages:nginx fact.kernel:Linux fact.site:ams"


@pytest.fixture
def fleet(gateway):
    gateway.load({**rule("both", QUERY), "class": ["both"]}, {"node_id": "web1"})
    return gateway


def assert_has_both(gateway, name="web1"):
    assert gateway.get(f"/node/{name}/facts").ok() == BOTH
    assert "both" in gateway.get(f"/enc/{name}", format="json").ok()["classes"]
    assert gateway.get("/search", q=QUERY, view="names").ok() == [name]


@pytest.mark.parametrize("way", WAYS)
def test_neither_erases_the_other(fleet, way):
    fleet.put("/node/web1/facts", AGENTS).ok()
    WAYS[way](fleet, PUPPETS).ok()
    assert_has_both(fleet)
    assert fleet.put("/node/web1/facts", AGENTS).ok()["matched"] == ["both"]
    assert_has_both(fleet)
    WAYS[way](fleet, {"uptime": 1}).ok()
    assert fleet.get("/node/web1/facts").ok() == {**AGENTS, "uptime": 1}


def test_facts_that_are_only_tried_out_meet_the_agents(fleet):
    fleet.put("/node/web1/facts", AGENTS).ok()
    WAYS["enc"](fleet, {"site": "fra"}).ok()
    assert "both" in fleet.post("/enc/web1", PUPPETS, dry_run="true").text
    assert "both" in fleet.post(PE, {"fact": PUPPETS}, dry_run="true").ok()["classes"]
    explained = fleet.post(f"{PE}/explanation", {"fact": PUPPETS}).ok()
    assert "both" in explained["final_classification"]["classes"]
    assert "both" not in fleet.get("/enc/web1").text


def test_both_come_through_a_backup_a_rename_and_a_revert(fleet, tmp_path):
    fleet.put("/node/web1/facts", AGENTS).ok()
    WAYS["enc"](fleet, PUPPETS).ok()
    backup = tmp_path / "backup"
    for command in (("backup", backup), ("restore", "--force", backup)):
        done = fleet.run("kvclass", *command)
        assert done.returncode == 0, done.stderr
    assert_has_both(fleet)
    fleet.post("/node/web1/rename", {"to": "web2"}).ok()
    assert_has_both(fleet, "web2")
    deleted = fleet.delete("/node/web2").ok()["revision"]
    assert fleet.run("kvclass", "revert", deleted).returncode == 0
    assert_has_both(fleet, "web2")
    forget = ("node", "facts", "web2", "--set", "-", "--source", "puppet")
    assert fleet.run("kvclass", *forget, input="{}").returncode == 0
    assert fleet.get("/node/web2/facts").ok() == AGENTS


@pytest.mark.parametrize(("name", "stays"), [("packages", True), ("clientcert", False)])
def test_facts_of_store_format_1_are_the_agents_unless_puppet_made_them(name, stays):
    old = b"\x01" + zstandard.compress(b'\n"%b"\t1\n' % name.encode())
    assert unpack(old) == {name: 1}
    assert unpack(combined(old, pack(PUPPETS, 1.0))) == PUPPETS | ({name: 1} if stays else {})
    assert unpack(combined(old, pack(AGENTS))) == AGENTS
