import json
import os
import random
from pathlib import Path

import pytest

from kvclass.formats.files import Documents, read_documents, read_stream
from tests.formats.examples import HARD_VALUES, exact

A, B = {"node_id": "a"}, {"node_id": "b"}
LAYOUTS = [
    ("f.jsonl", '{"node_id": "a"}\n\n{"node_id": "b"}', [1, 3]),
    ("f.jsonl", '{"node_id": "a"}\n\ufeff{"node_id": "b"}\n', [1, 2]),
    ("f.json", '[\n {"node_id": "a"},\n\n {"node_id":\n "b"}\n]\n', [2, 4]),
    ("f.json", '[{"node_id":"a"},{"node_id":"b"}]', [1, 1]),
    ("f.json", '{\n "node_id": "a"\n}\n{\n "node_id": "b"\n}\n', [1, 4]),
    ("f.yaml", "# fleet\n- node_id: a\n- node_id: b\n", [2, 3]),
    ("f.yml", "---\nnode_id: a\n---\n---\n- node_id: b\n---\n", [2, 5]),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            path = Path("nodes", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return Path("nodes")

    return write


@pytest.mark.parametrize(("name", "text", "lines"), LAYOUTS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_each_layout_is_read_with_or_without_its_name(name, text, lines, encoding, newline):
    for given in (name, "stdin"):
        found = read_stream(text.replace("\n", newline).encode(encoding), given)
        assert found == Documents([(A, f"{given}:{lines[0]}"), (B, f"{given}:{lines[1]}")])


def test_a_brace_at_the_start_of_a_line_is_not_json_lines():
    assert read_stream(b'{"meta":\n{"a": 1}}', "f").items == [({"meta": {"a": 1}}, "f:1")]


def test_json_lines_keep_hard_values():
    documents = [{"attribute": {"v": value}} for value in HARD_VALUES]
    text = "\n".join(json.dumps(document, ensure_ascii=False) for document in documents)
    found = read_stream(text.encode(), "f.jsonl")
    assert exact([item.document for item in found.items]) == exact(documents)


def test_yaml_names_are_text_and_warnings_have_a_line():
    found = read_stream(b"- node_id: 417\n  class: [no]\n  attribute: {release: 2.10}", "f.yaml")
    assert found.items == [
        ({"node_id": "417", "class": ["no"], "attribute": {"release": "2.10"}}, "f.yaml:1")
    ]
    [warning] = found.warnings
    assert warning.startswith("f.yaml:3: attribute.release: 2.10 was kept as text")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("f.jsonl", '{"a": \n{}\n{"a":1,"a":2}\n{"a": NaN}', {1: "ends", 3: "dupl", 4: "NaN"}),
        ("stdin", '{"a":1}\n{"a":\n{"a":1}\noops', {2: "invalid JSON", 4: "invalid JSON"}),
        ("f.json", '[{},\n{"a":1,\n"a":2},\n{"a":NaN}]', {3: "duplicate", 4: "NaN"}),
        ("f.json", '[{"a":1},\n{"a":', {2: "invalid JSON: the text ends too soon"}),
        ("f.yaml", "a: 1\na: 2\n---\nb: !x 1\n---\nc: d: e", {2: "dupl", 4: "tag", 6: "YAML"}),
        ("f.yaml", f"- a: {2**64}\n- a: !!int x", {1: "64 bits", 2: "!!int"}),
        ("f.yaml", "# nothing\n", {1: "no documents"}),
        ("f.jsonl", '// note\n{"a": 1,}', {1: "a comment", 2: "comma"}),
        ("f.jsonl", "", {1: "no documents"}),
    ],
)
def test_every_mistake_is_listed(name, text, expected):
    errors = read_stream(text.encode(), name).errors
    for error, (line, cause) in zip(errors, expected.items(), strict=True):
        assert error.startswith(f"{name}:{line}: ") and cause in error


def test_an_empty_list_is_only_a_warning():
    assert read_stream(b"[]", "f") == Documents(warnings=["f:1: there are no documents in it"])


def test_a_folder_is_read_in_order_and_nothing_is_dropped_silently(folder):
    nodes = folder(
        {
            "z.NDJSON": '{"node_id": "z"}',
            "east/web1.example.com.YML": "class: ntp",
            "db1.json": "{}",
            "notes.txt": "hello",
            ".hidden.yaml": "[",
            ".git/config.json": "[",
        }
    )
    (nodes / "east/loop").symlink_to("..")
    os.mkfifo(nodes / "pipe.json")
    found = read_documents(nodes)
    assert found.items == [
        ({"node_id": "db1"}, "nodes/db1.json:1"),
        ({"node_id": "web1.example.com", "class": "ntp"}, "nodes/east/web1.example.com.YML:1"),
        ({"node_id": "z"}, "nodes/z.NDJSON:1"),
    ]
    skipped = [warning.partition(":")[0] for warning in found.warnings]
    assert skipped == ["nodes/east/loop", "nodes/notes.txt", "nodes/pipe.json"]
    assert found.errors == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.yaml", "class_id: ntp"),
        ("f.yaml", "attribute_id: rack"),
        ("f.yaml", "- class: ntp"),
        ("f.json", '[{"class": "ntp"}]'),
        ("f.yaml", "class: a\n---\nclass: b"),
        ("web1.example.com", "class: ntp"),
    ],
)
def test_only_a_lone_node_is_named_after_its_file(folder, name, text):
    found = read_documents(folder({name: text}) / name)
    assert found.items
    assert not any("node_id" in item.document for item in found.items)


def test_what_cannot_be_read_is_an_error(folder):
    nodes = folder({"notes.txt": ""})
    assert read_documents(nodes).errors[0].startswith("nodes: no documents")
    assert read_documents(nodes / "absent").errors[0].startswith("nodes/absent: cannot be read")
    (nodes / "broken.yaml").symlink_to("absent")
    (nodes / "latin.yaml").write_bytes(b"a: 1\nb: \xe9")
    broken, latin = read_documents(nodes).errors
    assert broken.startswith("nodes/broken.yaml: cannot be read")
    assert latin.startswith("nodes/latin.yaml:2: the byte 0xE9")


def test_mangled_files_give_documents_or_say_why_not():
    chance = random.Random(3)
    for _ in range(3000):
        name, text, _ = chance.choice(LAYOUTS)
        data = bytearray(text.encode())
        at = chance.randrange(len(data))
        data[at : at + chance.randint(0, 9)] = chance.choices(b'{}[]:,"\\&*!-\n\r\t1\xff', k=2)
        found = read_stream(bytes(data), name)
        assert found.items or found.errors or found.warnings, data
        assert all(error.startswith(f"{name}:") for error in found.errors)
