"""A store of format 1 keeps the meaning of its queries, however its upgrade goes."""

import asyncio
import contextlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kvclass.store import upgrade
from kvclass.store.connection import Address
from kvclass.store.prepare import prepare
from tests.checks import declared, problem, revision
from tests.durability.old_queries import PE_RULE, selected
from tests.pe import support as pe
from tests.support import PREFIX, Gateway, RedisServer, wait_until

FIXTURE = Path(__file__).with_name("store-1-queries")
SITE = json.loads((FIXTURE / "expected.json").read_text())
# The one correction: a host without facts no longer matches a negated term on them.
EXPECTED = SITE["selected"] | {"negated": ["h1", "h2", "h3"]}
META = f"{PREFIX}:meta"


@pytest.fixture
def old():
    with contextlib.closing(RedisServer("--appendonly", "no")) as server:
        server.kill()
        shutil.copy(FIXTURE / "store.rdb", server.folder / "dump.rdb")
        server.start()
        server.client.config_set("appendonly", "yes")
        yield server


def serving(server):
    return contextlib.closing(Gateway("--redis", server.url))


def hosts_under(gateway, name):
    return gateway.get("/search", q=f"parent:{name}", view="names").ok()


def assert_same_meaning(gateway):
    wait_until(lambda: "silent" not in hosts_under(gateway, "negated"), "the new matching")
    assert selected(gateway) == EXPECTED
    assert gateway.get("/check").ok()["problem"] == []


def test_gateways_that_start_at_once_upgrade_it_once_and_announce_the_moves(old):
    assert "silent" in SITE["selected"]["negated"]
    before = revision(old)
    with contextlib.ExitStack() as running, ThreadPoolExecutor() as pool:
        gateways = list(pool.map(lambda _: running.enter_context(serving(old)), range(3)))
        assert_same_meaning(gateways[0])

        def said():
            return "".join(gateway.log.read_text() for gateway in gateways)

        wait_until(lambda: f"the upgrade moved 1 host in revision {before + 1}" in said(), "it")
        assert said().count("upgraded from format 1 to 2") == 1
        assert 'the match of comma is now fact.site:"ams,fra"' in said()
        moves = gateways[0].get(f"/history/{revision(old)}").ok()
    assert (moves["revision"], moves["actor"]) == (before + 1, "rules")
    assert "upgrade" in moves["comment"]


def test_a_backup_restores_with_the_same_meaning(gateway):
    result = gateway.run("kvclass", "restore", FIXTURE / "backup.jsonl.gz")
    assert "the when of the queue dns is now" in result.stderr
    assert_same_meaning(gateway)
    # PE's rule gives the same match as the upgrade did.
    name = f"pe-{pe.uid(1)}"
    match = declared(gateway, name)["match"]
    pe.put(gateway, 1, rule=PE_RULE, description="edited")
    assert declared(gateway, name)["match"] == match


def test_old_history_keeps_its_meaning_also_through_a_new_backup(gateway):
    gateway.post("/restore", raw=(FIXTURE / "backup.jsonl.gz").read_bytes()).ok()
    new = gateway.put("/node/new", {"kind": "group", "match": "fact.site:ams,fra"}).ok()["revision"]
    deletion = gateway.delete("/node/new", force="true").ok()["revision"]
    gateway.post("/restore", raw=gateway.get("/backup").body, force="true").ok()
    assert gateway.get("/node/gone", at=SITE["edit"]).ok()["match"] == 'fact.site:"ams,fra"'
    assert gateway.get("/node/new", at=new).ok()["match"] == "fact.site:ams,fra"
    for number in (SITE["edit"], SITE["deletion"], deletion):
        gateway.post(f"/history/{number}/revert").ok()
    found = [hosts_under(gateway, name) for name in ("edited", "gone", "new")]
    assert found == [["h3"], ["h2"], ["h1", "h2"]]


def test_hosts_of_a_frozen_store_move_when_the_freeze_is_lifted(old):
    old.client.set(f"{PREFIX}:freeze", json.dumps({"time": 1, "actor": "", "comment": ""}))
    with serving(old) as gateway:
        assert "once the freeze is lifted" in gateway.log.read_text()
        assert selected(gateway) == SITE["selected"]
        gateway.delete("/freeze").ok()
        assert_same_meaning(gateway)


def test_an_upgrade_is_made_whole_or_not_at_all(old, monkeypatch):
    async def die(plan):
        raise SystemExit

    before = old.contents()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(upgrade, "_STEPS", (*upgrade._STEPS, die))
        asyncio.run(prepare(Address(old.url)))
    assert old.contents() == before

    async def write_meanwhile(plan):
        old.client.sadd(f"{PREFIX}:records:report", "late")
        old.client.hset(f"{PREFIX}:record:report:late", "q", "a=b")

    monkeypatch.setattr(upgrade, "_STEPS", (*upgrade._STEPS, write_meanwhile))
    asyncio.run(prepare(Address(old.url)))
    assert old.client.hget(f"{PREFIX}:record:report:late", "q") == '"a=b"'


def test_a_gateway_works_only_on_its_own_format(redis_server, start_gateway):
    gateway = start_gateway()
    gateway.put("/node/web1", {"class": ["ntp"]}).ok()
    # As a gateway of format 1 calls it.
    (refusal,) = redis_server.call("kvclass_lookup", "web1")
    assert json.loads(refusal)["refused"] == "unavailable"
    staging = f"{PREFIX}:staging:old"
    redis_server.client.set(f"{PREFIX}:staging:owner", "old")
    redis_server.client.fcall("kvclass_initialise", 1, staging, "restored-old")
    redis_server.client.hset(f"{staging}:meta", "whole", 1)
    assert "newer format" in redis_server.call("kvclass_restore_swap", "old", staging, 1)[0]
    redis_server.client.hset(META, "format", 1)
    problem(gateway.put("/node/web2", {}), 503, "format 1")
    assert gateway.get("/enc/web1").headers["X-Kvclass-Stale"] == "true"


def test_it_dates_nodes_by_history_and_respells_fields_that_became_built_in(old):
    report = f"{PREFIX}:record:report:{min(old.client.smembers(f'{PREFIX}:records:report'))}"
    old.client.hset(report, mapping={"by": "site,created", "q": "looked_up:2020"})
    times = {float(entry["time"]) for _, entry in old.client.xrange(f"{PREFIX}:history")}
    with serving(old) as gateway:
        assert gateway.get("/search", q="-created:>=0s", view="names").ok() == []
    assert {*map(float, old.client.hvals(f"{PREFIX}:created"))} <= times
    assert old.client.hmget(report, "by", "q") == [
        "site,attribute.created",
        "attribute.looked_up:2020",
    ]
