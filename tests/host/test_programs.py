import ast
import os
import socket
import ssl
import subprocess
import time

import pytest

from kvclass.host import cfengine
from kvclass.host.failures import Unreachable
from tests.support import ROOT, require_program

ENC = b"classes:\n  ntp: {}\nparameters: {}\n"
MODULE = b"^context=kvclass\n+ntp\n+kvclass_classified\n"
CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: Chunked\r\n\r\n"


def sized(status, body, missing=0):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body) + missing, body)


def assert_fails(result, status, reason):
    assert (result.returncode, result.stdout) == (status, b"")
    assert reason in result.stderr.decode()
    assert result.stderr.count(b"\n") == 1


def test_prints_the_answer_and_keeps_it_private(server, run, cache_folder):
    server.answer(ENC)
    result = run("web1")
    assert (result.returncode, result.stdout, result.stderr) == (0, ENC, b"")
    assert server.requests[0].startswith("GET /enc/web1 HTTP/1.1\r\n")
    [copy] = cache_folder.iterdir()
    assert (cache_folder.stat().st_mode & 0o777, copy.stat().st_mode & 0o777) == (0o700, 0o600)


def test_chunks_after_an_interim_reply(server, run):
    chunks = b"".join(b"%x;a=b\r\n%s\r\n" % (len(part), part) for part in (ENC[:5], ENC[5:], b""))
    server.reply = b"HTTP/1.1 103 Early Hints\r\n\r\n" + CHUNKED + chunks
    assert run("web1").stdout == ENC


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (sized(503, b'{"detail": "Redis is away"}'), "503: Redis is away"),
        (sized(502, b"<html>Bad gateway</html>"), "502"),
        (sized(200, b"classes: {}\n", missing=9), "cut short"),
        (CHUNKED + b"c\r\nclasses: {}\n\r\n", "cut short"),
        (b"HTTP/1.0 200 OK\r\n\r\nclasses: {}\n", "no length"),
        (sized(200, b"<html>Please sign in</html>"), "not a classification"),
        (sized(200, b"class: [ntp]\nattribute: {}\n"), "not a classification"),
        (sized(200, b""), "not a classification"),
        (sized(200, b"", missing=2**40), "limit"),
        (b"-ERR unknown command\r\n\r\n", "not HTTP"),
        (None, "did not answer in 0.2 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_without_a_whole_answer_the_last_one_serves(server, run, reply, reason):
    options = ["--timeout=0.2"] if reply is None else []
    server.answer(ENC)
    run("web1")
    server.reply = reply
    result = run(*options, "web1")
    assert (result.returncode, result.stdout) == (0, ENC)
    assert reason in result.stderr.decode()
    assert b"cached answer" in result.stderr
    assert_fails(run(*options, "web2"), 3, reason)


def test_the_age_counts_from_the_last_confirmation_under_any_url(server, run, cache_folder):
    server.answer(ENC)
    run("web1")
    [copy] = cache_folder.iterdir()
    os.utime(copy, (0, time.time() - 3.5 * 3600))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = ["--url", f"http://127.0.0.1:{closed.getsockname()[1]}", "WEB1."]
        assert b"3 hours old" in run(*away).stderr
        run("web1")
        assert b"seconds old" in run(*away).stderr


@pytest.mark.parametrize(
    ("status", "code", "kept"),
    [(401, "", True), (302, "", True), (404, "no-route", True), (404, "not-found", False)],
)
def test_a_refusal_is_final(server, run, status, code, kept):
    server.answer(ENC)
    run("web1")
    problem = f'{{"type": "urn:kvclass:problem:{code}", "detail": "no\\n+forged"}}'
    server.answer(problem.encode(), status)
    assert_fails(run("web1"), 1, f"{status}: no +forged")
    server.reply = sized(status, b"", missing=5)
    assert_fails(run("web1"), 1, str(status))
    server.answer(b"", 503)
    assert run("web1").stdout == (ENC if kept else b"")


def test_says_when_the_answer_is_stale(server, run):
    server.answer(ENC, header="X-Kvclass-Stale: true")
    result = run("web1")
    assert (result.returncode, result.stdout) == (0, ENC)
    assert b"stale" in result.stderr


def test_an_unwritable_cache_does_not_fail_the_lookup(server, run, cache_folder):
    cache_folder.write_text("a file is in the way")
    server.answer(ENC)
    result = run("web1")
    assert (result.returncode, result.stdout) == (0, ENC)
    assert b"cannot update the cache" in result.stderr


def test_options_beat_variables(server, run, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    server.answer(ENC)
    run("web1", KVCLASS_TOKEN="from-variable")
    options = ["--token-file", token_file, f"--url={server.url}/kv/", "--cache-dir", tmp_path / "c"]
    run(*options, "--", "-a b/?\r\né", KVCLASS_TOKEN="from-variable")
    assert "\r\nAuthorization: Bearer from-variable\r\n" in server.requests[0]
    assert "\r\nAuthorization: Bearer from-file\r\n" in server.requests[1]
    assert server.requests[1].startswith("GET /kv/enc/-a%20b%2F%3F%0D%0A%C3%A9 HTTP/1.1\r\n")
    assert len(list((tmp_path / "c").iterdir())) == 1


@pytest.mark.parametrize(
    ("arguments", "variables", "reason"),
    [
        ([], {}, "one host name"),
        ([""], {}, "one host name"),
        (["a", "b"], {}, "one host name"),
        (["--ulr", "a"], {}, "'--ulr'"),
        (["a", "--url"], {}, "needs a value"),
        (["a", "--timeout", "nan"], {}, "timeout"),
        (["a", "--token-file", "/nonexistent"], {}, "token file"),
        (["a"], {"KVCLASS_TOKEN": "a\r\nX: y"}, "token"),
        (["a"], {"KVCLASS_URL": "127.0.0.1"}, "must look like"),
        (["a"], {"KVCLASS_URL": "http://127.0.0.1:port"}, "must look like"),
    ],
)
def test_usage(server, run, arguments, variables, reason):
    assert_fails(run(*arguments, **variables), 2, reason)
    assert server.requests == []


def test_https_checks_the_certificate(server, run, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    command = [require_program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    server.answer(ENC)
    url = server.url.replace("http", "https")
    assert_fails(run("web1", KVCLASS_URL=url), 3, "its certificate is not trusted")
    assert run("web1", KVCLASS_URL=url, SSL_CERT_FILE=certificate).stdout == ENC


def test_cfengine_needs_the_last_line_and_keeps_forms_apart(server, run):
    server.answer(MODULE)
    assert run("web1", program="kvclass-cfengine").stdout == MODULE
    server.answer(b"^context=kvclass\n+other\n")
    assert run("web1", program="kvclass-cfengine").stdout == MODULE
    for options in (["--context", "henc"], ["--format", "augments"]):
        assert_fails(run(*options, "web1", program="kvclass-cfengine"), 3, "not a classification")
    assert_fails(run("web1"), 3, "not a classification")


@pytest.mark.parametrize(
    ("host_name", "resolved", "expected"),
    [
        ("web1.example.com", "other.example.com", "web1.example.com"),
        ("web1", "web1.example.com", "web1.example.com"),
        ("web1", "localhost", "web1"),
        ("web1", socket.EAI_NONAME, "web1"),
        ("web1", socket.EAI_AGAIN, None),
    ],
)
def test_the_default_name(monkeypatch, host_name, resolved, expected):
    def resolve(*_, **__):
        if isinstance(resolved, int):
            raise socket.gaierror(resolved, "failed")
        return [(0, 0, 0, resolved, ())]

    monkeypatch.setattr(socket, "gethostname", lambda: host_name)
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    if expected:
        assert cfengine.full_host_name() == expected
    else:
        with pytest.raises(Unreachable):
            cfengine.full_host_name()


@pytest.mark.parametrize(("program", "body"), [("kvclass-enc", ENC), ("kvclass-cfengine", MODULE)])
def test_a_lookup_imports_nothing_slow(server, run, program, body):
    server.answer(body)
    result = run("web1", program=program, PYTHONPROFILEIMPORTTIME="1")
    modules = [line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()]
    ours = modules[modules.index("kvclass") :]
    assert result.stdout == body
    assert not {"argparse", "typing", "json", "ssl", "http", "urllib", "hashlib"} & set(ours)
    assert all(name.startswith("kvclass.host") for name in ours if name.startswith("kvclass."))


def test_the_source_is_python_3_8():
    sources = list((ROOT / "kvclass/host").glob("*.py"))
    assert sources
    for source in sources:
        ast.parse(source.read_text(), source.name, feature_version=(3, 8))
