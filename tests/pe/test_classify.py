from kvclass.pe.groups import ROOT_ID
from tests.pe.support import ANYONE, API, DEBIAN, IS_DEBIAN, classify, put, refusal, uid, url

WEB1 = f"{API}/classified/nodes/web1"
OPENVOX = {"Accept": "application/json, application/yaml, text/yaml"}


def test_the_terminus_gets_its_answer_and_the_facts_are_kept(gateway):
    assert refusal(gateway.post(WEB1, {})) == (404, "not-found")
    put(gateway, 1, rule=IS_DEBIAN, classes={"apt": {}}, config_data={"ssh": {"a": 1, "b": 1}})
    is_web = ["=", ["trusted", "extensions", "pp_role"], "web"]
    put(gateway, 2, parent=uid(1), rule=is_web, variables={"v": 1}, config_data={"ssh": {"b": 2}})
    trusted = {"extensions": {"pp_role": "web"}}
    expected = {
        "name": "web1",
        "groups": [ROOT_ID, uid(1), uid(2)],
        "environment": "production",
        "classes": {"apt": {}},
        "parameters": {"v": 1, "kvclass_tags": []},
        "config_data": {"ssh": {"a": 1, "b": 2}},
    }
    assert gateway.post(WEB1, {"fact": DEBIAN, "trusted": trusted}, dry_run="1").ok() == expected
    assert gateway.get("/node/web1").status == 404
    assert classify(gateway, "web1", fact=DEBIAN, trusted=trusted, transaction_uuid="1") == expected
    assert classify(gateway, "web1", certname="web1", facts={}) == expected
    assert gateway.get(WEB1).ok() == expected
    assert classify(gateway, "web1", trusted={"extensions": {}, "x": 1})["groups"][-1] == uid(1)
    assert refusal(gateway.post(WEB1, raw='{"fact": {')) == (400, "malformed-request")


def test_agent_specified_trumps_and_reaches_only_the_terminus(gateway):
    put(gateway, 1, rule=ANYONE, environment="agent-specified", environment_trumps=True)
    put(gateway, 2, rule=ANYONE)
    assert classify(gateway, "web1", fact=DEBIAN)["environment"] == "agent-specified"
    for reply in (
        gateway.post(WEB1, headers=OPENVOX),
        gateway.post(WEB1, {"certname": "web1", "facts": DEBIAN}),
        gateway.get(WEB1),
        gateway.get("/enc/web1", format="json"),
    ):
        assert "environment" not in reply.ok()
    assert "pe-conflict" not in gateway.get("/lint").text


def test_an_explanation_has_the_conflicts_or_the_classification(gateway):
    put(gateway, 1, rule=["and", IS_DEBIAN], classes={"ntp": {"server": "a", "same": 1}})
    put(gateway, 2, rule=ANYONE, classes={"ntp": {"server": "b", "same": 1}})
    told = gateway.post(WEB1 + "/explanation", {"fact": DEBIAN}).ok()
    assert gateway.get("/node/web1").status == 404
    seen = {"path": IS_DEBIAN[1], "value": "Debian"}
    term = {"value": True, "form": ["=", seen, "Debian"]}
    assert told["match_explanations"][uid(1)] == {"value": True, "form": ["and", term]}
    assert list(told["leaf_groups"]) == [uid(1), uid(2)]
    ((parameter, offers),) = told["conflicts"]["classes"]["ntp"].items()
    assert (parameter, [offer["value"] for offer in offers]) == ("server", ["a", "b"])
    assert "final_classification" not in told

    gateway.patch(f"/node/pe-{uid(1)}", {"priority": 1}).ok()
    told = gateway.post(WEB1 + "/explanation", {"fact": DEBIAN}).ok()
    assert "conflicts" not in told
    sources = told["classification_sources"]["classes"]["ntp"]
    assert sources["server"] == {"value": "a", "sources": [uid(1)]}
    answer = classify(gateway, "web1", fact=DEBIAN)
    assert answer["classes"] == told["final_classification"]["classes"]


def test_access_secrets_and_outage(start_gateway, redis_server):
    gateway = start_gateway()
    put(gateway, 1, rule=["=", "name", "web1"], config_data={"db": {"password": "hunter1"}})
    secrets = {"classes": {"db": {"password": "hunter2"}}, "variables": {"password": "hunter3"}}
    put(gateway, 2, rule=["=", "name", "db1"], **secrets)
    gateway.put("/attribute/password", {"sensitive": True}).ok()
    tokens = {}
    for scope in ("admin", "read", "enc"):
        tokens[scope] = gateway.post("/token", {"name": scope, "scope": [scope]}).ok()["token"]
        gateway.headers = {"X-Authentication": tokens["admin"]}
    assert "hunter2" in gateway.get(f"{API}/groups").text
    gateway.headers = {}
    assert refusal(gateway.get(f"{API}/groups"))[0] == 401
    assert refusal(gateway.get(f"{API}/groups", token=tokens["enc"])) == (403, "permission-denied")
    answer = gateway.post(WEB1, {"fact": DEBIAN}, token=tokens["enc"]).ok()
    assert answer["config_data"] == {"db": {"password": "hunter1"}}

    gateway.headers = {"X-Authentication": tokens["read"]}
    assert refusal(gateway.delete(url(1)))[0] == refusal(gateway.get(WEB1))[0] == 403
    for reply in (
        gateway.get(f"{API}/groups", inherited="1"),
        gateway.post(WEB1 + "/explanation"),
        gateway.post(f"{API}/classified/nodes/db1/explanation"),
        gateway.get(f"/node/pe-{uid(1)}", view="declared"),
        gateway.get("/export"),
        gateway.get("/history/1"),
    ):
        assert "password" in reply.text
        assert "hunter" not in reply.text

    copied, as_admin = gateway.get(f"{API}/groups").ok(), {"X-Authentication": tokens["admin"]}
    stored = gateway.get(f"{API}/groups", headers=as_admin).ok()
    assert gateway.post(f"{API}/import-hierarchy", copied, headers=as_admin).status == 204
    for was, now in zip(stored, gateway.get(f"{API}/groups", headers=as_admin).ok(), strict=True):
        assert all(now.get(key) == was.get(key) for key in ("config_data", "classes", "variables"))

    redis_server.kill()
    assert refusal(gateway.get(f"{API}/groups")) == (503, "unavailable")
    gateway.headers = {"X-Authentication": tokens["enc"]}
    stale = gateway.post(WEB1, {"fact": DEBIAN})
    assert (stale.ok(), stale.headers["X-Kvclass-Stale"]) == (answer, "true")
    assert refusal(gateway.post(f"{API}/classified/nodes/new", {})) == (503, "unavailable")


def test_version_2_names_the_groups(gateway):
    put(gateway, 1, name="Web", rule=ANYONE, variables={"v": 1})
    put(gateway, 2, name="Base", rule=ANYONE)
    named = [(ROOT_ID, "All Nodes"), (uid(2), "Base"), (uid(1), "Web")]
    groups = [{"id": key, "name": name} for key, name in named]
    answer = gateway.post("/classifier-api/v2/classified/nodes/web1").ok()
    assert answer == classify(gateway, "web1") | {"groups": groups}
