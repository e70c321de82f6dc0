"""A machine cannot get a group's values by taking its name."""

import pytest

from tests.checks import problem

VAULT = {"node_id": "vault", "kind": "group", "class": ["keys"], "attribute": {"pw": "hunter2"}}
DEFAULT = {"node_id": "default", "kind": "group", "class": ["base"]}
PUPPET = ["/enc/", "/enc/node/", "/v1/classify/"]
OTHERS = ["/cfengine/", "/salt/top/", "/salt/pillar/", "/terraform/"]
PE = "/classifier-api/v1/classified/nodes/"
OPENVOX = {"Accept": "application/json, application/yaml, text/yaml"}


def test_a_group_is_no_host_in_any_lookup(gateway):
    revision = gateway.load(VAULT, DEFAULT, {"node_id": "web1", "parent": "vault"})["revision"]
    for route in PUPPET + OTHERS:
        assert b"keys" in gateway.get(route + "vault", kind="group").body
        assert b"keys" in gateway.get(route + "vault", kind="group", at=revision).body
        for name in ("vault", "VAULT.", "default"):
            assert "is a group" in problem(gateway.get(route + name), 404)["detail"]
        problem(gateway.get(route + "vault", at=revision), 404)
        problem(gateway.get(route + "web1", kind="group"), 404)
    problem(gateway.get("/node/vault", format="yml"), 404)
    problem(gateway.get("/node/vault", headers=OPENVOX), 404)
    problem(gateway.get("/inventory/ansible", host="vault"), 404)
    assert gateway.get("/inventory/ansible", host="vault", kind="group").status == 200
    assert gateway.get(PE + "vault").status == 404
    assert gateway.post(PE + "vault/explanation", {}).status == 404
    assert "keys" in gateway.get(PE + "vault", kind="group").ok()["classes"]
    assert "classes:" in gateway.get("/node/vault", format="yml", kind="group").text


@pytest.mark.parametrize("options", [{}, {"dry_run": "true"}])
def test_facts_do_not_make_a_group_a_host(gateway, options):
    gateway.load(VAULT, DEFAULT)
    for route in [*PUPPET, PE]:
        assert gateway.post(route + "vault", {"fact": {"a": 1}}, **options).status == 404
    assert gateway.get("/node/vault").ok()["kind"] == "group"


def test_a_host_that_becomes_a_group_and_an_outage(redis_server, start_gateway):
    gateway = start_gateway()
    gateway.load({**VAULT, "kind": "host"})
    assert gateway.get("/enc/vault").status == 200
    gateway.load(VAULT)
    problem(gateway.get("/enc/vault"), 404)
    redis_server.kill()
    for route in PUPPET + OTHERS:
        problem(gateway.get(route + "vault"), 404)
    for route in [*PUPPET, PE]:
        assert gateway.post(route + "vault", {"fact": {"a": 1}}).status == 404


def test_kind_group_needs_the_right_to_read_it(start_gateway):
    gateway = start_gateway()
    gateway.load(VAULT, DEFAULT, {"attribute_id": "pw", "sensitive": True})
    admin = gateway.post("/token", {"name": "admin", "scope": ["admin"]}).ok()["token"]
    gateway.headers["Authorization"] = f"Bearer {admin}"

    def statuses(*scope):
        token = gateway.post("/token", {"name": "-".join(scope), "scope": scope}).ok()["token"]
        headers = {"Authorization": f"Bearer {token}"}
        asked = (
            gateway.get(f"/enc/{n}", headers=headers, kind="group") for n in ("default", "vault")
        )
        assert gateway.get("/enc/vault", headers=headers).status == 404
        return [reply.status for reply in asked]

    assert statuses("enc") == [403, 403]
    assert statuses("read") == statuses("read", "enc") == [200, 403]
    assert b"hunter2" in gateway.get("/enc/vault", kind="group").body
