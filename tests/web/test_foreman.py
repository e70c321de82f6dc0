"""Foreman's ENC script, by its wire format."""

import pytest
import yaml

from tests.checks import group, problem

HEADERS = {"Accept": "application/json,version=2", "Content-Type": "application/json"}
ADDED = {"puppetmaster_fqdn": "puppet.example.com", "environment": "production"}
FLAT = {"osfamily": "RedHat", "ipaddress_eth0": "10.0.0.1", **ADDED}


def upload(gateway, certname, facts=FLAT, headers=None, **keys):
    body = {"facts": facts, "name": "claimed.example.com", "certname": certname, **keys}
    return gateway.post("/api/hosts/facts", body, headers={**HEADERS, **(headers or {})})


def look_up(gateway, name, headers=None):
    return gateway.get(f"/node/{name}?format=yml", headers={"Accept": "*/*", **(headers or {})})


def state(gateway, name):
    reply = gateway.get(f"/node/{name}/facts")
    return reply.ok(), reply.headers["X-Kvclass-Revision"]


def add_rule(gateway):
    gateway.load(group("el", match="fact.osfamily:RedHat", **{"class": ["yum"]}))


@pytest.mark.parametrize("facts", [FLAT, {"os": {"family": "RedHat"}, **ADDED}])
def test_uploaded_facts_classify_the_certname(gateway, facts):
    add_rule(gateway)
    assert [upload(gateway, "web1", facts).status for _ in range(2)] == [201, 200]
    reply = look_up(gateway, "web1")
    assert reply.status == 200
    assert yaml.safe_load(reply.body) == {
        "classes": {"yum": {}},
        "parameters": {"kvclass_tags": []},
    }
    assert gateway.get("/node/web1/facts").ok() == facts
    problem(gateway.get("/node/claimed.example.com"), 404)


def test_without_a_certname_the_name_counts(gateway):
    assert upload(gateway, None, type="puppet").status == 201
    assert gateway.get("/node/claimed.example.com/facts").ok() == FLAT


def test_a_host_that_nobody_classified_gets_no_empty_answer(gateway):
    upload(gateway, "web1").ok()
    problem(look_up(gateway, "web1"), 404)


def test_an_agent_cannot_make_up_trusted_facts(gateway):
    claim = {"extensions": {"pp_role": "db"}}
    upload(gateway, "web1", {**FLAT, "trusted": claim}).ok()
    stored = gateway.get("/node/web1/facts", view="full").ok()
    assert (stored["fact"], stored["trusted"]) == (FLAT, {})


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ([], "mapping"),
        ({"certname": "web1"}, "mapping"),
        ({"certname": "web1", "facts": {}}, "no facts"),
        ({"certname": "web1", "facts": ADDED}, "no facts"),
        ({"facts": FLAT}, "certname"),
        ({"certname": 7, "facts": FLAT}, "certname"),
        ({"certname": "a/b", "facts": FLAT}, "a/b"),
    ],
)
def test_a_bad_upload_changes_nothing(gateway, body, word):
    add_rule(gateway)
    upload(gateway, "web1").ok()
    before = state(gateway, "web1")
    problem(gateway.post("/api/hosts/facts", body), 422, word)
    assert state(gateway, "web1") == before


def test_only_enc_and_the_host_itself_may_upload(start_gateway):
    gateway = start_gateway()
    add_rule(gateway)

    def credential(name, scope):
        token = gateway.post("/token", {"name": name, "scope": [scope]}).ok()["token"]
        return {"Authorization": f"Bearer {token}"}

    gateway.headers = admin = credential("root", "admin")
    server, host = credential("server", "enc"), credential("web1", "host:web1")
    others = credential("reader", "read"), credential("owner", "node:web*")
    gateway.headers = {}
    for name, headers in (("web1", host), ("web2", server)):
        assert upload(gateway, name, headers=headers).status == 201
        assert "yum" in yaml.safe_load(look_up(gateway, name, headers).body)["classes"]
    lie = {"osfamily": "Debian"}
    problem(upload(gateway, "web2", lie), 401)
    for headers in (host, *others):
        problem(upload(gateway, "web2", lie, headers, name="web1"), 403)
    problem(look_up(gateway, "web2", host), 403)
    assert gateway.get("/node/web2/facts", headers=admin).ok() == FLAT
