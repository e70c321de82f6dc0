import json
import re

import pytest

from tests.checks import group


@pytest.fixture(autouse=True)
def diamond(gateway):
    gateway.load(
        {"attribute_id": "dns", "merge": "unique"},
        group("default"),
        group("db") | {"class": ["postgres"]},
        group("base")
        | {"class": ["selinux"], "attribute": {"port": 22, "dns": ["a"]}}
        | {"class_parameter": {"selinux": {"mode": "on"}}, "environment": "production"},
        group("legacy") | {"cancel": ["selinux"], "attribute": {"port": 23}},
        group("web") | {"parent": ["base"], "attribute": {"dns": ["b"]}},
        {"node_id": "old1", "parent": ["base", "legacy"], "unset": ["dns"]},
        {"node_id": "old2", "parent": ["base", "legacy", "web"]},
        {"node_id": "bare"},
    )


def without_blame(shown):
    return re.sub(r"; changed \S+, revision \d+", "", shown)


def test_a_later_branch_undoes_a_cancel_and_an_override(kv):
    assert without_blame(kv("explain", "OLD2").stdout) == (
        """old2
  parents  a later one wins
    base
    legacy
    web
      base  (see above)
  classes
    selinux  given by base, through web
      undoes the cancel from legacy  web, a later parent of old2, brings back base
  attributes
    dns = ["a", "b"]  merged (unique)
      ["b"]  set by web
      ["a"]  set by base, through web
    port = 22  set by base, through web
      undoes 23 from legacy  web, a later parent of old2, brings back base
  class parameters
    selinux::mode = "on"  set by base, through web
  environment = "production"  set by base, through web
"""
    )


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("selinux", "selinux  cancelled by legacy\n      overrides the class from base"),
        ("selinux::mode", "has no effect: not in the class selinux"),
        ("dns", 'dns  unset by the node itself\n      overrides ["a"] from base'),
        ("postgres", "groups that give it: db"),
        ("nothing", "no node declares it"),
    ],
)
def test_why_a_host_lacks_something(kv, key, said):
    shown = without_blame(kv("explain", "old1", key).stdout)
    assert said in shown
    assert "port" not in shown


def test_the_route_narrows_to_a_class_and_names_the_default_link(gateway):
    found = gateway.get("/node/bare/explain?class=::postgres").ok()
    assert found["class"][0]["elsewhere"] == {"group": ["db"], "groups": 1, "hosts": 0}
    assert found["ancestry"][0]["parent"] == [{"node_id": "default", "link": "default"}]
    assert gateway.get("/node/nobody/explain").status == 404
    assert "the key is empty" in gateway.get("/node/bare/explain?key=").json()["detail"]


def test_as_it_was(kv, gateway):
    before = gateway.put("/node/legacy/attribute/port", 24).ok()["revision"] - 1
    found = json.loads(kv("explain", "old1", "port", "--at", before, "--json").stdout)
    assert found["attribute"][0]["value"] == 23


def test_forty_diamonds_give_a_short_answer(kv, gateway):
    above = ["base"]
    ladder = []
    for level in range(40):
        pair = [f"l{level}", f"r{level}"]
        ladder += [group(name) | {"parent": above, "attribute": {"port": name}} for name in pair]
        above = pair
    gateway.load(*ladder, {"node_id": "deep", "parent": above})
    shown = kv("explain", "deep").stdout
    assert 'port = "r39"  set by r39' in shown
    assert shown.count("overrides") == 80
    assert len(shown.splitlines()) < 300


def test_stored_text_is_not_obeyed_on_a_terminal(kv, gateway, monkeypatch):
    gateway.put("/node/bare/attribute/motd", "[red]x\x1b[2J").ok()
    monkeypatch.setattr("kvclass.cli.output.on_terminal", lambda: True)
    assert '└── motd = "[red]x\\u001b[2J"' in kv("explain", "bare", "motd").stdout


def test_diff(kv):
    assert kv("node", "diff", "old1", "old2").stdout.splitlines() == [
        "parent\t\tbase, legacy\tbase, legacy, web",
        "class\tselinux\t-\tyes",
        'attribute\tdns\t-\t["a", "b"]',
        "attribute\tport\t23\t22",
        'class_parameter\tselinux::mode\t-\t"on"',
    ]
    assert kv("node", "diff", "old1", "OLD1").stdout == ""
    assert "nobody" in kv("node", "diff", "old1", "nobody", status=1).stderr


def test_diff_tells_null_from_absent(kv, gateway):
    gateway.load({"node_id": "other", "attribute": {"x": None}})
    assert json.loads(kv("node", "diff", "bare", "other", "--json").stdout) == [
        {"field": "attribute", "name": "x", "b": None}
    ]
