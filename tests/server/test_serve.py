import resource
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from chaos.ports import free_port
from kvclass.cli.main import main
from tests.server.support import WEB, children, classes_of, refusal
from tests.support import BIN, RedisServer, wait_until

PASSWORD = "correct-horse"


def log_once_ready(gateway):
    wait_until(lambda: f"listening on {gateway.url}" in gateway.log.read_text(), "the address")
    return gateway.log.read_text()


def test_memory_answers_a_lookup_without_redis(serve, tmp_path):
    gateway = serve("--memory", env={"PATH": str(tmp_path)})
    gateway.load({"node_id": "base", "kind": "group", "class": ["ntp"]}, {**WEB, "parent": "base"})
    assert sorted(classes_of(gateway)) == ["nginx", "ntp"]
    assert "nothing is kept" in log_once_ready(gateway)
    assert not children(gateway)
    gateway.stop()
    assert gateway.process.returncode == 0


def test_an_evicting_redis_is_refused_and_left_alone():
    with closing(RedisServer("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")) as server:
        assert "allkeys-lru" in refusal("--redis", server.url)
        assert server.contents() == {}


def test_settings_come_from_the_environment_and_no_password_is_shown(serve, redis_server):
    redis_server.client.config_set("requirepass", PASSWORD)
    env = {
        "KVCLASS_REDIS": f"unix://:{PASSWORD}@{redis_server.socket}",
        "KVCLASS_NAMESPACE": "staging",
        "KVCLASS_WORKERS": "2",
    }
    gateway = serve(env=env)
    gateway.load(WEB)
    assert redis_server.client.smembers("{staging}:members:nginx") == {WEB["node_id"]}

    pids = ",".join(map(str, children(gateway)))
    command_lines = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", pids], text=True)
    assert command_lines.count("kvclass.server.worker") == 2
    assert PASSWORD not in command_lines + log_once_ready(gateway)

    message = refusal("--redis", f"{redis_server.url}?password=wrong-horse", status=3)
    assert "invalid username-password" in message and "wrong-horse" not in message


def test_a_start_that_waits_for_redis_can_be_stopped(folder):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(folder))
        silent.listen()
        silent.settimeout(30)
        arguments = ["serve", "--port", "0", "--redis", f"unix://{folder}"]
        with subprocess.Popen([BIN / "kvclass", *arguments]) as process:
            try:
                connection, _ = silent.accept()
            finally:
                process.terminate()
            with connection:
                assert process.wait(30) == 0


def test_the_open_files_limit_is_raised():
    script = """
import resource
from kvclass.server.processes import raise_open_files_limit
resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
raise_open_files_limit()
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""
    soft = int(subprocess.check_output([sys.executable, "-c", script]))
    assert soft >= 10_240 or soft == resource.getrlimit(resource.RLIMIT_NOFILE)[1]


@pytest.fixture
def started(monkeypatch):
    """What the command would have run. Nothing is bound or connected to."""
    calls = []
    monkeypatch.setattr("kvclass.server.run.run", lambda *arguments: calls.append(arguments))
    return calls


def invoke(*options, **env):
    return CliRunner().invoke(main, ["serve", "--port", str(free_port()), *options], env=env)


@pytest.mark.parametrize(
    ("options", "env", "reason"),
    [
        (["--memory", "--workers", "2"], {}, "cannot have several --workers"),
        (["--memory", "--data", "here"], {}, "--data and --memory each name a store"),
        ([], {"KVCLASS_DATA": "a", "KVCLASS_REDIS": "unix:///b"}, "KVCLASS_DATA and KVCLASS_REDIS"),
        (["--data", ""], {}, "--data needs a folder"),
        (["--no-auth"], {"KVCLASS_ADMIN_TOKEN": "horse" * 4}, "cannot go with --no-auth"),
        (["--no-auth", "--tls-ca", "ca.pem"], {}, "cannot go with --no-auth"),
        ([], {"KVCLASS_ADMIN_TOKEN": "horse"}, "16 or more"),
        ([], {"KVCLASS_ADMIN_TOKEN": "horse:" * 4}, "no space or colon"),
        (["--tls-key", "key.pem"], {}, "--tls-key needs --tls-cert"),
        (["--tls-ca", "ca.pem"], {}, "--tls-ca needs --tls-cert"),
        (["--tls-crl", "crl.pem"], {}, "--tls-crl needs --tls-ca"),
        (["--tls-crl", ""], {}, "each need a file"),
        ([], {"KVCLASS_CERT_SCOPES": "puppet=enc"}, "--cert-scope needs --tls-ca"),
        (["--tls-cert=c", "--tls-ca=a", "--cert-scope=puppet"], {}, "must look like NAME=SCOPE"),
        (["--tls-cert=c", "--tls-ca=a", "--cert-scope=puppet=emc"], {}, "'emc' is not a scope"),
        (["--redis", ""], {}, "must look like redis://"),
        (["--redis", "localhost:1"], {}, "must look like redis://"),
        (["--redis", "unix://relative/redis.sock"], {}, "must look like redis://"),
        (["--redis", "redis://localhost:1/two"], {}, "must look like redis://"),
        (["--redis", "redis://:horse/staple@localhost:1"], {}, "percent-encoded"),
        (["--redis", "redis://user:12#horse@localhost:1"], {}, "percent-encoded"),
        (["--redis", "redis://user:12?horse@localhost:1"], {}, "percent-encoded"),
    ],
)
def test_bad_options_start_nothing(started, options, env, reason):
    result = invoke(*options, **env)
    assert result.exit_code != 0 and not started
    assert reason in result.stderr
    assert "horse" not in result.output


@pytest.mark.parametrize(
    ("options", "closed"),
    [
        ([], False),
        (["--host", "::1"], False),
        (["--host", "0.0.0.0"], True),
        (["--host", "::"], True),
        (["--host", "0.0.0.0", "--no-auth"], False),
    ],
)
def test_off_loopback_a_gateway_is_closed_unless_told_otherwise(started, options, closed):
    assert invoke("--memory", *options).exit_code == 0
    assert started[0][0].closed is closed


def test_options_reach_the_gateway_and_win_over_the_environment(started, tmp_path):
    sizes = ["--cache-mb", "3", "--history-mb", "2", "--history-revisions", "7"]
    options = ["--data", str(tmp_path), "--host", "0.0.0.0", "--no-auth", *sizes]
    assert invoke(*options, KVCLASS_REDIS="unix:///elsewhere").exit_code == 0
    ((config, data, endpoint, *_),) = started
    assert (data, endpoint.address[0]) == (tmp_path, "0.0.0.0")
    assert (config.cache_bytes, config.history_bytes) == (3 << 20, 2 << 20)
    assert config.history_revisions == 7
