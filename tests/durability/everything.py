"""A small site with one of every kind of thing, and the questions that show them all.

To change the format of the store or of backups:

1. Raise STORE_FORMAT in store/library.py, or FORMAT in store/backup_file.py.
2. Add any new kind of thing here.
3. Run `python -m tests.durability.everything` with Redis 7.0, whose files all later servers load,
   and commit the new folder under fixtures/.
4. Leave the older folders alone, and add the step to store/upgrade.py that makes their tests pass.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

from kvclass.changes.batch import Batch
from kvclass.changes.staging import Reach, Stage
from kvclass.store.backup_file import FORMAT
from kvclass.store.library import STORE_FORMAT
from tests.access.office import holder, using
from tests.checks import group
from tests.jobs.by_http import claim, define, passed, report, sha256, start, store_file
from tests.model.writers import Writer
from tests.support import PREFIX, Gateway, RedisServer, wait_until

FIXTURES = Path(__file__).with_name("fixtures")
CURRENT = FIXTURES / f"store-{STORE_FORMAT}-backup-{FORMAT}"
STATE = b"\xff\0 state"
FLEET = [
    {"class_id": "eu", "puppet": False},
    {"attribute_id": "password", "sensitive": True, "by_facts": True},
    {"attribute_id": "rack", "schema": {"type": "string", "examples": []}},
    group("default", **{"class": ["ntp", "motd"]}, attribute={"site": "lon", "rack": "r0"}),
    group("web", parent="default", cancel=["motd"], environment="staging", **{"class": ["app"]}),
    group("debian", match="fact.os.family:Debian", priority=5, **{"class": ["apt", "eu"]}),
    {
        "node_id": "web1",
        "parent": "web",
        "attribute": {"password": "hunter2", "odd": [2**63, 1.0, {}, [], None, "é"]},
        "class_parameter": {"ntp": {"servers": ["a", "b"]}},
        "unset": ["site"],
        "description": "the first",
        "meta": {"owner": "ops"},
    },
    {"node_id": "web2", "parent": "web"},
    {"node_id": "web3", "parent": "web"},
    {"node_id": "old-name", "attribute": {"rack": "r2"}},
    {"node_id": "gone"},
]
_FAR_FUTURE = 2**33


def build(gateway, server):
    """Gives the tokens' secrets by name, and the paths that show everything."""
    admin = holder(gateway, "admin", "admin")
    callers = {
        "admin": admin,
        "reader": holder(admin, "reader", "read", expires="2999-01-01T00:00:00Z"),
        "web1": holder(admin, "web1", "host:web1", max_affected=3),
        "revoked": holder(admin, "revoked", "admin"),
    }
    admin.delete("/token/revoked").ok()
    admin.post("/batch", FLEET, comment="the fleet", change_id="CHG-1").ok()
    facts = {"facts": {"os": {"family": "Debian"}}, "trusted": {"certname": "web1"}}
    admin.put("/node/web1/facts", facts).ok()
    admin.put("/node/stranger/facts", {"os": {"family": "RedHat"}}).ok()
    admin.put("/node/gone/facts", {"serial": "X1"}).ok()
    admin.post("/node/old-name/run", {"status": "changed", "revision": 1}).ok()
    admin.post("/node/web1/run", {"status": "failed", "failed_class": ["app"], "message": "é"}).ok()
    admin.post("/node/old-name/rename", {"to": "db1"}).ok()
    deletion = admin.delete("/node/gone").ok()["revision"]
    for key in server.client.keys(f"{PREFIX}:former:*"):
        server.client.expireat(key, _FAR_FUTURE)  # A fixture is kept for longer than they are.
    admin.put("/node/scrapped/facts", {"serial": "X2"}).ok()
    admin.post("/node/scrapped/retire", comment="é").ok()
    admin.put("/report/saved/racks", {"by": ["rack"], "description": "é"}).ok()
    admin.put("/environment/lab", {"class": {"ntp": {"parameter": {"a": {"type": "Port"}}}}}).ok()
    job_paths = _add_jobs(admin)
    with contextlib.closing(Writer(server.url)) as writer:
        edits = [{"node_id": "web3", "parent": "default", "class": ["canary"]}]
        writer.submit(Stage("rollout", Batch(edits)))
        writer.submit(Reach("rollout", ["web3"]))
    changes = [
        admin.put("/node/web2/attribute/debug", "é", until="2999-01-01", comment="é").ok(),
        admin.put("/node/web/attribute/tier", 1, propose="true", until="2h").ok(),
        admin.put("/node/web2/attribute/later", 1, start="2999-01-01").ok(),
    ]
    admin.post(f"/change/{changes[-1]['change_id']}/abort").ok()
    admin.put("/policy", {"approve": {"node": ["vault*"], "above": 1000}}).ok()
    last = admin.put("/node/db1/attribute/rack", "r3").ok()["revision"]
    wait_until(lambda: _is_settled(server), "the gateway")
    # Paused, so that nothing is ever sent from a fixture.
    webhook = {"url": f"http://localhost:{admin.port}/", "class": "app", "paused": True}
    admin.put("/webhook/chat", webhook).ok()
    admin.post("/webhook/chat/test").ok()
    person = {"subject": "https://id.example.com é", "scope": ["read"], "signed_in": 1.5e9}
    server.client.hset(f"{PREFIX}:people", "person:lead", json.dumps(person))
    admin.put("/freeze", comment="audit").ok()
    nodes = [url.rpartition("/")[2] for url in admin.get("/node", kind="all").ok()]
    paths = [
        *("/webhook", "/person"),
        *("/class", "/class/eu", "/attribute", "/token", "/freeze", "/history", "/check"),
        "/audit?action=token",
        *("/policy", "/change", "/node/web2/temporary"),
        *(f"/change/{change['change_id']}" for change in changes),
        *("/retired", "/environment/lab", "/attribute/rack"),
        *("/report/saved", "/report/saved/racks/result", "/search?q=fact.os.family:Debian"),
        *("/node/web1/facts", "/node/stranger/facts", "/enc/web1?format=json", *job_paths),
        *("/node/web1/run", "/node/db1/run", "/search?fields=is,last_run.age,created"),
        *(f"/node/{name}{view}" for name in nodes for view in ("", "?view=declared")),
        *(f"/history/{revision}" for revision in range(1, last + 1)),
    ]
    secrets = {name: caller.secret for name, caller in callers.items()}
    return {"secret": secrets, "deletion": deletion, "answer": answers(admin, paths)}


