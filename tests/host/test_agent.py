"""The agent as hosts run it: from the .pyz, without site packages, and with no real Facter."""

import json
import subprocess
import sys

import pytest

from kvclass.host.agent.membership import reconcile
from kvclass.host.agent.state import State
from kvclass.host.api import Api
from tests.support import BIN, ROOT, wait_until

HOST = "web1.example.com"
NODE = f"/node/{HOST}"


class Host:
    def __init__(self, folder, url):
        self.folder = folder
        self.pyz = folder / "kvclass.pyz"
        subprocess.run([sys.executable, ROOT / "scripts/build-agent", self.pyz], check=True)
        (folder / "bin").mkdir()
        self.env = {"PATH": folder / "bin", "KVCLASS_URL": url}
        self.env.update(KVCLASS_CACHE_DIR=folder / "cache", KVCLASS_STATE_DIR=folder / "state")
        self.agent = [sys.executable, "-I", "-S", self.pyz, "agent", "--name", HOST, "--splay=0"]

    def run(self, *command):
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60
        )

    def once(self, *options, status=0):
        done = self.run(*self.agent, "--once", *options)
        assert done.returncode == status, done.stderr
        return done.stderr

    def write(self, name, document):
        (self.folder / name).write_text(json.dumps(document))

    def runs(self):
        return len((self.folder / "runs").read_text().split())


@pytest.fixture
def host(tmp_path, gateway):
    return Host(tmp_path, gateway.url)


def test_facts_are_built_in_or_facters_with_extras(host, gateway):
    host.once()
    assert gateway.get(f"{NODE}/facts").ok()["networking"]["hostname"] == "web1"
    facter = host.folder / "bin/facter"
    facter.write_text("""#!/bin/sh\necho '{"kernel": "Fake"}'\n""")
    facter.chmod(0o755)
    host.write("agent.json", {"fact_command": {"packages": "echo a 1; echo b 2"}})
    host.once("--config=agent.json")
    sent = {"kernel": "Fake", "packages": ["a 1", "b 2"]}
    assert gateway.get(f"{NODE}/facts").ok() == sent
    assert "finish" in host.once("--fact-command=x=/bin/sleep 9", "--fact-timeout=.5", status=1)
    assert "more than" in host.once("--fact-command=x=/usr/bin/yes", status=1)
    assert gateway.get(f"{NODE}/facts").ok() == sent


def test_the_command_line_passes_through(host, gateway):
    host.write("facts.json", {"a": 1})
    (host.folder / "agent.yaml").write_text(f"name: {HOST}\r\nfacts: facts.json\r\n")
    done = host.run(BIN / "kvclass", "agent", "--once", "--config", "agent.yaml")
    assert done.returncode == 0, done.stderr
    assert gateway.get(f"{NODE}/facts").ok() == {"a": 1}
    assert "PyYAML" in host.once("--config=agent.yaml", status=2)


def test_rules_withdraw_only_their_own(host, gateway):
    gateway.put(NODE, {"class": ["had"], "cancel": ["barred"]}).ok()
    host.write(
        "rules.json", {"ipaddress": [{"regex": "/192.168/", "class": ["private", "had", "barred"]}]}
    )
    options = ("--rules=rules.json", "--facts=facts.json")
    for facts, status, classes in (
        ({"networking": {"ip": "192.168.0.2"}}, 0, ["had", "private"]),
        ({}, 1, ["had", "private"]),
        ({"networking": {"ip": "10.0.0.2"}}, 0, ["had"]),
    ):
        host.write("facts.json", facts)
        host.once(*options, status=status)
        declared = gateway.get(NODE, view="declared").ok()
        assert (declared["class"], declared["cancel"]) == (classes, ["barred"])


