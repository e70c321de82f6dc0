from hypothesis import given, seed, settings
from hypothesis import strategies as st

from kvclass.analysis.explain import explain
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import MERGES
from kvclass.model.nodes import Node
from tests.model import strategies
from tests.support import exact


def rebuilt(item):
    """The value, from nothing but the declarations that are said to make it up."""
    value, *later = [part["value"] for part in (*item.get("merged", [])[::-1], item["winner"])]
    if not later:
        assert exact(value) == exact(item["value"])
    elif item["merge"] == "unique":
        joined = MERGES["unique"](value, [entry for part in later for entry in part])
        assert len(joined) == len(item["value"])
    else:
        assert set(value).union(*later) == set(item["value"])
    return item["value"]


@seed(3)
@settings(max_examples=150, deadline=None, database=None)
@given(
    strategies.fleets(), st.dictionaries(strategies.attribute_names, st.sampled_from(list(MERGES)))
)
def test_the_winners_are_the_resolved_entry(fleet, merges):
    nodes = [Node.from_stored({"kind": "host"} | document) for document in fleet]
    graph = Graph(nodes, {}, {name: {"merge": merge} for name, merge in merges.items()})
    for node in nodes:
        entry, found = graph.entry(node), explain(graph, node)
        lineage = graph.ancestors(node) | {node.node_id}
        assert {link["node_id"] for link in found["ancestry"]} == lineage
        won = [i for i in found["class"] if i["winner"] and i["winner"]["action"] == "give"]
        assert [i["name"] for i in won] == entry["class"]
        won = [i for i in found["attribute"] if i["winner"]["action"] == "set"]
        assert exact({i["name"]: rebuilt(i) for i in won}) == exact(entry["attribute"])
        parameters = {}
        for item in found["class_parameter"]:
            if item["state"] == "set":
                parameters.setdefault(item["name"], {})[item["parameter"]] = rebuilt(item)
        expected = {name: held for name, held in entry.get("class_parameter", {}).items() if held}
        assert exact(parameters) == exact(expected)
        environment = found.get("environment")
        assert (environment and rebuilt(environment)) == entry.get("environment")
        for item in found["attribute"]:
            sources = [item["winner"], *item.get("merged", [])]
            assert sorted(d["node_id"] for d in sources + item["overrode"]) == sorted(
                name
                for name in lineage
                if item["name"] in (*graph.nodes[name].attribute, *graph.nodes[name].unset)
            )
            for source in sources:
                path = source["path"]
                assert (path[0], path[-1]) == (node.node_id, source["node_id"])
                for step, child in enumerate(path[:-1], 1):
                    assert path[step] in graph.parents(graph.nodes[child])


def test_a_matched_group_is_told_from_a_declared_one():
    host = Node("h", "host", parent=("a",), matched=("b", "a"))
    graph = Graph([Node("a", "group"), Node("b", "group"), host])
    assert explain(graph, host)["ancestry"][0]["parent"] == [
        {"node_id": "b", "link": "matched"},
        {"node_id": "a", "link": "declared"},
    ]
