"""The Puppet module under `puppet apply`."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.consumers.agents import ENC_SETUP, documented, run
from tests.consumers.puppet_module import EVERY_WAY, EVERY_WAY_GIVES, WITH_VALUES, PuppetWithModule
from tests.pe import support as pe
from tests.support import RedisServer, exact, wait_until
from tests.tls import ADMIN_TOKEN, Pki, TlsGateway

LINUX = {"node_id": "linux", "kind": "group", "match": "fact.kernel:Linux"}
WITHOUT_TERMINUS = ("--node_terminus", "plain")


@pytest.fixture
def puppet(tmp_path, gateway):
    return PuppetWithModule(tmp_path, gateway.url)


def test_a_new_host_gets_every_hard_value_by_its_facts(gateway, puppet):
    gateway.load({**LINUX, **WITH_VALUES, "environment": "staging"})
    seen = f"[{EVERY_WAY}, $environment, $facts['kernel']]"
    received = puppet.evaluate("web1", seen, classes="class app($values) {}")
    assert exact(received) == exact([EVERY_WAY_GIVES, "staging", "Linux"])
    assert gateway.get("/node/web1/facts").ok()["kernel"] == "Linux"


@pytest.mark.parametrize("options", [(), WITHOUT_TERMINUS])
def test_hiera_has_config_data_between_parameters_and_other_levels(gateway, puppet, options):
    data = {"ssh": {"port": 22, "banner": r"\$5 %{x}"}, "ntp": {"a": "data", "b": "data"}}
    pe.put(gateway, 1, rule=["=", ["fact", "kernel"], "Linux"], config_data=data)
    given = {"ntp": {"a": "given", "b": None, "c": None}}
    node = {"class": ["ntp"], "class_parameter": given, "attribute": {"title": "kept"}}
    gateway.load({"node_id": "web1", **node})
    with (puppet.folder / "hiera.yaml").open("a") as levels:
        levels.write("  - {name: common, data_hash: yaml_data, datadir: ., path: common.yaml}\n")
    (puppet.folder / "common.yaml").write_text("{'ssh::port': 1, 'ntp::c': common}")
    classes = "class ssh($port, $banner) {} class ntp($a, $b, $c) {} include ssh"
    classes += ", ntp" if options else ""
    seen = "[$ssh::port, $ssh::banner, $ntp::a, $ntp::b, $ntp::c, lookup('title')]"
    received = puppet.evaluate("web1", seen, *options, classes=classes)
    assert received == [22, "$5 %{x}", "given", "data", "common", "kept"]


def test_a_silent_gateway_is_asked_once_and_the_last_answer_is_used(gateway, puppet):
    gateway.load({"node_id": "web1", **WITH_VALUES})
    assert puppet.apply("web1", "class app($values) {}").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as silent:
        puppet.configure(url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.3)
        received = puppet.evaluate("web1", EVERY_WAY, classes="class app($values) {}")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert exact(received) == exact(EVERY_WAY_GIVES)


def test_a_stale_answer_is_used_and_never_counts_as_applied(tmp_path, start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load({"node_id": "web1", "class": ["ntp"]})
    gateway.get("/node/web1").ok()
    puppet, go_on = PuppetWithModule(tmp_path, gateway.url), tmp_path / "go-on"
    redis_server.kill()
    waiting = f"/bin/touch {go_on}; while [ -e {go_on} ]; do /bin/sleep 0.05; done"
    manifest = f"class ntp {{ exec {{ '{waiting}': provider => shell }} }}"
    with ThreadPoolExecutor() as pool:
        applying = pool.submit(puppet.apply, "web1", manifest, "--report")
        wait_until(go_on.exists, "the catalog", 60)
        redis_server.start()  # So that the report can be stored.
        wait_until(lambda: gateway.get("/node/web1").status == 200, "the store")
        go_on.unlink()
    assert "the answer for web1 may be stale" in applying.result().stdout
    [run] = gateway.get("/node/web1/run").ok()
    assert (run["status"], run["stale"], run["revision"]) == ("changed", True, None)
    assert gateway.get("/search", q="is:behind", view="count").ok()["count"] == 1


def test_a_run_names_the_revision_that_it_used(gateway, puppet):
    def apply(manifest, *options):
        result = puppet.apply("web1", manifest, "--report", *options)
        assert "not recorded" not in result.stdout
        last = gateway.get("/node/web1/run").ok()[0]
        assert (last["revision"], last["duration"] > 0) == (revision, True)
        return last, gateway.get("/search", q="is:applied").text.count("web1") > 0

    gateway.load({"node_id": "web1", "class": ["ntp"]})
    revision = int(gateway.get("/enc/web1").headers["X-Kvclass-Revision"])
    last, is_applied = apply("class ntp { notify { 'x': } }", "--noop")
    assert (last["noop"], is_applied) == (True, False)
    last, is_applied = apply("class ntp { exec { '/bin/false': } }")
    assert (last["status"], last["failed_class"], is_applied) == ("failed", ["ntp"], False)
    assert "'/bin/false' returned 1" in last["message"]
    last, is_applied = apply("class ntp { notify { 'x': } }")
    assert (last["status"], is_applied) == ("changed", True)

    gateway.load({"node_id": "web1", "class": ["ssh"]})
    revision = int(gateway.get("/enc/web1").headers["X-Kvclass-Revision"])
    settings = documented(ENC_SETUP, "ini", gateway.url)
    (puppet.folder / "puppet.conf").write_text(f"[main]\nreports = kvclass\n{settings}")
    last, is_applied = apply("class ssh {}")
    assert (last["status"], is_applied) == ("unchanged", True)


def test_a_report_that_is_refused_fails_no_run(puppet):
    (puppet.folder / "hiera.yaml").unlink()
    result = puppet.apply("web1", "", "--report", "--detailed-exitcodes", *WITHOUT_TERMINUS)
    assert (result.returncode, "was not recorded" in result.stdout) == (0, True)


def test_config_data_that_is_sensitive_needs_the_scope_enc(start_gateway):
    gateway = start_gateway(env={"KVCLASS_ADMIN_TOKEN": ADMIN_TOKEN})
    gateway.headers["Authorization"] = f"Bearer {ADMIN_TOKEN}"
    pe.put(gateway, 1, rule=["=", "name", "web1"], config_data={"db": {"password": "hush"}})
    gateway.load({"node_id": "web1"})
    gateway.put("/attribute/password", {"sensitive": True}).ok()
    for scope, status in (("read", 403), ("enc", 200)):
        token = gateway.post("/token", {"name": scope, "scope": scope}).ok()["token"]
        reply = gateway.post("/puppet/node/web1", headers={"Authorization": f"Bearer {token}"})
        assert (reply.status, "hush" in reply.text) == (status, status == 200)


def test_a_class_that_wants_sensitive_gets_it(gateway, puppet):
    wants = {"parameter": {"pw": {"type": "Sensitive[String]"}}}
    gateway.put("/environment/production", {"class": {"db": wants, "web": wants}}).ok()
    pe.put(gateway, 1, rule=["=", "name", "web1"], config_data={"web": {"pw": "b"}})
    gateway.load({"node_id": "web1", "class": ["db"], "class_parameter": {"db": {"pw": "a"}}})
    classes = "class db(Sensitive[String] $pw) {} class web(Sensitive[String] $pw) {} include web"
    seen = "[$db::pw.unwrap, $web::pw.unwrap]"
    assert puppet.evaluate("web1", seen, classes=classes) == ["a", "b"]


def test_puppet_lookup_tries_facts_out_and_stores_nothing(gateway, puppet):
    gateway.load({**LINUX, "attribute": {"a": "found"}})
    (puppet.folder / "facts.yaml").write_text("kernel: Linux")
    command = [puppet.program, "lookup", "a", "--node", "web1", "--facts=facts.yaml"]
    command += ["--facts_terminus", "yaml", "--confdir", puppet.folder]
    command += ["--vardir", puppet.folder / "var", "--codedir", puppet.folder / "code"]
    for setting in ("logdir", "rundir", "ssldir", "publicdir"):
        command += [f"--{setting}", puppet.folder / setting]
    assert "--- found" in run(command, puppet.folder).stdout
    assert (gateway.get("/node", view="names").ok(), puppet.cache.exists()) == (["linux"], False)


def test_an_unknown_host_fails_the_run(puppet):
    result = puppet.apply("nobody", "notice('compiled')")
    assert (result.returncode, "compiled" in result.stdout) == (1, False)
    assert "answered 404" in result.stdout


def test_tls_with_a_token_or_a_client_certificate(tmp_path):
    pki, token = Pki(tmp_path / "pki"), tmp_path / "token"
    token.write_text(ADMIN_TOKEN + "\n")
    with closing(RedisServer()) as redis, closing(TlsGateway(pki, "--redis", redis.url)) as secure:
        secure.load({"node_id": "web1", "attribute": {"a": 1}})
        puppet = PuppetWithModule(tmp_path, secure.url)
        puppet.configure(url=secure.url, token_file=token)
        assert "certificate verify failed" in puppet.apply("web1", "").stdout
        for proof in ({"token_file": token}, pki.issue("web1")._asdict()):
            puppet.configure(**{"url": secure.url, "ca": pki.ca, **proof})
            result = puppet.apply("web1", 'notice("a is $a")')
            assert ("a is 1" in result.stdout, "cached" in result.stdout) == (True, False)


def test_install_replaces_its_own_copy_and_nothing_else(gateway, tmp_path):
    def install():
        return gateway.run("kvclass", "puppet", "install", tmp_path)

    assert install().returncode == 0
    outdated = tmp_path / "kvclass/lib/puppet_x/kvclass/outdated.rb"
    outdated.touch()
    assert (install().returncode, outdated.exists()) == (0, False)
    assert json.loads((tmp_path / "kvclass/metadata.json").read_text())["name"]
    theirs = tmp_path / "kvclass/init.pp"
    theirs.touch()
    refused = install()
    assert (refused.returncode, theirs.exists()) == (1, True)
    assert "something other than this module" in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["kvclass"]
