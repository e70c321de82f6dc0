"""`kvclass code sync` and `code check`, with real Puppet."""

import json
from pathlib import Path

import pytest

from tests.code.site import give, refusal
from tests.code.support import write_files
from tests.support import require_found, require_program

DEBIAN_MODULES = Path("/usr/share/puppet/modules")
NTP = """# @summary Keeps
#   the clock
# @param port
#   Where it listens, é.
class ntp (
  Ntp::Port $port = 123,  # A comment.
  Array[
    String
  ] $servers = ['a', "b"],
  $free,
) { fail('this must not run') }
"""


@pytest.fixture
def environment(tmp_path):
    require_program("puppet")
    files = {
        "environment.conf": "modulepath = site:modules\n",
        "manifests/site.pp": "class local { class inner {} }\nfail('nor this')",
        "site/ntp/manifests/init.pp": NTP,
        "site/ntp/manifests/peer.pp": "define ntp::peer() {}",
        "site/ntp/types/port.pp": "type Ntp::Port = Integer[0, 65535]",
        "site/ntp/examples/init.pp": "not { Puppet",
        "modules/ntp/manifests/shadowed.pp": "class ntp::shadowed {}",
    }
    return write_files(tmp_path / "control-repo", files)


def code(gateway, verb, folder, *options):
    return gateway.run("kvclass", "code", verb, folder, "--environment", "production", *options)


def test_sync_reads_what_puppet_would_load(gateway, environment):
    done = code(gateway, "sync", environment)
    assert done.stdout == "production: created; classes: 3, type aliases: 1\n", done.stderr
    parameters = {
        "port": {"type": "Ntp::Port", "default": "123", "description": "Where it listens, é."},
        "servers": {"type": "Array[String]", "default": "['a', \"b\"]"},
        "free": {},
    }
    assert gateway.get("/environment/production").ok() == {
        "class": {
            "local": {},
            "local::inner": {},
            "ntp": {"description": "Keeps the clock", "parameter": parameters},
        },
        "alias": {"Ntp::Port": "Integer[0, 65535]"},
    }
    assert "production" in gateway.run("kvclass", "code", "list").stdout
    assert gateway.run("kvclass", "code", "delete", "production").returncode == 0
    assert gateway.get("/environment").ok() == []


def test_a_syntax_error_is_named_and_nothing_is_stored(gateway, environment):
    write_files(environment, {"site/ntp/manifests/bad.pp": "class ntp::bad {\n  file { ]\n}"})
    done = code(gateway, "sync", environment)
    assert done.returncode == 1
    assert "bad.pp, line: 2" in done.stderr
    assert "not a Puppet environment" in code(gateway, "sync", environment / "site").stderr
    assert gateway.get("/environment").ok() == []


def test_check_lists_the_hosts_by_cause_and_stores_nothing(site, store, environment):
    assert code(site, "check", environment).returncode == 0
    site.put("/class/profile::audit/member/db1").ok()
    write_files(environment, {"site/ntp/types/port.pp": "type Ntp::Port = String"})
    stored = store.contents()
    done = code(site, "check", environment, "--json")
    causes = [(one["kind"], one["node"]) for one in json.loads(done.stdout)["cause"]]
    assert causes == [("wrong-type", ["web1", "web2"]), ("unknown-class", ["db1"])]
    assert (done.returncode, store.contents()) == (1, stored)
    assert "hosts that fail: 2" in code(site, "sync", environment).stderr


def test_debians_own_modules(site, tmp_path):
    require_program("puppet")
    for name in ("apache", "mysql", "ntp", "stdlib"):
        require_found(f"puppet-module-puppetlabs-{name}", (DEBIAN_MODULES / name).exists())
    site.patch("/node/web", {"class_parameter": None}).ok()
    (tmp_path / "modules").mkdir()
    done = code(site, "sync", tmp_path, "--basemodulepath", DEBIAN_MODULES)
    assert done.returncode == 0, done.stderr
    known = site.get("/environment/production").ok()
    assert {"apache::mod::ssl", "mysql::server", "ntp", "stdlib"} <= known["class"].keys()
    assert known["class"]["ntp"]["parameter"]["servers"]["description"]
    assert known["class"]["ntp"]["parameter"]["servers"]["default"] == "lookup('ntp::servers')"
    assert "requires" not in done.stdout + done.stderr  # Its own Hiera data has every default.
    give(site, "base", "ntp", servers=["a.example.com"], config="/etc/ntp.conf").ok()
    assert "Stdlib::Absolutepath" in refusal(give(site, "base", "ntp", config="ntp.conf"))["detail"]
    refusal(give(site, "base", "ntp", servers="a.example.com"))
    assert "'mysql::server'?" in refusal(site.put("/class/mysql::sever/member/db1"))["detail"]
