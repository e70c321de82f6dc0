"""No container runs here: the files' own commands do, on loopback and private addresses."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

from tests.checks import problem
from tests.support import BIN, ROOT, Gateway, RedisServer, require_found, require_program

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
REDIS, GATEWAY = COMPOSE["services"]["redis"], COMPOSE["services"]["gateway"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def is_healthy(command, **env):
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", **env}
    return subprocess.run(command, env=env, capture_output=True).returncode == 0


def test_only_the_gateway_is_published_and_nothing_runs_as_root():
    assert "ports" not in REDIS
    assert all(COMPOSE["networks"][name]["internal"] for name in REDIS["networks"])
    assert set(REDIS["networks"]) < set(GATEWAY["networks"])
    assert [port.split(":")[0] for port in GATEWAY["ports"]] == ["127.0.0.1"]
    assert REDIS["volumes"] == ["redis-data:/data"]
    assert "redis-data" in COMPOSE["volumes"]
    assert REDIS["user"] == "redis"
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.MULTILINE)


def test_the_image_is_given_every_file_that_it_copies():
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    sources = {name for line in copied for name in line.split()}
    allowed = re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sources == set(allowed)
    assert all((ROOT / name).exists() for name in sources)


def test_the_commands_and_health_checks_work():
    require_program("redis-cli")
    assert REDIS["command"][0] == "redis-server"
    assert GATEWAY["command"][:2] == ["kvclass", "serve"]
    options = [word.replace("0.0.0.0", "127.0.0.1") for word in GATEWAY["command"][2:]]
    gateway_check = GATEWAY["healthcheck"]["test"][1:]
    assert gateway_check == json.loads(re.search(r"HEALTHCHECK[^[]+(.+)", DOCKERFILE)[1])

    with closing(RedisServer(*REDIS["command"][1:])) as server:
        program, *arguments = REDIS["healthcheck"]["test"][1:]
        redis_check = [program, "-s", server.socket, *arguments]
        env = {
            name: value.replace("redis://redis:6379", server.url)
            for name, value in GATEWAY["environment"].items()
        }
        assert env["KVCLASS_REDIS"] == server.url
        assert env["KVCLASS_ADMIN_TOKEN"] == "${KVCLASS_ADMIN_TOKEN:-}"
        token = env["KVCLASS_ADMIN_TOKEN"] = "chosen-by-the-operator"
        with closing(Gateway(*options, env=env)) as gateway:
            assert gateway.get("/node").status == 401
            gateway.headers = {"Authorization": f"Bearer {token}"}
            gateway.load({"node_id": "web1", "class": ["nginx"]})
            assert is_healthy(redis_check)
            assert is_healthy(gateway_check, KVCLASS_LISTEN_PORT=str(gateway.port))
            assert "appendfsync" not in gateway.log.read_text()
        assert not is_healthy(gateway_check, KVCLASS_LISTEN_PORT=str(gateway.port))

        server.kill()
        assert not is_healthy(redis_check)
        server.start()
        assert server.client.smembers("{kvclass}:members:nginx") == {"web1"}


class Contained(Gateway):
    """In a mount namespace of its own, where all is read-only but /dev/shm."""

    def command(self):
        script = [
            "findmnt -rno TARGET | while read -r at; do mount -o remount,bind,ro $at; done",
            "mount -t tmpfs -o size=64k none /dev/shm",
            'for at in /tmp /var/tmp "$PWD"; do [ ! -w "$at" ] || exit 9; done',
            'exec "$@"',
        ]
        return ["unshare", "-rm", "sh", "-c", "\n".join(script), "sh", *super().command()]


@pytest.mark.skipif(sys.platform != "linux", reason="needs mount namespaces")
def test_workers_and_a_restore_need_no_writable_root(redis_server):
    assert GATEWAY["read_only"] and GATEWAY["tmpfs"] == ["/tmp"]
    if subprocess.run([require_program("unshare"), "-rm", "true"]).returncode:
        require_found("a mount namespace", None)
    # Every container has /dev/shm. Compose's /tmp is left out, as it would hide the test's files.
    with closing(Contained("--redis", redis_server.url, "--workers", 2)) as gateway:
        gateway.load({"node_id": "web1", "class": ["nginx"]})
        backup = gateway.get("/backup").body
        gateway.delete("/node/web1").ok()
        gateway.post("/restore", raw=backup, force="true").ok()
        assert gateway.get("/node/web1").ok()["class"] == ["nginx"]
        problem(gateway.post("/restore", raw=bytes(100_000), force="true"), 413, "TMPDIR")
