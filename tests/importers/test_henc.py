from pathlib import Path

import pytest

from kvclass.importers import henc
from kvclass.importers.plan import make_plan
from kvclass.importers.reading import Request
from tests.importers.support import mangled

EVERY_LINE = """# all of the grammar
+ntp
+gone
+a
+b
-a,b
_gone
=motd= two  words=yes
@servers={ "a,b" , 'say "hi"', "" }
=@talk={"x"}
%limits={"nofile": 4096, "on": [true, null]}
=port[ssh]=22
=port[web][tls]=443
=proxy=squid
/proxy
!RESET_CANCELLED_CLASSES
"""
LEVELS = ("defaults", "{location}/defaults", "{location}/{environment}/defaults")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def one_host(files, *more, stored=()):
    write(files)
    return henc.read(Request(tuple(map(Path, [*files, *more])), "web1", stored=lambda: stored))


def tree(files, *layout, node=None):
    write(files)
    return henc.read(Request((Path(),), node, layout))


def nodes(site):
    assert site.errors == []
    return {item.document["node_id"]: item.document for item in site.items}


def test_the_grammar():
    site = one_host({"default": EVERY_LINE})
    assert nodes(site)["henc.default"] == {
        "node_id": "henc.default",
        "kind": "group",
        "class": ["ntp"],
        "cancel": ["a", "b", "gone"],
        "attribute": {
            "motd": " two  words=yes",
            "servers": ["a,b", 'say "hi"', ""],
            "talk": ["x"],
            "limits": {"nofile": 4096, "on": [True, None]},
            "port": {"ssh": "22", "web": {"tls": "443"}},
        },
        "unset": ["proxy"],
        "meta": {"henc_file": "default"},
    }
    assert site.warnings == site.skipped == []


@pytest.mark.parametrize(
    ("command", "left"), [("ACTIVE", []), ("ALL", []), ("CANCELLED", ["early", "middle"])]
)
def test_resets_reach_earlier_files_and_spare_variables(command, left):
    files = {"a": "+early\n+off\n-off\n=v=1", "b": f"+middle\n!RESET_{command}_CLASSES\n+late"}
    expected = {"class": sorted([*left, "late"]), "attribute": {"v": "1"}}
    assert one_host(files).expected["web1"] == expected


def test_array_entries_are_separate_variables():
    site = one_host({"a": "=m[x]=1\n=m[y]=2\n=m[z]=3", "b": "/m\n/m[y]\n=m[z]=4"})
    assert site.expected["web1"]["attribute"] == {"m": {"x": "1", "z": "4"}}
    [error] = one_host({"a": "=m[x]=1", "b": "=m=2"}).errors
    assert error.startswith("a:1: 'm[x]' and 'm', at b:1")


@pytest.mark.parametrize("text", ["52:54:00:21:43:05", "0750", "2.10", "2031-04-09", "::1", "no"])
def test_a_string_stays_text(text):
    assert one_host({"a": f"=v={text}"}).expected["web1"]["attribute"] == {"v": text}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    saved = one_host({"a": EVERY_LINE.replace("\n", "\r\n").encode(encoding)})
    assert nodes(saved) == nodes(one_host({"a": EVERY_LINE}))


def test_every_mistake_is_listed():
    bad = ["@l={a}", '@l={"a",}', '@l={"a\\"b"}', "%j={", '%j="x"', "=v", "==1", "+" + "c" * 300]
    site = one_host({"a": "\n".join(bad), "b": b"+ok\n=v=\xff", "c": "#!/bin/sh\necho +x"})
    places = [error.split(": ")[0] for error in site.errors]
    assert places == [*(f"a:{number}" for number in range(1, 9)), "b:2", "c:1"]


def test_ignored_lines_are_listed():
    ignored = ["^context=x", "^meta=a", "&d=/etc/d.json", "!NEW", "words", "=====", "-ntp # why"]
    site = one_host({"a": "\n".join([*ignored, "+ntp"])})
    assert [line.split(": ")[0] for line in site.skipped] == [f"a:{n}" for n in range(1, 8)]
    assert site.expected["web1"] == {"class": ["ntp"], "attribute": {}}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("+ntp ", "spaces around the name"),
        ("=v =1", "spaces around the name"),
        ("  =v=1", "indented"),
        ("=v=1 ", "ends in a space"),
        ("+ntp # time", "no trailing comments"),
        ("+role::web", "'role__web'"),
        ("+linux", "reserved"),
        ("=my-var=1", "'my_var'"),
        ("=v=$(sys.host)", "will not get"),
        ("=v=cfengine-die", "will not get"),
        ("=v=" + "x" * 5000, "will not get"),
        ("@v={}", "empty or overlong"),
    ],
    ids=lambda text: text[:20],
)
def test_a_line_whose_effect_changes_earns_a_warning(line, said):
    site = one_host({"a": line})
    [warning] = site.warnings
    assert (site.errors, warning[:4]) == ([], "a:1:")
    assert said in warning


