"""Values that Puppet cannot take fail its lookups, and reach the other consumers."""

import pytest

from tests.checks import problem, unchanged
from tests.support import PREFIX, wait_until

UNFIT = [
    ({"environment": "feature-x"}, "feature-x"),
    ({"class": ["ntp"], "class_parameter": {"ntp": {"my-port": 1}}}, "my-port"),
    ({"class": ["ntp"], "class_parameter": {"ntp": {"serial": 2**63}}}, "serial"),
]
FEATURE = {"node_id": "feature", "kind": "group", "environment": "feature-x"}
FLEET = (FEATURE, {"node_id": "bad1", "parent": "feature"}, {"node_id": "web1"})
OPENVOX = {"Accept": "application/json, application/yaml, text/yaml"}


@pytest.mark.parametrize(("keys", "cause"), UNFIT)
def test_every_puppet_route_names_the_cause(gateway, keys, cause):
    written = gateway.load(
        {"node_id": "base", "kind": "group", **keys}, {"node_id": "web1", "parent": "base"}
    )
    assert any("lookup will fail" in said and cause in said for said in written["warning"])
    for route in ("/enc/", "/enc/node/", "/v1/classify/"):
        problem(gateway.get(route + "web1"), 409, cause)
        problem(gateway.post(route + "web1", {"fact": {"a": 1}}), 409, cause)
    problem(gateway.get("/enc/web1", at=written["revision"]), 409, cause)
    problem(gateway.get("/node/web1", format="yml"), 409, cause)
    problem(gateway.get("/node/web1", headers=OPENVOX), 409, cause)
    from_pe = gateway.post("/classifier-api/v1/classified/nodes/web1", {})
    assert (from_pe.status, cause in from_pe.json()["msg"]) == (409, True)
    for route in ("/salt/pillar/", "/terraform/"):
        assert cause in gateway.get(route + "web1").text
    assert gateway.get("/cfengine/web1").status == 200


def test_the_programs_fail_for_that_host_alone(gateway, tmp_path):
    gateway.load(*FLEET)
    for command in (
        ["kvclass-enc", "--cache-dir", tmp_path, "bad1"],
        ["kvclass", "export", "--format", "puppet"],
        ["kvclass", "mirror", "--once", tmp_path],
    ):
        done = gateway.run(*command)
        assert (done.returncode, done.stdout) == (1, "")
        assert "bad1" in done.stderr
        assert "feature-x" in done.stderr
    assert [path.name for path in tmp_path.glob("enc+*")] == ["enc+web1"]


def test_the_agent_keeps_the_other_forms(gateway, tmp_path):
    gateway.load(*FLEET)
    (tmp_path / "facts.json").write_text('{"a": 1}')
    folders = {"KVCLASS_CACHE_DIR": str(tmp_path), "KVCLASS_STATE_DIR": str(tmp_path / "state")}
    options = ("--once", "--name=bad1", f"--facts={tmp_path}/facts.json")
    done = gateway.run("kvclass", "agent", *options, env=folders)
    assert (done.returncode, "feature-x" in done.stderr) == (0, True)
    kept = {path.name for path in tmp_path.glob("*+bad1")}
    assert kept == {"cfengine.kvclass+bad1", "augments.kvclass+bad1"}


def test_an_outage_does_not_hide_it(redis_server, start_gateway):
    gateway = start_gateway()
    gateway.load(*FLEET)
    redis_server.kill()
    problem(gateway.get("/enc/bad1"), 409, "feature-x")


@pytest.mark.parametrize("route", ["/enc/", "/classifier-api/v1/classified/nodes/"])
def test_a_store_that_puppet_uses_refuses_the_write(gateway, store, route):
    gateway.load(*FLEET)
    assert gateway.get(route + "web1").status == 200
    wait_until(lambda: store.client.ttl(f"{PREFIX}:used_by_puppet") > 0, "the mark")
    with unchanged(store):
        for keys, cause in [*UNFIT, ({"parent": "feature"}, "feature-x")]:
            problem(gateway.put("/node/web2", keys), 409, "Puppet uses", cause)
            problem(gateway.patch("/node/web1", keys, dry_run="true"), 409, cause)
            problem(gateway.post("/batch", [{"node_id": "g", "kind": "group", **keys}]), 409, cause)
    gateway.patch("/node/feature", {"attribute": {"other": 1}}).ok()
    gateway.post("/node/bad1/rename", {"to": "bad2"}, max_affected=9).ok()
    gateway.put("/node/web2", {"parent": "feature", "environment": "feature_x"}).ok()
    gateway.put("/node/salt1", {"environment": "feature-x"}, force="true").ok()


def test_only_looking_does_not_count_as_puppet(gateway):
    revision = gateway.load({"node_id": "web1"}, {"node_id": "base", "kind": "group"})["revision"]
    for reply in (
        gateway.get("/enc/web1", dry_run="true"),
        gateway.get("/enc/web1", at=revision),
        gateway.get("/enc/base", kind="group"),
        gateway.get("/cfengine/web1"),
    ):
        assert reply.status == 200
    gateway.load(FEATURE)


def test_the_parameters_of_a_plain_tag_are_no_fault(gateway):
    gateway.load({"class_id": "app", "puppet": False}, {"node_id": "web1"})
    assert gateway.get("/enc/web1").status == 200
    node = {"class": ["app"], "class_parameter": {"app": {"my-port": 1}}}
    assert gateway.put("/node/web1", node).ok()["warning"] == []
    assert "my-port" not in gateway.get("/lint").text
    assert gateway.get("/enc/web1").status == 200


def test_a_store_that_puppet_uses_takes_no_new_attribute_that_it_would_lack(gateway, store):
    gateway.load({"node_id": "base", "kind": "group", "attribute": {"old": 2**63}}, FLEET[-1])
    assert gateway.get("/enc/web1").status == 200
    wait_until(lambda: store.client.ttl(f"{PREFIX}:used_by_puppet") > 0, "the mark")
    big = {"attribute": {"serial": [2**63]}}
    with unchanged(store):
        problem(gateway.patch("/node/web1", big), 409, "Puppet uses", "'serial'")
    gateway.patch("/node/base", {"attribute": {"serial": 2**63 - 1}}).ok()
    gateway.put("/node/web2", {"parent": "base"}).ok()
    gateway.patch("/node/web1", big, force="true").ok()
