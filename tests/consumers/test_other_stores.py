"""A cached copy belongs to the store that gave it: one that is emptied, or another, is not it."""

import contextlib

import pytest

from kvclass.host.cache import Cache
from tests.support import Gateway, RedisServer

WEB1 = {"node_id": "web1", "class": ["ntp"]}
OF_THE_FIRST_RELEASE = b"# enc+old1 19\nclasses: {ntp: {}}\n"


@pytest.fixture
def cache(tmp_path):
    folder = tmp_path / "cache"
    folder.mkdir()
    (folder / "enc+old1").write_bytes(OF_THE_FIRST_RELEASE)
    (folder / "enc+old1").chmod(0o600)
    return folder


def enc(gateway, cache, name, *options):
    done = gateway.run("kvclass-enc", "--cache-dir", cache, *options, name)
    return done.returncode, "ntp" in done.stdout


def test_an_emptied_store_takes_no_copy_and_gives_no_inventory(
    redis_server, start_gateway, cache, tmp_path
):
    gateway = start_gateway()
    gateway.load(WEB1)
    (tmp_path / "facts").write_text('{"kernel": "Linux"}')
    agent = ["agent", "--once", "--name", "web1", "--facts", tmp_path / "facts"]
    agent += ["--cache-dir", cache, "--state-dir", tmp_path / "state"]
    assert gateway.run("kvclass", *agent).returncode == 0
    copies = {path.name: path.read_bytes() for path in cache.iterdir()}
    gateway.stop()
    redis_server.client.flushall()
    gateway.start()

    for _ in ("with nothing at all", "with the facts that the agent has sent"):
        assert enc(gateway, cache, "web1") == enc(gateway, cache, "old1") == (1, False)
        assert "2 kept" in gateway.run("kvclass", "mirror", "--once", cache).stderr
        assert gateway.get("/inventory/ansible").status == 404
        assert gateway.get("/inventory/prometheus").status == 404
        listed = gateway.run("kvclass-inventory", "--list")
        assert (listed.returncode, listed.stdout) == (1, "")
        assert gateway.run("kvclass", *agent).returncode == 0
    gateway.stop()

    assert {path.name: path.read_bytes() for path in cache.iterdir()} == copies
    assert enc(gateway, cache, "web1") == enc(gateway, cache, "old1") == (0, True)


def test_two_stores_and_one_folder(gateway, cache):
    gateway.load(WEB1)
    assert enc(gateway, cache, "web1") == (0, True)
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as other,
    ):
        other.load({"node_id": "db1", "class": ["ntp"]})
        assert enc(other, cache, "web1") == (1, False)
        assert enc(other, cache, "db1") == (0, True)

    assert enc(other, cache, "web1") == (3, False)
    assert "another store" in other.run("kvclass-enc", "--cache-dir", cache, "web1").stderr
    assert enc(other, cache, "db1") == enc(other, cache, "old1") == (0, True)
    assert enc(other, cache, "web1", "--url", f"{other.url}/moved") == (0, True)


def test_a_stores_own_404_drops_its_copies(gateway, cache):
    gateway.load(WEB1, {"node_id": "web2"})
    assert enc(gateway, cache, "web1") == enc(gateway, cache, "web1") == (0, True)
    assert enc(gateway, cache, "old1") == (1, False)
    for name in ("web1", "web2"):
        gateway.delete(f"/node/{name}").ok()
    assert enc(gateway, cache, "web1") == (1, False)
    for name in ("web1", "old1"):
        with pytest.raises(FileNotFoundError):
            Cache(str(cache)).read("enc", name)
