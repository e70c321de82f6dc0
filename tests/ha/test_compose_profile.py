"""No container runs here: the profile's commands do, with loopback ports for its addresses."""

import os
import re
import subprocess

import redis

from chaos.ports import free_port
from tests.ha.support import WEB1, looking_up
from tests.support import Gateway, require_program, wait_until
from tests.test_compose import COMPOSE, is_healthy

PROFILE = {name: one for name, one in COMPOSE["services"].items() if one.get("profiles") == ["ha"]}
SERVERS = {name: one for name, one in PROFILE.items() if "image" in one}
GATEWAYS = [one for one in PROFILE.values() if "build" in one]
TOKEN = "chosen-by-the-operator"


def address_of(service):
    return service["networks"]["ha-store"]["ipv4_address"]


def on_loopback(environment, ports):
    def local(found):
        return f"127.0.0.1{found[2]}{ports[found[1]]}"

    return {
        name: re.sub(r"(172[.\d]+)([ :])2?6379", local, text) for name, text in environment.items()
    }


class Container:
    def __init__(self, service, folder, ports):
        self.service, self.folder, self.port = service, folder, ports[address_of(service)]
        self.env = {**os.environ, **on_loopback(service["environment"], ports)}
        self.env["SETTINGS"] += f"bind 127.0.0.1\nport {self.port}\n"
        self.env["SETTINGS"] = self.env["SETTINGS"].replace("kvclass 5000", "kvclass 1000")
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True)
        folder.mkdir()
        self.start()

    def start(self):
        command = [word.replace("$$", "$") for word in self.service["command"]]
        self.process = subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL
        )

    def is_healthy(self):
        _, program, *words = self.service["healthcheck"]["test"]
        words = [word for word in words if word not in ("-p", "26379")]
        return is_healthy([program, "-p", str(self.port), *words])

    def close(self):
        self.process.kill()
        self.process.wait()


def test_only_the_gateways_are_published_and_each_server_has_its_own_volume():
    assert (len(SERVERS), len(GATEWAYS)) == (5, 2)
    assert COMPOSE["networks"]["ha-store"]["internal"]
    assert len(set(map(address_of, SERVERS.values()))) == 5
    for name, server in SERVERS.items():
        assert "ports" not in server
        assert (server["user"], server["volumes"]) == ("redis", [f"{name}:/data"])
        assert name in COMPOSE["volumes"]
    published = [port for gateway in GATEWAYS for port in gateway["ports"]]
    assert published == ["127.0.0.1:8151:8150", "127.0.0.1:8152:8150"]


def test_the_profile_survives_the_loss_of_its_primary(running, tmp_path):
    require_program("redis-cli")
    ports = {address_of(server): free_port() for server in SERVERS.values()}

    def start(*names):
        started = [running(Container(SERVERS[name], tmp_path / name, ports)) for name in names]
        wait_until(lambda: all(one.is_healthy() for one in started), "health checks")
        return started

    old, new = start("redis-1", "redis-2")
    wait_until(lambda: old.client.info()["connected_slaves"], "the replica")
    start("sentinel-1", "sentinel-2", "sentinel-3")
    gateways = []
    for service in GATEWAYS:
        options = [word.replace("0.0.0.0", "127.0.0.1") for word in service["command"][2:]]
        env = {**on_loopback(service["environment"], ports), "KVCLASS_ADMIN_TOKEN": TOKEN}
        gateways.append(running(Gateway(*options, env=env)))
        gateways[-1].headers = {"Authorization": f"Bearer {TOKEN}"}
    first, second = gateways
    first.load(WEB1)
    assert "nginx" in second.get("/enc/web1").text
    assert "appendfsync" not in first.log.read_text()

    with looking_up(second):
        old.close()
        wait_until(lambda: new.client.info()["role"] == "master", "a failover")
        wait_until(
            lambda: first.put("/class/ntp/member/web1").json()["code"] == "outcome-unknown",
            "a shortfall",
        )
    assert "ntp" in second.get("/enc/web1").text
    new.close()
    new.start()
    wait_until(new.is_healthy, "a restart")
    assert new.client.info()["role"] == "master"
