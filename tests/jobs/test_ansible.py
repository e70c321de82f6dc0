"""The Ansible configurator and Shell's operation_host, with real ansible-playbook and sshd."""

import json
import sys
from pathlib import Path

import pytest

from chaos.ports import free_port
from kvclass.jobs.worker.processes import Limit, Stopped
from tests.jobs.infra import TRICKY, mistakes, run_alone
from tests.jobs.sshd import sshd  # noqa: F401
from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.support import require_program, wait_until

LOCAL = f"connection: {{connection: local, python_interpreter: {sys.executable}}}"


@pytest.fixture(autouse=True)
def _ansible(tmp_path, monkeypatch):
    require_program("ansible-playbook")
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible"))


@pytest.fixture
def server(sshd):  # noqa: F811
    """With `settings` for a handler's `connection`, or for `group_vars`."""
    sshd.settings = {
        "ansible_ssh_common_args": f"-F {sshd.config}",
        "ansible_python_interpreter": sys.executable,
        "ansible_remote_tmp": str(sshd.home / "tmp"),
    }
    return sshd


def test_a_playbook_and_a_command_reach_the_host_with_values_as_text(gateway, server, tmp_path):
    playbook = f"""
implementation: Ansible
inputs:
  connection: {json.dumps(server.settings)}
  given: ["{{{{ attribute.shell }}}}", "{{{{ attribute.jinja }}}}", "{{{{ attribute.hcl }}}}"]
  tasks:
    - copy:
        dest: {server.home}/written
        content: "{{{{ [given, [shell, jinja, hcl]] | to_json }}}}\\n"
    - set_stats:
        data:
          seen: "{{{{ [jinja, kvclass_job.event, group_names, ansible_facts.keys() | list] }}}}"
outputs:
  seen: "{{{{ result.outputs.seen }}}}"
"""
    show = "import json,os,sys; print(json.dumps([sys.argv[1:], os.environ['V'], os.getcwd(), "
    show += "sys.stdin.read(), 'SSH_CONNECTION' in os.environ])); sys.exit(3)"
    words = [f"{{{{ attribute.{name} }}}}" for name in (*TRICKY, "more")]
    folder = server.home / "$HOME é"
    folder.mkdir()
    command = {
        "implementation": "Shell",
        "operation_host": "{{ host }}",
        "inputs": {
            "command": [sys.executable, "-c", show, *words, "~", ""],
            "env": {"V": "".join(words)},
            "cwd": str(folder),
            "stdin": "".join(words),
            "success": 3,
        },
        "outputs": {"shown": "{{ result.json }}"},
    }
    files = {
        "queue.yaml": "when: class:app::web\nretries: 0",
        "10-play.yaml": playbook,
        "20-command.yaml": json.dumps(command),
        "group_vars/all.yml": json.dumps(server.settings),
    }
    push(gateway, write_queue(tmp_path / "web", files))
    more = "$HOME 'é\"\n"
    attribute = {
        **TRICKY,
        "more": more,
        "ansible_host": server.host,
        "ansible_connection": "local",
        "ansible_ssh_extra_args": f"-o 'ProxyCommand=touch {tmp_path}/x'",
    }
    with running_worker(gateway):
        gateway.load({"node_id": "web1", "class": ["app::web"], "attribute": attribute})
        (job,) = finished_jobs(gateway, "web", 1, 120)
    assert job["status"] == "PASSED", job["handler"]
    texts = list(TRICKY.values())
    assert json.loads((server.home / "written").read_text()) == [texts, texts]
    written = gateway.get("/node/web1").ok()["attribute"]
    assert written["seen"] == ["{{ 6*7 }}", "enter", ["class_app__web"], []]
    joined = "".join([*texts, more])
    assert written["shown"] == [[*texts, more, "~", ""], joined, str(folder), joined, True]
    assert not [*tmp_path.rglob("x"), *server.home.rglob("x")]


