"""Random writes, by HTTP and by Redis function, with every answer held to the reference model."""

import json
import uuid

import redis
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.model import strategies as some
from tests.model.reference import Model, Refused
from tests.support import PREFIX, exact

SETTINGS = settings(
    max_examples=25,
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    # Shrinking replays thousands of writes; the steps of a failure are printed without it.
    phases=[Phase.generate],
)

has_nodes = precondition(lambda self: self.model.nodes)


def with_parent_names(entry):
    parents = entry["parent"] if isinstance(entry["parent"], list) else [entry["parent"]]
    return entry | {"parent": [parent.rpartition("/")[2] for parent in parents]}


def flag(name, value):
    return {name: "true"} if value else {}


class RandomWrites(RuleBasedStateMachine):
    def __init__(self, gateway, store, empty):
        super().__init__()
        self.gateway, self.store, self.model, self.revision = gateway, store, Model(), 0
        with store.client.pipeline(transaction=True) as rewind:
            rewind.flushall()
            for key, dumped in empty.items():
                rewind.restore(key, 0, dumped)
            # Without this mark, the gateway would take the empty store for an outage.
            rewind.hset(f"{PREFIX}:meta", "store", f"restored-{uuid.uuid4().hex}")
            rewind.execute()

    def http(self, *request, **query):
        """A write, to be sent later."""

        def send():
            reply = self.gateway.request(*request, **query)
            assert reply.status < 500, reply.text
            return reply.json().get("revision") if reply.status < 300 else reply.json()["code"]

        return send

    def function(self, *call):
        def send():
            try:
                return self.store.call(*call)
            except redis.ResponseError as error:
                return str(error).split()[0].lower()

        return send

    def check(self, send, change):
        """`send` writes to kvclass, giving a revision or an error code; `change` to the model."""
        before, after = self.store.contents(), self.model.copy()
        outcome = send()
        try:
            change(after)
        except Refused as refusal:
            assert outcome in refusal.codes
            assert self.store.contents() == before
            return
        if after.fingerprint() == self.model.fingerprint():
            assert self.store.contents() == before
        else:
            self.revision += 1
        assert outcome == self.revision
        self.model = after

    def existing(self, data):
        return data.draw(st.sampled_from(sorted(self.model.nodes)))

    @initialize(fleet=some.fleets(), merge=st.booleans())
    def load(self, fleet, merge):
        self.check(self.http("POST", "/batch", fleet), lambda model: model.batch(fleet))
        if merge:
            self.set_merge("limits", "deep")
            self.set_merge("servers", "unique")

    @rule(data=st.data(), name=some.node_names, force=st.booleans())
    def put(self, data, name, force):
        document = data.draw(some.documents(self.model.nodes))
        send = self.http("PUT", f"/node/{name}", document, **flag("force", force))
        self.check(send, lambda model: model.put(name, document, force))

    @rule(data=st.data(), name=some.node_names)
    def put_by_function(self, data, name):
        document = data.draw(some.documents(some.NODES))
        send = self.function("kvclass_put", name, json.dumps(document))
        self.check(send, lambda model: model.put(name, document))

    @has_nodes
    @rule(data=st.data(), by_function=st.booleans())
    def put_back_the_declared_view(self, data, by_function):
        name = self.existing(data)
        declared = self.gateway.get(f"/node/{name}", view="declared").ok()
        if by_function:
            self.check(self.function("kvclass_put", name, json.dumps(declared)), lambda model: None)
        else:
            self.check(self.http("PUT", f"/node/{name}", declared), lambda model: None)

    @has_nodes
    @rule(data=st.data(), force=st.booleans())
    def patch(self, data, force):
        name, patch = self.existing(data), data.draw(some.merge_patches(self.model.nodes))
        send = self.http("PATCH", f"/node/{name}", patch, **flag("force", force))
        self.check(send, lambda model: model.patch(name, patch, force))

    @has_nodes
    @rule(data=st.data())
    def change_kind(self, data):
        name = self.existing(data)
        patch = {"kind": "group" if name in self.model.hosts() else "host"}
        send = self.http("PATCH", f"/node/{name}", patch, force="true")
        self.check(send, lambda model: model.patch(name, patch, force=True))

    @rule(name=some.node_names, force=st.booleans(), by_function=st.booleans())
    def delete(self, name, force, by_function):
        if by_function:
            self.check(self.function("kvclass_delete", name), lambda model: model.delete(name))
        else:
            send = self.http("DELETE", f"/node/{name}", **flag("force", force))
            self.check(send, lambda model: model.delete(name, force))

    @rule(data=st.data(), names=st.lists(some.node_names, unique=True, min_size=1, max_size=4))
    def batch(self, data, names):
        writes = some.documents({*self.model.nodes, *names})
        items = []
        for name in names:
            choices = writes | st.just({"delete": True}) if name in self.model.nodes else writes
            items.append(data.draw(choices) | {"node_id": name})
        send = self.http("POST", "/batch", items, force="true")
        self.check(send, lambda model: model.batch(items, force=True))

    @rule(fleet=some.fleets())
    def replace_the_fleet(self, fleet):
        leaving = sorted(self.model.nodes.keys() - {document["node_id"] for document in fleet})
        items = [{"node_id": name, "delete": True} for name in leaving] + list(fleet)
        send = self.http("POST", "/batch", items, force="true")
        self.check(send, lambda model: model.batch(items, force=True))

    @has_nodes
    @rule(data=st.data(), key=some.attribute_names, value=some.values)
    def set_attribute(self, data, key, value):
        name = self.existing(data)
        send = self.http("PUT", f"/node/{name}/attribute/{key}", value)
        self.check(send, lambda model: model.set_attribute(name, key, value))

    @rule(key=some.attribute_names, how=some.merges)
    def set_merge(self, key, how):
        send = self.http("PUT", f"/attribute/{key}", {"merge": how})
        self.check(send, lambda model: model.set_merge(key, how))

    @rule(class_id=some.class_names, name=some.node_names, by_function=st.booleans())
    def add_member(self, class_id, name, by_function):
        if by_function:
            send = self.function("kvclass_add_member", class_id, name)
        else:
            send = self.http("PUT", f"/class/{class_id}/member/{name}")
        self.check(send, lambda model: model.add_member(class_id, name))

    @has_nodes
    @rule(
        data=st.data(), class_id=some.class_names, cancel=st.booleans(), by_function=st.booleans()
    )
    def remove_member(self, data, class_id, cancel, by_function):
        name = self.existing(data)
        if by_function:
            options = ["CANCEL", "true"] if cancel else []
            send = self.function("kvclass_remove_member", class_id, name, *options)
        else:
            send = self.http("DELETE", f"/class/{class_id}/member/{name}", **flag("cancel", cancel))
        self.check(send, lambda model: model.remove_member(class_id, name, cancel))

    @rule(data=st.data(), class_id=some.class_names, method=st.sampled_from(["PUT", "POST"]))
    def write_class(self, data, class_id, method):
        listed = data.draw(some.parent_lists(self.model.hosts()))
        query = flag("allow_empty", method == "PUT")
        send = self.http(method, f"/class/{class_id}", {"member": listed}, **query)
        self.check(send, lambda model: model.write_class(class_id, listed, method == "PUT"))

    @rule(class_id=some.class_names)
    def delete_class(self, class_id):
        send = self.http("DELETE", f"/class/{class_id}")
        self.check(send, lambda model: model.delete_class(class_id))

    @invariant()
    def lua_resolves_as_the_model_does(self):
        for name in self.model.nodes:
            entry = json.loads(self.store.client.fcall_ro("kvclass_resolve", 1, PREFIX, name))
            assert exact(with_parent_names(entry)) == exact(self.model.entry(name))

    @invariant()
    def the_gateway_resolves_as_the_model_does(self):
        lines = self.gateway.get("/export", view="resolved", kind="all").body.splitlines()
        exported = {e["node_id"]: with_parent_names(e) for e in map(json.loads, lines)}
        assert exact(exported) == exact({name: self.model.entry(name) for name in self.model.nodes})

    @invariant()
    def lookups_are_never_stale(self):
        for name in self.model.hosts():
            entry = self.model.entry(name)
            answer = self.gateway.get(f"/enc/{name}", format="json").ok()
            parameters = entry.get("class_parameter", {})
            classes = {key: given or {} for key, given in answer["classes"].items()}
            assert exact(classes) == exact({key: parameters.get(key, {}) for key in entry["class"]})
            assert exact(answer["parameters"]) == exact({**entry["attribute"], "kvclass_tags": []})
            assert answer.get("environment") == entry.get("environment")

    @invariant()
    def members_sets_hold_the_hosts_in_each_class(self):
        for class_id in some.CLASSES:
            indexed = self.store.client.smembers(f"{PREFIX}:members:{class_id}")
            assert indexed == self.model.members(class_id), class_id

    def teardown(self):
        assert self.gateway.get("/check").ok()["problem"] == []


def test_random_writes_agree_with_the_model(gateway, store):
    empty = {key: store.client.dump(key) for key in store.client.scan_iter()}
    run_state_machine_as_test(lambda: RandomWrites(gateway, store, empty), settings=SETTINGS)
