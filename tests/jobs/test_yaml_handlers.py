"""The form of a YAML handler, its templates and outputs, and Delegate."""

import pytest

from kvclass.jobs.configurators import check_handler
from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.jobs.yaml_handlers import entry, failure, mistakes, outputs, run


def giving(template):
    return {"implementation": "Template", "inputs": {"text": ""}, "outputs": {"x": template}}


def delegating(name, **inputs):
    return {"implementation": "Delegate", "inputs": {"handler": name, "inputs": inputs}}


@pytest.mark.parametrize(
    "text",
    [
        "echo 'a: b #c' {{ host }}",
        "# Says hello.\n---\necho 'a: b #c' {{ host }}\n",
        "\ufeffecho 'a: b #c' \\\r\n  {{ host }}\r\n",
        "true\necho 'a: b #c' {{ host }}\n",
        "\"echo 'a: b #c' {{ host }}\"",
        "implementation: \"echo 'a: b #c' {{ host }}\"",
        "[echo, 'a: b #c', '{{ host }}']",
        "IMPLEMENTATION: sHELL\r\nInputs:\r\n  Command: [echo, 'a: b #c', '{{ host }}']\r\non:",
    ],
)
def test_ways_to_write_a_command(tmp_path, text):
    report = run(tmp_path, text)
    assert (report.status, report.message) == ("PASSED", "a: b #c web1")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("# Nothing.", "empty"),
        ("implementaton: Shell", "did you mean 'implementation'?"),
        ("implementation: shel", "did you mean 'Shell'?"),
        ("implementation: Helm", "there are Shell, Ansible"),
        ("implementation: Shell\ncommand: ls", "command belongs under inputs"),
        ("implementation: Shell\ninputs: {comand: ls}", "did you mean 'command'?"),
        ("implementation: ls\ninputs: {command: ls}", "cannot be given too"),
        ("implementation: ls\ninputs: [a]", "inputs must be a mapping"),
        ("implementation: ls\ninputs: {env: a}", "inputs.env must be a mapping, not text"),
        ("implementation: ls\nImplementation: ls", "given twice"),
        ("implementation: ls\non: [entr]", "did you mean 'enter'?"),
        ("implementation: ls {{ hots }}", "did you mean 'host'?"),
        ("implementation: ls {{ port }}", "attribute.port"),
        ("implementation: ls {{ result.stdout }}", "only outputs"),
        ("implementation: ls {{ host | uper }}", "uper"),
        ("implementation: ls\noutputs: {x: '{{ host'}", "outputs.x"),
        ("implementation: ls\noutputs:\n  x: {{ host }}", "quote a value"),
        ("implementation: ls\noutputs: {'': 1}", "name is empty"),
        ("implementation: ls\noutputs:\n  x:", "outputs.x has no value"),
        ("A title\nimplementation: ls", "line 2"),
        ("- hosts: all", "not a list"),
        ("implementation: Delegate", "needs inputs.handler"),
        (delegating("../other.yaml"), "within the queue's folder"),
        (delegating("{{ attribute.x }}"), "cannot hold a template"),
        ({**giving(1), "operation_host": "web1"}, "takes no operation_host"),
    ],
)
def test_mistakes_are_named_without_running(text, said):
    assert said in mistakes(text)


def test_a_file_that_is_not_text_is_named():
    assert "10.yaml: line 1" in check_handler("10.yaml", b"echo \xff")[0]


def test_on_limits_a_handler_to_events(tmp_path):
    handler = "implementation: touch ran\nOn: Enter, change"
    assert "skipped on leave" in run(tmp_path, handler, event="leave").message
    assert not (tmp_path / "ran").exists()
    run(tmp_path, handler, event="change")
    assert (tmp_path / "ran").exists()


VALUES = {"port": 80, "zip": "01234", "items": [1, True], "sum": "{{ 6*7 }}", "nothing": None}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ attribute.port }}", 80),
        ("{{ attribute.zip }}", "01234"),
        ("{{ attribute.port | string }}", "80"),
        ("{{ attribute.items }}", [1, True]),
        ("{{ attribute.nothing }}", None),
        ("{{ none }}", None),
        ("is {{ attribute.items }}", "is [1,true]"),
        ("{{ attribute.sum }}", "{{ 6*7 }}"),
        ("is {{ attribute.sum }}", "is {{ 6*7 }}"),
        ("{{ attribute.other | default(1) }}", 1),
        ("{{ classes | map('upper') }}", ["NTP", "WEB"]),
        ({"a": ["{{ 'ntp' in class }}", "{{ event }}"]}, {"a": [True, "enter"]}),
    ],
)
def test_templates(tmp_path, template, expected):
    assert repr(outputs(tmp_path, giving(template), VALUES)["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ attribute.prot }}", "did you mean 'port'?"),
        ("{{ [attribute.prot] }}", "there is no 'prot'"),
        ("/srv/{{ attribute.nothing }}", "null"),
        ("{{ attribute.keys }}", "not a value"),
        ("{{ host.__class__ }}", "unsafe"),
        ("{{ classes.append('x') }}", "unsafe"),
        ("{{ 1 / 0 }}", "ZeroDivisionError"),
        ("{{ attribute.port ** 20 }}", "64 bits"),
    ],
)
def test_a_template_fails_loudly(tmp_path, template, said):
    message = failure(tmp_path, giving(template), VALUES)
    assert message.startswith("outputs.x") and said in message


