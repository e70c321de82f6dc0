import json
import re

from tests.support import HARD_VALUES, exact


def variables(names):
    return "{" + ", ".join(f"'{name}' => $::{name}" for name in names) + "}"


def test_a_host_of_the_reference_fleet(puppet, fleet_host):
    tags = [name for name in fleet_host["class"] if "-" in name]
    classes = [name for name in fleet_host["class"] if name not in tags]
    manifest = "".join(f"class {name} {{ notice('in {name}') }}\n" for name in classes)
    environment = fleet_host["environment"]
    (puppet.folder / "code/environments" / environment).mkdir(exist_ok=True)
    seen = f"[{variables(fleet_host['attribute'])}, $environment, $kvclass_tags]"
    manifest += f"$seen = {seen}\nnotice(inline_template('seen <%= JSON.generate(@seen) %>'))"

    result = puppet.apply(fleet_host["node_id"], manifest)

    assert result.returncode == 0, result.stdout
    assert sorted(re.findall(r": in (\S+)", result.stdout)) == classes
    received = json.loads(re.search("seen (.*)", result.stdout)[1])
    assert exact(received) == exact([fleet_host["attribute"], environment, tags])


def test_every_hard_value_arrives_with_its_type(gateway, puppet):
    values = [*HARD_VALUES, "::1", "52:54:00:21:43:05", "1,2,3", -(2**63), "${kernel}"]
    values.append({text: text for text in HARD_VALUES if isinstance(text, str)})
    values.append({"<<": {"merged": False}, "__ptype": "Deferred"})
    attributes = {f"v{number}": value for number, value in enumerate(values)}
    node = {"class": ["app"], "class_parameter": {"app": {"allValues": values}}}
    gateway.load({"node_id": "web1", "attribute": attributes, **node})

    # In JSON a Ruby symbol would pass for text, but Puppet's type Data has no symbols.
    both = f"assert_type(Data, [{variables(attributes)}, $app::allValues])"
    received = puppet.evaluate("web1", both, classes="class app($allValues) {}")

    assert exact(received) == exact([attributes, values])


def test_no_stored_name_fails_the_compile_or_forges_a_variable(gateway, puppet):
    tags = ["PCI", "default", "ldap-auth", "main", "paid", "settings", "string"]
    reserved = ["facts", "server_facts", "name", "title", "module_name", "1", "kvclass_tags"]
    attributes = dict.fromkeys([*reserved, "environment", "my-var", "a.b", "::x"], "stored")
    attributes["trusted"] = {"authenticated": "remote", "certname": "forged", "extensions": {}}
    attributes["big"] = 2**64 - 1
    parameters = {
        "myapp": {"port": 1},
        "ldap-auth": {"port": 4},
        "settings": {"port": 5},
    }
    node = {"class": [*tags, "myapp", "myApp"], "class_parameter": parameters}
    written = gateway.load(
        {"class_id": "paid", "puppet": False},
        {"class_id": "myApp"},
        {"node_id": "web1", "attribute": attributes, **node},
    )

    seen = """[
        $kvclass_tags, $myapp::port, $trusted['authenticated'], $environment, defined('$big')
    ]"""
    received = puppet.evaluate("web1", seen, classes="class myapp($port) {}")

    assert received == [tags, 1, "local", "production", False]
    warnings = "\n".join(written["warning"])
    for name in [*reserved, "trusted", "big"]:
        assert repr(name) in warnings


def test_the_agent_chooses_the_environment_unless_one_is_declared(gateway, puppet):
    gateway.load(
        {"node_id": "base", "kind": "group", "environment": "production"},
        {"node_id": "silent"},
        {"node_id": "free", "parent": "base", "environment": "agent-specified"},
    )
    for name in ("silent", "free"):
        assert puppet.evaluate(name, "$::environment", "--environment", "staging") == "staging"


def test_an_environment_that_puppet_cannot_have_fails_the_run(gateway, puppet):
    gateway.load({"node_id": "web1", "environment": "feature-x"})
    result = puppet.apply("web1", "notice('compiled')")
    assert result.returncode != 0
    assert "Failed to find web1 via exec" in result.stdout
    assert "compiled" not in result.stdout


def test_an_unknown_host_fails_the_run(puppet):
    result = puppet.apply("nobody", "notice('compiled')")
    assert result.returncode != 0
    assert "Failed to find nobody via exec" in result.stdout
    assert "compiled" not in result.stdout
