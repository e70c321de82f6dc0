"""Rotating tokens, and when they were last used."""

from kvclass.access.scopes import Principal
from tests.access.office import holder, using
from tests.support import wait_until


def listed(admin, name):
    return next(token for token in admin.get("/token").ok() if token["name"] == name)


def test_the_old_secret_works_for_the_overlap_alone(office):
    admin, old = office["admin"], office["host"]
    env = {"KVCLASS_TOKEN": admin.secret}
    rotated = admin.run("kvclass", "token", "rotate", "host", "--overlap", "3s", env=env)
    new = using(admin, rotated.stdout.strip())
    assert [one.get("/enc/app-1").status for one in (old, new)] == [200, 200]
    wait_until(lambda: old.get("/enc/app-1").status == 401, "the end of the overlap")
    newer = using(admin, admin.post("/token/host/rotate").ok()["token"])
    assert [one.get("/enc/app-1").status for one in (new, newer)] == [401, 200]
    newest = using(admin, admin.post("/token/host/rotate", {"overlap": "1h"}).ok()["token"])
    admin.delete("/node/app-1", comment="scrapped").ok()
    assert [one.get("/whoami").status for one in (newer, newest)] == [401, 401]
    shown = admin.run("kvclass", "audit", "--subject", "host", "--limit", "2", env=env).stdout
    assert [line.split("\t")[1:5] for line in shown.splitlines()] == [
        ["admin", "token.revoke", "host", "scrapped"],
        ["admin", "token.rotate", "host", ""],
    ]


def test_a_refused_rotation_changes_nothing(office):
    admin = office["admin"]
    limited = holder(admin, "limited", "admin", max_affected=5)
    before = office.store.contents()
    assert limited.post("/token/admin/rotate").status == 403
    assert admin.post("/token/read/rotate", {"overlap": "soon"}).status == 422
    assert admin.post("/token/none/rotate").status == 404
    assert "token" not in admin.post("/token/read/rotate", dry_run="true").ok()
    assert office.store.contents() == before


def test_last_used_reaches_other_gateways(start_gateway):
    first = start_gateway()
    admin = holder(first, "admin", "admin")
    admin.put("/node/web1", {}).ok()
    puppet = holder(admin, "puppet", "enc")
    assert listed(admin, "puppet")["last_used"] is None
    assert puppet.get("/enc/web1").status == 200
    used = listed(admin, "puppet")["last_used"]
    assert used > listed(admin, "puppet")["created"]
    first.stop()
    assert listed(using(start_gateway(), admin.secret), "puppet")["last_used"] == used


def test_a_person_and_their_token_may_be_one():
    def named(name, *people):
        return Principal(name, ("admin",), people=people)

    assert named("ci").may_be(named("ci").until(1))
    assert named("person:a", "person:a").may_be(named("ci", "person:b", "person:a"))
    assert not named("person:a", "person:a").may_be(named("ci", "person:b"))
    assert not named("ci").may_be(named("desk"))
