"""Each row of a report leads to exactly its hosts."""

import pytest

from kvclass.query.evaluate import matches
from kvclass.query.parser import parse

VALUES = [22, "22", 22.0, None, "null", [], [None, 1], {"a": 1}, {"a": 1, "b": 'x "\\'}, "", "a*"]


@pytest.fixture
def fleet(gateway):
    hosts = ({"node_id": f"h{n:02}", "attribute": {"v": value}} for n, value in enumerate(VALUES))
    gateway.load(*hosts, {"node_id": "bare", "class": ["ntp"], "attribute": {"site": "a b"}})
    for number, value in enumerate(VALUES):
        gateway.put(f"/node/h{number:02}/facts", {"v": value}).ok()
    gateway.put("/node/stray/facts", {"other": 1}).ok()
    return gateway


def test_terms_find_as_many_as_their_rows(fleet):
    fields = ["v", "v.a", "fact.v", "class", "environment", "parent", "is", "has", "seen", "v,site"]
    for by in fields:
        report = fleet.get("/report", by=by, terms="true").ok()
        counts = [fleet.get("/search", q=q, view="count").ok()["count"] for q in report["term"]]
        assert counts == [row["count"] for row in report["row"]], report


def test_terms_are_the_usual_ones_where_those_are_exact(fleet):
    assert fleet.get("/report", by="site", terms="true").ok()["term"] == ["-site:*", 'site:"a b"']
    assert fleet.get("/report", by="v", terms="true", limit=1).ok()["term"] == ['v:="null"']
    assert "term" not in fleet.get("/report", by="site").ok()
    fleet.put("/node/bare/attribute/long", ["x" * 5000, "y"]).ok()
    fleet.put("/node/h00/attribute/long", "y").ok()
    assert fleet.get("/report", by="long", terms="true").ok()["term"][-1] is None


def test_the_index_and_rules_agree_on_counted_values(fleet):
    for query, numbers in {
        'v:="22"': [0],
        r'v:="\"22\""': [1],
        'v:="22.0"': [2],
        'v:="null"': [3, 5, 6],
        r'v:="{ \"a\": 1 }"': [7],
    }.items():
        found = fleet.get("/search", q=f"name:h* {query}", view="names").ok()
        assert found == [f"h{n:02}" for n in numbers]
        held = [n for n, v in enumerate(VALUES) if matches(parse(query), lambda _, v=v: [v])]
        assert held == numbers
    refused = fleet.get("/search", q='v:="ams"')
    assert refused.status == 400 and "takes JSON" in refused.text


def test_a_counted_value_tells_nothing_of_a_secret(start_gateway):
    gateway = start_gateway()
    gateway.put("/attribute/key", {"sensitive": True}).ok()
    gateway.load({"node_id": "a", "attribute": {"key": {"pin": 1}}})
    admin = gateway.post("/token", {"name": "ops", "scope": ["admin"]}).ok()["token"]
    gateway.headers["Authorization"] = f"Bearer {admin}"
    reader = gateway.post("/token", {"name": "reader", "scope": ["read"]}).ok()["token"]
    query = r'key:="{\"pin\":1}" OR key.pin:="1"'
    assert gateway.get("/search", q=query, view="names").ok() == ["a"]
    gateway.headers["Authorization"] = f"Bearer {reader}"
    assert gateway.get("/search", q=query, view="names").ok() == []
    assert gateway.get("/report", by="key", terms="true").ok()["term"] == ["has:key"]
