"""A real Puppet Server, set up by docs/guides/puppet.md, classifies real agents.

KVCLASS_TEST_FLEET sets the number of hosts in the store.
"""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.consumers.agents import ENC_SETUP
from tests.consumers.puppet_server import AS_PUPPET, PuppetServer
from tests.support import ROOT

DEBIAN = {"kernel": "Linux", "os": {"family": "Debian"}}
RULES = [
    {"node_id": "debian", "match": "fact.os.family:Debian", "parent": ["site_ams"]},
    {"node_id": "redhat", "match": "fact.os.family:RedHat", "parent": ["site_osl"]},
    {
        "node_id": "databases",
        "match": "trusted.extensions.pp_role:db trusted.domain:example.com",
        "parent": ["env_staging", "role_007"],
    },
    {"node_id": "default", "class": ["unassigned"]},
]
# `strict_variables` fails the compile unless $kvclass_tags is always there.
SITE = """
    notify { "environment is ${environment}": }
    if 'ldap-auth' in $kvclass_tags { fail('no host has that tag') }
"""


@pytest.fixture(scope="module")
def fleet():
    size = os.environ.get("KVCLASS_TEST_FLEET", "20")
    made = subprocess.check_output([sys.executable, ROOT / "scripts/make-fleet", size])
    nodes = [*map(json.loads, made.splitlines()), *({"kind": "group", **rule} for rule in RULES)]
    return {node["node_id"]: node for node in nodes}


@pytest.fixture(scope="module")
def server(tmp_path_factory, fleet):
    classes = {name for node in fleet.values() for name in node.get("class", ())}
    manifest = "".join(f"class {name} {{ notify {{ 'in {name}': }} }}\n" for name in classes)
    with PuppetServer(tmp_path_factory.mktemp("puppet"), ENC_SETUP, "runs.md") as started:
        for environment in ("production", "staging"):
            started.define_classes(environment, manifest + SITE)
        started.kvclass("import", "-", input="\n".join(map(json.dumps, fleet.values())))
        yield started


def classes_of(fleet, *groups):
    nodes = [fleet[group] for group in groups]
    inherited = (classes_of(fleet, *node.get("parent", ())) for node in nodes)
    return set().union(*inherited, *(node.get("class", ()) for node in nodes))


def applied(run):
    """The environment and the classes of a run, which must have succeeded."""
    assert run.returncode == 0, run.stdout
    [environment] = re.findall(r"^Notice: environment is (\S+)$", run.stdout, re.M)
    return environment, set(re.findall(r"^Notice: in (\S+)$", run.stdout, re.M))


def test_a_new_host_gets_its_rules_classes_at_once_and_keeps_them_in_an_outage(server, fleet):
    name, extensions = "new1.example.com", {"pp_role": "db", "pp_preshared_key": "hush"}
    expected = "staging", classes_of(fleet, "debian", "databases")
    assert len(expected[1]) > 20
    assert name not in server.kvclass("search", "name:new*")

    assert applied(server.agent(name, DEBIAN, extensions)) == expected

    assert name in server.kvclass("search", "is:applied")  # By Puppet's stock `reports = http`.
    server.kvclass("class", "add", "only-a-tag", name)
    assert name in server.kvclass("search", "is:behind")

    columns = "fact.os.family,trusted.extensions"
    found = server.kvclass("search", f"name:{name}", "--fields", columns, "--json")
    assert ("Debian" in found, "pp_role" in found, "hush" in found) == (True, True, False)
    server.stop_gateway()
    try:
        assert applied(server.agent(name, DEBIAN)) == expected
        assert f"using the cached answer for {name}" in server.log()
    finally:
        server.start_gateway()


def test_a_host_follows_its_facts_but_cannot_forge_trusted_ones(server, fleet):
    name = "liar.example.com"
    claim = {"trusted": {"domain": "example.com", "extensions": {"pp_role": "db"}}}
    for family, group in (("Debian", "debian"), ("RedHat", "redhat")):
        run = server.agent(name, {"os": {"family": family}, **claim})
        assert applied(run) == ("production", classes_of(fleet, group))


def test_a_file_that_the_user_puppet_may_not_read_fails_the_lookup(server):
    closed = server.outside("/var/lib/puppetserver/yaml/facts/closed.example.com.yaml")
    server.run(*AS_PUPPET, "mkdir", "-p", "/var/lib/puppetserver/yaml/facts")
    closed.touch(0o600)
    done = server.run(*AS_PUPPET, "kvclass-enc", "closed.example.com", check=False)
    assert (done.returncode, "classes" in done.stdout) == (1, False)
    assert "Permission denied" in done.stdout
