import json
import os
import subprocess

import pytest

from kvclass.jobs.folder import BadFolder, read_folder
from tests.jobs.support import write_queue

HANDLER = "def handle(entry):\n    pass\n"
SOUND = {"queue.yaml": "when: class:web\n", "10-a.py": HANDLER}


def mistakes(folder):
    with pytest.raises(BadFolder) as refusal:
        read_folder(folder)
    return [mistake.removeprefix(f"{folder}/") for mistake in refusal.value.mistakes]


def content(folder):
    return {file["path"]: folder.content[file["sha256"]] for file in folder.manifest["file"]}


def test_handlers_are_the_numbered_top_level_files_in_order(tmp_path):
    files = {"20-z": "#!/bin/sh\n", "05-b.YML": "implementation: echo\n", "30-tf/1.tf": "", "x": ""}
    folder = read_folder(write_queue(tmp_path, SOUND | files))
    assert folder.manifest["handler"] == ["05-b.YML", "10-a.py", "20-z"]
    assert list(content(folder)) == ["05-b.YML", "10-a.py", "20-z", "30-tf/1.tf", "x"]
    assert [file["path"] for file in folder.manifest["file"] if file["executable"]] == ["20-z"]
    assert json.loads(folder.content[folder.manifest_sha]) == folder.manifest
    assert folder.warnings == []


def test_all_mistakes_come_at_once_with_their_places(tmp_path):
    files = {
        "queue.yaml": "# DNS\non:\n  - enter\n  - leav\nretrys: 2\nwhen: (class:a\nremote: maybe\n",
        "10-a.py": "x = 1\ndef handle(entry)\n",
        "20-b.yaml": "implementation: Shell\ninputs: [\n",
        "30-notes.txt": "to do\n",
    }
    found = mistakes(write_queue(tmp_path, files))
    places = ["queue.yaml:2", "queue.yaml:5", "queue.yaml:6", "queue.yaml:7", "10-a.py:2"]
    assert [mistake.partition(": ")[0] for mistake in found] == [
        *places,
        "20-b.yaml:3",
        "30-notes.txt:1",
    ]
    assert "did you mean 'retries'" in found[1]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("queue.yaml", "", "queue.yaml:1: a queue needs `when`"),
        ("queue.yaml", "- when: a\n", "queue.yaml:1: a queue's settings are a mapping"),
        ("queue.yaml", "when: a\non:\n", "queue.yaml:2: `on` has no value"),
        ("queue.yaml", "when: a\nwhen: b\n", "queue.yaml:2: duplicate key"),
        ("queue.yaml", "when: a\n---\nwhen: b\n", "queue.yaml:3: a second YAML document"),
        ("queue.yml", "when: a\n", "queue.yml: there is queue.yaml too"),
        ("10-a.py", "def handler(entry): pass\n", "10-a.py:1: there is no `def handle"),
        ("10-a.py", "class A:\n  def handle(self): pass\n", "10-a.py:1: there is no `def handle"),
        ("10-a.py", "\ndef handle(): pass\n", "10-a.py:2: handle must take one argument"),
        ("10-a.py", "def handle(a, b): pass\n", "10-a.py:1: handle must take one argument"),
        ("10-a.py", "def handle(entry): pass\nreturn\n", "10-a.py:2: invalid Python"),
        ("20-b", "#!bash\n", "20-b:1: the #! line must give a full path"),
        ("20-b", "#!/bin/sh\recho\r", "20-b:1: its lines end with CR alone"),
        ("20-b", "\ufeff#!/bin/sh\n", "20-b:1: this handler is not executable"),
        ("a\nb", "", "a\nb: a name must be printable"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, name, text, expected):
    [found] = mistakes(write_queue(tmp_path, SOUND | {name: text}))
    assert found.startswith(expected)


@pytest.mark.parametrize(
    "text",
    [
        "from lib import handle\n",
        "async def handle(entry, more=1): pass\n",
        "\ufeffdef handle(entry):\r\n    return 'é'\r\n",
        "if True:\n    def handle(entry): pass\n",
    ],
)
def test_other_ways_to_define_handle(tmp_path, text):
    folder = read_folder(write_queue(tmp_path, SOUND | {"10-a.py": text}))
    assert content(folder) == {"10-a.py": text.encode()}


def test_a_python_handler_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    read_folder(write_queue(tmp_path, SOUND | {"10-a.py": f"open('{mark}', 'w')\n{HANDLER}"}))
    assert not mark.exists()


