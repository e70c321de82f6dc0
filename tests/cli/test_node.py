import json
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from kvclass.cli.typed import assignment
from kvclass.client import Client
from tests.support import exact

pytestmark = pytest.mark.usefixtures("site")


def test_list(kv):
    assert kv("node", "list").stdout == "base\nweb1\nweb2\n"
    assert kv("node", "list", "--kind", "group").stdout == "base\n"


def test_show_applies_inheritance_unless_declared(kv):
    shown = yaml.safe_load(kv("node", "show", "WEB1.").stdout)
    assert (shown["parent"], shown["class"]) == (["base"], ["ntp", "web"])
    assert yaml.safe_load(kv("node", "show", "web1", "--declared").stdout)["class"] == ["web"]


def test_put_takes_back_what_show_prints(kv):
    shown = kv("node", "show", "web1", "--declared").stdout
    assert kv("node", "put", "web1", input=shown).stdout == "web1: unchanged\n"


def test_put_from_a_file(kv, declared, tmp_path):
    file = tmp_path / "db.yaml"
    file.write_bytes(b"\xef\xbb\xbfparent: base\r\nclass: [0417, no]\r\nattribute: {v: 2.10}\r\n")
    result = kv("node", "put", "db", file)
    assert result.stdout == "db: created (revision 2)\n"
    assert "2.10" in result.stderr
    assert (declared("db")["class"], declared("db")["attribute"]) == (["0417", "no"], {"v": "2.10"})


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "standard input"), ("a: [", "line"), ("clas: [x]", "did you mean 'class'")],
)
def test_a_bad_document_changes_nothing(kv, declared, text, said):
    assert said in kv("node", "put", "web1", input=text, status=1).stderr
    assert declared("web1")["class"] == ["web"]


def test_set_creates_and_then_changes_only_what_is_named(kv, declared):
    made = kv(*shlex.split("node set DB --kind group -p base -p web1 -c a -c b -a x=1 -a y=2"))
    assert made.stdout == "db: created (revision 2)\n"
    kv(*shlex.split("node set db --cancel a --unset x -e test --parameter b size=3"))
    assert declared("db") == {
        "node_id": "db",
        "kind": "group",
        "parent": ["base", "web1"],
        "class": ["b"],
        "cancel": ["a"],
        "attribute": {"y": 2},
        "unset": ["x"],
        "class_parameter": {"b": {"size": 3}},
        "environment": "test",
    }
    kv(*shlex.split("node set db --clear-parents -p web1 -p base -c ::a -a x=5 -e ''"))
    kv(*shlex.split("node set db --remove-class b --remove-attribute y --remove-parameter b size"))
    assert declared("db") == {
        "node_id": "db",
        "kind": "group",
        "parent": ["web1", "base"],
        "class": ["a"],
        "attribute": {"x": 5},
    }


def test_set_says_when_a_removal_missed(kv):
    result = kv("node", "set", "web1", "--remove-class", "ntp")
    assert result.stdout == "web1: unchanged\n"
    assert "--cancel" in result.stderr


def test_a_removal_never_creates_a_node(kv, gateway):
    kv("node", "set", "wbe1", "--remove-class", "web", status=1)
    assert gateway.get("/node/wbe1").status == 404


def test_set_refuses_opposites(kv):
    assert "both" in kv("node", "set", "web1", "-c", "a", "--cancel", "a", status=1).stderr
    assert "both" in kv("node", "set", "web1", "-a", "k=1", "--unset", "k", status=1).stderr


@pytest.mark.parametrize("name", ["web2", "new"])
def test_set_loses_no_concurrent_write(kv, gateway, declared, monkeypatch, name):
    put_node = Client.put_node

    def overtaken(*arguments, **keywords):
        gateway.put(f"/node/{name}", {"class": ["theirs"]}).ok()
        return put_node(*arguments, **keywords)

    monkeypatch.setattr(Client, "put_node", overtaken)
    kv("node", "set", name, "--class", "mine")
    assert declared(name)["class"] == ["mine", "theirs"]


def test_values_are_typed_as_in_a_document_but_prose_stays_whole():
    typed = {"22": 22, "-1.5": -1.5, "true": True, "null": None, "~": None, '"22"': "22"}
    typed |= {"[a, 1]": ["a", 1], "{a: 0644}": {"a": "0644"}}
    texts = ["", "0644", "2.10", "2031-04-09", "52:54:00:21:43:05", "::1", "a=b", "*.example.com"]
    texts += ["see #12", "Note: read me", "- x", "---", "#fff", " 1", "!x", "&y", "a\nb"]
    for spelling, value in (typed | dict(zip(texts, texts, strict=True))).items():
        assert exact(assignment(f"k={spelling}")) == exact(("k", value))


def test_bad_assignments(kv):
    assert "KEY=VALUE" in kv("node", "set", "web1", "-a", "rack", status=2).stderr
    assert "value of rack" in kv("node", "set", "web1", "-a", "rack=[a", status=1).stderr


def test_delete(kv):
    assert "web1" in kv("node", "delete", "base", status=1).stderr
    assert json.loads(kv("node", "delete", "web1", "--json").stdout)["changed"] is True
    assert kv("node", "show", "web1", status=1).stdout == ""


def test_deleting_the_default_group_needs_force(kv, gateway):
    gateway.load({"node_id": "default", "kind": "group"}, {"node_id": "lone"})
    assert "--force" in kv("node", "delete", "default", status=1).stderr
    assert "deleted" in kv("node", "delete", "default", "--force").stdout


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def replacing(old, new, meanwhile=""):
        script = tmp_path / "editor.py"
        script.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))\n{meanwhile}"
        )
        return {"VISUAL": None, "EDITOR": shlex.join([sys.executable, str(script)])}

    return replacing


def test_edit(kv, declared, editor, tmp_path):
    assert "updated" in kv("node", "edit", "web1", env=editor("r1", "r2")).stdout
    assert declared("web1")["attribute"] == {"rack": "r2"}
    assert "unchanged" in kv("node", "edit", "web1", env=editor("absent", "")).stdout
    assert not list(tmp_path.glob("*.yaml"))


def test_edit_does_not_overwrite_another_change_and_keeps_the_draft(kv, declared, editor):
    other = "from kvclass.client import Client\nClient().put_attribute('web1', 'rack', 'theirs')"
    result = kv("node", "edit", "web1", env=editor("r1", "mine", other), status=1)
    assert "someone changed web1" in result.stderr
    assert declared("web1")["attribute"] == {"rack": "theirs"}
    assert "mine" in Path(result.stderr.split("kept in ")[1].splitlines()[0]).read_text()


def test_an_editor_that_fails_writes_nothing(kv, declared, editor):
    kv("node", "edit", "web1", env=editor("r1", "r2", "sys.exit(1)"), status=1)
    assert declared("web1")["attribute"] == {"rack": "r1"}
