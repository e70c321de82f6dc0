"""The audit trail."""

import json

from tests.access.office import holder
from tests.support import PREFIX


def trail(admin, **query):
    events = admin.get("/audit", **query).ok()
    return [(event["actor"], event["action"], event["subject"]) for event in events]


def test_what_makes_no_revision_is_recorded_without_secrets(office):
    admin = office["admin"]
    brief = holder(admin, "brief", "read")
    admin.delete("/token/brief", dry_run="true").ok()
    admin.delete("/token/brief", comment="it leaked").ok()
    for method in ("PUT", "PUT", "DELETE"):
        admin.request(method, "/freeze").ok()
    for verb in ("pause", "confirm"):
        admin.post(f"/queue/dns/{verb}").ok()
    admin.post("/queue/dns/run", {"host": ["db1"]}).ok()
    admin.delete("/queue/dns", force="true").ok()
    assert trail(admin, limit=8)[::-1] == [
        ("admin", "token.create", "brief"),
        ("admin", "token.revoke", "brief"),
        ("admin", "freeze.set", ""),
        ("admin", "freeze.lift", ""),
        *(("admin", f"queue.{verb}", "dns") for verb in ("pause", "confirm", "run", "delete")),
    ]
    revoked, created = admin.get("/audit", subject="brief").ok()
    assert (revoked["comment"], created["detail"]["scope"]) == ("it leaked", ["read"])
    assert brief.secret not in admin.get("/audit").text
    assert trail(admin, action="freeze.set") == [("admin", "freeze.set", "")]
    assert trail(admin, action="freez") == trail(admin, since="2999-01-01") == []
    first = admin.get("/audit", subject="brief", limit=1)
    assert f"before={revoked['id']}" in first.headers["Link"]
    assert admin.get("/audit", subject="brief", before=revoked["id"]).ok() == [created]


def test_retrying_and_removing_a_job_are_recorded(office):
    admin = office["admin"]
    admin.post("/job/2/retry").ok()
    admin.delete("/job/2").ok()
    assert trail(admin, action="job") == [("admin", "job.delete", "2"), ("admin", "job.retry", "2")]


def test_a_restore_adds_the_backups_trail_and_erases_nothing(office):
    admin = office["admin"]
    backup, old = admin.get("/backup").body, trail(admin)
    office.store.client.delete(f"{PREFIX}:audit")
    admin.delete("/token/read").ok()
    admin.post("/restore", raw=backup, force="true").ok()
    assert trail(admin)[-len(old) - 1 :] == [("admin", "token.revoke", "read"), *old]


def test_the_oldest_events_go(office):
    event = json.dumps({"action": "old", "actor": "", "subject": ""})
    office.store.client.zadd(f"{PREFIX}:audit", {f"{n:016} {event}": 0 for n in range(51_000)})
    office["admin"].put("/freeze").ok()
    assert office.store.client.zcard(f"{PREFIX}:audit") == 50_000
    assert trail(office["admin"], before=1000) == []
    assert trail(office["admin"], limit=1) == [("admin", "freeze.set", "")]
    assert len(trail(office["admin"], action="old", limit=1200)) == 1200


def test_commands_leave_their_change_id_and_no_address_or_secret(start_gateway, tmp_path):
    admin = holder(start_gateway(), "admin", "admin")
    receiver, backup = f"{admin.url}/hush-hush", tmp_path / "backup"
    admin.put("/policy", {"approve": {"node": ["vault"]}}, change_id="CHG-1", comment="why").ok()
    admin.put("/node/vault", {}, override="true", comment="why").ok()
    assert (
        admin.run("kvclass", "backup", backup, env={"KVCLASS_TOKEN": admin.secret}).returncode == 0
    )
    printed = []
    for command in (
        ("token", "create", "brief", "--scope", "read"),
        ("webhook", "set", "chat", receiver, "--pause"),
        ("webhook", "delete", "chat"),
        ("freeze",),
        ("freeze", "--lift"),
        ("restore", backup, "--force"),
    ):
        notes = ("--change-id", "CHG-1", "-m", "why")
        ended = admin.run("kvclass", *command, *notes, env={"KVCLASS_TOKEN": admin.secret})
        assert ended.returncode == 0, ended
        printed.append(ended.stdout.strip())
    found = admin.get("/audit", actor="admin")
    policy, override, *others = found.ok()[::-1]
    assert [it["action"] for it in (policy, override, *others)] == [
        *("policy.set", "write.override", "token.create", "webhook.set", "webhook.delete"),
        *("freeze.set", "freeze.lift", "store.restore"),
    ]
    notes = {(it["comment"], it["detail"]["change_id"]) for it in (policy, *others)}
    assert notes == {("why", "CHG-1")}
    assert not any(secret in found.text for secret in ("hush-hush", *printed[:2]))
