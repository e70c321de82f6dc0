import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass import errors
from kvclass.client import Client
from tests.support import HARD_VALUES, exact


@pytest.fixture
def client(gateway):
    with Client(gateway.url) as client:
        client.batch(
            [
                {"node_id": "web1", "parent": "base"},
                {"node_id": "base", "kind": "group", "class": "ntp", "attribute": {"port": 22}},
            ]
        )
        yield client


def test_nodes(client):
    assert client.put_node("db", {"parent": "base"})["created"] == 1
    client.patch_node("db", {"environment": "test"})
    client.patch_node("db", [{"op": "add", "path": "/class/-", "value": "sql"}])
    entry = client.node("DB")
    assert (entry["class"], entry["environment"]) == (["ntp", "sql"], "test")
    assert client.node(entry["parent"])["node_id"] == "base"
    assert client.nodes(limit=1, after="base") == ["db"]
    client.delete_node("db")
    assert client.nodes() == ["base", "web1"]


def test_values_are_exact(client):
    for value in (HARD_VALUES, None, "2.10", "no", 1e100):
        client.put_attribute("web1", "k", value)
        assert exact(client.attribute("k")["value"]) == exact({"web1": value})
    client.delete_attribute("web1", "k")
    assert client.node("web1")["attribute"] == {"port": 22}


@pytest.mark.parametrize("value", [float("nan"), {1, 2}, "\ud800"], ids=["nan", "set", "half"])
def test_what_is_not_json_is_refused(client, value):
    with pytest.raises(errors.Invalid):
        client.put_attribute("web1", "k", value)


def test_if_match(client):
    document, etag = client.declared("web1")
    client.put_node("web1", {**document, "class": ["a"]}, if_match=etag)
    for write in (
        lambda: client.put_node("web1", document, if_match=etag),
        lambda: client.put_node("web1", document, only_new=True),
        lambda: client.patch_node("web1", {"class": []}, if_match=etag),
        lambda: client.put_attribute("web1", "k", 1, if_match=etag),
        lambda: client.delete_node("web1", if_match=etag),
    ):
        with pytest.raises(errors.PreconditionFailed):
            write()
    assert client.declared("web1").document["class"] == ["a"]


def test_refusals_keep_their_type(client):
    with pytest.raises(errors.NotFound):
        client.node("absent")
    with pytest.raises(errors.Cycle, match="web1"):
        client.put_node("base", {"parent": "web1"})
    with pytest.raises(errors.HasChildren):
        client.delete_node("base")
    with pytest.raises(errors.StillInherited):
        client.remove_member("ntp", "web1")
    with pytest.raises(errors.UnknownNodes) as raised:
        client.add_members("ntp", ["ghost"])
    assert ["ghost"] in raised.value.extra.values()


def test_add_member_lifts_a_cancel_and_add_members_does_not(client):
    client.remove_member("ntp", "web1", cancel=True)
    assert client.add_members("ntp", "web1")["skipped"] == ["web1"]
    client.add_member("ntp", "web1")
    assert client.get_class("ntp")["member"] == ["web1"]


def test_lookups(client):
    assert list(client.enc("web1")["classes"]) == ["ntp"]
    assert "+ntp" in client.cfengine("web1").splitlines()
    assert "site" in client.cfengine("web1", context="site")
    assert "ntp" in client.augments("web1")["classes"]


@pytest.mark.parametrize("name", ["a?b#c", "50%", "%2f", "a+b&c=d;e", "{x}", "naïve-☃", "a\\b"])
def test_any_legal_node_name(client, name):
    client.put_node(name, {})
    client.add_member("app", name)
    assert client.node(name)["node_id"] == name
    assert list(client.enc(name)["classes"]) == ["app"]


@pytest.mark.parametrize("name", ["a/b", "a/member/web1", "a b", ".", "..", "{x}", "%41", "é?#"])
def test_any_legal_class_or_attribute_name(client, name):
    client.add_member(name, "web1")
    client.put_attribute("web1", name, 1)
    assert client.get_class(name)["class_id"] == name
    assert client.attribute(name)["value"] == {"web1": 1}


def test_an_empty_name_never_reaches_another_route(client):
    for call in (client.node, client.delete_class, client.attribute):
        with pytest.raises(errors.Invalid):
            call("")


def test_other_calls_work_during_an_export(client):
    assert [client.node(d["node_id"])["class"] for d in client.export()] == [["ntp"], ["ntp"]]


def test_threads_can_share_a_client(client):
    asked = ["base", "web1"] * 50
    with ThreadPoolExecutor(4) as pool:
        assert [entry["node_id"] for entry in pool.map(client.node, asked)] == asked


def test_only_the_standard_library_is_imported():
    script = (
        "import sys; before = set(sys.modules); import kvclass.client\n"
        "print({m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'kvclass'}\n"


def test_what_a_draft_would_inherit(client):
    found = client.inherited(["base", "absent"], name="new")
    assert {(it["field"], it["name"]) for it in found["inherited"]} == {
        ("class", "ntp"),
        ("attribute", "port"),
    }
    assert (found["missing"], client.inherited("base")["parent"]) == (["absent"], ["base"])
    with pytest.raises(errors.Invalid):
        client.inherited("base", kind="rack")


def test_a_revision_is_cut_and_names_its_revert(client):
    made = client.batch([{"node_id": "a"}, {"node_id": "b"}])["revision"]
    for cut in (client.revision(made, items=1), client.history(items=1)[0]):
        assert (len(cut["change"]), cut["more"]) == (1, 1)
    revert = client.revert(made)["revision"]
    assert "reverted_by" not in client.revision(made)
    assert client.revision(made, reverted=True)["reverted_by"] == revert
