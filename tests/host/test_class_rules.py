import json
import sys

import pytest
import yaml

from kvclass.host import class_rules

RULES = r"""
ipaddress: [{regex: /192.168/, class: [private]}, {regex: /192.168/, class: "::lan"}]
os.family: [{regex: '/(?i)^debian$/', class: [apt]}]
disks: [{regex: /^/dev/sd/, class: [scsi]}]
disks.1: [{regex: /nvme/, class: [fast]}]
is_virtual: [{regex: /true/, class: [guest]}]
odd name: [{regex: '/^\d+$/', class: [counted]}]
"""
HOSTS = {
    "old": ({"ipaddress": "192.168.0.1", "odd name": 12}, {"private", "lan", "counted"}),
    "new": ({"networking": {"ip": "192.168.0.2"}, "is_virtual": True}, {"private", "lan", "guest"}),
    "disk": ({"disks": ["/dev/sda", "nvme0"], "os": {"family": "Debian"}}, {"scsi", "fast", "apt"}),
    "nested": ({"disks": [["a", "nvme0"]]}, {"fast"}),
    "none": ({"ipaddress": "10.0.0.1", "odd name": "12\n", "is_virtual": False}, set()),
}


def test_the_agent_and_imported_groups_give_the_same_classes(gateway, tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(RULES)
    imported = gateway.run("kvclass", "import", "--from", "rules", path)
    assert imported.returncode == 0, imported.stderr
    for name, (facts, expected) in HOSTS.items():
        gateway.put(f"/node/{name}/facts", facts).ok()
        assert class_rules.classes_for(class_rules.load(path), facts) == expected
        assert set(gateway.get(f"/node/{name}").ok()["class"]) == expected
    reordered = "\n".join(reversed(RULES.splitlines()))
    again = gateway.run("kvclass", "import", "--from", "rules", "-", input=reordered)
    assert "0 created, 0 updated" in again.stdout + again.stderr


def test_a_regex_beyond_re2_stops_the_import(gateway):
    text = "a: [{regex: /x/, class: b}, {regex: '/(?!x)/', class: c}]"
    result = gateway.run("kvclass", "import", "--from", "rules", "-", input=text)
    assert result.returncode == 1
    assert "rule 2 of a" in result.stderr
    assert "RE2" in result.stderr
    assert gateway.get("/node").ok() == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rules"),
        ("{}", "no rules"),
        ("a: [", "neither JSON nor YAML"),
        ("a:", "must hold a list"),
        ("a: []\na: []", "given twice"),
        ("a: [{regex: /x/}]", "rule 1 of a"),
        ("a: [{regex: x, class: b}]", "between slashes"),
        ("a: [{regex: /(/, class: b}]", "bad regex"),
        ("a: [{regex: '/[[:digit:]]/', class: b}]", "disagree"),
    ],
)
def test_a_broken_file_is_an_error(text, cause):
    with pytest.raises(ValueError, match=f"^file: .*{cause}"):
        class_rules.parse(text.encode(), "file")


def test_json_needs_no_pyyaml(monkeypatch):
    expected = class_rules.parse(RULES.encode(), "file")
    as_json = json.dumps(yaml.safe_load(RULES)).encode("utf-8-sig")
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert class_rules.parse(as_json, "file") == expected
    with pytest.raises(ValueError, match="needs PyYAML"):
        class_rules.parse(RULES.encode(), "file")
