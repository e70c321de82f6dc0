"""The Shell configurator, with real shells."""

import sys

import pytest

from tests.jobs.sshd import running_sshd
from tests.jobs.yaml_handlers import failure, mistakes, outputs, run
from tests.support import require_program

AWKWARD = "$(touch x); rm y `touch x` 'a' \"b\"  * \\ {{ 6*7 }} $HOME é\nEOF\ntouch x"


def shell(**inputs):
    return {"implementation": "Shell", "inputs": inputs, "outputs": {"out": "{{ result.stdout }}"}}


SCRIPTS = [
    "printf '<%s>' {{ attribute.v }} | cat",
    "printf '<%s>' \"{{ attribute.v }}\"",
    "printf '<%s>' '{{ attribute.v }}'",
    'printf %s "<$(printf %s {{ attribute.v }})>"',
    "printf '<%s>' \"$( (printf %s '{{ attribute.v }}') )\"",
    "v={{ attribute.v }} # It's {{ attribute.unused }}\nprintf '<%s>' \"$v\"; : ${#v}",
    "cat <<EOF\n<{{ attribute.v }}>\nEOF",
    "cat <<-'EOF' >/dev/null\n\tIt's\n\tEOF\nprintf '<%s>' {{ attribute.v }} >out; cat out",
    "case a in a) printf '<%s>' {{ attribute.v }};; esac",
]


@pytest.mark.parametrize("value", ["$(touch x); rm y", AWKWARD, ""])
@pytest.mark.parametrize(
    "inputs",
    [
        {"command": "printf '<%s>' {{ attribute.v }}"},
        {"command": "printf '<%s>' \"{{ attribute['v'] | default('}} \"') }}\""},
        {"command": "printf %s '<{{ attribute.v }}>'"},
        {"command": "printf '<%s>' {{ attribute.v }} | cat"},
        {"command": 'sh -c \'printf "<%s>" "$1"\' sh {{ attribute.v }}'},
        {"command": ["printf", "<%s>", "{{ attribute.v }}"]},
        {"command": "printf '<%s>' \"$V\"", "env": {"V": "{{ attribute.v }}"}},
        {"command": "cat", "stdin": "<{{ attribute.v }}>"},
        *({"script": script, "shell": name} for script in SCRIPTS for name in ("sh", "bash")),
    ],
)
def test_a_value_is_one_argument_and_stays_text(tmp_path, inputs, value):
    assert outputs(tmp_path, shell(**inputs), {"v": value}, {"y": ""}) == {"out": f"<{value}>"}
    assert (tmp_path / "y").exists() and not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sh -c 'echo {{ host }}'", "sh would run"),
        (["/bin/bash", "-o", "pipefail", "-lc", "echo {{ host }}"], "bash would run"),
        ("sudo -u app sh -ec 'echo {{ host }}'", "sh would run"),
        ("docker exec app sh -c 'echo {{ host }}'", "sh would run"),
        ("echo \"$(sh -c 'echo {{ host }}')\"", "sh would run"),
        ('h={{ host }}; sh -c "echo $h"', "sh would run"),
        ("su app -c 'echo {{ host }}'", "su would run"),
        ("if true; then eval echo {{ host }}; fi", "eval would run"),
        ('eval "$(echo {{ host }})"', "eval would run"),
        ("python3.11 -c 'print(\"{{ host }}\")'", "python would run"),
        ("awk -F : '/{{ host }}/'", "awk would run"),
        ("ssh -p 22 lb add {{ host }}", "use operation_host"),
        ("ssh -o {{ host }} lb uptime", "ssh would run"),
        ("echo {{ host }} | sh", "standard input"),
        ("ssh lb <<EOF\necho {{ host }}\nEOF", "standard input"),
        ("echo {{ host }} | ssh lb sudo bash", "standard input"),
        ("{{ attribute.program }} x", "name the program"),
        ("sudo {{ attribute.program }}", "name the program"),
        ("echo $(( {{ attribute.n }} + 1 ))", "cannot stand within"),
        ("[[ 1 -eq {{ attribute.n }} ]]", "cannot stand within"),
        ("echo ${x:-{{ host }}}", "cannot stand within"),
        ("echo `echo {{ host }}`", "backticks"),
        ("echo ${{ host }}", "after a $"),
        ("echo \\{{ host }}", "after a backslash"),
        ("cat <<'EOF'\n{{ host }}\nEOF", "quoted here-document"),
        ("echo {% if true %}a{% endif %}", "a if test else b"),
        ("docker inspect -f '{{.Id}}' app", "{% raw %}"),
        ("echo 'a", "not closed"),
        ("echo {{ host", "no }}"),
        ("# Nothing.", "empty"),
        ([], "empty"),
    ],
)
def test_what_could_run_a_value_is_refused(command, said):
    assert said in mistakes(shell(command=command))


