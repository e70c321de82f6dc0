"""kvclass-enc and the files that Puppet Server keeps, against a real gateway."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime

import pytest
import yaml

from kvclass.host import enc, puppet_server
from kvclass.host.certificate import read_certificate
from kvclass.host.failures import Refused
from tests.support import require_program

PUPPET = "1.3.6.1.4.1.34380.1"
ROLE_DB = {f"{PUPPET}.1.13": "ASN1:UTF8String:db"}


class Server:
    def __init__(self, folder, gateway):
        self.folder, self.gateway = folder, gateway
        self.options = ["--vardir", folder, "--cadir", folder, "--cache-dir", folder / "cache"]

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def cache(self, family, kind="json", age=0, stamped=None, name="web1", **more):
        """`age` is by the server's clock, and `stamped` by the host's."""
        now = time.time()
        stamp = datetime.fromtimestamp(now - (age if stamped is None else stamped), UTC)
        file = {"name": name, "values": {"os": {"family": family}, **more}}
        if kind == "json":
            path = self.path(f"server_data/facts/{name}.json")
            path.write_text(json.dumps({**file, "timestamp": f"{stamp:%FT%T.%f}000+00:00"}))
        else:
            path = self.path(f"yaml/facts/{name}.yaml")
            head = f"--- !ruby/object:Puppet::Node::Facts\ntimestamp: {stamp:%F %T.%f}000 +00:00\n"
            path.write_text(head + yaml.safe_dump(file))
        os.utime(path, (now - age, now - age))
        return path

    def sign(self, extensions, name="web1"):
        path = self.path(f"signed/{name}.pem")
        command = [require_program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes"]
        command += ["-keyout", self.folder / "key", "-out", path, "-subj", f"/O=x/CN={name}"]
        command += [word for pair in extensions.items() for word in ("-addext", "=".join(pair))]
        subprocess.run(command, capture_output=True, check=True)
        return path

    def run(self, name="web1", *options):
        return self.gateway.run("kvclass-enc", *self.options, *options, "--", name)

    def classes(self, name="web1"):
        done = self.run(name)
        assert done.returncode == 0, done.stderr
        return sorted(yaml.safe_load(done.stdout)["classes"])

    def assert_refuses(self, reason, name="web1"):
        done = self.run(name)
        assert (done.returncode, done.stdout) == (1, "")
        assert reason in done.stderr

    def stored(self):
        return self.gateway.get("/node/web1/facts", view="full").ok()


@pytest.fixture
def puppet(gateway, tmp_path):
    rules = {
        "apt": "fact.os.family:Debian",
        "yum": "fact.os.family:RedHat",
        "db": "trusted.extensions.pp_role:db",
    }
    groups = [{"node_id": name, "class": [name], "match": rule} for name, rule in rules.items()]
    groups.append({"node_id": "default", "class": ["none"]})
    gateway.load(*({"kind": "group", **group} for group in groups))
    return Server(tmp_path, gateway)


def test_the_newer_of_the_two_caches_is_sent_and_no_file_sends_nothing(puppet):
    assert puppet.classes() == ["none"]
    assert puppet.gateway.get("/node/web1").status == 404
    older = puppet.cache("Debian", "json", age=30)
    assert puppet.classes() == ["apt"]
    newer = puppet.cache("RedHat", "yaml", age=20)
    assert puppet.classes() == ["yum"]
    puppet.cache("Debian", "json", age=10)
    assert puppet.classes() == ["apt"]
    older.unlink()
    newer.unlink()
    assert puppet.classes() == ["apt"]


@pytest.mark.parametrize("kind", ["json", "yaml"])
@pytest.mark.parametrize(("age", "stamped"), [(600, 600), (600, -86_400)])
def test_an_older_file_replaces_nothing(puppet, kind, age, stamped):
    puppet.cache("Debian", kind, age=60)
    assert puppet.classes() == ["apt"]
    puppet.cache("RedHat", kind, age, stamped)
    assert puppet.classes() == ["apt"]
    assert puppet.stored()["fact"] == {"os": {"family": "Debian"}}


def test_clocks_that_ran_ahead_hold_nothing_back(puppet):
    puppet.cache("Debian", age=-86_400)
    assert puppet.classes() == ["apt"]
    puppet.cache("RedHat")
    assert puppet.classes() == ["yum"]


def test_a_host_whose_clock_is_set_back_gets_its_new_facts(puppet):
    puppet.cache("Debian", age=60)
    assert puppet.classes() == ["apt"]
    puppet.cache("RedHat", stamped=86_400)
    assert puppet.classes() == ["yum"]


def test_a_compiler_without_the_certificate_fails_where_it_matters(puppet, monkeypatch):
    monkeypatch.setattr(puppet_server, "VARDIRS", (str(puppet.folder),))
    monkeypatch.setattr(puppet_server, "CADIRS", ())
    gateway = puppet.gateway

    def classes():
        options = ["--url", gateway.url, "--cache-dir", str(puppet.folder / "cache"), "web1"]
        return sorted(yaml.safe_load(enc._answer(options, []))["classes"])

    puppet.cache("Debian")
    with pytest.raises(Refused, match=r"409.*certificate of web1.* in db;.*--cadir"):
        classes()
    assert gateway.get("/node/web1").status == 404
    gateway.patch("/node/db", {"match": "trusted.extensions.pp_role:db name:db*"}).ok()
    assert classes() == ["apt"]
    gateway.patch("/node/db", {"match": "trusted.extensions.pp_role:db"}).ok()
    puppet.sign(ROLE_DB)
    assert puppet.classes() == classes() == ["apt", "db"]


def test_the_same_file_again_is_no_sign_of_life(puppet):
    puppet.cache("Debian", age=60)
    puppet.classes()
    before = puppet.stored()
    assert (puppet.classes(), puppet.stored()) == (["apt"], before)


def test_trusted_facts_come_from_the_certificate_alone(puppet):
    puppet.cache("Debian", trusted={"extensions": {"pp_role": "db"}})
    assert (puppet.classes(), puppet.stored()["trusted"]) == (["apt"], {})
    assert "no trusted facts of web1" in puppet.run().stderr
    others = {
        f"{PUPPET}.1.4": "ASN1:UTF8String:hush",
        f"{PUPPET}.1.26": "DER:" + b"\x0c\x08".hex() + '"\\é\n&+%'.encode().hex(),
        f"{PUPPET}.2.1.300": "DER:" + b"bare text".hex(),
        f"{PUPPET}.3.13": "critical,ASN1:IA5String:" + "x" * 300,
    }
    puppet.sign(ROLE_DB | others)
    assert puppet.classes() == ["apt", "db"]
    assert puppet.run().stderr == ""
    extensions = {"pp_role": "db", "pp_owner": '"\\é\n&+%', "pp_auth_role": "x" * 300}
    assert puppet.stored()["trusted"] == {
        "authenticated": "remote",
        "certname": "web1",
        "hostname": "web1",
        "domain": None,
        "extensions": {**extensions, f"{PUPPET}.2.1.300": "bare text"},
    }
    puppet.sign({})
    assert puppet.classes() == ["apt"]


def test_a_certificate_counts_before_any_facts_and_erases_none(puppet):
    puppet.sign(ROLE_DB)
    assert puppet.classes() == ["db"]
    puppet.gateway.put("/node/web1/facts", {"os": {"family": "Debian"}}).ok()
    assert puppet.classes() == ["apt", "db"]


@pytest.mark.parametrize(
    "content", [b"", b'{"name": "web1", "values": {"a"', b"name: web1", b'{"fact": {"a": 1}}']
)
def test_a_broken_fact_file_gives_no_classification(puppet, content):
    path = puppet.cache("Debian")
    assert puppet.classes() == ["apt"]
    path.write_bytes(content)
    puppet.assert_refuses("cannot read")


def test_other_files_that_cannot_be_used(puppet):
    path = puppet.cache("Debian")
    path.write_bytes(b" " * 9_000_000 + b"{}")
    puppet.assert_refuses("413")
    path.unlink()
    os.mkfifo(path)
    puppet.assert_refuses("not a regular file")
    path.unlink()
    path.symlink_to(path)
    puppet.assert_refuses("symbolic links")
    path.unlink()
    certificate = puppet.sign(ROLE_DB, "db1").rename(puppet.path("signed/web1.pem"))
    puppet.assert_refuses("the certificate of db1")
    certificate.write_bytes(certificate.read_bytes()[:200])
    puppet.assert_refuses("not a whole PEM certificate")
    done = puppet.run("web1", "--vardir", puppet.folder / "mistyped")
    assert (done.returncode, done.stdout) == (2, "")


def test_no_cut_certificate_is_half_read(puppet):
    head, *lines, foot = puppet.sign(ROLE_DB).read_bytes().splitlines()
    encoded = b"".join(lines)
    for length in range(0, len(encoded) - 4, 4):
        with pytest.raises(ValueError, match="not a whole"):
            read_certificate(head + encoded[:length] + foot)


def test_a_name_leads_to_no_other_hosts_files(puppet):
    puppet.cache("Debian")
    puppet.sign(ROLE_DB)
    folders = [str(puppet.folder)]
    for name in ("../facts/web1", "../signed/web1", "./web1", "web*", "..", "x" * 253, "{0}"):
        assert puppet_server.cached_facts(folders, name) is None
        assert puppet_server.trusted_facts(folders, name) is None
    puppet.sign({}, "web1.")
    puppet.assert_refuses("would pass for web1", "web1.")


def test_a_caller_that_may_not_send_them_gets_no_answer_without_them(start_gateway, tmp_path):
    gateway = start_gateway()
    rules = {"apt": "fact.os.family:Debian", "db": "trusted.extensions.pp_role:db"}
    groups = [{"node_id": name, "kind": "group", "match": rule} for name, rule in rules.items()]
    gateway.load({"node_id": "web1"}, *groups)
    for name, scope in (("admin", "admin"), ("reader", "read"), ("host", "host:web1")):
        token = gateway.post("/token", {"name": name, "scope": scope}).ok()["token"]
        (tmp_path / name).write_text(token)
        gateway.headers = gateway.headers or {"Authorization": f"Bearer {token}"}
    puppet = Server(tmp_path, gateway)

    def statuses():
        files = (tmp_path / name for name in ("reader", "host", "admin"))
        return [puppet.run("web1", "--token-file", file).returncode for file in files]

    assert statuses() == [0, 0, 0]
    puppet.cache("Debian")
    assert statuses() == [1, 0, 0]
    puppet.sign(ROLE_DB)
    assert statuses() == [1, 1, 0]
