import json

import pytest

from tests.checks import declared, group, members, problem, resolve, unchanged
from tests.support import INHERITANCE_CASES, exact


@pytest.fixture
def entry(gateway, store):
    """A node's resolved entry, on which the route, Lua and the gateway's own resolver agree."""

    def ask(name):
        lines = gateway.get("/export", view="resolved", kind="all").body.splitlines()
        (exported,) = (found for found in map(json.loads, lines) if found["node_id"] == name)
        answers = [gateway.get(f"/node/{name}").ok(), resolve(store, name), exported]
        assert len({exact(answer | {"parent": None}) for answer in answers}) == 1, answers
        return answers[0]

    return ask


@pytest.mark.parametrize("by_function", [False, True], ids=["http", "function"])
@pytest.mark.parametrize("case", INHERITANCE_CASES, ids=lambda case: case["name"])
def test_worked_example(gateway, store, entry, case, by_function):
    for document in case["nodes"]:
        if by_function:
            store.call("kvclass_put", document["node_id"], json.dumps(document))
        else:
            gateway.put(f"/node/{document['node_id']}", document).ok()
    found = entry(case["ask"])
    assert exact({key: found[key] for key in case["expect"]}) == exact(case["expect"])


@pytest.mark.parametrize(
    ("merge", "below", "above", "expected"),
    [
        ("deep", {"a": {"x": 1}, "b": 2}, {"a": {"y": 2}}, {"a": {"x": 1, "y": 2}, "b": 2}),
        ("deep", {"a": [1], "b": 2}, {"a": [2], "b": None}, {"a": [2], "b": None}),
        ("deep", {"a": 9007199254740993, "e": []}, {}, {"a": 9007199254740993, "e": []}),
        ("deep", {"a": 1}, [], []),
        ("deep", {'a"}': "},{"}, {"b\\": "\\"}, {'a"}': "},{", "b\\": "\\"}),
        ("unique", ["a", "b"], ["c", "a"], ["a", "b", "c"]),
        ("unique", [1], [1.0, True, "1", 1], [1, 1.0, True, "1"]),
        ("unique", [{"a": 1, "b": 2}], [{"b": 2, "a": 1}], [{"a": 1, "b": 2}]),
        ("unique", ["a", "a"], [], ["a"]),
        ("unique", "a", ["b", "b"], ["b", "b"]),
        ("unique", ["a"], {}, {}),
    ],
)
def test_merge(gateway, entry, merge, below, above, expected):
    host = {"node_id": "h", "parent": "g", "attribute": {"v": above}}
    first = gateway.load(group("g", attribute={"v": below}), host)["revision"]
    assert exact(entry("h")["attribute"]["v"]) == exact(above)
    assert gateway.put("/attribute/v", {"merge": merge}).ok()["revision"] == first + 1
    assert exact(entry("h")["attribute"]["v"]) == exact(expected)


def test_unique_sees_through_the_spelling_of_json(gateway, store, entry):
    gateway.put("/attribute/v", {"merge": "unique"}).ok()
    gateway.load(group("g", attribute={"v": ["é/", 100.0, [1, 2]]}))
    store.call("kvclass_put", "h", r'{"parent":"g","attribute":{"v":["\u00e9\/", 1e2, [1 , 2]]}}')
    assert exact(entry("h")["attribute"]["v"]) == exact(["é/", 100.0, [1, 2]])


def test_an_unset_cuts_a_merge(gateway, entry):
    gateway.put("/attribute/v", {"merge": "unique"}).ok()
    gateway.load(
        group("a", attribute={"v": [1]}),
        group("b", unset=["v"]),
        {"node_id": "h", "parent": ["a", "b"], "attribute": {"v": [2]}},
    )
    assert entry("h")["attribute"] == {"v": [2]}


def test_class_parameters_survive_a_cancel(gateway, entry):
    gateway.load(
        group("a", class_parameter={"ntp": {"x": 1, "y": 1}}, **{"class": ["ntp"]}),
        group("b", parent="a", cancel=["ntp"]),
        {"node_id": "h", "parent": "b", "class": ["ntp"], "class_parameter": {"ntp": {"y": 2}}},
    )
    assert "class_parameter" not in entry("b")
    assert entry("h")["class_parameter"] == {"ntp": {"x": 1, "y": 2}}


def test_description_and_meta_are_not_inherited(gateway, entry):
    gateway.load(group("g", description="mine", meta={"row": 7}), {"node_id": "h", "parent": "g"})
    assert set(entry("h")) == {"node_id", "parent", "class", "attribute"}
    assert entry("g")["description"] == "mine"
    assert "meta" not in entry("g")
    assert declared(gateway, "g")["meta"] == {"row": 7}


def test_default_is_the_parent_of_hosts_without_one(gateway, store, entry):
    gateway.load({"node_id": "lone"}, group("g"), {"node_id": "placed", "parent": "g"})
    gateway.load(group("default", **{"class": ["ntp"]}))
    assert entry("lone")["parent"] == f"{gateway.url}/node/default"
    assert [entry(name)["class"] for name in ("lone", "g", "placed")] == [["ntp"], [], []]
    assert members(store, "ntp") == {"lone"}


def test_a_host_named_default_is_nobodys_parent(gateway, entry):
    gateway.load({"node_id": "lone"}, {"node_id": "default", "class": ["ntp"]})
    assert entry("lone")["class"] == []
    problem(gateway.get("/enc/stranger"), 404)


def test_taking_default_from_its_hosts_needs_force(gateway, store):
    gateway.load({"node_id": "lone"}, group("default", **{"class": ["ntp"]}))
    with unchanged(store):
        problem(gateway.delete("/node/default"), 409, "force")
        problem(gateway.patch("/node/default", {"kind": "host"}), 409, "force")
    gateway.delete("/node/default", force="true").ok()
    assert members(store, "ntp") == set()


def test_a_cycle_is_refused_with_its_path(gateway, store):
    gateway.load(group("alpha"), group("beta", parent="alpha"), group("gamma", parent="beta"))
    with unchanged(store):
        refusal = problem(gateway.put("/node/alpha", {"parent": "gamma"}), 409)
        assert refusal["code"] == "cycle"
        assert sorted(refusal["detail"].count(n) for n in ("alpha", "beta", "gamma")) == [1, 1, 2]
        problem(gateway.put("/node/alpha", {"parent": "alpha"}), 409, "alpha")


def test_a_cycle_through_default_is_refused(gateway, store):
    gateway.load({"node_id": "lone"})
    with unchanged(store):
        problem(gateway.put("/node/default", {"kind": "group", "parent": "lone"}), 409, "lone")


def test_a_ladder_of_forty_diamonds_resolves(gateway, store, entry):
    """There are 2**39 paths to the top: walking them would never end."""
    names = [f"g{n:02}" for n in range(40)]
    gateway.put("/attribute/v", {"merge": "unique"}).ok()
    gateway.load(
        *(
            group(name, parent=names[:n], attribute={"v": [name]}, **{"class": [name]})
            for n, name in enumerate(names)
        ),
        {"node_id": "h", "parent": names},
    )
    gateway.put("/class/added/member/g00").ok()
    assert entry("h")["class"] == ["added", *names]
    assert entry("h")["attribute"] == {"v": names}
    assert members(store, "added") == {"h"}
    problem(gateway.patch("/node/g00", {"parent": "h"}), 409)
