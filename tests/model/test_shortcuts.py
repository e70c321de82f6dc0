"""What is kept or skipped for speed must equal what is worked out in full."""

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from kvclass.analysis.lint.entries import EntryChecks
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.rendered import Rendered
from kvclass.model.nodes import Node
from kvclass.render.omissions import omissions

KEYS = ["a_b", "a-b", "a.b", "é", "è", "__", "name", "ansible_port", "ansible_become", "plain"]
KEYS += ["ansible_host", "other"]
CLASSES = st.sampled_from(["a::b", "a__b", "a--b", "linux", "ntp", "web"])
VALUES = ["text", "two\nlines", 22, 2**63, None, ["a"], {"{{": 1}, {"k": 1}, "$(x)", "-oProxy x"]
declarations = st.fixed_dictionaries(
    {},
    optional={
        "class": st.lists(CLASSES, unique=True, max_size=2),
        "cancel": st.lists(CLASSES, max_size=1),
        "attribute": st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2),
        "unset": st.lists(st.sampled_from(KEYS), max_size=1),
    },
) | st.sampled_from(
    [{}, {"environment": "a-b"}, {"environment": "ok"}, {"class_parameter": {"web": {"A": 1}}}]
)


def node(name, kind="host", **declared):
    return Node.from_stored({"node_id": name, "kind": kind, **declared})


@settings(max_examples=500)
@given(st.lists(declarations, min_size=9, max_size=9), st.booleans(), st.randoms())
def test_lint_finds_the_omissions_of_the_whole_entry(declared, merges, chance):
    names, nodes = ["g0", "g1", "g2", "g3", "h1", "h2", "h3", "h4", "localhost"], []
    for place, name in enumerate(names):
        parents = chance.sample(names[: min(place, 5)], min(place, chance.randint(0, 2)))
        kind = "group" if name.startswith("g") else "host"
        nodes.append(node(name, kind, parent=parents, **declared[place]))
    graph = Graph(nodes, {}, {"plain": {"merge": "deep"}} if merges else {})
    checks = EntryChecks(graph, frozenset())
    for each in nodes:
        assert checks.of(each) == {("omitted", it) for it in omissions(graph.entry(each))}


def test_only_the_blocks_that_an_edit_reaches_are_rendered_again():
    hosts = [node(f"web{number:04}", parent=["site"]) for number in range(4000)]
    groups = [node("base", "group", attribute={"n": 1}), node("site", "group", parent=["base"])]
    graph, rendered, made = Graph([*groups, *hosts]), Rendered(), []

    def text(host, ancestors):
        made.append(host)
        return orjson.dumps([graph.entry(host), sorted(ancestors)])

    def rendered_again():
        now = graph.of_kind("host")
        whole = b"".join(text(host, graph.ancestors(host)) for host in now)
        made.clear()
        assert b"".join(rendered.pieces(graph, (it.node_id for it in now), "", text)) == whole
        return len(made)

    def set_n(name, before, after):
        graph.apply([{"node_id": name, "before": before, "after": {"attribute": {"n": after}}}])

    assert rendered_again() == 4000
    assert rendered_again() == 0
    set_n("web2000", {}, 2)
    assert 0 < rendered_again() < 4000
    set_n("base", {"attribute": {"n": 1}}, True)  # Python takes the two for equal.
    assert rendered_again() == 4000
    graph.apply([{"attribute_id": "n", "before": None, "after": {"sensitive": True}}])
    assert rendered_again() == 4000
