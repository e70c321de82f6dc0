import os
import subprocess

import pytest

from kvclass.client import Client
from kvclass.host.api import Api
from kvclass.host.cache import Cache
from kvclass.host.failures import Unreachable
from kvclass.host.mirror_copies import Copies
from tests.consumers.agents import Puppet
from tests.support import BIN, wait_until

FLEET = (
    {"node_id": "base", "kind": "group", "attribute": {"site": "ams"}},
    {"node_id": "web1", "parent": "base"},
    {"node_id": "web2", "parent": "base"},
)


def files(folder):
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in folder.glob("enc+*")}


def test_puppet_runs_from_the_mirror_with_the_gateway_stopped(start_gateway, tmp_path):
    gateway = start_gateway()
    gateway.load(*FLEET)
    assert gateway.run("kvclass", "mirror", "--once", tmp_path / "cache").returncode == 0
    gateway.stop()
    assert gateway.run("kvclass", "mirror", "--once", tmp_path / "cache").returncode == 3
    assert Puppet(tmp_path, gateway.url).evaluate("web2", "$site") == "ams"


def test_only_a_fresh_404_removes_a_copy(start_gateway, redis_server, tmp_path):
    gateway = start_gateway()
    gateway.load(*FLEET)
    copies = Copies(Api(gateway.url, "", 10), Cache(str(tmp_path)))
    copies.sync_all()
    kept = {"enc+web1": files(tmp_path)["enc+web1"]}
    gateway.delete("/node/web2").ok()
    assert copies.sync_all() == "full sync: 1 current, 1 gone"
    assert files(tmp_path) == kept
    redis_server.kill()
    Cache(str(tmp_path)).write("enc", "web1", b"classes: {newer: {}}\n")
    Cache(str(tmp_path)).write("enc", "web3", b"classes: {newer: {}}\n")
    before = files(tmp_path)
    for name in ("web1", "web3"):
        with pytest.raises(Unreachable):
            copies.sync({name})
    assert files(tmp_path) == before


def test_it_follows_changes_across_a_restart(start_gateway, tmp_path):
    gateway = start_gateway()
    gateway.load(*FLEET)
    cache = Cache(str(tmp_path))

    def mirrored(name):
        answer = gateway.get(f"/enc/{name}").body
        wait_until(lambda: cache.read("enc", name)[0] == answer, f"the copy of {name}", 10)

    with subprocess.Popen([BIN / "kvclass", "mirror", "--url", gateway.url, tmp_path]) as mirror:
        try:
            mirrored("web2")
            assert "another mirror" in gateway.run("kvclass", "mirror", "--once", tmp_path).stderr
            gateway.load({**FLEET[0], "class": ["ntp"]}, {"node_id": "web3"})
            mirrored("web1")
            mirrored("web3")
            gateway.delete("/node/web2").ok()
            wait_until(lambda: "enc+web2" not in files(tmp_path), "the removal", 10)
            gateway.load({"class_id": "ntp", "puppet": False})
            mirrored("web1")
            gateway.stop()
            gateway.start()
            gateway.load({**FLEET[0], "class": ["chrony"]})
            mirrored("web1")
        finally:
            mirror.terminate()
    assert mirror.returncode == 0


def test_many_lookups_give_only_what_each_would_give_fresh(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(*FLEET)
    asked = {"host": ["web1", "WEB2.", "base", "unknown", ""]}
    assert gateway.post("/enc", asked).ok() == {
        "web1": gateway.get("/enc/web1").text,
        "WEB2.": gateway.get("/enc/web2").text,
    }
    assert gateway.post("/enc", {"host": ["web1"] * 1001}).status == 422
    redis_server.kill()
    assert gateway.post("/enc", asked).status == 503


def test_a_token_that_only_reads_mirrors_the_same(start_gateway, tmp_path):
    gateway = start_gateway()
    gateway.load(*FLEET, *({"node_id": f"db{n}", "attribute": {"n": n}} for n in range(600)))
    expected = {f"db{n}": gateway.get(f"/enc/db{n}").body for n in (0, 499, 599)}
    token = gateway.post("/token", {"name": "first", "scope": ["admin"]}).ok()["token"]
    with Client(gateway.url, token=token) as admin:
        for scope in ("enc", "read"):
            token = admin.create_token(scope, [scope])["token"]
            (tmp_path / scope).mkdir()
            cache = Cache(str(tmp_path / scope))
            summary = Copies(Api(gateway.url, token, 60), cache).sync_all()
            assert summary == "full sync: 602 current, 0 gone"
            assert {name: cache.read("enc", name)[0] for name in expected} == expected


def test_hosts_that_do_not_fit_in_one_reply_are_copied_too(gateway, tmp_path):
    base = {**FLEET[0], "attribute": {"large": "x" * 200_000}}
    names = [f"web{number}" for number in range(50)]
    gateway.load(base, *({"node_id": name, "parent": "base"} for name in names))
    assert 0 < len(gateway.post("/enc", {"host": names}).ok()) < len(names)
    copies = Copies(Api(gateway.url, "", 60), Cache(str(tmp_path)))
    assert copies.sync_all() == "full sync: 50 current, 0 gone"


def test_the_drafts_of_a_killed_mirror_are_cleared_away(gateway, tmp_path):
    for name in (".draft-killed-0", ".draft-being-written", "other"):
        (tmp_path / name).write_text("secret")
    for name in (".draft-killed-0", "other"):
        os.utime(tmp_path / name, (0, 0))
    Copies(Api(gateway.url, "", 60), Cache(str(tmp_path))).sync_all()
    assert sorted(os.listdir(tmp_path)) == [".draft-being-written", "other"]
