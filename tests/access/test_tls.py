import json
import re
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives import serialization

from kvclass.access.revocations import Revocations
from kvclass.client import Client, Unreachable
from kvclass.errors import KvclassError
from kvclass.web.certificates import Certificates
from kvclass.web.config import TlsConfig
from tests.consumers.agents import Puppet
from tests.server.support import refusal
from tests.support import RedisServer, wait_until
from tests.tls import ADMIN_TOKEN, Pki, TlsGateway

GRANTS = ["--cert-scope", "Puppet*.example.com=enc", "--cert-scope", "jane doe=read, class:app::*"]
FLEET = [{"node_id": name, "class": ["ntp"], "attribute": {"rack": 7}} for name in ("web1", "web2")]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture(scope="module")
def secure(pki):
    with (
        closing(RedisServer()) as server,
        closing(TlsGateway(pki, "--redis", server.url, "--workers", 2, *GRANTS)) as gateway,
    ):
        gateway.load(*FLEET)
        yield gateway


@pytest.fixture(autouse=True)
def _own_folders(monkeypatch, tmp_path):
    monkeypatch.setenv("KVCLASS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("KVCLASS_STATE_DIR", str(tmp_path / "state"))


def ask(connection, path="/whoami"):
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, json.load(response)


def test_a_certificate_is_optional_but_a_credential_is_not(secure):
    assert secure.get("/whoami").ok()["name"] == "admin"
    assert secure.holding(None).get("/enc/web1").status == 401
    assert f"listening on {secure.url}" in secure.log.read_text()
    assert ADMIN_TOKEN not in secure.log.read_text()


@pytest.mark.parametrize(
    ("name", "scopes"),
    [
        ("WEB1", ["host:web1"]),
        ("puppet2.example.com", ["host:puppet2.example.com", "enc"]),
        ("puppet2.example.com.au", ["host:puppet2.example.com.au"]),
        ("Jane Doe", ["read", "class:app::*"]),
        ("*.example.com", []),
        (None, ["host:other-name.example.com"]),
    ],
)
def test_the_name_decides_the_scopes(secure, pki, name, scopes):
    assert secure.holding(pki.issue(name)).get("/whoami").ok()["scope"] == scopes


def test_a_host_reads_only_itself_whatever_its_alternative_names(secure, pki):
    web1 = secure.holding(pki.issue("web1", "web2", "puppet.example.com"))
    assert [web1.get(f"/enc/{name}").status for name in ("web1", "web2")] == [200, 403]
    assert secure.holding(pki.issue(None, "web1", "web2")).get("/enc/web1").status == 401


def test_a_token_is_used_instead_of_the_certificate(secure, pki):
    web1 = secure.holding(pki.issue("web1"))
    assert web1.get("/whoami", headers=secure.headers).ok()["name"] == "admin"
    assert web1.get("/whoami", headers={"Authorization": "Bearer wrong"}).status == 401


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_1_2_is_the_oldest(secure, pki):
    web1 = secure.holding(pki.issue("web1"))
    web1.context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert web1.get("/whoami").ok()["name"] == "cert:web1"
    web1.context.set_ciphers("DEFAULT:@SECLEVEL=0")
    web1.context.minimum_version = web1.context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises((ssl.SSLError, ConnectionError)):
        web1.get("/healthz")


def test_a_revocation_reaches_kept_connections_and_watches(secure, pki):
    identity = pki.issue("web1")
    web1 = secure.holding(identity)
    assert secure.run("kvclass-enc", *identity.options, "web1").returncode == 0
    with closing(web1.connect()) as kept, closing(web1.connect()) as watching:
        assert ask(kept)[0] == 200
        watching.request("GET", "/watch?node=web1")
        stream = watching.getresponse()
        assert stream.status == 200
        loaded = secure.log.read_text().count("changed CRL")

        pki.revoke(identity.cert)

        wait_until(lambda: secure.log.read_text().count("changed CRL") == loaded + 2, "workers")
        status, problem = ask(kept)
        assert (status, problem["detail"]) == (401, "the client certificate has been revoked")
        watching.sock.settimeout(5)
        stream.read()  # Times out unless the stream has ended.
    result = secure.run("kvclass-enc", *identity.options, "web1")
    assert (result.returncode, result.stdout) == (1, "")  # Not even from its cache.
    assert "has been revoked" in result.stderr

    pki.crl.write_bytes(pki.crl.read_bytes()[:-40])
    wait_until(lambda: secure.log.read_text().count("last good CRL") >= 2, "the complaints")
    assert web1.get("/whoami").status == 401
    assert secure.holding(pki.issue("web1")).get("/whoami").status == 200
    pki.revoke()


def test_a_certificate_expires_on_a_kept_connection(secure, pki):
    end = datetime.now(UTC) + timedelta(seconds=3)
    with closing(secure.holding(pki.issue("web1", not_after=end)).connect()) as kept:
        assert ask(kept)[0] == 200
        time.sleep(max(0, end.timestamp() - time.time()))
        assert ask(kept)[1]["detail"] == "the client certificate has expired"


def test_the_whole_chain_is_checked(tmp_path):
    pki = Pki(tmp_path)
    der = ssl.PEM_cert_to_DER_cert(pki.issue("web1").cert.read_text())
    assert Revocations(pki.ca, pki.crl).objection_to(der) is None
    pki.crl.write_bytes(pki.list_of(pki.signer, days=-1).replace(b"\n", b"\r\n"))
    overdue = Revocations(pki.ca, pki.crl)
    assert overdue.is_overdue and overdue.objection_to(der) is None
    pki.crl.write_bytes(pki.list_of(pki.root))
    assert "has no list" in Revocations(pki.ca, pki.crl).objection_to(der)
    pki.revoke(pki.ca)
    assert "CA that has been revoked" in Revocations(pki.ca, pki.crl).objection_to(der)


def test_bad_files_are_named(tmp_path):
    pki, other = Pki(tmp_path / "ours"), Pki(tmp_path / "other")
    locked, damaged = tmp_path / "locked.key", tmp_path / "damaged.pem"
    key = serialization.load_pem_private_key(pki.server.key.read_bytes(), None)
    lock = serialization.BestAvailableEncryption(b"phrase")
    locked.write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    )
    damaged.write_text(re.sub(r"\n\w", "\n", pki.ca.read_text()))
    good = {**pki.server._asdict(), "crl": pki.crl}
    for name, path, reason in [
        ("cert", tmp_path / "missing", "cannot read the certificate file"),
        ("cert", pki.server.key, "holds no CERTIFICATE"),
        ("cert", damaged, "cannot use the certificate"),
        ("key", other.server.key, "does not belong"),
        ("key", pki.server.cert, "holds no PRIVATE KEY"),
        ("key", locked, "has a passphrase"),
        ("ca", pki.crl, "holds no CERTIFICATE"),
        ("ca", damaged, "damaged certificate"),
        ("crl", pki.ca, "holds no X509 CRL"),
        ("crl", other.crl, "is not signed by a CA"),
    ]:
        with pytest.raises(KvclassError, match=reason) as caught:
            Certificates(TlsConfig(**{k: str(v) for k, v in {**good, name: path}.items()}))
        assert str(path) in caught.value.detail
    options = [*pki.serve_options, "--tls-key", other.server.key, "--data", tmp_path / "data"]
    assert "does not belong" in refusal(*options)
    assert not (tmp_path / "data").exists()


