"""The node terminus falls back as kvclass-enc does. Both meet the same replies, in turn."""

import json
import os
import socket
import subprocess
import time

import pytest

from tests.consumers.puppet_module import install
from tests.support import require_program, wait_until

# One Puppet process, which classifies the host that each line names.
DRIVER = """
    require 'puppet'
    Puppet.initialize_settings(ARGV)
    defaults = Puppet::Settings.app_defaults_for_run_mode(Puppet.run_mode)
    Puppet.settings.initialize_app_defaults(defaults)
    Puppet.push_context(Puppet.base_context(Puppet.settings))
    Puppet.push_context(current_environment: Puppet.lookup(:environments).get!(:production))
    $stdout.sync = true
    $stdin.each_line(chomp: true) do |name|
      facts = Puppet::Node::Facts.new(name, 'odd' => "\\xFF".b, 'nan' => Float::NAN)
      trusted = Puppet::Context::TrustedInformation.new('remote', name, {})
      node = Puppet.override(trusted_information: trusted) do
        Puppet::Node.indirection.find(name, facts: facts)
      end
      puts JSON.generate(classes: node.classes.keys)
    rescue Puppet::Error => e
      puts JSON.generate(error: e.message)
    end
"""
RETIRED = b'{"type": "urn:kvclass:problem:retired", "detail": "web1 is retired"}'
NOT_FOUND = b'{"type": "urn:kvclass:problem:not-found", "detail": "no such node"}'
GOOD = b'{"classes": {"ntp": {}}, "parameters": {}, "hiera": {}}'
AWAY = (b"", 503, "Retry-After: 1")


def of(store, body=GOOD, status=200):
    return body, status, f"X-Kvclass-Store: {store}"


@pytest.fixture(scope="module")
def _puppet(tmp_path_factory):
    require_program("puppet")
    folder = tmp_path_factory.mktemp("puppet")
    install(folder)
    (folder / "code/environments/production").mkdir(parents=True)
    command = [require_program("ruby"), "-e", DRIVER, "--", "--node_terminus", "kvclass"]
    command += ["--confdir", folder, "--vardir", folder / "var", "--codedir", folder / "code"]
    command += ["--signeddir", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        yield folder, process


@pytest.fixture
def find(_puppet, server, tmp_path):
    folder, process = _puppet
    finish = server.finish_request

    def finish_whole_request(connection, address):
        """Ruby sends the body apart from the head, and the server reads only once."""

        def has_come():
            head, end, body = connection.recv(65_536, socket.MSG_PEEK).partition(b"\r\n\r\n")
            return end and (body or head.startswith(b"GET"))

        wait_until(has_come, "a request")
        finish(connection, address)

    server.finish_request = finish_whole_request

    def find_node(name="web1", **settings):
        usual = {"url": server.url, "cache_dir": str(tmp_path / "module")}
        (folder / "kvclass.yaml").write_text(json.dumps(usual | settings))
        print(name, file=process.stdin)
        return json.loads(process.stdout.readline())

    return find_node


@pytest.mark.parametrize(
    ("replies", "is_classified"),
    [
        ([AWAY], False),
        ([of("a"), AWAY], True),
        ([of("a"), (b"<html>", 200)], True),
        ([of("a"), (b'{"ok": true}', 200)], True),
        ([of("a"), (b"", 302, "Location: /elsewhere")], False),
        ([of("a"), (b"{}", 403)], False),
        ([of("a"), of("a", b"{}", 409)], False),
        ([of("a"), of("a", b"{}", 409), AWAY], True),
        ([of("a"), of("a", NOT_FOUND, 404), AWAY], False),
        ([of("a"), of("a", RETIRED, 410), AWAY], False),
        ([of("a"), (b"a proxy's", 410), AWAY], True),
        ([of("a"), (b"a proxy's", 404), AWAY], True),
        ([of("a"), of("b; empty", NOT_FOUND, 404), AWAY], True),
        ([of("a"), of("b", NOT_FOUND, 404), AWAY], False),
        ([of("a"), of("b", NOT_FOUND, 404), of("a"), AWAY], True),
        ([(GOOD,), of("b", NOT_FOUND, 404), AWAY], False),
        ([(GOOD,), of("b; empty", NOT_FOUND, 404), AWAY], True),
    ],
)
def test_both_use_the_last_answer_or_neither(server, run, find, replies, is_classified):
    for reply in replies:
        server.answer(*reply)
        by_program, by_terminus = run("web1").returncode == 0, find()
        assert (by_terminus == {"classes": ["ntp"]}) == by_program, by_terminus
    assert by_program == is_classified


def test_silence_and_half_a_reply_are_outages(server, find):
    name = "Web/" + "é" * 100
    server.answer(*of("a"))
    find(name)
    server.reply = server.reply[:-5]
    assert find(name.replace("W", "w") + ".") == {"classes": ["ntp"]}
    server.reply, start = None, time.monotonic()
    assert "no answer in 0.2 s; no answer for db1 is cached" in find("db1", timeout=0.2)["error"]
    assert (time.monotonic() - start < 5, len(server.requests)) == (True, 3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.chmod(0o620), "only its owner can change"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "is damaged"),
        (lambda file: file.symlink_to(file.rename(file.with_name("x"))), "only its owner"),
        (lambda file: os.chown(file, 1, 1), "belongs to another user"),
        (lambda file: os.chown(file.parent, 1, 1), "belongs to another user"),
    ],
)
def test_a_copy_is_private_and_is_not_used_once_spoiled(server, find, tmp_path, spoil, cause):
    if "user" in cause and os.geteuid():
        pytest.skip("only root can give a file away")
    server.answer(*of("a"))
    find()
    file = tmp_path / "module/puppet+web1"
    assert [path.stat().st_mode & 0o777 for path in (file, file.parent)] == [0o600, 0o700]
    spoil(file)
    server.answer(*AWAY)
    assert cause in find()["error"]


def test_a_certname_cannot_pass_for_another(server, find, _puppet):
    (_puppet[0] / "db7.pem").touch()
    server.answer(*of("a"))
    assert "would pass for db7" in find("db7.")["error"]
    assert find("db7") == {"classes": ["ntp"]}


def test_a_cache_that_cannot_be_written_fails_no_lookup(server, find, tmp_path):
    (tmp_path / "module").touch()
    server.answer(*of("a"))
    assert find() == {"classes": ["ntp"]}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tokenfile": "x"}, "unknown setting 'tokenfile'"),
        ({"timeout": 0}, "timeout must be seconds"),
        ({"url": "127.0.0.1:8150"}, "url must look like"),
        ({"token_file": "missing"}, "cannot read token_file"),
        ({"ca": "ca.pem"}, "need a url that starts with https://"),
    ],
)
def test_a_wrong_setting_is_named_and_is_no_outage(server, find, settings, cause):
    server.answer(*of("a"))
    find()
    assert cause in find(**settings)["error"]
