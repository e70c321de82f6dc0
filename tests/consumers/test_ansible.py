"""Real Ansible, on the local connection and without gathering facts."""

import json
import os
import re
import subprocess

import pytest
from jinja2.defaults import DEFAULT_NAMESPACE

from chaos.ports import free_port
from tests.support import BIN, HARD_VALUES, ROOT, exact, require_program

TEMPLATES = [
    "{% if true %}ran{% endif %}",
    "a{# gone #}b",
    "{{ unclosed",
    "#jinja2:variable_start_string:'[%',variable_end_string:'%]'\n[% 6*7 %] {{ 1 }}",
    "{{ lookup('env', 'HOME') }}",
    "ends in {",
    [{"deep": [["{{ 6*7 }}"]]}],
]


@pytest.fixture
def ansible(tmp_path, gateway):
    page = (ROOT / "docs/ansible.md").read_text()
    settings = re.search("```ini\n(.*?)```", page, re.S)[1]
    (tmp_path / "ansible.cfg").write_text(settings.replace("/usr/local/bin", str(BIN)))

    def run(program, *arguments, **variables):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
        env |= {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"), "KVCLASS_URL": gateway.url}
        return subprocess.run(
            [require_program(program), *arguments],
            cwd=tmp_path,
            env=env | {"ANSIBLE_REMOTE_TEMP": str(tmp_path / "remote")} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


def test_every_value_reaches_a_task_as_it_was_written(gateway, ansible, tmp_path):
    values = [*HARD_VALUES, *TEMPLATES]
    written = {f"v{number}": value for number, value in enumerate(values)}
    written["nested"] = {"list": values, "hash": dict(written)}
    written["keys"] = {key: 1 for key in HARD_VALUES if isinstance(key, str) and "{{" not in key}
    odd = "{{ 6*7 }}"
    gateway.load(
        {"node_id": "base", "kind": "group", "attribute": written, "environment": odd},
        {"node_id": "web1", "parent": "base", "class": ["app", odd]}
        | {"class_parameter": {"app": {"all": values}}},
    )
    expected = written | {
        "kvclass_class_parameters": {"app": {"all": values}},
        "kvclass_classes": ["app", odd],
        "kvclass_environment": odd,
    }
    (tmp_path / "all.j2").write_text(f"{{{{ [{', '.join(expected)}] | to_json }}}}")
    task = f"src=all.j2 dest={tmp_path / 'all.json'}"
    python = f"ansible_python_interpreter={BIN / 'python'}"
    done = ansible(
        "ansible", "class_app", "-c", "local", "-e", python, "-m", "template", "-a", task
    )
    assert done.returncode == 0, done.stdout + done.stderr
    seen = dict(zip(expected, json.loads((tmp_path / "all.json").read_text()), strict=True))
    assert {name: exact(seen[name]) for name in seen} == {n: exact(v) for n, v in expected.items()}


def test_no_attribute_hides_a_function_or_reads_as_something_else(gateway, ansible):
    reserved = sorted([*DEFAULT_NAMESPACE, "environment", "now", "undef", "self", "role_name"])
    written = gateway.load({"node_id": "web1", "attribute": dict.fromkeys(reserved, "stored")})
    for name in reserved:
        assert f"Ansible will not get the attribute {name!r}" in str(written["warning"])
    uses = "[range(2) | list, now().year > 2000, namespace(a=1).a, dict(b=2), kvclass_omitted]"
    task = json.dumps({"msg": f"{{{{ {uses} }}}}"})
    done = ansible("ansible", "web1", "-c", "local", "-m", "debug", "-a", task)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout.split("=>")[1])["msg"] == [[0, 1], True, 1, {"b": 2}, reserved]


def test_ansible_inventory_reads_groups_and_variables_without_a_warning(gateway, ansible):
    gateway.load(
        {"node_id": "2031", "kind": "group", "class": ["all"], "attribute": {"ntp-server": "a"}},
        {"node_id": "eu.web", "kind": "group", "parent": "2031", "class": ["app::web"]},
        {"node_id": "0417", "parent": "eu.web", "cancel": ["all"]},
        {
            "node_id": "no",
            "parent": "2031",
            "attribute": {
                "vault": {"__ansible_vault": "$ANSIBLE_VAULT;1.1;AES256\n00"},
                "unsafe": [{"__ansible_unsafe": 1, "other": 2}],
                "__ansible_unsafe": "would replace every variable",
                "ansible_ssh_common_args": "-v",
            },
        },
        {"node_id": "alone"},
    )
    done = ansible("ansible-inventory", "--list")
    assert done.returncode == 0, done.stderr
    assert not re.search(r"WARNING\]|ERROR", done.stderr)
    listed = json.loads(done.stdout)
    assert {name: group["hosts"] for name, group in listed.items() if "hosts" in group} == {
        "class_all": ["no"],
        "class_app__web": ["0417"],
        "group_2031": ["0417", "no"],
        "group_eu_web": ["0417"],
        "ungrouped": ["alone"],
    }
    assert listed["_meta"]["hostvars"]["no"] == {
        "ntp_server": "a",
        "kvclass_classes": ["all"],
        "kvclass_omitted": ["__ansible_unsafe", "ansible_ssh_common_args", "unsafe", "vault"],
    }


@pytest.mark.parametrize("cause", ["the store has no hosts", "cannot reach"])
def test_ansible_stops_when_there_is_no_inventory(ansible, cause):
    away = {"KVCLASS_URL": f"http://127.0.0.1:{free_port()}"} if cause == "cannot reach" else {}
    done = ansible("ansible", "all", "--list-hosts", **away)
    assert done.returncode != 0
    assert cause in " ".join(done.stderr.split())
