"""After random writes, membership is what evaluating every rule would give."""

import json
import random

import pytest

from tests.checks import revision
from tests.rules.support import assert_sound, parents, rule

CONDITIONS = {
    "name:*": lambda name, fact, trusted: True,
    "name:a*": lambda name, fact, trusted: name.startswith("a"),
    "fact.n:1": lambda name, fact, trusted: fact.get("n") == 1,
    "-fact.n:>0": lambda name, fact, trusted: fact and not fact["n"] > 0,
    "-trusted.t:1": lambda name, fact, trusted: trusted and trusted["t"] != 1,
    "trusted.t:1": lambda name, fact, trusted: trusted.get("t") == 1,
    "fact.n:2 OR name:/1$/": lambda name, fact, trusted: fact.get("n") == 2 or name[-1] == "1",
}
HOSTS, GROUPS = ["a1", "a2", "b1", "b2"], ["g1", "g2", "g3", "g4"]


def random_write(chance, newest):
    host, other = chance.sample(HOSTS, 2)
    name, above = chance.sample(GROUPS, 2)
    match, fact = chance.choice(list(CONDITIONS)), {"n": chance.randrange(3)}
    writes = [
        ("PUT", f"/node/{name}", rule(name, match, priority=chance.randrange(2))),
        ("PUT", f"/node/{name}", rule(name, match, parent=[above])),
        ("PATCH", f"/node/{name}", {"parent": chance.choice([[], [above]])}),
        ("PATCH", f"/node/{name}", {"match": chance.choice([None, match])}),
        ("PUT", f"/node/{host}", {"parent": chance.choice([[], [name]])}),
        ("PUT", f"/node/{host}/facts", fact),
        ("PUT", f"/node/{host}/facts", {"fact": fact, "trusted": {"t": chance.randrange(2)}}),
        ("DELETE", f"/node/{chance.choice([host, name])}"),
        ("POST", f"/node/{host}/rename", {"to": other}),
        ("POST", f"/node/{name}/rename", {"to": above}),
        ("POST", f"/history/{max(1, newest - chance.randrange(6))}/revert"),
    ]
    return chance.choice(writes)


def parents_by_brute_force(gateway):
    lines = map(json.loads, gateway.get("/export").text.splitlines())
    nodes = {name: {} for name in gateway.get("/node", view="names").ok()}
    nodes |= {line["node_id"]: line for line in lines if "node_id" in line}

    def ancestors(name):
        return {a for p in nodes[name].get("parent", []) for a in (p, *ancestors(p))}

    expected = {}
    for host in nodes.keys() & HOSTS:
        sent = gateway.get(f"/node/{host}/facts", view="full").json()
        about = host, sent.get("fact", {}), sent.get("trusted", {})
        held = [n for n, node in nodes.items() if "match" in node]
        held = [n for n in held if CONDITIONS[nodes[n]["match"]](*about)]
        own = nodes[host].get("parent", [])
        kept = set(held).difference(own, *map(ancestors, held))
        expected[host] = sorted(kept, key=lambda n: (nodes[n].get("priority", 0), n)) + own
    return expected


def resolved_hosts(gateway):
    return {entry["node_id"]: entry for entry in gateway.get("/search", q="").ok()}


@pytest.mark.parametrize("seed", range(3))
def test_membership_always_equals_brute_force_and_dry_runs_foresee_it(gateway, store, seed):
    chance, moves = random.Random(seed), 0
    for step in range(80):
        write, before = random_write(chance, revision(store)), resolved_hosts(gateway)
        foreseen, reply = gateway.request(*write, dry_run="true"), gateway.request(*write)
        where = f"step {step}: {write}: {reply.text}"
        assert reply.status < 500, where
        assert (foreseen.status < 300) == (reply.status < 300), where
        expected, after = parents_by_brute_force(gateway), resolved_hosts(gateway)
        assert {host: parents(gateway, host) for host in after} == expected, where
        changed = sum(before.get(host) != after.get(host) for host in HOSTS)
        if write[1].endswith("/rename") and before.keys() != after.keys():
            changed -= 1  # A renamed host is one host, under two names.
        assert foreseen.json().get("affected", 0) == changed, where
        moves += reply.json().get("moved", 0)
    assert moves
    assert_sound(gateway)
