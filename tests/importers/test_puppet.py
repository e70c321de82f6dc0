import re

import pytest

from kvclass.errors import Invalid
from kvclass.importers import puppet
from kvclass.importers.puppet.writing import manifest
from kvclass.importers.reading import Request
from tests.importers.support import mangled

CODE = """\
$site = 'ams'
$tier = 'gold'
File { owner => root }
class local($x = {}) inherits other { $site = 'x' if $x { include inner } }
node 'a.test' {
  include ntp
  file { '/etc/motd': content => "${facts['os']['name']}", require => Class['ntp'] }
  if $facts['virtual'] =~ /^kvm$/ { include guest $tier = 'tin' } else { include metal }
  $site = lookup('site')
  $url = "https://${site}/"
  $os = $kernel ? { 'Linux' => 1, default => 2 }
  include "os::${kernel}", ssh
  class { 'db': port => 5432, host => $fqdn } -> class { 'app': }
  ['x'].each |$one| { include $one }
  User <| tag == admin |>
  $kept = $::site
}
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text):
        (tmp_path / "site.pp").write_bytes(text if isinstance(text, bytes) else text.encode())
        return puppet.read(Request(((tmp_path / "site.pp").relative_to(tmp_path),)))

    return read


def documents(site):
    assert site.errors == []
    return {item.document["node_id"]: item.document for item in site.items}


def test_code_is_listed_and_no_value_is_guessed(read):
    site = read(CODE)
    assert site.expected["a.test"] == {
        "class": ["app", "db", "ntp", "ssh"],
        "class_parameter": {"db": {"port": 5432}},
        "attribute": {"kept": "ams"},
    }
    assert documents(site)["a.test"]["unset"] == ["site", "tier"]
    lines = [int(line.split(":")[1]) for line in site.skipped]
    assert lines == [3, 4, 7, 8, 9, 10, 11, 12, 13, 13, 14, 15]
    assert "site.pp:9: the variable $site, which depends on a call of lookup()" in site.skipped


def test_inherits_as_in_puppet_3(read):
    site = read("""
        node www1.example.com inherits web { $zone = 'b' $own = "$zone/$motd" }
        node www2.example.com inherits 'WWW1.example.com' { include extra }
        node web inherits default { $zone = 'a' $motd = "zone $zone" class { 'nginx': n => $zone } }
        node default { include base }
        node lone.example.com {}
    """)
    assert site.expected["www2.example.com"] == {
        "class": ["base", "extra", "nginx"],
        "class_parameter": {"nginx": {"n": "a"}},
        "attribute": {"zone": "b", "motd": "zone a", "own": "b/zone a"},
    }
    assert {name: (it["kind"], *it["parent"]) for name, it in documents(site).items()} == {
        "puppet:top_scope": ("group",),
        "default": ("group", "puppet:top_scope"),
        "web": ("group", "default"),
        "www1.example.com": ("host", "web"),
        "www2.example.com": ("host", "www1.example.com"),
        "lone.example.com": ("host", "puppet:top_scope"),
    }
    assert ["$zone" in warning for warning in site.warnings] == [True]


def test_imported_files_are_read_once(read, tmp_path):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "nodes/a.pp").write_text("import '../site.pp'\nnode a.test { include $role }")
    site = read("import 'nodes/*.pp'\nimport 'nodes/a'\n$role = web")
    assert (site.errors, site.expected["a.test"]["class"]) == ([], ["web"])
    assert puppet.recognises(tmp_path)


def test_a_default_that_fails_gives_unknown_hosts_no_answer(read):
    assert "default" not in documents(read("node a.test {} node default { fail('who?') }"))


def test_many_names_and_regexes_fit_in_rules(read):
    text = "".join(f"node /^role{n}-\\d+\\.example\\.com$/ {{}}\n" for n in range(300))
    text += "".join(f"node 'role7-{n}.example.com' {{}}\n" for n in range(500))
    assert len(documents(read(text))) == 801


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(read, encoding):
    assert read(CODE.replace("\n", "\r\n").encode(encoding)) == read(CODE)


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        ("# nothing", ["1: no node is defined"]),
        ("node 'OAK-01.Test' {}\nnode 'oak-01.test' {}", ["2: .*already defined at site.pp:1"]),
        ("node a inherits b {}\nnode b inherits a {}", ["2: .*a -> b -> a"]),
        ("node a inherits a {}\nnode b inherits c {}", ["1: .*a -> a", "2: .*no such node"]),
        (
            "node a { $x = }\nnode b {}\nnode c { include x y => }",
            ["1: syntax error at '}'", "3: syntax"],
        ),
        ("node a {\n$x = 1\n$x = 2\n$y = 089 }", ["3: .*set twice", "4: 089 is not"]),
        ("node a { include x\nclass { 'x': } }", ["2: .*already declared"]),
        ("node a {\ninclude x", ["2: .*closing bracket"]),
        ("node a {\n$x = 'b }", ["2: this quote is never closed"]),
        ("node a {\n$x = @(E)\n}", ["2: .*end tag"]),
        ("if $x {\nnode a {} }\nnode b {}", ["2: a node inside"]),
        ("node a {}\nimport 'gone.pp'", ["2: there is no file"]),
        ("node 'a b' {}\nnode \"${x}\" {}", ["1: a node's name", "2: a node's name"]),
        ("node /^(?!db)/ {}\nnode /(a)\\1/ {}", ["1: .*look-around", r"2: .*\\1 is not"]),
        (
            "node /[a[b]]/ {}\nnode /a(?i)b|c/ {}\nnode /a++/ {}",
            ["1: .*RE2", "2: .*RE2", "3: .*RE2"],
        ),
        ("node a { $x = " + "[" * 3000 + "]" * 3000 + "}", ["1: .*nested"]),
        (
            "node a { $v0 = 'x' "
            + " ".join(f"$v{n + 1} = [$v{n}, $v{n}, $v{n}]" for n in range(30))
            + "}",
            ["1: .*1 MiB"],
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_every_mistake_names_its_line(read, text, errors):
    found = read(text).errors
    assert len(found) == len(errors), found
    for error, pattern in zip(found, errors, strict=True):
        assert re.match(f"site.pp:{pattern}", error)


def test_mangled_input_gives_an_error_or_a_result(read):
    text = CODE + 'node /^w[a-z]\\d/, b inherits a.test { $t = @("E"/L)\n ${site}\n |- E\n}\n'
    for data in mangled(text.encode(), seed=1, count=600):
        site = read(data)
        assert site.errors or site.items
        assert all(re.match(r"site\.pp:\d+: \S", error) for error in site.errors)


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("a", ["<kvclass:redacted>"], "admin"), ("default", 1, "rename")]
)
def test_an_export_that_would_mislead_is_refused(name, value, cause):
    host = {"node_id": name, "parent": [], "class": [], "attribute": {"key": value}}
    with pytest.raises(Invalid, match=cause):
        manifest([host], [host], print)


def test_an_export_keeps_apart_the_values_that_python_takes_for_equal():
    values = [1, True, 1.0, "1", [1], "[1]", [True]]
    hosts = [
        {"node_id": f"h{number}", "parent": [], "class": [], "attribute": {"key": value}}
        for number, value in enumerate(values)
    ]
    lines = "".join(manifest(hosts, hosts, print)).splitlines()
    written = [line.removeprefix("  $key = ") for line in lines if "$key" in line]
    assert written == ["1", "true", "1.0", "'1'", "[1]", "'[1]'", "[true]"]
