"""Runs from real Puppet, CFEngine and Ansible, set up as docs/runs.md says."""

import shutil

import pytest

from chaos.ports import free_port
from tests.consumers.agents import documented, run
from tests.consumers.test_ansible import ansible  # noqa: F401
from tests.runs.support import edit, load, state
from tests.support import BIN, ROOT

NTP = "class ntp { include ntp::service } class ntp::service { exec { '%s': } }"


def last(gateway, host="web1"):
    return gateway.get(f"/node/{host}/run").ok()[0]


def test_puppets_stock_reports(gateway, puppet):
    revision = load(gateway)
    with (puppet.folder / "puppet.conf").open("a") as settings:
        settings.write(documented("runs.md", "ini", gateway.url))

    def apply(command, *options):
        output = puppet.apply("web1", NTP % command, "--report", *options).stdout
        assert "Unable to submit" not in output
        return last(gateway)

    assert apply("/bin/true", "--noop")["noop"]
    assert state(gateway) == {"behind"}
    good = apply("/bin/true")
    assert (good["status"], good["revision"], state(gateway)) == ("changed", revision, {"applied"})
    assert good["duration"] > 0
    edit(gateway, "b")
    failed = apply("/bin/false")
    assert (failed["failed_class"], state(gateway)) == (["ntp::service"], {"behind", "failing"})
    assert "returned 1" in failed["message"]


def test_cfengine(gateway, cfengine):
    load(gateway)
    host = cfengine.host_name()
    gateway.load({"node_id": host, "parent": "base"})
    log = cfengine.folder / "promise_summary.log"

    def apply(promises, url=gateway.url):
        policy = documented("runs.md", "cf3", url) + f"bundle agent site {{ {promises} }}"
        cfengine.agent(policy, "-K")
        command = [BIN / "kvclass-cfengine", "--report", "--summary-log", log, host]
        done = run(command, cfengine.folder, KVCLASS_URL=gateway.url)
        assert (done.returncode, done.stdout) == (0, ""), log.read_text()
        return last(gateway, host)["status"], state(gateway, host)

    assert apply("") == ("unchanged", {"applied"})
    edit(gateway, "b")
    assert apply("", f"http://127.0.0.1:{free_port()}") == ("unchanged", {"behind"})
    assert last(gateway, host)["stale"]
    assert apply('commands: "/bin/false";') == ("failed", {"behind", "failing"})
    assert apply('commands: "/bin/true";') == ("changed", {"applied"})
    edit(gateway, "c")
    # In place of the built-in failsafe, which would call a hub.
    failsafe = cfengine.folder / "inputs/failsafe.cf"
    failsafe.parent.mkdir(exist_ok=True)
    failsafe.write_text('bundle agent main { commands: "/bin/echo failsafe ran"; }')
    failsafe.chmod(0o600)
    assert "failsafe ran" in cfengine.agent("broken {", "-K").stdout
    cfengine.agent(documented("runs.md", "cf3", gateway.url) + "bundle agent site { }", "-K")
    assert "failsafe" in last(gateway, host)["message"]
    assert state(gateway, host) == {"behind", "failing"}
    assert len(gateway.get(f"/node/{host}/run").ok()) == 5


@pytest.mark.usefixtures("ansible")
def test_the_ansible_callback(gateway, request, tmp_path):
    revision = load(gateway)
    shutil.copytree(ROOT / "contrib/ansible", tmp_path / "callback_plugins")
    (tasks := tmp_path / "roles/ntp/tasks").mkdir(parents=True)
    (tasks / "main.yml").write_text("- {fail: {msg: no clock}, when: motd == 'own'}")
    play = "- {hosts: all, connection: local, gather_facts: false, roles: [ntp]}"
    (tmp_path / "site.yml").write_text(play)

    def apply(*options):
        enabled = {"ANSIBLE_CALLBACKS_ENABLED": "kvclass_runs", "KVCLASS_INVENTORY_RUNS": "yes"}
        done = request.getfixturevalue("ansible")(
            "ansible-playbook", "site.yml", *options, **enabled
        )
        assert done.stderr == ""
        return state(gateway)

    assert apply("--skip-tags", "other") == set()
    assert apply("--check") == {"behind"}
    assert apply() == {"applied"}
    assert last(gateway)["revision"] == revision
    failed = last(gateway, "web2")
    assert (failed["failed_class"], failed["message"]) == (["ntp"], "ntp : fail: no clock")
