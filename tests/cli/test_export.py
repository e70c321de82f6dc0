import json
import stat

import pytest
import yaml

from kvclass.client import Client, Unreachable
from tests.support import HARD_VALUES, exact


@pytest.mark.parametrize("suffix", ["jsonl", "json", "yaml"])
def test_export_then_import_is_lossless(kv, gateway, start_gateway, tmp_path, suffix):
    gateway.load(
        {"class_id": "no", "description": "1.10", "puppet": False},
        {"attribute_id": "dns", "merge": "unique"},
        {"node_id": "0417", "kind": "group", "class": ["no"], "environment": "2031"},
        {"node_id": "default", "kind": "group", "class_parameter": {"no": {"mode": "0750"}}},
        {"node_id": "a", "parent": "0417", "attribute": {"agent_release": "2.10"}, "cancel": "no"},
        {"node_id": "b", "attribute": {"hard": HARD_VALUES}, "unset": "x", "meta": {"by": 1}},
    )
    file, empty = tmp_path / f"all.{suffix}", start_gateway()
    kv("export", "-o", file)
    kv("import", file, "--url", empty.url)
    assert kv("export", "--url", empty.url).stdout == kv("export").stdout
    assert exact(empty.get("/node/b").ok()["attribute"]["hard"]) == exact(HARD_VALUES)
    assert empty.get("/node/a").ok()["attribute"]["agent_release"] == "2.10"
    assert empty.get("/class/no").ok()["puppet"] is False


def test_the_formats_hold_the_same(kv, site):
    hosts = ["export", "--resolved", "--kind", "host"]
    entries = [json.loads(line) for line in kv(*hosts).stdout.splitlines()]
    assert sorted(entry["class"] for entry in entries) == [["ntp"], ["ntp", "web"]]
    assert json.loads(kv(*hosts, "--json").stdout) == entries
    assert list(yaml.safe_load_all(kv(*hosts, "--format", "yaml").stdout)) == entries


def test_an_empty_store_is_an_empty_list(kv):
    assert json.loads(kv("export", "--format", "json").stdout) == []


def test_a_cut_export_leaves_the_file_alone(kv, tmp_path, monkeypatch):
    def cut(*_, **__):
        yield b'{"node_id": "a"}\n'
        raise Unreachable("cut short")

    monkeypatch.setattr(Client, "export_lines", cut)
    file = tmp_path / "all.jsonl"
    file.write_text("earlier")
    kv("export", "-o", file, status=3)
    assert (file.read_text(), list(tmp_path.iterdir())) == ("earlier", [file])


def test_a_replaced_file_becomes_private_and_keeps_its_links(kv, site, tmp_path):
    file, link = tmp_path / "all.jsonl", tmp_path / "latest"
    file.touch(0o644)
    link.symlink_to(file)
    kv("export", "-o", link)
    assert file.read_text() == kv("export").stdout
    assert (stat.S_IMODE(file.stat().st_mode), link.is_symlink()) == (0o600, True)


def test_a_missing_folder_is_named(kv, tmp_path):
    file = tmp_path / "absent" / "all.jsonl"
    assert str(file) in kv("export", "-o", file, status=1).stderr
