"""A fact named `trusted` is a host's own claim, on every way that facts come in."""

import json

import pytest

FACTS = {"kernel": "Linux", "trusted": {"extensions": {"pp_role": "db"}}}
FORMS = [
    FACTS,
    {"fact": FACTS},
    {"fact": FACTS, "trusted": None},
    {"facts": FACTS},
    {"certname": "web1", "facts": FACTS},
    {"name": "web1", "values": FACTS, "timestamp": "2020-01-01T00:00:00Z"},
]
PE = "/classifier-api/v1/classified/nodes/web1"


@pytest.fixture
def fleet(gateway):
    rule = {"match": "trusted.extensions.pp_role:db", "attribute": {"password": "hush"}}
    gateway.load({"node_id": "db", "kind": "group", **rule}, {"node_id": "web1"})
    return gateway


def assert_not_believed(fleet):
    stored = fleet.get("/node/web1/facts", view="full").ok()
    assert (stored["fact"], stored["trusted"]) == ({"kernel": "Linux"}, {})
    assert "hush" not in fleet.get("/enc/web1").text


@pytest.mark.parametrize("route", ["PUT /node/web1/facts", "POST /enc/web1", f"POST {PE}"])
def test_in_a_request(fleet, route):
    for body in FORMS:
        for query in ({"dry_run": "true"}, {}):
            reply = fleet.request(*route.split(), body, **query)
            assert (reply.status, "hush" in reply.text) == (200, False)
        assert_not_believed(fleet)
    fleet.request(*route.split(), {"fact": {"a": 1}, "trusted": FACTS["trusted"]})
    assert "hush" in fleet.get("/enc/web1").text


def test_in_an_explanation(fleet):
    for body in FORMS:
        assert "hush" not in json.dumps(fleet.post(f"{PE}/explanation", body).ok())


def test_in_a_file_for_the_command_line(fleet):
    done = fleet.run("kvclass", "node", "facts", "web1", "--set", "-", input=json.dumps(FORMS[-1]))
    assert done.returncode == 0, done.stderr
    assert_not_believed(fleet)
