import asyncio
import contextlib
import gzip
import io
import subprocess
import threading

import pytest

from kvclass.errors import TooLarge
from kvclass.store.connection import Address
from kvclass.store.restore import restore
from kvclass.store.store import Store
from tests.support import BIN, PREFIX, wait_until


def fill(gateway, server):
    gateway.put("/node/default", {"kind": "group", "class": ["ntp", "motd"]}).ok()
    gateway.put("/node/web", {"kind": "group", "parent": "default", "cancel": ["motd"]}).ok()
    hosts = [{"node_id": f"h{n}", "parent": "web", "attribute": {"n": n / 2}} for n in range(300)]
    gateway.post("/batch", [*hosts, {"node_id": "lone", "meta": {"é": 1}}], comment="é").ok()
    gateway.put("/node/gone", {"class": ["unused"]}).ok()
    gateway.request("DELETE", "/node/gone").ok()
    gateway.post("/batch", [{"class_id": "ntp", "puppet": False}]).ok()
    redis = server.client
    redis.set(f"{PREFIX}:x:string", "é", ex=1000)
    redis.hset(f"{PREFIX}:x:hash", mapping={f"f{n}": n for n in range(700)})
    redis.sadd(f"{PREFIX}:x:set", *range(250))
    redis.zadd(f"{PREFIX}:x:zset", {"a": 0.1, "b": float("inf")})
    redis.rpush(f"{PREFIX}:x:list", *range(250))
    for n in range(3):
        redis.xadd(f"{PREFIX}:x:jobs", {"n": n})
    redis.xgroup_create(f"{PREFIX}:x:jobs", "workers", "0")
    redis.xreadgroup("workers", "one", {f"{PREFIX}:x:jobs": ">"}, count=2)
    redis.xgroup_create(f"{PREFIX}:x:idle", "workers", mkstream=True)


def contents(server):
    found = server.contents()
    del found[f"{PREFIX}:meta"]["store"]
    found[f"{PREFIX}:meta"].pop("last_job_before", None)
    return found


def run(gateway, *arguments):
    command = [BIN / "kvclass", "--url", gateway.url, *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_a_forced_restore_brings_back_every_key(gateway, store, tmp_path):
    fill(gateway, store)
    before, file = contents(store), tmp_path / "backup"
    groups = store.client.xinfo_groups(f"{PREFIX}:x:jobs")
    assert run(gateway, "backup", file).stderr == ""
    assert file.stat().st_mode & 0o777 == 0o600
    gateway.put("/node/later", {"class": ["other"]}).ok()
    later = contents(store)
    assert "--force" in run(gateway, "restore", file).stderr
    assert "would restore 303" in run(gateway, "restore", file, "--force", "--dry-run").stdout
    assert contents(store) == later
    store.client.set(f"{PREFIX}:staging:dead:nodes", "left behind")
    assert run(gateway, "restore", file, "--force").stderr == ""
    restored = contents(store)
    [(event, _)] = restored.pop(f"{PREFIX}:audit")
    assert "store.restore" in event
    assert restored == before
    assert store.client.xinfo_groups(f"{PREFIX}:x:jobs") == groups
    assert 0 < store.client.ttl(f"{PREFIX}:x:string") <= 1000
    assert gateway.get("/node/later").status == 404
    assert gateway.get("/check").ok()["problem"] == []
    gateway.put("/node/later", {}).ok()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: b"", "cut short"),
        (lambda text: text, "not a kvclass backup"),
        (lambda text: gzip.compress(text)[:-4], "cut short"),
        (lambda text: gzip.compress(text.replace(b"ntp", b"ftp")), "checksum"),
        (lambda text: gzip.compress(text.replace(b'backup":1', b'backup":2')), "newer"),
    ],
)
def test_a_bad_file_changes_nothing(gateway, store, spoil, cause):
    gateway.put("/node/web1", {"class": ["ntp"]}).ok()
    before, text = store.contents(), gzip.decompress(gateway.get("/backup").body)
    assert cause in gateway.post("/restore", raw=spoil(text), force="true").json()["detail"]
    assert store.contents() == before


def test_a_backup_amid_writes_restores_an_emptied_store(redis_server, start_gateway):
    gateway, stop = start_gateway(), threading.Event()
    fill(gateway, redis_server)
    redis_server.client.set(f"{PREFIX}:x:".encode() + b"\xff", b"\xfe\0")
    written = {}

    def write():
        while not stop.is_set():
            n = len(written)
            written[gateway.put("/node/busy", {"attribute": {"n": n}}).ok()["revision"]] = n

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_until(lambda: written, "a write")
        file = gateway.get("/backup").body
    finally:
        stop.set()
        writer.join()
    redis_server.client.flushall()
    assert gateway.get("/node/busy").status == 503
    revision = gateway.post("/restore", raw=file).ok()["revision"]
    assert gateway.get("/node/busy").ok()["attribute"] == {"n": written[revision]}
    assert redis_server.client.xlen(f"{PREFIX}:history") == revision
    assert redis_server.client.getrange(f"{PREFIX}:x:".encode() + b"\xff", 1, 1) == "\0"
    elsewhere = start_gateway("--namespace", "other")
    elsewhere.post("/restore", raw=file).ok()
    assert elsewhere.get("/check").ok() == {"revision": revision, "nodes": 304, "problem": []}


def test_a_restore_splits_what_is_too_much_for_one_call(redis_server, start_gateway, monkeypatch):
    redis_server.client.config_set("set-max-intset-entries", 9000)  # Such a set is scanned whole.
    gateway, write = start_gateway(), Store.write
    fill(gateway, redis_server)
    redis_server.client.sadd(f"{PREFIX}:x:numbers", *range(9000))
    before, file = contents(redis_server), io.BytesIO(gateway.get("/backup").body)

    async def write_a_few(store, operation, note):
        if operation.documents > 100:
            raise TooLarge("too many steps")
        return await write(store, operation, note)

    async def restore_in_parts():
        async with contextlib.aclosing(Store(Address(redis_server.url))) as store:
            await restore(store, file, force=True, dry_run=False)

    monkeypatch.setattr(Store, "write", write_a_few)
    gateway.put("/node/later", {}).ok()
    asyncio.run(restore_in_parts())
    assert contents(redis_server) == before


def test_a_store_that_is_only_partly_staged_is_not_swapped_in(gateway, store):
    gateway.load({"node_id": "kept"})
    client, staging = store.client, f"{PREFIX}:staging:half"
    client.set(f"{PREFIX}:staging:owner", "half")
    client.fcall("kvclass_initialise", 1, staging, "restored-half")
    answer = client.fcall("kvclass_restore_swap", 1, PREFIX, "half", staging, 1)
    assert "lost the staged store" in str(answer)
    assert gateway.get("/node", view="names").ok() == ["kept"]
