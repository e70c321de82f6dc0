"""The Template configurator."""

import pytest

from tests.jobs.yaml_handlers import failure, mistakes, outputs, run


def template(**inputs):
    return {"implementation": "Template", "inputs": inputs, "outputs": {"r": "{{ result }}"}}


@pytest.fixture
def queue(tmp_path):
    return tmp_path / "queue"


def test_renders_a_queue_file_to_a_result(queue):
    files = {
        "a.j2": "\ufeff{% for name in classes %}\r\n{{ name }}\r\n{% endfor %}{% include 'b' %}",
        "b": "{{ attribute.v }}\n",
    }
    result = outputs(queue, template(file="a.j2"), {"v": "{{ 6*7 }} $(touch x)"}, files)["r"]
    assert result == {"text": "ntp\nweb\n{{ 6*7 }} $(touch x)\n"}


def test_reads_no_file_outside_the_queue(queue, tmp_path):
    (tmp_path / "other").write_text("x")
    assert "no file" in failure(queue, template(file="../other"))
    assert "no file" in failure(queue, template(text="{% include '../other' %}"))


def test_a_files_life(queue, tmp_path):
    path = tmp_path / "out/web1.conf"
    handler = f"""
implementation: Template
inputs:
  text: "port {{{{ attribute.port }}}}\\n"
  path: {tmp_path}/out/{{{{ host }}}}.conf
  mode: 0640
  remove: "{{{{ event == 'leave' }}}}"
outputs: {{changed: "{{{{ result.changed }}}}"}}
"""
    assert "+port 80\n" in run(queue, handler, {"port": 80}, dry_run=True).output
    assert not path.parent.exists()
    assert outputs(queue, handler, {"port": 80}) == {"changed": True}
    assert path.stat().st_mode & 0o777 == 0o640
    assert outputs(queue, handler, {"port": 80}) == {"changed": False}
    assert "-port 80\n+port 81\n" in run(queue, handler, {"port": 81}, dry_run=True).output
    assert "no 'port'" in failure(queue, handler)
    with path.open() as reader:
        outputs(queue, handler, {"port": 81})
        assert (reader.read(), path.read_text()) == ("port 80\n", "port 81\n")
    assert run(queue, handler, event="leave", dry_run=True).message == f"would remove {path}"
    assert outputs(queue, handler, event="leave") == {"changed": True}
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(("secrets", "mode"), [(False, 0o644), (True, 0o600)])
def test_a_new_file_is_private_where_it_may_hold_secrets(queue, tmp_path, secrets, mode):
    outputs(queue, template(text="a", path=str(tmp_path / "file")), secrets=secrets)
    assert (tmp_path / "file").stat().st_mode & 0o777 == mode


def test_a_file_keeps_its_mode_unless_one_is_given(queue, tmp_path):
    path = tmp_path / "file"
    path.touch(0o600)
    outputs(queue, template(text="a", path=str(path)))
    assert path.stat().st_mode & 0o777 == 0o600
    assert outputs(queue, template(text="a", path=str(path), mode=755))["r"]["changed"]
    assert path.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("value", ["..", "../other", "a/../b", "", ".", "/a", "link", "a\0"])
def test_a_value_cannot_leave_the_directory(queue, tmp_path, value):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    handler = template(text="a", path=f"{tmp_path}/out/{{{{ attribute.v }}}}/file")
    assert failure(queue, handler, {"v": value}).startswith("inputs.path")
    assert not list(tmp_path.rglob("file"))


def test_a_directory_is_not_replaced(queue, tmp_path):
    assert "not a regular file" in failure(queue, template(text="a", path=str(tmp_path)))


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({}, "either"),
        ({"text": "", "file": "a"}, "either"),
        ({"text": "a\n{% if %}"}, "line 2"),
        ({"text": "", "mode": "0600"}, "needs inputs.path"),
        ({"text": "", "path": "/srv/a", "mode": "rw"}, "octal"),
        ({"text": "", "path": "{{ attribute.path }}"}, "written out"),
        ({"text": "", "path": "/{{ attribute.path }}"}, "must name a directory"),
    ],
)
def test_mistakes(inputs, said):
    assert said in mistakes(template(**inputs))
