"""A small closed site, with a token for each kind of scope."""

import copy
import uuid

from kvclass.host.api import Api
from tests.checks import group
from tests.jobs import by_http
from tests.support import PREFIX

FLEET = [
    group("default", **{"class": ["base"]}),
    group("vault-servers", **{"class": ["vault", "billing::audit"]}, attribute={"key": "hush"}),
    group("debian", match="fact.os:debian", **{"class": ["apt"]}),
    group("app-web", **{"class": ["nginx"]}),
    group("app-shared"),
    {"node_id": "app-1", "parent": "app-web", "class": ["billing::db"], "attribute": {"rack": 1}},
    {"node_id": "app-2", "parent": "app-web"},
    {"node_id": "db1", "parent": ["vault-servers", "app-shared"], "class": ["billing::db"]},
]
SCOPES = {
    "admin": ["admin"],
    "read": ["read"],
    "enc": ["enc"],
    "approve": ["approve"],
    "class": ["class:billing::*"],
    "node": ["node:app-*"],
    "host": ["host:app-1"],
    "self": ["host:app-1", "self-class:billing::*"],
    "worker": ["worker"],
}


def using(gateway, secret):
    """The same gateway, asked with this token."""
    caller = copy.copy(gateway)
    caller.secret = secret
    caller.headers = {"Authorization": f"Bearer {secret}"} if secret else {}
    return caller


def holder(gateway, name, *scopes, **terms):
    """The same gateway, asked with a new token."""
    made = gateway.post("/token", {"name": name, "scope": scopes, **terms}).ok()
    return using(gateway, made["token"])


def watch(caller, **query):
    """An open stream, past its first event."""
    api = Api(caller.url, caller.secret, 5)
    api.silence = 5
    feed = api.events("/watch", None, **query)
    assert next(feed).name == "ready"
    return feed


def _add_jobs(gateway):
    """A queue that no change starts, with one job running and one failed."""
    by_http.define(gateway, "dns", on=[], retries=0).ok()
    gateway.post("/queue/dns/run", {"host": ["app-1", "app-2"]}).ok()
    running, failed = by_http.claim(gateway)
    by_http.report(gateway, by_http.passed(failed) | {"status": "FAILED"})
    gateway.put(f"/work/state/{running['job_id']}", lease=running["lease"], handler="a").ok()
    return {key: running[key] for key in ("lease", "manifest")}


class Office(dict):
    """The callers by the names in SCOPES, and `nobody`."""

    def __init__(self, store, gateway):
        self.store = store
        gateway.load(*FLEET)
        gateway.put("/node/app-1/facts", {"os": "plan9"}).ok()
        gateway.put("/report/saved/racks", {"by": ["rack"]}).ok()
        self.names = _add_jobs(gateway)
        later = gateway.put("/node/app-2/attribute/later", 1, start="9d").ok()
        self.names["change"] = later["change_id"]
        self["nobody"] = using(gateway, None)
        for name, scopes in SCOPES.items():
            self[name] = holder(self.get("admin", gateway), name, *scopes)
        self._start = {key: store.client.dump(key) for key in store.lasting_keys()}

    def rewind(self):
        with self.store.client.pipeline(transaction=True) as rewind:
            rewind.flushall()
            for key, dumped in self._start.items():
                rewind.restore(key, 0, dumped)
            rewind.hset(f"{PREFIX}:meta", "store", f"restored-{uuid.uuid4().hex}")
            rewind.execute()
        self["admin"].get("/node").ok()
        # A new store's job indexes are rebuilt on first use, which must not fall within a test.
        self["admin"].get("/queue").ok()