def test_missing_and_empty_files():
    site = one_host({"a": "+x", "empty": ""}, "absent", "a")
    assert nodes(site)["web1"]["parent"] == ["henc.empty", "henc.a"]
    assert site.warnings == ["absent: there is no such file; ignored, as hENC does"]
    assert one_host({}, "absent").errors == ["absent: none of the files of 'web1' exists"]
    assert "no hENC directive" in one_host({"empty": "# nothing"}).errors[0]


def test_two_files_never_become_one_group():
    [error] = one_host({"a/b": "+x", "a.b": "+y"}).errors
    assert error.startswith("a.b:1: this and a/b:1 would both be the group 'henc.a.b'")
    stored = [*nodes(one_host({"a/b": "+x"})).values(), {"node_id": "db1", "parent": ["henc.a.b"]}]
    assert "from the file a/b" in one_host({"a.b": "+y"}, stored=stored).errors[0]
    assert "other nodes inherit" in one_host({"a/b": "+y"}, stored=stored).warnings[0]


def test_files_outside_the_current_folder(tmp_path, monkeypatch):
    write({"oslo/common": "+oslo", "rome/common": "+rome", "elsewhere/x": ""})
    monkeypatch.chdir("elsewhere")
    first = nodes(one_host({}, tmp_path / "oslo/common"))
    stored = [*first.values(), {"node_id": "db1", "parent": ["henc.common"]}]
    assert nodes(one_host({}, "../oslo/common", stored=stored)) == first
    assert "top of the tree" in one_host({}, "../rome/common", stored=stored).errors[0]


def test_a_layout_finds_places_in_the_path():
    files = ["defaults", "oslo/defaults", "oslo/test/defaults", "oslo/test/Web1", "oslo/live/db1"]
    files += ["rome/defaults", "oslo/test/Web1~", "notes", ".git/a/b"]
    site = tree(dict.fromkeys(files, "+x"), *LEVELS, "{location}/{environment}/{host}")
    found = nodes(site)
    assert list(site.expected) == ["db1", "web1"]
    assert found["web1"]["parent"] == [
        "henc.defaults",
        "henc.oslo.defaults",
        "henc.oslo.test.defaults",
        "henc.oslo.test.web1",
    ]
    assert "henc.rome.defaults" in found
    assert [line.split(":")[0] for line in site.skipped] == ["notes", "oslo/test/Web1~"]
    assert [line.split(":")[0] for line in site.warnings] == ["oslo/live/defaults"]


def test_a_layout_finds_places_in_the_name_and_the_file():
    files = {"at/oslo": "+oslo", "in/oslo.test": "+domain", "env/live": "+live"}
    files |= {"nodes/a.oslo.test": "=environment=live", "nodes/b": "+b"}
    layout = ("at/{host.2}", "in/{domain}", "env/{environment}", "nodes/{host}")
    site = tree(files, *layout)
    assert site.expected["a.oslo.test"]["class"] == ["domain", "live", "oslo"]
    assert site.expected["b"]["class"] == ["b"]
    assert "nodes/b:1: 'b' has no {environment}, so it gets no env/{environment}" in site.warnings
    without_a_file = tree({}, *layout[:2], layout[3], node="C.oslo.test")
    assert list(nodes(without_a_file)) == ["henc.at.oslo", "henc.in.oslo.test", "c.oslo.test"]


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        (["{site}/{host}"], "west/gw:1: the host 'gw' is also at east/gw:1"),
        (["case/{host}"], "case/oak:1: the host 'oak' is also at case/OAK:1"),
        (["{loaction}/x", "east/{host}"], "no host has a value"),
        (["east/{role}", "east/{host}"], "fits both"),
        (["north/{host}"], "no file fits"),
        (["east/gw"], "no pattern has {host}"),
        (["../{host}"], "within the folder"),
        (["*/{host}"], "as a placeholder"),
    ],
)
def test_a_layout_that_cannot_be_right(layout, said):
    files = {"east/gw": "+a", "west/gw": "+b", "case/OAK": "+c", "case/oak": "+d"}
    assert said in "\n".join(tree(files, *layout).errors)


def test_linked_folders():
    write({"oslo/defaults": "+north", "nodes/a": "=location=bergen"})
    Path("bergen").symlink_to("oslo")
    Path("oslo/up").symlink_to("..")
    assert "north" in tree({}, LEVELS[1], "nodes/{host}").expected["a"]["class"]


def test_recognises():
    others = {"b": "- a\n- b", "c": "[web]\nweb1", "d": "", "e": b"\xff\0", "f": "---\na: 1"}
    write({"a": EVERY_LINE, **others})
    assert [name for name in ["a", *others, ".", "absent"] if henc.recognises(Path(name))] == ["a"]
    assert "--node" in henc.read(Request((Path("a"),))).errors[0]


def test_mangled_files_give_a_clear_error_or_sound_documents():
    refused = 0
    for data in mangled(EVERY_LINE.encode(), seed=6, count=1000):
        site = one_host({"a": data})
        assert all(error.startswith("a:") for error in site.errors)
        refused += bool(site.errors)
        if not site.errors:
            assert len(make_plan(site, ()).writes) == 2
    assert 100 < refused < 900
