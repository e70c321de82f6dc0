import pytest
import yaml

from tests.checks import group, problem


@pytest.fixture
def names(gateway):
    gateway.load(
        group("base", attribute={"port": 22, "dns": ["a"]}, **{"class": ["ssh"]}),
        group("ams", parent=["base"], attribute={"site": "ams", "limits": {"files": 9}}),
        group("odd", attribute={"port": 2200, "dns": ["b"]}, cancel=["ssh"], environment="test"),
        {"node_id": "h1", "parent": ["ams", "odd"]},
        {"node_id": "h2", "parent": ["odd", "ams"], "attribute": {"note": "Old Disk"}},
        {"node_id": "h3", "parent": ["base"], "unset": ["port"]},
        {"node_id": "h4"},
    )
    return lambda q, **more: " ".join(gateway.get("/search", q=q, view="names", **more).ok())


def test_search_sees_resolved_values(names):
    expected = {
        "": "h1 h2 h3 h4",
        "class:ssh": "h2 h3",
        "port:22": "h2",
        "port:>22 OR name:H4": "h1 h4",
        "-has:port": "h3 h4",
        "has:limits.files limits.files:9": "h1 h2",
        "under:base -parent:base": "h1 h2",
        "environment:t*": "h1 h2",
        '"old disk" DISK ol* /isk/': "h2",
        "ssh": "h2 h3",
        "fact.os:x OR seen:>1h": "",
    }
    assert {q: names(q) for q in expected} == expected
    assert names("port:22", kind="group") == "ams base"


def test_search_follows_writes(gateway, store, names):
    assert names("port:22") == "h2"
    gateway.put("/node/base/attribute/port", 23).ok()
    assert (names("port:22"), names("port:23")) == ("", "h2")
    gateway.delete("/node/h2").ok()
    assert names("disk") == ""
    store.call("kvclass_put", "h5", '{"parent":"h1"}')
    assert names("port:2200") == "h1 h5"
    gateway.load(group("default", attribute={"port": 1}))
    assert names("port:1") == "h4"
    gateway.delete("/node/default", force="true").ok()
    assert names("port:1 OR under:default") == ""


def test_merged_values(gateway, names):
    assert names("dns:a dns:b") == ""
    gateway.put("/attribute/dns", {"merge": "unique"}).ok()
    assert names("dns:a dns:b") == "h1 h2"
    gateway.put("/node/base/attribute/dns", ["c"]).ok()
    assert (names("dns:a"), names("dns:c")) == ("", "h1 h2 h3")


def test_views(gateway, names):
    entries = [gateway.get(f"/node/{name}").ok() for name in ("h1", "h2")]
    assert gateway.get("/search", q="site:ams").ok() == entries
    assert yaml.safe_load(gateway.get("/search", q="site:ams", format="yaml").text) == entries
    assert gateway.get("/search", q="site:ams", view="count").ok() == {"count": 2}
    assert gateway.get("/search", fields="port,limits.files", limit=2, after="h1").ok() == [
        {"name": "h2", "port": 22, "limits.files": 9},
        {"name": "h3", "port": None, "limits.files": None},
    ]


def test_report(gateway, names):
    assert gateway.get("/report", by="site,class", q="-name:h4").ok()["total"] == 3
    rows = gateway.get("/report", by="environment,limits").ok()["row"]
    assert rows == [
        {"environment": "test", "limits": {"files": 9}, "count": 2},
        {"environment": None, "limits": None, "count": 2},
    ]
    rows = gateway.get("/report", by="name,port").ok()["row"]
    assert [row["port"] for row in rows] == [2200, 22, None, None]


def test_unknown_fields_warn(gateway, names):
    for view in ("entries", "names", "count"):
        first, second = gateway.get("/search", q="sitë:a prt:1", view=view).headers.get_all(
            "X-Kvclass-Warning"
        )
        assert r"'sit\u00eb'; did you mean 'site'" in first
        assert "'port'" in second


def test_refusals(gateway):
    assert problem(gateway.get("/search", q="a OR )"), 400, "^")["position"] == 5
    problem(gateway.get("/report"), 400, "by")
    problem(gateway.get("/report", by="count"), 400, "attribute.count")
