import pytest
import yaml

from tests.checks import group, problem, unchanged

OPENVOX_ACCEPT = {"Accept": "application/json, application/yaml, text/yaml"}


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load(
        group("g", class_parameter={"ntp": {"burst": True}}, **{"class": ["ntp"]}),
        {"node_id": "h", "parent": "g", "class": ["role::web"], "attribute": {"rack": "r1"}},
        {"node_id": "bare"},
    )


def enc(gateway, name):
    reply = gateway.get(f"/enc/{name}")
    assert reply.status == 200, reply.text
    return yaml.safe_load(reply.body)


def test_the_enc_document(gateway):
    assert "yaml" in gateway.get("/enc/h").headers["Content-Type"]
    document = enc(gateway, "h")
    assert set(document) == {"classes", "parameters"}
    assert list(document["classes"]) == ["ntp", "role::web"]
    assert document["classes"]["ntp"] == {"burst": True}
    assert document["parameters"] == {"rack": "r1", "kvclass_tags": []}
    assert gateway.get("/enc/h", format="json").ok() == document


def test_a_known_host_with_no_classes_gets_a_real_document(gateway):
    assert enc(gateway, "bare") == {"classes": {}, "parameters": {"kvclass_tags": []}}


def test_environment_is_given_once_something_declares_it(gateway):
    assert "environment" not in enc(gateway, "h")
    gateway.patch("/node/g", {"environment": "staging"}).ok()
    assert enc(gateway, "h")["environment"] == "staging"


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("route", ["/enc", "/v1/classify", "/enc/node"])
def test_other_ways_to_ask(gateway, method, route):
    reply = gateway.request(method, f"{route}/h", {"certname": "h"})
    assert yaml.safe_load(reply.body) == enc(gateway, "h")


def test_enc_clients_that_ask_the_node_route_get_the_enc_document(gateway):
    expected = enc(gateway, "h")
    assert yaml.safe_load(gateway.get("/node/h", headers=OPENVOX_ACCEPT).body) == expected
    assert yaml.safe_load(gateway.get("/node/h", format="yml").body) == expected
    assert gateway.get("/node/h").ok()["class"] == ["ntp", "role::web"]


def test_a_lookup_posted_to_the_node_route_does_not_replace_the_node(gateway, store):
    with unchanged(store):
        reply = gateway.post("/node/h", {"certname": "h"}, headers=OPENVOX_ACCEPT)
    assert yaml.safe_load(reply.body) == enc(gateway, "h")


@pytest.mark.parametrize("target", ["/enc/{}", "/cfengine/{}", "/node/{}?format=yml"])
def test_an_unknown_host_gets_default_or_a_404(gateway, store, target):
    problem(gateway.get(target.format("stranger")), 404, "stranger")
    gateway.load(group("default", **{"class": ["quarantine"]}))
    with unchanged(store):
        assert "quarantine" in gateway.get(target.format("stranger")).text
    gateway.put("/class/later/member/default").ok()
    assert "later" in gateway.get(target.format("stranger")).text
    gateway.put("/node/stranger", {"parent": "g"}).ok()
    assert "quarantine" not in gateway.get(target.format("stranger")).text
    problem(gateway.get("/node/another"), 404)


def test_a_deleted_host_leaves_the_cache(gateway):
    enc(gateway, "h")
    gateway.delete("/node/h").ok()
    problem(gateway.get("/enc/h"), 404)


def test_what_puppet_cannot_load_is_a_tag(gateway):
    gateway.put("/class/ldap-auth/member/h").ok()
    assert enc(gateway, "h")["parameters"]["kvclass_tags"] == ["ldap-auth"]
    gateway.put("/class/ntp", {"puppet": False}).ok()
    document = enc(gateway, "h")
    assert list(document["classes"]) == ["role::web"]
    assert document["parameters"]["kvclass_tags"] == ["ldap-auth", "ntp"]


def test_what_a_consumer_cannot_take_is_left_out_with_a_warning(gateway):
    reply = gateway.put("/node/h/attribute/server_facts", 1).ok()
    assert "server_facts" in " ".join(reply["warning"])
    assert enc(gateway, "h")["parameters"] == {"rack": "r1", "kvclass_tags": []}


def test_the_cfengine_module(gateway):
    lines = gateway.get("/cfengine/h").text.splitlines()
    assert {"^context=kvclass", "+ntp", "+role__web", "=rack=r1"} <= set(lines)
    assert lines[-1] == "+kvclass_classified"
    assert "^context=henc" in gateway.get("/cfengine/h", context="henc").text.splitlines()
    assert gateway.get("/cfengine/h").text.splitlines() == lines
    problem(gateway.get("/cfengine/h", context="x\n+extra"), 422)


def test_augments(gateway):
    augments = gateway.get("/cfengine/h", format="augments").ok()
    assert {"ntp", "role__web", "kvclass_classified"} <= set(augments["classes"])


@pytest.mark.parametrize("path", ["/enc/h", "/cfengine/h"])
def test_a_lookup_has_an_etag_and_the_current_revision(gateway, path):
    condition = {"If-None-Match": gateway.get(path).headers["ETag"]}
    gateway.put("/node/unrelated", {}).ok()
    reply = gateway.get(path, headers=condition)
    assert (reply.status, reply.headers["X-Kvclass-Revision"]) == (304, "2")
    gateway.put("/class/new/member/g").ok()
    assert "new" in gateway.get(path, headers=condition).text


def test_many_contexts_do_not_crowd_puppet_out_of_the_cache(gateway, store):
    gateway.put("/node/h", {}).ok()
    for number in range(12):
        assert gateway.get("/cfengine/h", context=f"c{number}").status == 200
    gateway.get("/enc/h")
    store.client.config_resetstat()
    for _ in range(20):
        assert gateway.get("/enc/h").status == 200
    # The gateway also calls a function now and then by itself, to look for rule work.
    assert store.client.info("commandstats").get("cmdstat_fcall_ro", {}).get("calls", 0) < 10


def test_a_post_that_asks_for_yml_is_still_a_write(gateway):
    assert gateway.post("/node/fresh", {"class": ["b"]}, format="yml").status == 201
