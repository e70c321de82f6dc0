"""Storing the code, and serving it."""

import pytest

from kvclass.client import Client
from kvclass.pe.groups import ROOT_ID
from tests.code.site import PRODUCTION, STAGING, give, load, refusal
from tests.support import PREFIX

PE = "/classifier-api/v1"


def test_the_client_stores_reads_and_deletes(gateway):
    with Client(gateway.url) as client:
        assert client.put_environment("production", PRODUCTION, dry_run=True)["changed"]
        assert client.environments() == []
        assert client.put_environment("production", PRODUCTION)["created"]
        assert not client.put_environment("production", PRODUCTION)["changed"]
        assert client.environment("production") == PRODUCTION
        assert client.environments() == [{"environment": "production", "classes": 3, "aliases": 1}]
        client.delete_environment("production")
    assert gateway.get("/environment/production").status == 404
    assert gateway.delete("/environment/production").status == 404


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"class": []},
        {"class": {"a": {"parameters": {}}}},
        {"class": {"a": {"parameter": {"b c": {}}}}},
    ],
)
def test_bad_code_is_refused(site, body):
    assert site.put("/environment/production", body).status == 422
    assert site.get("/environment/production").ok() == PRODUCTION


def test_another_gateway_knows_it_at_once_and_in_an_outage(start_gateway, redis_server):
    one, other = start_gateway(), start_gateway()
    load(one)
    refusal(other.put("/class/nope/member/base"))
    one.put("/class/db/member/db1").ok()
    give(one, "db1", "db", password="long enough").ok()
    assert other.get("/enc/db1").status == 200
    with redis_server.paused():
        headers = other.get("/enc/db1", sensitive="list").headers
    assert (headers["X-Kvclass-Stale"], headers["X-Kvclass-Sensitive"]) == ("true", "db::password")


def test_a_backup_brings_it_back(site):
    backup = site.get("/backup").body
    site.delete("/environment/production").ok()
    site.post("/restore", raw=backup, force="true").ok()
    assert site.get("/environment/production").ok() == PRODUCTION
    refusal(site.put("/class/nope/member/base"))


def test_damaged_code_is_found_and_a_sync_mends_it(site, store):
    store.client.hset(f"{PREFIX}:environments", "staging", "junk")
    store.client.hset(f"{PREFIX}:meta", "code", "changed")
    assert "'staging' is damaged" in site.get("/check").text
    assert site.get("/enc/try1").status == 200
    site.put("/environment/staging", STAGING).ok()
    assert "damaged" not in site.get("/check").text


def test_pe_lists_the_same(site):
    assert site.get(f"{PE}/environments").ok() == [
        {"name": name, "sync_succeeded": True} for name in ("production", "staging")
    ]
    assert site.get(f"{PE}/environments/staging").ok()["name"] == "staging"
    staging = {"name": "ntp", "environment": "staging", "parameters": {"port": "123"}}
    assert site.get(f"{PE}/environments/staging/classes").ok() == [staging]
    assert len(every := site.get(f"{PE}/classes").ok()) == 4
    assert staging in every
    classes = f"{PE}/environments/production/classes"
    assert site.get(f"{classes}/ntp").ok()["parameters"] == {
        "servers": ["pool.example.com"],
        "port": 123,
    }
    db = site.get(f"{classes}/db").ok()["parameters"]
    assert (db["user"], db["token"]) == (None, "$db::user")
    assert site.get(f"{classes}/nope").json()["kind"] == "not-found"
    assert site.get(f"{PE}/environments/nope/classes").status == 404


def test_a_write_through_pe_is_checked(site):
    group = {"name": "Web", "parent": ROOT_ID, "rule": ["=", "name", "web1"], "classes": {"no": {}}}
    reply = site.post(f"{PE}/groups", group)
    assert (reply.status, reply.json()["kind"]) == (422, "breaks-code")
    assert site.post(f"{PE}/groups", group, unchecked="true").status == 303
