import json
from pathlib import Path

import pytest
import yaml

from kvclass.facts.packing import pack, unpack
from kvclass.facts.reading import read_facts, read_posted
from tests.checks import problem
from tests.support import HARD_VALUES, ROOT, exact

SAMPLES = sorted(Path(ROOT.parent / "shared/samples/facterdb").glob("*/*.facts"))
FACT_CACHE = """--- !ruby/object:Puppet::Node::Facts
name: web1
values:
  os: {family: Debian, release: {full: '12.10'}}
  is_virtual: true
  raw: !binary |-
    //4=
  trusted: {certname: web1}
timestamp: 2031-04-09 10:00:00.000000000 +00:00
expiration: '2031-04-09T10:30:00.000000000+00:00'
"""


def names(gateway, query):
    return gateway.get("/search", q=query, view="names").ok()


def send(gateway, name, **facts):
    gateway.put(f"/node/{name}/facts", facts).ok()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_real_facts_come_back_whole_from_json_and_yaml(path):
    facts = json.loads(path.read_bytes())
    assert exact(unpack(pack(read_facts(path.read_bytes()).facts))) == exact(facts)
    assert exact(read_facts(yaml.safe_dump(facts).encode()).facts) == exact(facts)


def test_hard_values_survive_packing():
    facts = {"a\tb\n": HARD_VALUES, "": 1}
    assert exact(unpack(pack(facts))) == exact(facts)


def test_puppets_fact_cache():
    upload = read_facts(FACT_CACHE.encode())
    os = {"family": "Debian", "release": {"full": "12.10"}}
    assert upload.facts == {"os": os, "is_virtual": True, "raw": "\ufffd\ufffd"}
    assert (upload.trusted, len(upload.warnings)) == (None, 1)


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        (b"", {}),
        (b'{"certname": "h"}', {}),
        (b'{"certname": "h", "facts": null}', {}),
        (b'{"values": {"a": 1}, "kernel": "Linux"}', {"values": {"a": 1}, "kernel": "Linux"}),
        (b'{"facts": 1}', {"facts": 1}),
        (
            b'{"a": NaN, "b": 123456789012345678901234}',
            {"a": "NaN", "b": "123456789012345678901234"},
        ),
        (b'{"a": "\\ud800"}', {"a": "\ufffd"}),
        ('{"a": "é"}'.encode("utf-16"), {"a": "é"}),
    ],
)
def test_what_a_body_says(body, facts):
    assert read_posted(body).facts == facts


def test_search_follows_facts_through_changes_renames_and_deletions(gateway):
    send(gateway, "a", os={"family": "Debian"}, networking={"ip": "10.0.0.1"}, dns=["x", "y"])
    send(gateway, "b", os={"family": "RedHat"})
    assert names(gateway, "fact.os.family:Debian") == ["a"]
    assert names(gateway, "fact.ipaddress:10.* fact.dns.1:y fact.dns:x") == ["a"]
    send(gateway, "b", os={"family": "Debian"})
    gateway.post("/node/a/rename", {"to": "c"}).ok()
    assert names(gateway, "fact.osfamily:Debian") == names(gateway, "seen:<1h") == ["b", "c"]
    gateway.delete("/node/b").ok()
    gateway.load({"node_id": "d"})
    assert names(gateway, "fact.os.family:Debian") == ["c"]
    assert names(gateway, "-seen:>=0s") == ["d"]
    assert gateway.get("/report", by="fact.os.family,seen").ok()["row"] == [
        {"fact.os.family": "Debian", "seen": "under 1h", "count": 1},
        {"fact.os.family": None, "seen": None, "count": 1},
    ]
    rows = gateway.get("/search", fields="fact.os.family,seen").ok()
    assert [(row["fact.os.family"], bool(row["seen"])) for row in rows] == [
        ("Debian", True),
        (None, False),
    ]
    assert "fact.nosuch" in gateway.get("/search", q="fact.nosuch:1").headers["X-Kvclass-Warning"]


def test_a_bulky_fact_can_be_searched_but_not_counted_by(gateway):
    for number in range(4):
        send(gateway, f"h{number}", packages=f"openssl 3.0.{number} " + "x" * 6_000_000)
    assert names(gateway, r"fact.packages:/openssl 3\.0\.1/") == ["h1"]
    problem(gateway.get("/report", by="fact.packages"), 422, "too large")


def test_lint_knows_the_facts_that_hosts_sent(gateway):
    send(gateway, "a", cost_centre="x")
    gateway.put("/node/a/attribute/cost_centre", "y").ok()
    assert "cost_centre" in str(gateway.get("/lint").ok())


def test_the_command(gateway):
    stored = gateway.run("kvclass", "node", "facts", "web1", "--set", "-", input=FACT_CACHE)
    assert stored.returncode == 0, stored.stderr
    assert gateway.run("kvclass", "node", "facts", "web1", "os.family").stdout == "Debian\n"
    assert gateway.run("kvclass", "node", "facts", "web1", "nosuch").returncode == 1
