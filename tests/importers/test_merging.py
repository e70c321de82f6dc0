import json
import random
import sys
import types

import pytest
from click.testing import CliRunner

from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.errors import Invalid, PreconditionFailed
from kvclass.formats.files import Located
from kvclass.formats.fingerprint import fingerprint
from kvclass.importers.formats import FORMATS
from kvclass.importers.reading import Coverage, Site
from kvclass.model import limits

BASE = {"node_id": "base", "kind": "group", "class": ["ntp"], "attribute": {"port": 22}}
WEB = {"node_id": "web1", "kind": "host", "parent": ["base"], "class": ["web"]}
OTHER = {"node_id": "other"}


@pytest.fixture
def client(gateway):
    with Client(gateway.url, token="") as opened:
        yield opened


@pytest.fixture
def run(gateway):
    def invoke(*arguments, status=0, input=None):
        env = {"KVCLASS_URL": gateway.url, "KVCLASS_TOKEN": None}
        arguments = ["import", *map(str, arguments)]
        result = CliRunner().invoke(main, arguments, input=input, env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def sync(run):
    def as_source(name, documents, *flags, status=0):
        return run("-", "--source", name, *flags, input=json.dumps(documents), status=status)

    return as_source


@pytest.fixture
def foreign(run, monkeypatch, tmp_path):
    """Imports through a reader that gives just what the test says."""
    reader = types.ModuleType("fake_reader")
    reader.recognises = lambda path: path.suffix == ".fake"
    monkeypatch.setitem(sys.modules, "fake_reader", reader)
    monkeypatch.setitem(FORMATS, "fake", "fake_reader")

    def read(documents, *flags, status=0, **site):
        items = [Located(it, f"a.fake:{line}") for line, it in enumerate(documents, 1)]
        reader.read = lambda request: Site(items, **site)
        return run(tmp_path / "a.fake", *flags, status=status)

    return read


def declared(client, name):
    return client.declared(name).document


def test_overrides_give_the_sources_result(foreign, client):
    wanted = {
        "class": ["db", "web"],
        "attribute": {"rack": 1.0},
        "class_parameter": {"db": {"size": 2}},
        "environment": "test",
    }
    documents = [BASE, WEB | {"attribute": {"rack": 1}}]
    result = foreign(documents, expected={"WEB1": wanted}, skipped=["a.fake:9: a resource"])
    assert "1 host verified, with 6 overrides on 1 host; 1 skipped" in result.stdout
    assert "recognised the format: fake" in result.stderr
    assert "skipped: a.fake:9: a resource" in result.stderr
    entry = client.node("web1")
    assert json.dumps({key: entry[key] for key in wanted}) == json.dumps(wanted)
    again = json.loads(foreign(documents, "--json", expected={"web1": wanted}).stdout)
    assert not again["changed"]
    assert {"cancel ntp", "unset port"} < set(again["override"]["web1"])


def test_a_host_does_not_inherit_the_overrides_of_another(foreign, client):
    child = {"node_id": "child", "kind": "host", "parent": ["web1"]}
    expected = {"child": {"class": ["ntp"]}, "web1": {"class": ["web"]}}
    foreign([child, WEB, BASE], expected=expected)
    assert client.node("child")["class"] == ["ntp"]
    assert client.node("web1")["class"] == ["web"]


def test_what_no_override_can_give_is_a_mistake(foreign, client):
    client.configure_attribute("dns", merge="unique")
    base = {"node_id": "base", "kind": "group", "attribute": {"dns": ["a"]}, "environment": "e"}
    expected = {"web1": {"class": ["web"], "attribute": {"dns": ["b"]}}}
    result = foreign([base, WEB], expected=expected, status=1)
    assert "a.fake:2: web1: attribute dns would differ" in result.stderr
    assert "a.fake:2: web1: it would inherit environment" in result.stderr
    assert client.nodes(kind="all") == []


def test_a_cycle_is_reported_before_anything_is_resolved(foreign):
    result = foreign([BASE | {"parent": "web1"}, WEB], expected={"web1": {}}, status=1)
    assert result.stderr.count("a cycle") == 1


def test_a_stored_default_is_undone_but_not_a_membership(foreign, client):
    client.batch([BASE | {"node_id": "default"}, {"node_id": "web1", "class": ["billing"]}])
    host = {"node_id": "web1", "kind": "host", "class": ["web"]}
    result = foreign([host], "--source", "git", expected={"web1": {"class": ["web"]}})
    assert "the store's group default" in result.stderr
    assert client.node("web1")["class"] == ["billing", "web"]


def test_replacing_says_what_it_removes(foreign, client):
    client.batch([{"node_id": "web1", "class": ["billing"]}])
    assert "replacing web1 removes class billing" in foreign([BASE, WEB], "--dry-run").stderr
    assert client.node("web1")["class"] == ["billing"]


def test_a_partial_source_changes_only_what_it_covers(foreign, client):
    old = {"class": ["web", "a"], "cancel": ["b", "c"], "attribute": {"rack": 1, "row": 2}}
    client.batch([BASE, WEB | old])
    coverage = Coverage(attributes=frozenset({"rack"}), classes=frozenset("abc"))
    foreign([{"node_id": "web1", "kind": "host", "class": ["b"]}], coverage=coverage)
    left = {"class": ["b", "web"], "cancel": ["c"], "attribute": {"row": 2}}
    assert declared(client, "web1") == WEB | left


def test_ambiguity_is_refused(run, foreign, tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "twin", "fake_reader")
    assert "fake (" in foreign([BASE], status=1).stderr


def test_rules_are_recognised_and_paths_add_up(run, tmp_path):
    (tmp_path / "r.yaml").write_text("kernel:\n  - {regex: /Linux/, class: [linux]}\n")
    assert "recognised the format: rules" in run(tmp_path / "r.yaml").stderr
    (tmp_path / "a.json").write_text(json.dumps(WEB))
    (tmp_path / "b.json").write_text(json.dumps(BASE))
    assert "2 created" in run(tmp_path / "a.json", tmp_path / "b.json").stdout


def test_a_source_changes_only_what_it_wrote(sync, client):
    first = WEB | {"attribute": {"key": "hunter2"}, "class_parameter": {"web": {"pw": "hunter2"}}}
    sync("git", [BASE, first])
    assert "hunter2" not in json.dumps(declared(client, "web1")["meta"])
    client.add_member("billing", "web1")
    client.put_attribute("web1", "owner", "finance")
    assert "2 unchanged" in sync("git", [BASE, first]).stdout
    sync("git", [BASE, {"node_id": "web1", "class": ["db"]}])
    now = declared(client, "web1")
    assert (now["parent"], now["class"]) == ([], ["billing", "db"])
    assert now["attribute"] == {"owner": "finance"}
    assert "class_parameter" not in now


def test_a_membership_is_neither_cancelled_nor_taken_over(sync, client):
    sync("git", [{"node_id": "web1"}])
    client.add_member("billing", "web1")
    assert "does not get cancel" in sync("git", [{"node_id": "web1", "cancel": "billing"}]).stderr
    assert "--adopt" in sync("git", [{"node_id": "web1", "class": "billing"}]).stderr
    sync("git", [{"node_id": "web1"}])
    assert client.node("web1")["class"] == ["billing"]
    sync("git", [{"node_id": "web1", "class": "billing"}], "--adopt")
    sync("git", [{"node_id": "web1"}])
    assert client.node("web1")["class"] == []


def test_sources_that_share_a_node_give_their_union(sync, client):
    chance = random.Random(6)
    client.batch([{"node_id": name, "kind": "group"} for name in "pqrs"])
    said = {}
    for _ in range(25):
        name = chance.choice(["one", "two"])
        said[name] = document = {
            "node_id": "web1",
            "class": chance.sample("abcd", chance.randrange(4)),
            "parent": chance.sample("pqrs", chance.randrange(4)),
        }
        sync(name, [document])
        now = declared(client, "web1")
        for key in ("class", "parent"):
            assert set(now[key]) == {it for one in said.values() for it in one[key]}
        assert [it for it in now["parent"] if it in document["parent"]] == document["parent"]
        assert "1 unchanged" in sync(name, [document]).stdout


def test_prune_removes_only_what_the_source_made(sync, client):
    client.batch([{"node_id": "theirs"}])
    hosts = [WEB | {"node_id": name} for name in ("web1", "web2", "theirs")]
    sync("git", [BASE, *hosts])
    client.add_member("billing", "web2")
    client.batch([{"node_id": "child", "parent": "base"}])
    before = list(client.export())
    sync("git", [OTHER], "--prune", "--max-affected", 2, status=1)
    assert "1 deleted" in sync("git", [OTHER], "--prune", "--force", "--dry-run").stdout
    assert list(client.export()) == before

    said = sync("git", [OTHER], "--prune", "--force").stderr
    assert client.nodes(kind="all") == ["base", "child", "other", "theirs", "web2"]
    assert "base stays, without what git wrote on it: it is the parent of child" in said
    assert client.node("web2")["class"] == ["billing"]
    assert "meta" not in declared(client, "theirs")
    assert not json.loads(sync("git", [OTHER], "--prune", "--json").stdout)["changed"]
    client.delete_node("child")
    assert "1 deleted" in sync("git", [OTHER], "--prune").stdout


@pytest.mark.parametrize("text", ["", "[]", '{"class_id": "web"}'])
def test_prune_refuses_an_input_without_nodes(run, sync, client, text):
    sync("git", [OTHER])
    run("-", "--source", "git", "--prune", input=text, status=1)
    assert "needs --source" in run("-", "--prune", input=text, status=2).stderr
    assert client.nodes() == ["other"]


def test_a_membership_set_during_an_import_stays(sync, client, monkeypatch):
    hosts = [{"node_id": f"web{i}"} for i in range(3)]
    sync("git", hosts)
    send, calls = Client.batch, []

    def interrupted(self, documents, **options):
        calls.append(documents)
        if len(calls) == 2:
            client.add_member("billing", "web2")
        return send(self, documents, **options)

    monkeypatch.setattr(Client, "batch", interrupted)
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", 2)
    result = sync("git", [host | {"class": "web"} for host in hosts])
    assert "planning again" in result.stderr
    assert "0 created, 3 updated, 0 unchanged" in result.stdout
    assert client.node("web2")["class"] == ["billing", "web"]


def test_fingerprints_guard_a_batch(client):
    client.batch([{"node_id": "web1", "attribute": {"x": [1e22, "é", 2**63]}}])
    (exported,) = client.export()
    for stale in (None, "0" * 64):
        with pytest.raises(PreconditionFailed, match="web1"):
            client.batch([OTHER, {"node_id": "WEB1", "if_fingerprint": stale}])
    with pytest.raises(Invalid, match="text or null"):
        client.batch([OTHER | {"if_fingerprint": 1}])
    assert client.nodes() == ["web1"]
    deletion = {"node_id": "web1", "delete": True, "if_fingerprint": fingerprint(exported)}
    client.batch([deletion, OTHER | {"if_fingerprint": None}])
    assert client.nodes() == ["other"]
