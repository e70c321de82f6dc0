"""Hosts that share text in Ansible's inventory get what they would get alone, byte for byte."""

from hypothesis import given, settings
from hypothesis import strategies as st

from kvclass.access.secrets import without_secrets
from kvclass.fleet.ansible_hosts import AnsibleHosts
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.render import ansible

KEYS = st.sampled_from(["a_b", "a-b", "100%b", "groups", "ansible_host", "ansible-user", "deep"])
CLASSES = st.sampled_from(["a::b", "ntp", "web", "{{c}}", "%s"])
VALUES = st.sampled_from(
    ["text", "%b", "{{ x }}", "ends{", "-o x", 1, True, None, ["a"], {"{{": 1}, {"k": 1}, {"j": 2}]
)
OPTIONAL = {
    "class": st.lists(CLASSES, unique=True, max_size=2),
    "attribute": st.dictionaries(KEYS, VALUES, max_size=3),
    "environment": st.sampled_from(["one", "{two"]),
    "cancel": st.lists(CLASSES, max_size=1),
    "unset": st.lists(KEYS, max_size=1),
    "class_parameter": st.dictionaries(CLASSES, st.dictionaries(KEYS, VALUES, max_size=1)),
}
declarations = st.fixed_dictionaries({}, optional=OPTIONAL)


def node(name, kind="host", **declared):
    return Node.from_stored({"node_id": name, "kind": kind, **declared})


def check(graph, hidden=frozenset(), allowed=()):
    def alone(host):
        entry, withheld = without_secrets(hidden, graph.entry(host))
        return ansible.listed(ansible.Host(entry, graph.ancestors(host), withheld), allowed)

    hosts = graph.of_kind("host")
    together = AnsibleHosts(graph, hidden, allowed).listed([it.node_id for it in hosts])
    assert b"".join(ansible.inventory(together)) == b"".join(ansible.inventory(map(alone, hosts)))


@settings(max_examples=200)
@given(declarations, declarations, st.lists(KEYS, max_size=3), st.frozensets(KEYS), st.data())
def test_hosts_alike_get_what_they_would_alone(first, second, keys, hidden, data):
    nodes = [node("first", "group", **first), node("second", "group", **second)]
    for number in range(6):
        declared = {"attribute": {key: data.draw(VALUES) for key in keys}}
        for key in data.draw(st.lists(st.sampled_from(["class", *OPTIONAL]), max_size=1)):
            declared[key] = data.draw(OPTIONAL[key])
        nodes.append(node(f"web{number}", parent=["first", "second"], **declared))
    check(Graph(nodes, {}, {"deep": {"merge": "deep"}}), hidden, ["ansible_user"])


def test_what_depends_on_more_than_a_value_is_not_shared():
    site = node(
        "site", "group", attribute={"deep": {"a": 1}}, class_parameter={"web": {"port": 80}}
    )
    for own in (
        [{"attribute": {"deep": {"b": number}}} for number in range(4)],
        [{"attribute": {"ansible_host": it}} for it in ("a", "b", "c", "-o x")],
        [{}, {}, {}, {"class": ["web"]}],
    ):
        hosts = [node(f"web{n}", parent=["site"], **it) for n, it in enumerate(own)]
        check(Graph([site, *hosts], {}, {"deep": {"merge": "deep"}}))


def test_a_staged_change_shows_only_on_the_hosts_that_it_has_reached():
    hosts = [node(f"web{n}", parent=["site"], attribute={"n": n}) for n in range(8)]
    graph = Graph([node("site", "group"), node("new", "group", attribute={"m": 1}), *hosts])
    edits = [
        {"node": ["site"], "before": {}, "after": {"attribute": {"staged": True}}},
        {"node": ["web5", "web6"], "before": {"parent": ["site"]}, "after": {"parent": ["new"]}},
    ]
    after = {"edit": edits, "reached": ["web1", "web4", "web5"]}
    graph.apply([{"staged_id": "one", "before": None, "after": after}])
    assert graph.entry(hosts[4])["attribute"] == {"n": 4, "staged": True}
    check(graph)


def test_hosts_alike_are_not_each_resolved(monkeypatch):
    hosts = [node(f"web{n}", parent=["site"], attribute={"n": n}) for n in range(100)]
    graph, resolved = Graph([node("site", "group"), *hosts]), []
    entry = graph.entry
    monkeypatch.setattr(graph, "entry", lambda host: resolved.append(host) or entry(host))
    listed = list(AnsibleHosts(graph, frozenset(), ()).listed([it.node_id for it in hosts]))
    assert listed[99].variables == b'{"n":99,"kvclass_classes":[]}'
    assert len(resolved) == 2
