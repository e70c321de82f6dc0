import pytest
import yaml

from kvclass.errors import Conflict
from kvclass.render import puppet
from kvclass.render.omissions import omissions
from tests.support import HARD_VALUES, exact


def entry(**keys):
    return {"node_id": "web1", "parent": [], "class": [], "attribute": {}, **keys}


def puppet_omissions(node):
    return [sentence for sentence in omissions(node) if sentence.startswith("Puppet")]


def test_document_has_classes_with_parameters_and_the_environment():
    node = entry(
        **{"class": ["ntp", "role::web"]},
        class_parameter={"ntp": {"servers": ["a"], "maxPoll": None}},
        attribute={"rack": "r12"},
        environment="staging",
    )
    assert puppet.enc_document(node, ()) == {
        "classes": {"ntp": {"servers": ["a"], "maxPoll": None}, "role::web": {}},
        "parameters": {"rack": "r12", "kvclass_tags": []},
        "environment": "staging",
    }
    assert omissions(node) == []


def test_a_host_with_nothing_gets_a_real_document():
    assert yaml.safe_load(puppet.enc_yaml(entry(), ())) == {
        "classes": {},
        "parameters": {"kvclass_tags": []},
    }


def test_hard_values_keep_their_types():
    attributes = {f"v{number}": value for number, value in enumerate(HARD_VALUES)}
    document = yaml.safe_load(puppet.enc_yaml(entry(attribute=attributes), ()))
    assert exact(document["parameters"]) == exact({**attributes, "kvclass_tags": []})


@pytest.mark.parametrize(
    "name", ["ldap-auth", "PCI", "1st", "a::", "a::1b", "café", "main", "default", "string", "paid"]
)
def test_plain_tags(name):
    node = entry(**{"class": [name, "ntp"]}, class_parameter={name: {"port": 1}})
    assert puppet.enc_document(node, {"paid"}) == {
        "classes": {"ntp": {}},
        "parameters": {"kvclass_tags": [name]},
    }


def test_a_tag_is_no_omission_but_its_parameters_are():
    assert omissions(entry(**{"class": ["ldap-auth"]})) == []
    [sentence] = omissions(entry(class_parameter={"ldap-auth": {"port": 1}}))
    assert "'ldap-auth'" in sentence


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, "x") for name in ("facts", "trusted", "server_facts", "name", "title", "01")],
        *[(name, "x") for name in ("module_name", "environment", "kvclass_tags", "settings::a")],
        ("big", 2**63),
        ("deep", {"a": [2**64 - 1]}),
    ],
)
def test_attributes_left_out(name, value):
    node = entry(attribute={name: value, "my-var": 2**63 - 1})
    assert puppet.enc_document(node, ())["parameters"] == {"my-var": 2**63 - 1, "kvclass_tags": []}
    [sentence] = puppet_omissions(node)
    assert repr(name) in sentence


def with_parameters(**given):
    return {"class": sorted(given), "class_parameter": given}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        *[(with_parameters(ntp={n: 1}), repr(n)) for n in ("my-port", "Port", "title", "facts")],
        (with_parameters(ntp={"big": 2**63}), "'big' of 'ntp'"),
        (with_parameters(myApp={"a": 1}, myapp={"a": 2}), "'myApp' and 'myapp'"),
        (with_parameters(ntp={"deep": {"a": [2**64 - 1]}}), "'deep'"),
        ({"environment": "my-branch"}, "'my-branch'"),
    ],
)
def test_what_puppet_cannot_take_fails_the_lookup(keys, named):
    with pytest.raises(Conflict, match=f"web1: .*{named}"):
        puppet.enc_document(entry(**keys), ())
    [sentence] = puppet_omissions(entry(**keys))
    assert named in sentence


def test_a_plain_tag_may_have_any_parameter():
    node = entry(**with_parameters(paid={"my-port": 2**63}, **{"ldap-auth": {"my-port": 1}}))
    assert puppet.enc_document(node, {"paid"})["classes"] == {}


def test_agent_specified_is_no_environment():
    node = entry(environment="agent-specified")
    assert "environment" not in puppet.enc_document(node, ())
    assert omissions(node) == []