def test_files_may_be_joined_and_come_from_windows(secure, pki, tmp_path):
    identity = pki.issue("web1")
    ca, both = tmp_path / "ca.pem", tmp_path / "both.pem"
    for path, parts in ((ca, [pki.ca]), (both, [identity.cert, identity.key])):
        path.write_text("\ufeff" + "".join(part.read_text() for part in parts), newline="\r\n")
    with Client(secure.url, ca=ca, cert=both) as client:
        assert "ntp" in client.node("web1")["class"]


def test_every_program_takes_the_files_by_flag_and_by_variable(secure, pki, tmp_path):
    server, web1 = pki.issue("puppet.example.com"), pki.issue("web1")
    facts = tmp_path / "facts.json"
    facts.write_text('{"kernel": "Linux"}')
    for identity, program, *arguments in [
        (web1, "kvclass-enc", "web1"),
        (web1, "kvclass-cfengine", "web1"),
        (web1, "kvclass", "agent", "--once", "--name=web1", f"--facts={facts}"),
        (server, "kvclass", "mirror", "--once", tmp_path / "mirror"),
        (pki.issue("Jane Doe"), "kvclass", "node", "show", "web1"),
    ]:
        for result in (
            secure.run(program, *identity.options, *arguments),
            secure.run(program, *arguments, env=identity.env),
        ):
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "command",
    [("kvclass-enc", "web1"), ("kvclass", "mirror", "--once", "m"), ("kvclass", "node", "list")],
)
def test_a_certificate_failure_is_explained(secure, pki, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    other, web1 = Pki(tmp_path / "other"), pki.issue("web1")
    for options, status, reason in [
        ([], 3, "name its CA with --ca"),
        (other.issue("web1")._replace(ca=pki.ca).options, 3, "is not from its CA"),
        (web1._replace(key=other.server.key).options, 2, "does not belong"),
        ([*web1.options, "--url", secure.url.replace("https", "http")], 2, "starts with https://"),
    ]:
        result = secure.run(*command, *options)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert reason in result.stderr


def test_the_wrong_name_and_the_wrong_scheme_are_explained(secure, pki, gateway, monkeypatch):
    with pytest.raises(Unreachable, match="does not speak TLS"):
        Client(gateway.url.replace("http", "https"), ca=pki.ca).node("web1")
    found = socket.getaddrinfo("127.0.0.1", secure.port, type=socket.SOCK_STREAM)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    with pytest.raises(Unreachable, match="not valid for 'elsewhere"):
        Client(f"https://elsewhere.test:{secure.port}", ca=pki.ca).node("web1")


def test_plain_http_ignores_the_variables_and_does_not_import_ssl(gateway, pki):
    gateway.load(*FLEET)
    result = gateway.run(
        "kvclass-enc", "web1", env={**pki.server.env, "PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert result.returncode == 0
    assert "kvclass.host.tls" in result.stderr and not re.search(r"\b_?ssl\b", result.stderr)


def test_the_health_check_finds_a_tls_gateway(secure):
    command = [sys.executable, "-m", "kvclass.server.probe"]
    assert subprocess.run(command, env={"KVCLASS_LISTEN_PORT": str(secure.port)}).returncode == 0


def test_puppet_is_classified_over_mutual_tls(secure, pki, tmp_path):
    options = " ".join(pki.issue("puppet.example.com").options)
    puppet = Puppet(tmp_path, f"{secure.url} {options}")
    assert puppet.evaluate("web2", "$rack", classes="class ntp {}") == 7
