"""The Puppet module in a real Puppet Server, set up as docs/guides/puppet.md says."""

import json
import re

import pytest

from tests.consumers import puppet_module
from tests.consumers.puppet_module import EVERY_WAY, EVERY_WAY_GIVES, WITH_VALUES
from tests.consumers.puppet_server import PREVIEWER, PuppetServer
from tests.pe import support as pe
from tests.support import exact

DATABASES = {
    "node_id": "databases",
    "kind": "group",
    "match": "fact.os.family:Debian trusted.extensions.pp_role:db",
    "environment": "staging",
    "priority": 1,
    **WITH_VALUES,
    "class": ["app", "db"],
    "class_parameter": {**WITH_VALUES["class_parameter"], "db": {"pw": "hunter2"}},
}
# A class of the ENC's is evaluated after the site's own code, and `probe` later still.
STAGING = f"""
    class app($values) {{}}
    class db(Sensitive[String] $pw) {{}}
    define probe() {{
      $seen = [{EVERY_WAY}, lookup('ssh::port'), $db::pw.unwrap]
      $text = inline_template('<%= JSON.generate(@seen, ascii_only: true).unpack1("H*") %>')
      notify {{ 'probe': message => "seen $text" }}
    }}
    define later() {{ probe {{ 'last': }} }}
    later {{ 'next': }}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = PuppetServer(tmp_path_factory.mktemp("puppet"), puppet_module.PAGE)
    puppet_module.install(server.confdir)
    with server:
        server.define_classes("staging", STAGING)
        db = {"parameter": {"pw": {"type": "Sensitive[String]"}}}
        code = {"class": {"app": {"parameter": {"values": {}}}, "db": db}}
        ask(server, "/environment/staging", "--request", "PUT", "--json", json.dumps(code))
        server.kvclass("import", "-", input=json.dumps(DATABASES))
        group = pe.group(1, rule=pe.IS_DEBIAN, config_data={"ssh": {"port": 22}})
        ask(server, pe.url(1), "--request", "PUT", "--json", json.dumps(group))
        yield server


def ask(server, path, *options):
    command = ["curl", "--silent", "--fail-with-body", *options, f"http://127.0.0.1:8150{path}"]
    return json.loads(server.run(*command).stdout)


def seen(run):
    assert run.returncode == 0, run.stdout
    return exact(json.loads(bytes.fromhex(re.search(r"Notice: seen (\w+)", run.stdout)[1])))


def test_a_new_host_gets_every_hard_value_at_once_and_from_a_silent_gateway(server):
    name, extensions = "db1.example.com", {"pp_role": "db", "pp_preshared_key": "hush"}
    expected = exact([EVERY_WAY_GIVES, 22, "hunter2"])
    assert seen(server.agent(name, pe.DEBIAN, extensions)) == expected
    found = server.kvclass("search", f"name:{name}", "--fields", "trusted.extensions", "--json")
    assert ("pp_role" in found, "hush" in found) == (True, False)
    assert name in server.kvclass("search", "is:applied")

    settings = server.confdir / "kvclass.yaml"
    settings.write_text("timeout: 0.5")
    with server.silent_gateway():
        run = server.agent(name, pe.DEBIAN)
    settings.unlink()
    assert seen(run) == expected
    assert "(kvclass stale)" in run.stdout
    log = server.log()
    assert log.count(f"no answer in 0.5 s; using the cached answer for {name}") == 1
    assert f"the run of {name} was not recorded: cannot reach" in log


def test_a_cached_catalog_names_no_revision_and_after_a_failed_compile_fails(server):
    def last_run(*options):
        server.agent(name, pe.DEBIAN, options=options)
        return ask(server, f"/node/{name}/run")[0]

    name = "web1.example.com"
    assert last_run()["revision"] > 0
    cached = last_run("--use_cached_catalog")
    assert (cached["status"], cached["stale"], cached["revision"]) == ("unchanged", True, None)
    server.kvclass("import", "-", input=json.dumps({"node_id": name, "class": ["missing"]}))
    failed = last_run("--usecacheonfailure")
    assert (failed["status"], failed["stale"], failed["revision"]) == ("failed", True, None)
    assert "Could not find class missing" in failed["message"]


def test_a_host_cannot_forge_trusted_facts(server):
    claim = {"trusted": {"authenticated": "remote", "extensions": {"pp_role": "db"}}}
    run = server.agent("liar.example.com", pe.DEBIAN | claim)
    assert (run.returncode, "seen" in run.stdout) == (0, False), run.stdout
    assert "databases" not in str(ask(server, "/node/liar.example.com")["parent"])


@pytest.mark.parametrize("with_trusted", [True, False])
def test_a_v4_catalog_request_tries_facts_out_and_stores_nothing(server, with_trusted):
    name, ssl = "tried.example.com", server.folder / "agents" / PREVIEWER / "ssldir"
    if not ssl.exists():
        server.agent(PREVIEWER, pe.DEBIAN)
    request = {
        "certname": name,
        "environment": "production",
        "persistence": {"facts": False, "catalog": False},
        "facts": {"values": pe.DEBIAN},
    }
    if with_trusted:
        trusted = {"authenticated": "remote", "certname": name, "extensions": {"pp_role": "db"}}
        request["trusted_facts"] = {"values": trusted}
    command = ["curl", "--silent", "--fail-with-body", "--cacert", ssl / "certs/ca.pem"]
    command += ["--cert", ssl / f"certs/{PREVIEWER}.pem"]
    command += ["--key", ssl / f"private_keys/{PREVIEWER}.pem", "--json", json.dumps(request)]
    reply = json.loads(server.run(*command, "https://puppet:8140/puppet/v4/catalog").stdout)
    assert ("db" in reply["catalog"]["classes"]) == with_trusted
    assert name not in server.kvclass("search", "name:tried*")