def test_a_queue_needs_settings_and_a_handler(tmp_path):
    assert mistakes(tmp_path) == [f"{tmp_path}: there is no queue.yaml in it"]
    [found] = mistakes(write_queue(tmp_path, {"Queue.yml": "when: a\n", "dns.py": HANDLER}))
    assert "there is no handler" in found


def test_litter_is_left_out_and_named(tmp_path):
    litter = ["10-a.py~", "10-a.py.BAK", "#10-a.py#", ".env", "tf/terraform.tfstate.backup"]
    inside = ["__pycache__/a.pyc", "tf/.terraform/provider", ".git/config"]
    files = dict.fromkeys([*litter, *inside, "tf/.terraform.lock.hcl"], "")
    folder = read_folder(write_queue(tmp_path, SOUND | files))
    assert list(content(folder)) == ["10-a.py", "tf/.terraform.lock.hcl"]
    named = {warning.partition(": left out")[0] for warning in folder.warnings}
    assert named == {str(tmp_path / path) for path in [*litter, *map(os.path.dirname, inside)]}


def test_links_are_followed_only_within_the_folder(tmp_path):
    root = write_queue(tmp_path / "q", SOUND | {"lib/real.py": HANDLER})
    (root / "20-b.py").symlink_to("lib/real.py")
    (tmp_path / "link").symlink_to(root)
    assert content(read_folder(tmp_path / "link"))["20-b.py"] == HANDLER.encode()

    (tmp_path / "private").write_text("not for workers")
    for name, target in {"a": "../private", "b": "..", "c": "nowhere", "lib/up": ".."}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    causes = ["leads out", "leads out", "cannot be read", "that it is in", "not a regular file"]
    assert all(cause in found for cause, found in zip(causes, mistakes(root), strict=True))


def test_files_saved_on_windows_work(tmp_path):
    files = {
        "queue.yaml": "\ufeffwhen: class:web\r\non: [leave]\r\n",
        "20-b": "\ufeff#!/bin/sh\r\necho PASSED:ok\r\n",
        "data.txt": "kept\r\n",
    }
    root = write_queue(tmp_path, SOUND | files)
    (root / "20-b").chmod(0o755)
    folder = read_folder(root)
    assert (folder.settings["when"], folder.settings["on"]) == ("class:web", ["leave"])
    assert content(folder)["data.txt"] == b"kept\r\n"
    (root / "20-b").write_bytes(content(folder)["20-b"])
    assert subprocess.check_output([root / "20-b"]) == b"PASSED:ok\n"


def test_numbers_of_unequal_width_get_a_warning(tmp_path):
    [warning] = read_folder(write_queue(tmp_path, SOUND | {"5-b.py": HANDLER})).warnings
    assert "10-a.py: runs before 5-b.py" in warning


def naming(implementation, **inputs):
    return json.dumps({"implementation": implementation, "inputs": inputs})


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (naming("Delegate", handler="lib/b.yaml"), "lib/b.yaml: handlers delegate in a cycle"),
        (naming("Delegate", handler="lib/c.py"), "lib/c.py:1: there is no `def handle"),
        (naming("Delegate", handler="lib"), "20.yaml: inputs.handler: the queue has no file"),
        (naming("Template", file="lib/c.p"), "no file 'lib/c.p'; did you mean 'lib/c.py'?"),
        (naming("Template", file=".hidden"), "20.yaml: inputs.file: the queue has no file"),
        (naming("Ansible", playbook="site.yml"), "inputs.playbook: the queue has no file"),
        (naming("Ansible", tasks="../tasks.yml"), "inputs.tasks: the queue has no file"),
        (naming("Terraform", main="infra"), "inputs.main: the queue has no file"),
        (naming("Delegate", handler="./10-a.py"), None),
        (naming("Terraform", main="lib/"), None),
        (naming("Ansible", tasks="- ping:\n"), None),
    ],
)
def test_what_a_handler_names_is_checked(tmp_path, handler, expected):
    others = {"lib/b.yaml": naming("Delegate", handler="20.yaml"), "lib/c.py": "", ".hidden": ""}
    write_queue(tmp_path, SOUND | others | {"20.yaml": handler})
    if expected:
        [found] = mistakes(tmp_path)
        assert expected in found
    else:
        assert read_folder(tmp_path).manifest["handler"] == ["10-a.py", "20.yaml"]