def test_a_deleted_host_is_seen_as_it_was(tmp_path):
    job = {"event": "leave", "before": entry(port=80), "after": None}
    assert outputs(tmp_path, giving("{{ [attribute.port, after] }}"), **job) == {"x": [80, None]}


def test_later_handlers_see_outputs_even_in_a_dry_run(tmp_path):
    first = {"implementation": "echo 7", "outputs": {"id": "{{ result.json }}"}}
    files = {"20.yaml": "echo {{ outputs.id }}"}
    assert run(tmp_path, first, files=files).message == "7"
    dry = run(tmp_path, first, files=files, dry_run=True)
    assert dry.message == "would run: echo '(known after a real run)'"
    assert "prot" in failure(tmp_path, giving("{{ attribute.prot }}"), dry_run=True)


def test_delegate_passes_inputs_and_brings_back_outputs(tmp_path):
    files = {
        "lib/a.yaml": delegating("./lib/b.yaml", word="{{ inputs.Word }}"),
        "lib/b.yaml": {
            "implementation": "echo {{ inputs.word }}",
            "outputs": {"inner": "{{ result.stdout }}"},
        },
    }
    handler = delegating("lib/a.yaml", Word="{{ attribute.sum }}")
    handler["outputs"] = {"outer": "{{ [result.returncode, result.outputs.inner] }}"}
    expected = {"inner": "{{ 6*7 }}", "outer": [0, "{{ 6*7 }}"]}
    assert outputs(tmp_path, handler, VALUES, files) == expected


def test_delegate_calls_python_and_fails_with_it(tmp_path):
    files = {"no.py": "def handle(entry):\n    raise ValueError(entry['inputs']['why'])\n"}
    assert "web1" in failure(tmp_path, delegating("no.py", why="{{ host }}"), files=files)
    assert "no file 'gone.py'" in failure(tmp_path, delegating("gone.py"))


def test_a_cycle_is_refused_but_a_second_call_is_not(tmp_path):
    files = {"a.yaml": delegating("b.yaml"), "b.yaml": delegating("./a.yaml")}
    message = failure(tmp_path, delegating("a.yaml"), files=files)
    assert "10.yaml -> a.yaml -> b.yaml -> a.yaml" in message
    files = {"a.yaml": giving(1), "20.yaml": delegating("a.yaml")}
    assert outputs(tmp_path, delegating("a.yaml"), files=files) == {"x": 1}


def test_outputs_become_attributes_and_start_no_loop(start_gateway, tmp_path):
    gateway, log = start_gateway(), tmp_path / "log"
    # Its output is new each time, so a loop would never settle.
    handler = f"""
implementation: echo {{{{ attribute.note }}}} | tee -a {log}
outputs:
  said: "{{{{ result.stdout }}}}"
  last_job: "{{{{ job_id }}}}"
"""
    files = {"queue.yaml": "when: class:web\non: [enter, change]\n", "10.yaml": handler}
    push(gateway, write_queue(tmp_path / "notes", files))
    note = f"$(touch {tmp_path}/x); rm {log} {{{{ 6*7 }}}}"
    with running_worker(gateway):
        gateway.put("/node/web1", {"class": ["web"], "attribute": {"note": note}}).ok()
        (job,) = finished_jobs(gateway, "notes", 1)
        assert job["status"] == "PASSED", job
        attribute = gateway.get("/node/web1").ok()["attribute"]
        assert attribute == {"note": note, "said": note, "last_job": job["job_id"]}
        assert job["job_id"] in gateway.get("/history", node="web1").ok()[0]["actor"]
        # Jobs are made in the order of changes, so one for the outputs would come before this.
        gateway.put("/node/web2", {"class": ["web"], "attribute": {"note": "two"}}).ok()
        finished_jobs(gateway, "notes", 2)
    assert [job["host"] for job in gateway.get("/job").ok()] == ["web2", "web1"]
    assert log.read_text() == f"{note}\ntwo\n"
    assert not (tmp_path / "x").exists()