def test_a_change_is_due_until_the_command_succeeds(host, gateway):
    gateway.put(NODE, {"class": ["a"]}).ok()
    host.once("--on-change=echo x >>runs")
    gateway.put(NODE, {"class": ["b"]}).ok()
    host.once("--on-change=false", status=1)
    host.once("--on-change=echo x >>runs")
    host.once("--on-change=echo x >>runs")
    assert host.runs() == 1


def test_the_cache_serves_an_outage_until_a_404(host, gateway, server):
    server.answer(b"", 503)
    gateway.put(NODE, {"class": ["ntp"]}).ok()
    host.once()
    host.once("--url", server.url, status=3)
    assert "no route" in host.once("--url", f"{gateway.url}/wrong", status=1)
    for program in ("kvclass-enc", "kvclass-cfengine"):
        (host.folder / program).symlink_to(host.pyz)
        lookup = (sys.executable, "-I", "-S", program, "--url", server.url, HOST)
        assert "ntp" in host.run(*lookup).stdout
    gateway.delete(NODE).ok()
    host.once()
    assert host.run(*lookup).returncode == 3


def test_watching_coalesces_reconnects_and_stops(tmp_path, start_gateway):
    gateway = start_gateway()
    host = Host(tmp_path, gateway.url)
    gateway.put(NODE, {}).ok()
    command = "--on-change=echo x >>runs; until [ -e go ]; do /bin/sleep .05; done"

    def change(name):
        gateway.put(NODE, {"class": [name]}).ok()
        wait_until(
            lambda: sum(name in copy.read_text() for copy in tmp_path.glob("cache/*+*")) == 3,
            name,
            15,
        )

    agent = subprocess.Popen([*host.agent, command], env=host.env, cwd=tmp_path)
    try:
        wait_until(lambda: gateway.get(f"{NODE}/facts").status == 200, "facts", 15)
        assert "another agent" in host.once(status=1)
        change("first")
        wait_until(host.runs, "a run")
        change("second")
        gateway.stop()
        gateway.start()
        change("third")
        assert host.runs() == 1
    finally:
        agent.terminate()
        assert agent.wait(20) == 0
    (tmp_path / "go").touch()
    host.once(command)
    host.once(command)
    assert host.runs() == 2


def test_rules_yield_to_a_cancel_in_a_parent(host, gateway):
    host.write("rules.json", {"a": [{"regex": "/1/", "class": ["early", "late", "kept"]}]})
    host.write("facts.json", {"a": 1})
    gateway.load({"node_id": "base", "kind": "group"}, {"node_id": HOST, "parent": "base"})
    for cancel, classes in (
        (["early"], ["kept", "late"]),
        (["early", "late"], ["kept"]),
        ([], ["early", "kept", "late"]),
    ):
        gateway.put("/node/base", {"cancel": cancel}).ok()
        host.once("--rules=rules.json", "--facts=facts.json")
        assert gateway.get(NODE).ok()["class"] == classes


def test_a_cancel_in_a_parent_holds_against_a_hosts_own_token(start_gateway, tmp_path):
    gateway = start_gateway()
    gateway.load(
        {"node_id": "base", "kind": "group", "cancel": ["early"]},
        {"node_id": HOST, "parent": "base"},
    )
    admin = gateway.post("/token", {"name": "admin", "scope": ["admin"]}).ok()["token"]
    gateway.headers["Authorization"] = f"Bearer {admin}"
    scope = [f"host:{HOST}", "self-class:*"]
    api = Api(gateway.url, gateway.post("/token", {"name": "h", "scope": scope}).ok()["token"], 10)
    state = State(str(tmp_path), HOST)
    for cancel, classes in ((["early"], ["kept", "late"]), (["early", "late"], ["kept"])):
        gateway.put("/node/base", {"cancel": cancel}).ok()
        reconcile(api, HOST, {"early", "late", "kept"}, state)
        assert gateway.get(NODE).ok()["class"] == classes
    assert api.request("PUT", f"/class/early/member/{HOST}")[0] == 403
    assert api.request("GET", "/node/base/cancelled")[0] == 403
