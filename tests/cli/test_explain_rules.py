import pytest

from tests.checks import group

DEBIAN = 'fact.os.family:Debian NOT (fact.virtual:"a OR b" OR -fact.ipaddress:/^10\\. ?/)'
FACTS = {"os": {"family": "Debian"}, "networking": {"ip": "10.0.0.1"}, "cpus": 4}


@pytest.fixture(autouse=True)
def rules(gateway):
    gateway.load(
        group("all") | {"match": "name:*"},
        group("debian") | {"match": DEBIAN, "parent": ["all"], "class": ["apt"]},
        group("tuned") | {"class": ["big"]},
        group("large") | {"match": "fact.cpus:>8 AND name:web*", "parent": ["tuned"]},
    )
    gateway.put("/node/web1/facts", FACTS).ok()


def test_each_condition_with_its_fact(kv):
    assert kv("explain", "web1").stdout.endswith(
        f"""  rules
    all  matched, and inherited through another match: name:*
      holds name:*  has "web1"
    debian  matched: {DEBIAN}
      holds fact.os.family:Debian  has "Debian"
      holds -fact.virtual:"a OR b"  has no value
      holds fact.ipaddress:/^10\\. ?/  has "10.0.0.1"
"""
    )
    narrowed = kv("explain", "web1", "apt").stdout
    assert "debian  matched" in narrowed
    assert "name:*" not in narrowed


def test_a_rule_that_would_give_the_class(kv, gateway):
    assert kv("explain", "web1", "big").stdout.endswith(
        """      rule groups that give it
        large  not matched: fact.cpus:>8 AND name:web*
          fails fact.cpus:>8  has 4
          holds name:web*  has "web1"
"""
    )
    assert "unmatched" not in gateway.get("/node/debian/explain?class=big").ok()["class"][0]
    gateway.put("/node/bare", {}).ok()
    assert "undecided fact.cpus:>8  no such facts" in kv("explain", "bare", "big").stdout
    gateway.put("/node/bare/facts", {"kernel": "Linux"}).ok()
    assert "fails fact.cpus:>8  has no value" in kv("explain", "bare", "big").stdout


def test_the_past_has_rules_but_no_facts(kv, gateway):
    before = gateway.patch("/node/debian", {"match": "name:db*"}).ok()["revision"] - 1
    found = gateway.get("/node/web1/explain?class=big", at=before).ok()
    assert found["rule"] == [{"node_id": "debian", "state": "matched", "match": DEBIAN}]
    assert set(found["class"][0]["unmatched"]["rule"][0]) == {"node_id", "state", "match"}
    assert "facts have no history" in kv("explain", "web1", "--at", before).stdout


def test_large_facts_give_a_short_answer(gateway):
    match = "fact.packages:/openssl/ OR fact.packages:nginx OR fact.motd:y OR trusted.role:db"
    gateway.put("/node/ssl", {"kind": "group", "match": match}).ok()
    packages = [f"p{number}" for number in range(500)]
    facts = {"packages": [*packages, "openssl 3"], "motd": "x" * 5000}
    gateway.put("/node/db1/facts", {"fact": facts, "trusted": {"role": "db"}}).ok()
    conditions = gateway.get("/node/db1/explain").ok()["rule"][-1]["condition"]
    assert [(each["held"], each["value"], each["values"]) for each in conditions] == [
        (True, ["openssl 3"], 501),
        (False, packages[:10], 501),
        (False, ["x" * 200 + "..."], 1),
        (True, ["db"], 1),
    ]
