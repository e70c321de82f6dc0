"""Hosts that have sent no facts match no rule that rests on facts."""

import pytest

from kvclass.facts.subject import subject
from kvclass.pe import rules
from kvclass.query.evaluate import matches
from kvclass.query.rule import parse_rule
from tests.checks import problem
from tests.rules.support import WARNING, classes, look_up, parents, post_lookup, rule, send


@pytest.mark.parametrize("kind", ["fact", "trusted"])
def test_a_negation_does_not_take_hosts_without_facts(gateway, kind):
    gateway.load({"node_id": "bare"})
    send(gateway, "debian", {"os": "Debian"}, os="Debian")
    send(gateway, "other", {"certname": "other"}, kernel="Linux")
    others = rule("others", f"-{kind}.os:Debian")
    assert gateway.put("/node/others", others, dry_run="true").ok()["affected"] == 1
    assert gateway.put("/node/others", others).ok()["moved"] == 1
    assert classes(look_up(gateway, "other")) == ["others"]
    assert parents(gateway, "bare") == parents(gateway, "debian") == []
    assert look_up(gateway, "unknown").status == 404
    (missed,) = gateway.get("/node/bare/explain?class=others").ok()["class"][0]["unmatched"]["rule"]
    for verdict in (missed, *missed["condition"]):
        assert (verdict["held"], verdict["undecided"]) == (False, True)


def test_facts_do_not_decide_a_term_on_trusted_facts(gateway):
    gateway.load(rule("not_db", "-trusted.role:db"), rule("linux", "fact.kernel:Linux"))
    assert classes(post_lookup(gateway, "h", {"kernel": "Linux"})) == ["linux"]


@pytest.fixture
def mixed(gateway):
    gateway.load({"node_id": "bare"})
    send(gateway, "debian", {"certname": "debian", "role": "db"}, os="Debian")
    send(gateway, "other", kernel="Linux")
    return gateway


@pytest.mark.parametrize(
    ("match", "hosts"),
    [
        ("-fact.os:Debian", ["other"]),
        ("-fact.os:*", ["other"]),
        ("--fact.os:Debian", ["debian"]),
        ("-trusted.role:web", ["debian"]),
        ("-(fact.os:Debian name:debian)", ["bare", "other"]),
        ("-(fact.os:Debian OR name:other)", []),
        ("-fact.os:Debian OR name:bare", ["bare", "other"]),
    ],
)
def test_a_search_finds_the_hosts_that_the_rule_takes(mixed, match, hosts):
    assert mixed.get("/search", q=match, view="names").ok() == hosts
    mixed.load(rule("g", match))
    assert mixed.get("/search", q="parent:g", view="names").ok() == hosts


def test_a_write_by_search_must_say_what_it_means_for_hosts_without_facts(mixed):
    def tag(q):
        return mixed.put("/attribute/tag/value", 1, q=q)

    assert "(1 of them)" in mixed.get("/search", q="-fact.os:Debian").headers[WARNING]
    problem(tag("-fact.os:Debian"), 422, "sent no facts", "seen:>=0s")
    problem(tag("-trusted.role:web"), 422, "trusted.certname:*")
    assert mixed.run("kvclass", "node", "delete", "--search=-fact.os:Debian", "-y").returncode == 1
    assert tag("-fact.os:Debian seen:>=0s").ok()["hosts"] == 1
    assert tag("-fact.os:Debian OR -seen:>=0s").ok()["hosts"] == 2
    assert tag("-trusted.role:web trusted.certname:*").ok()["hosts"] == 1
    send(mixed, "bare", os="RedHat")
    assert tag("-fact.os:Debian").ok()["hosts"] == 2


def test_pe_explains_a_negation_as_it_is_matched():
    negation = ["not", ["=", ["fact", "os"], "Debian"]]
    for facts, value in (({}, False), ({"kernel": "Linux"}, True)):
        host = subject("h", facts, {})
        assert matches(parse_rule(rules.match_of([negation])), host) is value
        assert rules.explain(negation, host)["value"] is value
