"""Stores and backups of every format so far open whole, and newer ones are refused."""

import contextlib
import gzip
import json
import shutil

import pytest
import redis

from kvclass.store import backup_file
from kvclass.store.library import STORE_FORMAT
from tests.access.office import using
from tests.checks import problem, unchanged
from tests.durability.everything import CURRENT, FIXTURES, STATE, answers, build
from tests.jobs.by_http import claim, passed, report
from tests.server.support import refusal
from tests.support import PREFIX, Gateway, RedisServer, exact, wait_until

every_format = pytest.mark.parametrize("fixture", sorted(FIXTURES.iterdir()), ids=lambda f: f.name)


def as_known(found, expected):
    """A reply, or a row of one, may have gained keys since a fixture was made."""
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_known, found, expected))
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: value for key, value in found.items() if key in expected}
    return found


def with_queues_paused(admin, expected):
    """A restore pauses every queue, and keeps the reason of one that was paused."""
    pauses = {queue["name"]: queue["paused"] for queue in admin.get("/queue").ok()}
    assert all("restored" in pause["reason"] for pause in pauses.values())
    assert "lunch" in pauses["held"]["reason"]
    return expected | {
        "/queue": [queue | {"paused": pauses[queue["name"]]} for queue in expected["/queue"]],
        "/queue/dns": expected["/queue/dns"] | {"paused": pauses["dns"]},
    }


def assert_whole(gateway, site, restored=False):
    callers = {name: using(gateway, secret) for name, secret in site["secret"].items()}
    admin, expected = callers["admin"], site["answer"]
    if restored:
        expected = with_queues_paused(admin, expected)
    wait_until(lambda: admin.get("/queue").ok() == expected["/queue"], "the jobs' indexes")
    for path, found in answers(admin, expected).items():
        assert exact(as_known(found, expected[path])) == exact(expected[path]), path
    assert gateway.get("/node").status == callers["revoked"].get("/node").status == 401
    assert "hunter2" not in json.dumps(callers["reader"].get("/node/web1").ok())
    assert [callers["web1"].get(f"/node/{n}").status for n in ("web1", "web2")] == [200, 403]

    # It also goes on working.
    admin.delete("/freeze").ok()
    admin.post(f"/history/{site['deletion']}/revert").ok()
    assert "X1" in admin.get("/node/gone/facts").text
    admin.put("/node/web2/facts", {"os": {"family": "Debian"}}).ok()
    assert "apt" in admin.get("/node/web2").ok()["class"]
    admin.post("/queue/dns/confirm").ok()
    jobs = claim(admin)  # With the running one, if its lease has run out by now.
    assert "db1" in [job["host"] for job in jobs]
    assert report(admin, *map(passed, jobs)) == []
    admin.delete("/node/web1").ok()
    problem(callers["web1"].get("/whoami"), 401)
    assert admin.get("/check").ok()["problem"] == []


def test_a_backup_restores_everything_into_a_fresh_redis(redis_server, start_gateway):
    gateway = start_gateway()
    site = build(gateway, redis_server)
    backup = using(gateway, site["secret"]["admin"]).get("/backup").body
    statuses = {job["status"] for job in site["answer"]["/job"]}
    assert statuses == {"WAITING", "RUNNING", "PASSED", "FAILED"}
    assert STATE.hex() in site["answer"].values()
    with (
        contextlib.closing(RedisServer()) as fresh,
        contextlib.closing(Gateway("--redis", fresh.url)) as other,
    ):
        other.post("/restore", raw=backup).ok()
        assert_whole(other, site, restored=True)


def test_the_current_format_has_a_fixture():
    assert CURRENT.is_dir(), "everything.py says how to add it"


@every_format
def test_a_kept_store_opens_whole(fixture):
    with contextlib.closing(RedisServer("--appendonly", "no")) as server:
        server.kill()
        shutil.copy(fixture / "store.rdb", server.folder / "dump.rdb")
        server.start()
        server.client.config_set("appendonly", "yes")  # Sooner, Redis would ignore dump.rdb.
        with contextlib.closing(Gateway("--redis", server.url)) as gateway:
            assert_whole(gateway, json.loads((fixture / "expected.json").read_text()))


@every_format
def test_a_kept_backup_restores_whole(fixture, start_gateway):
    gateway = start_gateway()
    gateway.post("/restore", raw=(fixture / "backup.jsonl.gz").read_bytes()).ok()
    assert_whole(gateway, json.loads((fixture / "expected.json").read_text()), restored=True)


def test_a_newer_store_is_refused_and_left_alone(redis_server, start_gateway):
    gateway, newer = start_gateway(), STORE_FORMAT + 1
    gateway.put("/node/web1", {"class": ["ntp"]}).ok()
    redis_server.client.hset(f"{PREFIX}:meta", "format", newer)
    with unchanged(redis_server):
        problem(gateway.put("/node/web2", {}), 503, f"format {newer} is newer")
        assert gateway.get("/enc/web1").headers["X-Kvclass-Stale"] == "true"
        with pytest.raises(redis.ResponseError, match="newer"):
            redis_server.call("kvclass_put", "web2", "{}")
        gateway.stop()
        redis_server.client.function_flush()
        said = refusal("--redis", redis_server.url, status=3)
    assert f"format {newer}, which is newer" in said and "upgrade kvclass" in said
    assert redis_server.client.function_list() == []


@pytest.mark.parametrize("key", ["kvclass_backup", "store_format"])
def test_a_newer_backup_is_refused(gateway, store, key):
    lines = gzip.decompress(gateway.get("/backup").body).splitlines()
    header, *records, _ = map(json.loads, lines)
    header[key] += 1
    writer = backup_file.Writer()
    newer = writer.add([header, *records]) + writer.finish()
    with unchanged(store):
        reply = gateway.post("/restore", raw=newer, force="true")
    problem(reply, 422, f"its {key} is {header[key]}", "upgrade kvclass")
