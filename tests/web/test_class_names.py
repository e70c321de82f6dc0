"""A slip in a new class's name is refused on every way in."""

import json
from urllib.parse import quote

import pytest
import redis

from tests.checks import problem, unchanged

SLIPS = {
    "ntp, apache": "['ntp', 'apache']",
    "apache;mysql": "['apache', 'mysql']",
    "ntp apache": "['ntp', 'apache']",
    "ntp ": "'ntp'",
    "\xa0ntp": "'ntp'",
    "ntp.": "'ntp'",
    "apache,": "'apache'",
    '"apache"': "'apache'",
    "NTP": "'ntp'",
    "role:web": "'role::web'",
    "pci.": "'pci'",
}


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load({"node_id": "web1", "class": ["ntp", "role::web"]})


@pytest.mark.parametrize(("name", "meant"), SLIPS.items(), ids=ascii)
def test_a_slip(gateway, store, name, meant):
    path = "/class/" + quote(name)
    with unchanged(store):
        for reply in (
            gateway.put("/node/web2", {"class": name}),
            gateway.put("/node/web2", {"class": name}, dry_run="true"),
            gateway.patch("/node/web1", {"cancel": [name]}),
            gateway.patch("/node/web1", {"class_parameter": {name: {"a": 1}}}),
            gateway.post("/batch", [{"node_id": "web2", "class": [name]}]),
            gateway.post("/batch/preview", [{"node_id": "web2", "class": [name]}]),
            gateway.put(path + "/member/web1"),
            gateway.post(path, {"member": ["web1"]}),
            gateway.post(path, q="name:web1"),
        ):
            problem(reply, 422, "did you mean", meant)
        for call in (
            ("kvclass_put", "web2", json.dumps({"class": [name]})),
            ("kvclass_put", "web2", json.dumps({"class_parameter": {name: {"a": 1}}})),
            ("kvclass_add_member", name, "web1"),
        ):
            with pytest.raises(redis.ResponseError, match=r"^INVALID .*did you mean") as refusal:
                store.call(*call)
            assert meant.replace(" ", "").replace("'", '"') in str(refusal.value)
    gateway.put(path, {}).ok()
    gateway.put("/node/web2", {"class": name}).ok()
    store.call("kvclass_add_member", name, "web1")
    assert gateway.get(path).ok()["member"] == ["web1", "web2"]


def test_two_new_spellings_and_the_way_back_to_lower_case(gateway):
    problem(gateway.put("/node/web2", {"class": ["Apache", "apache"]}), 422, "mean 'apache'")
    gateway.put("/node/web2", {"class": ["Apache"]}).ok()
    gateway.put("/node/web2", {"class": ["apache"]}).ok()


@pytest.mark.parametrize("name", ["ldap-auth", "PCI scope", "role.db", "default"])
def test_another_name_that_puppet_cannot_load_is_stored_with_one_warning(gateway, store, name):
    [warning] = gateway.put("/node/web2", {"class": [name]}).ok()["warning"]
    assert f"Puppet cannot load a class named {name!r}" in warning
    assert gateway.put(f"/class/{quote(name)}/member/web1").ok()["warning"] == []
    gateway.delete(f"/class/{quote(name)}").ok()
    store.call("kvclass_add_member", name, "web1")
    assert name in gateway.get("/node/web1").ok()["class"]


def test_a_class_that_is_made_as_a_tag_needs_no_warning(gateway):
    assert gateway.put("/class/pci-scope", {"puppet": False}).ok()["warning"] == []
    assert gateway.load({"class_id": "on-call", "puppet": False})["warning"] == []


def test_an_export_imports_whole_and_other_files_do_not(gateway, tmp_path):
    exported = {"node_id": "old1", "kind": "host", "parent": [], "class": sorted(SLIPS)}
    files = {
        "by_hand.jsonl": json.dumps(exported),
        "sheet.csv": "name,class\nweb1,ntp.\n",
        "export.jsonl": json.dumps({**exported, "attribute": {}}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        done = gateway.run("kvclass", "import", tmp_path / name)
        assert (done.returncode == 0) == (name == "export.jsonl"), done.stderr
        assert done.returncode == 0 or "did you mean" in done.stderr
    assert gateway.get("/node/old1").ok()["class"] == sorted(SLIPS)


def test_class_set_with_hosts_does_not_make_a_slip_a_class(gateway):
    assert "did you mean 'ntp'" in gateway.run("kvclass", "class", "set", "NTP", "web1").stderr
    problem(gateway.get("/class/NTP"), 404)
    for hosts in ([], ["web1"]):
        assert gateway.run("kvclass", "class", "set", "NTP", *hosts).returncode == 0
    assert gateway.get("/class/NTP").ok()["member"] == ["web1"]
