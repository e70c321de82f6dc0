import pytest

from kvclass.errors import Invalid
from kvclass.render import cfengine
from kvclass.render.omissions import omissions


def entry(classes=(), **attributes):
    return {"node_id": "web1", "parent": [], "class": sorted(classes), "attribute": attributes}


def lines(node, **options):
    return cfengine.module(node, **options).decode().split("\n")[:-1]


def test_module():
    node = entry(["role::web", "café"], rack="r12", on=True, dns=["a", "b"], limit={"files": 4096})
    assert lines(node, context="henc") == [
        "^context=henc",
        "=rack=r12",
        "=on=true",
        '@dns={"a","b"}',
        '%limit={"files":4096}',
        "%kvclass_omitted=[]",
        "+caf__",
        "+role__web",
        "+henc_classification_completed",
        "+kvclass_classified",
    ]
    assert omissions(node) == []


def test_augments():
    assert cfengine.augments(entry(["role::web"], port=22, gone=None), "def") == {
        "variables": {"def.port": {"value": "22"}, "def.kvclass_omitted": {"value": ["gone"]}},
        "classes": {"role__web": ["any::"], "kvclass_classified": ["any::"]},
    }


def test_numbers_that_cfengine_would_change_become_text():
    node = entry(n=[2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 0.125, 1e22, True])
    assert lines(node)[1] == (
        '%n=[2147483647,"2147483648",-2147483648,"-2147483649","0.125","1e+22",true]'
    )


@pytest.mark.parametrize(
    "name", ["kvclass_classified", "kvclass-classified", "kvclass.failed", "windows", "Hr05", "any"]
)
def test_reserved_classes_cannot_be_stored_into_being(name):
    node = entry([name, "zz"])
    assert [line for line in lines(node) if line[0] in "+-"] == ["+zz", "+kvclass_classified"]
    [sentence] = omissions(node)
    assert repr(name) in sentence


def test_classes_that_become_one():
    node = entry(["edge-proxy", "edge_proxy"])
    assert lines(node).count("+edge_proxy") == 1
    [sentence] = omissions(node)
    assert "'edge-proxy' and 'edge_proxy'" in sentence


@pytest.mark.parametrize(
    ("names", "winner"), [(["a-b", "a_b", "a~b"], "a_b"), (["a.b", "a-b", "a~b"], "a-b")]
)
def test_attributes_that_become_one(names, winner):
    node = entry(**{name: name for name in names})
    losers = sorted(set(names) - {winner})
    assert lines(node)[1:3] == [f"=a_b={winner}", '@kvclass_omitted={{"{}","{}"}}'.format(*losers)]
    assert sum(said.startswith("CFEngine") for said in omissions(node)) == 2


def test_the_list_of_omissions_cannot_be_forged_or_broken():
    node = entry(**{"kvclass_omitted": [], "$(sys.host)": None, "cfengine-die": None})
    assert lines(node)[1:-1] == [
        '@kvclass_omitted={"__sys_host_","cfengine_die","kvclass_omitted"}'
    ]


@pytest.mark.parametrize(
    ("value", "in_module", "in_augments"),
    [
        (None, False, False),
        ("${sys.host}", False, False),
        (["@(sys.interfaces)"], False, False),
        ({"$(sys.host)": 1}, False, False),
        ("é" * 2048, False, False),
        ({"path": "C:\\temp"}, False, False),
        ("a\x00b", False, False),
        ("x\n+extra", False, True),
        ({"a": ["cfengine-die"]}, False, True),
        ("C:\\temp", True, False),
        ([1, None], True, False),
        ("x" * 4095, True, True),
        ({"pem": "line\n" * 2000}, True, True),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_each_omission_is_named_and_warned_of(value, in_module, in_augments):
    node = entry(v=value)
    assert (lines(node)[1][1:3] == "v=") == in_module
    assert ('@kvclass_omitted={"v"}' in lines(node)) != in_module
    variables = cfengine.augments(node)["variables"]
    assert ("kvclass.v" in variables) == in_augments
    assert variables["kvclass.kvclass_omitted"]["value"] == ([] if in_augments else ["v"])
    assert len(omissions(node)) == (0 if in_module and in_augments else 1)


@pytest.mark.parametrize("context", ["", "a.b", "x\n+extra", "x\n", "é", "c" * 50, "sys"])
@pytest.mark.parametrize("render", [cfengine.module, cfengine.augments])
def test_bad_contexts(render, context):
    with pytest.raises(Invalid, match="context"):
        render(entry(), context)
