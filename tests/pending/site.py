"""A small closed site in which people propose, approve and make exceptions."""

import contextlib
import time
import uuid

from tests.access.office import holder
from tests.checks import group
from tests.support import PREFIX, Gateway, RedisServer, wait_until

FLEET = [
    group("base", **{"class": ["ntp", "selinux"]}, attribute={"port": 22, "key": "hush"}),
    group("web", parent="base"),
    *({"node_id": f"web{n}", "parent": "web"} for n in range(1, 11)),
    {"node_id": "db1", "parent": "base", "attribute": {"rack": 1}},
    {"attribute_id": "key", "sensitive": True},
]


class Site:
    def __init__(self, store, gateway):
        self.store, self.gateway = store, gateway
        gateway.load(*FLEET)
        self.admin = holder(gateway, "admin", "admin")
        self.second = holder(self.admin, "second", "admin")
        self.approver = holder(self.admin, "approver", "approve")
        self.reader = holder(self.admin, "reader", "read")
        self.team = holder(self.admin, "team", "node:web*")
        self._start = {key: store.client.dump(key) for key in store.lasting_keys()}

    @classmethod
    @contextlib.contextmanager
    def running(cls):
        with (
            contextlib.closing(RedisServer()) as store,
            contextlib.closing(Gateway("--redis", store.url)) as gateway,
        ):
            yield cls(store, gateway)

    def rewind(self):
        with self.store.client.pipeline(transaction=True) as rewind:
            rewind.flushall()
            for key, dumped in self._start.items():
                rewind.restore(key, 0, dumped)
            rewind.hset(f"{PREFIX}:meta", "store", f"restored-{uuid.uuid4().hex}")
            rewind.execute()

    def change(self, sent):
        return self.admin.get(f"/change/{sent['change_id']}").ok()

    def act(self, caller, sent, verb, **query):
        return caller.post(f"/change/{sent['change_id']}/{verb}", **query)

    def approve(self, sent):
        return self.act(self.approver, sent, "approve").ok()

    def make_due(self, sent, ago=0):
        """Moves its time, so that a test need not wait for it."""
        due = {sent["change_id"]: time.time() - ago}
        assert self.store.client.zadd(f"{PREFIX}:change_due", due, xx=True, ch=True)

    def comes_to(self, sent, state):
        wait_until(lambda: self.change(sent)["state"] == state, f"the state {state}")
        return self.change(sent)

    def expire(self, sent):
        self.make_due(sent)
        return self.comes_to(sent, "expired")

    def node(self, name):
        return self.admin.get(f"/node/{name}").ok()

    def export(self):
        return self.admin.get("/export").text

    def declarations(self):
        """Of all nodes as they stand, with their temporary edits."""
        names = self.admin.get("/node", kind="all").ok()
        names = [it if isinstance(it, str) else it["node_id"] for it in names]
        return [
            self.admin.get(f"/node/{it.rpartition('/')[2]}", view="declared").ok() for it in names
        ]

    def leftovers(self):
        """Keys that only an unfinished change needs."""
        keys = self.store.lasting_keys()
        return [key for key in keys if ":temporary" in key or key.endswith(":change_due")]

    def cli(self, caller, *arguments, **more):
        return caller.run("kvclass", *arguments, env={"KVCLASS_TOKEN": caller.secret}, **more)
