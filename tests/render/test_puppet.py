import pytest
import yaml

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


@pytest.mark.parametrize(
    ("name", "value"), [("my-port", 1), ("Port", 1), ("title", 1), ("facts", 1), ("big", 2**63)]
)
def test_class_parameters_left_out(name, value):
    node = entry(**{"class": ["ntp"]}, class_parameter={"ntp": {name: value, "port": 1}})
    assert puppet.enc_document(node, ())["classes"] == {"ntp": {"port": 1}}
    [sentence] = omissions(node)
    assert repr(name) in sentence


def test_one_class_in_two_spellings_takes_parameters_once():
    given = {"myApp": {"a": 1}, "myapp": {"a": 2}}
    node = entry(**{"class": sorted(given)}, class_parameter=given)
    assert puppet.enc_document(node, ())["classes"] == {"myApp": {}, "myapp": {"a": 2}}
    [sentence] = omissions(node)
    assert "parameters of 'myApp'" in sentence


@pytest.mark.parametrize(("name", "warnings"), [("agent-specified", 0), ("my-branch", 1)])
def test_environments_left_out(name, warnings):
    node = entry(environment=name)
    assert "environment" not in puppet.enc_document(node, ())
    assert len(omissions(node)) == warnings