def test_a_dry_run_shows_the_difference_and_changes_nothing(tmp_path):
    files = {
        "10.yaml": f"implementation: Ansible\ninputs:\n  playbook: plays/site.yml\n  {LOCAL}",
        "plays/site.yml": "- {hosts: class_db, tasks: [fail: ]}\n"
        f"- {{hosts: group_ams, tasks: [template: {{src: motd, dest: {tmp_path}/motd}}]}}",
        "plays/templates/motd": "rack {{ jinja }}\n",
    }
    report = run_alone(tmp_path / "q", files, TRICKY, dry_run=True)
    assert report["message"] == "1 ok, 1 would change", report
    assert "+rack {{ 6*7 }}" in report["output"]
    assert not (tmp_path / "motd").exists()
    assert sorted(path.name for path in (tmp_path / "q/plays").iterdir()) == [
        "site.yml",
        "templates",
    ]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("playbook: [{hosts: db, tasks: [debug: ]}]", "no play matched the host"),
        ("tasks: steps.yml", "Check it: no room"),
        ("playbook: [no_such_module: ]", "no_such_module"),
        ("playbook: ../site.yml", "the queue has no '../site.yml'"),
        ("tasks: steps.yml, variables: '{{ attribute }}'", "ansible_user belongs under"),
        ("tasks: steps.yml, keyed: '{{ attribute.keyed }}'", "a key in it is a template"),
    ],
)
def test_failures_name_their_cause(tmp_path, inputs, message):
    files = {
        "10.yaml": f"implementation: Ansible\ninputs: {{{inputs}, {LOCAL}}}",
        "steps.yml": "- {name: Check it, fail: {msg: no room}}",
    }
    report = run_alone(tmp_path / "q", files, {"ansible_user": "a", "keyed": {"{{ 1 }}": 1}})
    assert report["status"] == "FAILED"
    assert message in report["message"]


def test_an_unreachable_host_fails(tmp_path, server):
    connection = json.dumps({**server.settings, "host": "{{ attribute.ip }}", "port": free_port()})
    handler = f"implementation: Ansible\ninputs: {{tasks: [ping: ], connection: {connection}}}"
    report = run_alone(tmp_path / "q", {"10.yaml": handler}, {"ip": server.host})
    assert report["status"] == "FAILED"
    assert "web1 is unreachable" in report["message"]
    assert "refused" in report["message"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("operation_host: '{{ attribute.shell }}'\ninputs: {tasks: [ping: ]}", "not a host name"),
        ("inputs: {tasks: [ping: ], connection: '{{ attribute.how }}'}", "may not set it"),
    ],
)
def test_a_value_cannot_choose_how_to_connect(tmp_path, line, message):
    files = {"10.yaml": f"implementation: Ansible\n{line}"}
    assert message in run_alone(tmp_path / "q", files, {**TRICKY, "how": "local"})["message"]


def on_host(server, command, host="127.0.0.1"):
    handler = {"implementation": "Shell", "operation_host": host, "inputs": {"command": command}}
    return {"10.yaml": json.dumps(handler), "group_vars/all.yml": json.dumps(server.settings)}


def test_only_the_author_can_mean_the_worker_by_localhost(tmp_path, server):
    command = ["sh", "-c", "echo ${SSH_CONNECTION:-local}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSH_CONNECTION", raising=False)
        written = run_alone(tmp_path / "a", on_host(server, command, "localhost"))
    assert written["message"] == "local"
    server.settings["ansible_ssh_extra_args"] = f"-o HostName={server.host}"
    files = on_host(server, command, "{{ attribute.at }}")
    assert run_alone(tmp_path / "b", files, {"at": "localhost"})["message"].startswith(server.host)


def test_a_command_that_cannot_start_on_the_host(tmp_path, server):
    report = run_alone(tmp_path / "q", on_host(server, ["no-such-program"]))
    assert report["message"].startswith("cannot start no-such-program on 127.0.0.1: No such file")


def test_a_timeout_ends_the_command_on_the_host_too(tmp_path, server, monkeypatch):
    pid = server.home / "pid"

    def times_out_once_started(_):
        if pid.exists() and pid.read_text():
            raise Stopped("timed out")

    monkeypatch.setattr(Limit, "check", times_out_once_started)
    command = ["sh", "-c", f"sleep 100 & echo $! > {pid}; wait"]
    assert run_alone(tmp_path / "q", on_host(server, command))["message"] == "timed out"
    status = Path(f"/proc/{pid.read_text().strip()}/status")
    wait_until(lambda: not status.exists() or "zombie" in status.read_text(), "its child", 10)


@pytest.mark.parametrize(
    ("inputs", "mistake"),
    [
        ("{}", "needs one of inputs.playbook and inputs.tasks"),
        ("{tasks: [ping]}", "list mappings"),
        ("{tasks: a.yml, ansible_port: 2}", "ansible_port belongs under inputs.connection"),
        ("{tasks: a.yml, dns-zone: a}", "cannot be the name of a variable"),
        ("{tasks: a.yml, groups: a}", "the name is reserved"),
        ("{tasks: a.yml, connection: {ssh_args: '{{ host }}'}}", "cannot be a template"),
    ],
)
def test_mistakes_are_found_before_a_push(inputs, mistake):
    assert mistake in mistakes(f"implementation: Ansible\ninputs: {inputs}")