def _add_jobs(admin):
    define(admin, "dns", on=[], retries=0).ok()
    define(admin, "held", on=[]).ok()
    admin.post("/queue/held/pause", comment="lunch").ok()
    admin.post("/queue/dns/run").ok()
    running, failed, done = claim(admin)
    report(admin, passed(failed) | {"status": "FAILED"}, passed(done, ip="10.0.0.3"))
    state = f"/work/state/{running['job_id']}?lease={running['lease']}&handler=10-a.py"
    admin.put(state, raw=STATE).ok()
    start(admin, "dns", "db1")
    start(admin, "held")
    files = [running["manifest"], sha256(b"dns"), store_file(admin, bytes(range(256)))]
    jobs = [f"/job/{job['job_id']}" for job in admin.get("/job").ok()]
    return ["/queue", "/queue/dns", "/job", *jobs, state, *(f"/handler/{one}" for one in files)]


def _is_settled(server):
    position = server.client.hget(f"{PREFIX}:meta", "position")
    cursors = set(server.client.hvals(f"{PREFIX}:cursors"))
    return cursors == {position} and not server.client.exists(f"{PREFIX}:unsettled")


def answers(admin, paths):
    found = {}
    for path in paths:
        reply = admin.get(path)
        assert reply.status == 200, (path, reply.text)
        is_json = "json" in reply.headers["Content-Type"]
        found[path] = json.loads(reply.text.replace(admin.url, "")) if is_json else reply.body.hex()
    for token in found.get("/token", ()):
        token.pop("last_used", None)  # Asking changes it.
    for webhook in found.get("/webhook", ()):
        assert webhook.pop("waiting")  # A restore adds a message.
    return found


def keep():
    if CURRENT.exists():
        sys.exit(f"{CURRENT} exists, and a format's fixture never changes")
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        if not server.client.info()["redis_version"].startswith("7.0."):
            sys.exit("set KVCLASS_TEST_REDIS to Redis 7.0, whose files every later server loads")
        site = build(gateway, server)
        backup = using(gateway, site["secret"]["admin"]).get("/backup").body
        gateway.stop()
        server.client.delete(f"{PREFIX}:jobs:dispatcher", f"{PREFIX}:rule_lease")
        server.client.save()
        CURRENT.mkdir(parents=True)
        shutil.copy(server.folder / "dump.rdb", CURRENT / "store.rdb")
    (CURRENT / "backup.jsonl.gz").write_bytes(backup)
    (CURRENT / "expected.json").write_text(json.dumps(site, indent=1) + "\n")


if __name__ == "__main__":
    keep()
