import json
import random

from kvclass.inheritance.changes import replacement
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.runs.digests import Digests

GROUPS = ("g0", "g1", "g2", "g3")
VALUES = (1, 1.0, True, "1", None, ["a"], ["b"], {"a": 1}, {"b": 1}, {"b": 1, "a": 1})


def random_node(rng, name):
    above = GROUPS[: GROUPS.index(name)] if name in GROUPS else GROUPS
    document = {"node_id": name, "kind": "group" if name in GROUPS else "host"}
    document["parent"] = rng.sample(above, rng.randint(0, len(above)))
    key, given = rng.choice(("plain", "deep", "unique")), rng.choice("xy")
    for part in (
        rng.choice(({"attribute": {key: rng.choice(VALUES)}}, {"unset": [key]})),
        {rng.choice(("class", "cancel")): [given]},
        {"class_parameter": {rng.choice("xy"): {"p": rng.choice(VALUES[:2])}}},
        {"environment": "test"},
    ):
        document |= part if rng.random() < 0.4 else {}
    return Node.from_stored(document)


def test_digests_are_equal_exactly_when_resolved_classifications_are():
    rng, names = random.Random(1), (*GROUPS, "h0", "h1")
    merges = {merge: {"merge": merge} for merge in ("deep", "unique")}
    graph = Graph([random_node(rng, name) for name in names], {}, merges)
    digests, pairs = Digests(graph), set()
    for _ in range(5000):
        name = rng.choice(names)
        digests.forget(graph.apply([replacement(name, random_node(rng, name))]))
        for host in map(graph.nodes.get, ("h0", "h1")):
            told = {**graph.entry(host), "node_id": None, "parent": None}
            pairs.add((json.dumps(told), digests.of(host)))
    assert 300 < len(pairs) == len(dict(pairs)) == len({digest for _, digest in pairs})
