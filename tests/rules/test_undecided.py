"""Hosts that have sent no facts match no rule that rests on facts."""

import pytest

from tests.rules.support import classes, look_up, parents, post_lookup, rule, send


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
