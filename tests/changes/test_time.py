"""Blame, searches of the past, and a class's members over time."""

import json

import pytest

from kvclass.client import Client
from tests.access.office import holder
from tests.checks import group


def load(gateway):
    gateway.load(
        group("web", **{"class": ["nginx"]}, class_parameter={"nginx": {"a": 1, "b": 1}}),
        group("db", attribute={"site": "sin"}),
        group("debian", match="fact.os:debian", parent="web"),
        {"node_id": "web1", "parent": "web", "attribute": {"site": "ams", "key": "hush"}},
        {"node_id": "db1", "parent": "db"},
    )
    return gateway


@pytest.fixture
def site(gateway):
    return load(gateway)


def blame(gateway, name, **query):
    found = gateway.get(f"/node/{name}/explain", **query).ok()
    items = [*found["class"], *found["attribute"], *found["class_parameter"]]
    return {it.get("parameter", it["name"]): it.get("changed", {}).get("revision") for it in items}


def test_blame_names_the_last_write_of_each_winning_declaration(site):
    first = blame(site, "web1")["site"]
    assert set(blame(site, "web1").values()) == {first}
    patch = {"class_parameter": {"nginx": {"b": 2}}, "attribute": {"site": "loses"}}
    edit = site.patch("/node/web", patch, comment="more workers").ok()["revision"]
    site.post("/node/web/rename", {"to": "www"}).ok()
    moved = site.put("/node/web1/attribute/site", "fra").ok()["revision"]
    expected = {"nginx": first, "a": first, "b": edit, "key": first, "site": moved}
    assert blame(site, "web1") == expected
    assert blame(site, "web1", at=edit) == expected | {"site": first}
    assert set(blame(site, "web1", at=first).values()) == {first}
    assert set(blame(site, "web1", blame="false").values()) == {None}
    shown = site.run("kvclass", "explain", "web1", "nginx::b").stdout
    assert f"revision {edit}: more workers" in shown


def test_blame_is_silent_beyond_history_and_follows_a_restore(start_gateway, tmp_path):
    site = load(start_gateway("--history-revisions", 2))
    for number in range(3):
        last = site.put("/node/web1/attribute/site", number).ok()["revision"]
    known = {name: it for name, it in blame(site, "web1").items() if it}
    assert known == {"site": last}
    assert site.run("kvclass", "backup", tmp_path / "b").returncode == 0
    site.put("/node/web1/attribute/key", 1).ok()
    assert blame(site, "web1")["key"] == last + 1
    assert site.run("kvclass", "restore", tmp_path / "b", "--force").returncode == 0
    site.put("/node/db1/attribute/key", 1).ok()
    assert blame(site, "web1")["key"] is None


def test_searches_reports_and_a_diff_of_the_past(site):
    then = site.put("/report/saved/sites", {"by": ["site"]}).ok()["revision"]
    site.put("/node/web1/attribute/site", "sin").ok(), site.delete("/node/db1").ok()
    with Client(site.url) as client:
        assert client.search_names("site:sin", at=then) == ["db1"]
        assert client.search_names("site:sin") == ["web1"]
        assert client.search("class:nginx", at=then)[0]["attribute"]["site"] == "ams"
        assert client.search("name:db1", fields=["site", "is"], at=then)[0]["site"] == "sin"
        assert client.report(["site"], at=then) == client.run_report("sites", at=then)
    assert site.run("kvclass", "search", "site:ams", "--at", then).stdout == "web1\n"
    report = site.run("kvclass", "report", "--by", "site", "--at", then, "--csv").stdout
    assert report.split() == ["site,count", "ams,1", "sin,1"]
    diff = site.run("kvclass", "node", "diff", "web1", "--since", then, "--json").stdout
    assert json.loads(diff) == [{"field": "attribute", "name": "site", "a": "ams", "b": "sin"}]
    for asked in ({"q": "fact.os:x"}, {"q": "is:failing"}, {"fields": "seen"}):
        assert "have no history" in site.get("/search", at=then, **asked).text
    assert site.get("/report", by="created", at=then).status == 400


def test_the_past_takes_read_and_hides_what_is_sensitive_today(start_gateway):
    admin = load(holder(start_gateway(), "admin", "admin"))
    then = admin.put("/attribute/key", {"sensitive": True}).ok()["revision"] - 1
    reader, tool = holder(admin, "reader", "read"), holder(admin, "tool", "class:nginx")
    assert admin.get("/search", q="key:hush", view="names", at=then).ok() == ["web1"]
    assert reader.get("/search", q="key:hush", view="names", at=then).ok() == []
    assert "hush" not in reader.get("/search", at=then).text
    assert "hush" not in reader.get("/report", by="key", at=then).text
    assert tool.get("/search", view="names", at=then).status == 403


def test_a_class_history_has_the_hosts_that_came_and_went_by_a_parent(site):
    site.patch("/node/db1", {"parent": "web"}).ok()
    site.put("/node/web/attribute/other", 1).ok()
    site.put("/node/new/facts", {"os": "debian"}).ok()
    site.patch("/node/debian", {"parent": "db"}).ok()
    site.delete("/node/web1").ok()
    entries = site.get("/history", **{"class": "nginx"}).ok()
    moves = [(it["joined"], it["left"], it["change"][0].get("node_id")) for it in entries[:4]]
    assert moves == [
        ([], ["web1"], "web1"), ([], ["new"], "debian"), (["new"], [], "new"), (["db1"], [], "db1"),
    ]  # fmt: skip
    assert "left: new" in site.run("kvclass", "history", "--class", "nginx").stdout
    with Client(site.url) as client:
        assert [row["count"] for row in client.class_counts("nginx")] == [1, 2, 3, 2, 1]