def test_values_in_env_and_stdin_are_followed():
    assert "sh would run" in mistakes(shell(command='sh -c "echo $V"', env={"V": "{{ host }}"}))
    assert not mistakes(shell(command="sh -c 'echo \"$V\"'", env={"V": "{{ host }}"}))
    assert "standard input" in mistakes(shell(command="bash", stdin="echo {{ host }}"))


@pytest.mark.parametrize(
    "command",
    [
        "useradd -s /bin/bash -c {{ host }} {{ attribute.user }}",
        "apt-get install bash {{ attribute.package }}",
        "systemctl restart ssh {{ attribute.unit }}",
        "bash deploy.sh -c {{ host }}",
        "python3 tool.py -c {{ host }}",
        "awk -v h={{ host }} '$1 == h' {{ attribute.file }}",
        "ssh -p {{ attribute.port }} {{ host }} uptime",
        "echo {{ host }} | ssh lb 'cat >> hosts'",
        "sudo -u {{ attribute.user }} ls",
    ],
)
def test_what_only_looks_like_it_is_allowed(command):
    assert not mistakes(shell(command=command))


def test_a_value_cannot_become_an_option_of_ssh(tmp_path):
    handler = shell(command="ssh {{ attribute.v }} uptime")
    assert "for an option" in failure(tmp_path, handler, {"v": "-V"}, dry_run=True)


def test_yaml_changes_no_word(tmp_path):
    assert run(tmp_path, "implementation: [echo, on, 1.10, 007]").message == "on 1.10 007"
    assert '"on" for text' in mistakes("implementation: Shell\ninputs: {command: [echo, on]}")


def test_another_tools_braces(tmp_path):
    handler = shell(command="echo '{% raw %}{{.Id}}{% endraw %}' {{ '{{.Name}}' }}")
    assert outputs(tmp_path, handler) == {"out": "{{.Id}} {{.Name}}"}


def test_the_result(tmp_path):
    handler = shell(script="cat; echo oh >&2; exit 3", stdin={"h": "{{ host }}"}, success=[0, 3])
    handler["outputs"] = {"all": "{{ result }}"}
    result = {"returncode": 3, "stdout": '{"h":"web1"}', "stderr": "oh", "json": {"h": "web1"}}
    assert outputs(tmp_path, handler) == {"all": result}


def test_cwd_and_the_queues_own_programs(tmp_path):
    files = {"web1/where": "#!/bin/sh\npwd"}
    handler = shell(command="./where", cwd="{{ host }}")
    assert outputs(tmp_path, handler, files=files) == {"out": str(tmp_path / "web1")}


@pytest.mark.parametrize(
    ("handler", "said"),
    [
        (shell(script="echo no >&2; false; echo on"), "exit status 1: no"),
        (shell(script="false | cat", shell="bash"), "exit status 1"),
        ("exit 4", "exit status 4"),
        ("no-such-program x", "no-such-program"),
        (shell(command="ls", cwd="gone"), "no directory 'gone'"),
        ("echo {{ attribute.nul }}", "NUL"),
        ("echo {{ attribute.nothing }}", "null"),
        ({"implementation": "echo a", "outputs": {"x": "{{ result.json.id }}"}}, "not JSON"),
        ({"implementation": "ls", "operation_host": "{{ '' }}"}, "is empty"),
    ],
)
def test_failures_name_their_cause(tmp_path, handler, said):
    assert said in failure(tmp_path, handler, {"nul": "a\0b", "nothing": None})


def test_a_dry_run_shows_the_command_and_runs_nothing(tmp_path):
    handler = shell(command="touch {{ attribute.v }}", env={"TOKEN": "hidden", "H": "{{ host }}"})
    report = run(tmp_path, handler, {"v": "a b"}, dry_run=True)
    assert report.message == "would run: TOKEN=... H=web1 touch 'a b'"
    report = run(tmp_path, "echo > {{ attribute.v }}", {"v": "a b"}, dry_run=True)
    assert report.output == "$ KVCLASS_VALUE_1='a b' sh -ec 'echo > \"${KVCLASS_VALUE_1}\"'\n"
    assert not (tmp_path / "a b").exists()
    report = run(tmp_path, "implementation: id\noperation_host: '{{ host }}'", dry_run=True)
    assert report.message == "would run on web1: id"


def test_a_value_stays_text_on_an_operation_host(tmp_path):
    require_program("ansible-playbook")
    with running_sshd() as sshd:
        handler = shell(
            script="printf '<%s>' {{ attribute.v }} \"${SSH_CONNECTION##* }\"; cat",
            stdin="{{ attribute.v }}",
            cwd=str(sshd.home),
            connection={"ssh_args": f"-F {sshd.config}", "python_interpreter": sys.executable},
        )
        handler["operation_host"] = sshd.host
        said = outputs(tmp_path, handler, {"v": AWKWARD}, timeout=120)["out"]
        assert said == f"<{AWKWARD}><{sshd.port}>{AWKWARD}"
        assert not (sshd.home / "x").exists()
