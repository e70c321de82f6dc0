"""Previews share work among hosts, and a node's history puts work off. Neither may show."""

import random

import pytest

from kvclass.history import filters
from kvclass.history.preview import Comparison
from kvclass.inheritance.changes import inverse
from kvclass.inheritance.difference import differences
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from tests.support import exact

GROUPS = ["default", *(f"group{n}" for n in range(9))]
HOSTS = [f"host{n}" for n in range(40)]
EDITED_TOGETHER = ["parent", "class cancel", "attribute unset", "class_parameter", "environment"]
VALUES = [1, 1.0, True, "a", [1], [2], {"x": 1}, {"y": 2}]


def document(chance, name, order):
    """A group's parents come before it in `order`."""
    above = order[: order.index(name)] if name in GROUPS else GROUPS
    odds = 0.3 if name in GROUPS else 0.05

    def some(names):
        return [each for each in names if chance.random() < odds]

    classes, keys = some("abc"), some("klm")
    return {
        "node_id": name,
        "kind": "group" if name in GROUPS else "host",
        "parent": chance.sample(above, min(len(above), chance.randrange(3))),
        "class": classes,
        "cancel": [each for each in some("abc") if each not in classes],
        "attribute": {key: chance.choice(VALUES) for key in keys},
        "unset": [key for key in some("klm") if key not in keys],
        "class_parameter": {each: {"p": chance.choice(VALUES)} for each in some("ab")},
        "environment": next(iter(some(["lab", "live"])), None),
    }


def fleet(chance):
    nodes = (Node.from_stored(document(chance, name, GROUPS)) for name in GROUPS + HOSTS)
    return Graph(nodes, attribute_settings={"l": {"merge": "unique"}, "m": {"merge": "deep"}})


def rewriting(graph, new):
    old = graph.nodes[name := new["node_id"]].stored()
    return [
        {"node_id": name, "before": old, "after": None},
        {"node_id": name, "before": None, "after": new},
    ]


def test_a_comparison_gives_each_host_its_own_differences():
    chance, changed = random.Random(0), 0
    for _ in range(500):
        before = fleet(chance)
        after = before.copy()
        name, keys = chance.choice(GROUPS[:4]), chance.choice(EDITED_TOGETHER)
        new = document(chance, name, GROUPS)
        new = before.nodes[name].stored() | {key: new[key] for key in keys.split()}
        impact = after.apply(rewriting(after, new))
        comparison = Comparison(before, after, impact)
        for name in HOSTS:
            alone = differences(*(graph.entry(graph.nodes[name]) for graph in (before, after)))
            found = [exact([*it[:3], it.values()]) for it in comparison.of(name)]
            assert found == [exact([*it[:3], it.values()]) for it in alone]
            changed += bool(found)
    assert changed > 1000


@pytest.mark.parametrize("seed", range(5))
def test_a_trail_finds_the_same_when_it_undoes_every_edit_at_once(monkeypatch, seed):
    chance, history = random.Random(seed), []
    graph = fleet(chance)
    for number in range(200):
        # Now and then the hierarchy is turned over, so that parents become children.
        if number % 50 == 0:
            order = chance.sample(GROUPS, len(GROUPS))
        names = GROUPS if number % 50 == 0 else [chance.choice(GROUPS + HOSTS[:10])]
        change = [it for name in names for it in rewriting(graph, document(chance, name, order))]
        graph.apply(change)
        # A trail undoes items in the order given, so each node's pair is turned round.
        history.append(change[::-1])

    def trails():
        started = (filters.NodeTrail(graph.copy(), name) for name in HOSTS[:10])
        return [[trail.step_back(change) for change in reversed(history)] for trail in started]

    put_off = trails()
    monkeypatch.setattr(filters, "_MOST_WAITING", 20)
    assert put_off == trails()
    monkeypatch.setattr(filters.NodeTrail, "_put_by", lambda it, on: it._graph.apply(inverse(on)))
    assert put_off == trails()
    assert all(any(steps) for steps in put_off)
