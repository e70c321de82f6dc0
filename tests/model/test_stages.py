"""Random rollouts with other writes in between. Each host is held to the reference model, with
the changes that have reached it and without the others."""

import contextlib
import json
import os
import random

import pytest
import redis

from kvclass.changes.batch import Batch
from kvclass.changes.staging import Complete, Reach, Stage, Withdraw, effect_of
from kvclass.errors import KvclassError
from tests.checks import members, resolve, revision
from tests.model.reference import Model, Refused
from tests.model.test_random_writes import with_parent_names
from tests.model.writers import Writer
from tests.support import PREFIX, exact

CLASSES, ATTRIBUTES = ["ntp", "web", "selinux"], ["limits", "servers", "rack"]
VALUES = [1, 1.0, "x", ["a"], ["b", "a"], {"a": 1}, {"b": {"c": 2}}]
GROUPS, HOSTS = ["default", "g1", "g2", "g3", "g4"], [f"h{n}" for n in range(14)]
STAGEABLE = ["class", "class", "attribute", "class_parameter", "environment"]
OPPOSITE = {"class": "cancel", "attribute": "unset"}


def state(node, key, name):
    """All that the node says on one subject."""
    if key == "class":
        return "give" if name in node["class"] else "cancel" if name in node["cancel"] else None
    if key == "attribute" and name in node["unset"]:
        return "unset"
    return json.dumps(node[key].get(name) if name else node[key])


def put_state(node, key, name, given):
    if key in OPPOSITE:
        opposite, is_withheld = OPPOSITE[key], given == OPPOSITE[key]
        node[opposite] = sorted({*node[opposite]} - {name} | ({name} if is_withheld else set()))
    if key == "class":
        node[key] = sorted({*node[key]} - {name} | ({name} if given == "give" else set()))
    elif not name:
        node[key] = json.loads(given)
    elif given in ("unset", "null"):
        node[key].pop(name, None)
    else:
        node[key][name] = json.loads(given)


class World:
    def __init__(self, rng, gateway, store, writer):
        self.rng, self.gateway, self.store, self.writer = rng, gateway, store, writer
        self.model, self.past, self.count = Model(), [], 0
        self.edits, self.reached = {}, {}  # By change: {(node, key, name): state}, and hosts.

    def side(self, changes):
        model = self.model.copy()
        for change in changes:
            for (node, key, name), given in self.edits[change].items():
                put_state(model.nodes[node], key, name, given)
        return model

    def entries(self):
        by_side = {}
        for host in self.model.hosts():
            changes = tuple(key for key in self.edits if host in self.reached[key])
            by_side.setdefault(changes, []).append(host)
        sides = [(self.side(changes), hosts) for changes, hosts in by_side.items()]
        return {host: side.entry(host) for side, hosts in sides for host in hosts}

    def random_state(self, key):
        rng = self.rng
        if key == "class":
            return rng.choice(CLASSES), rng.choice(["give", "give", "cancel", None])
        if key == "attribute":
            return rng.choice(ATTRIBUTES), rng.choice(["unset", "null", *map(json.dumps, VALUES)])
        if key == "class_parameter":
            return rng.choice(CLASSES), json.dumps(rng.choice([None, {"p": rng.choice(VALUES)}]))
        if key == "parent":
            names = self.groups() * 3 + self.model.hosts()[:2]
            return "", json.dumps(list(dict.fromkeys(rng.choices(names, k=rng.randint(0, 2)))))
        return "", json.dumps(rng.choice([None, "one", "two"]))

    def groups(self):
        return sorted(self.model.nodes.keys() - set(self.model.hosts()))

    def random_edits(self, is_staged):
        """Only those that change something. Some are made alike on several hosts."""
        rng, edits = self.rng, {}
        for _ in range(rng.randint(1, 3)):
            is_host = rng.random() < 0.45
            more = ["parent", "parent", "description"] if is_host else ["parent"] * (not is_staged)
            key = rng.choice(STAGEABLE + more)
            name, given = self.random_state(key)
            hosts = rng.sample(self.model.hosts(), rng.randint(1, 3))
            for node in hosts if is_host else [rng.choice(self.groups())]:
                edits[node, key, name] = given
        return {
            it: new for it, new in edits.items() if state(self.model.nodes[it[0]], *it[1:]) != new
        }

    def documents(self, edits):
        after = self.model.copy()
        for (node, key, name), given in edits.items():
            put_state(after.nodes[node], key, name, given)
        return [
            after.declared(node) | {"node_id": node} for node in sorted({it[0] for it in edits})
        ]

    def moves(self, edits):
        return {it[0]: json.loads(given) for it, given in edits.items() if it[1] == "parent"}

    def in_the_way(self, edits):
        adopting = {name for parents in self.moves(edits).values() for name in parents}
        return {
            change
            for change, staged in self.edits.items()
            if staged.keys() & edits.keys() or adopting & self.moves(staged).keys()
        }

    def end(self, changes):
        for change in changes:
            del self.edits[change], self.reached[change]

    def refused(self, send, *codes):
        before = self.store.contents()
        with pytest.raises(KvclassError) as refusal:
            send()
        assert refusal.value.code in codes, refusal.value.detail
        assert self.store.contents() == before
        return refusal.value.detail

    def load(self):
        rng, fleet = self.rng, []
        for place, name in enumerate(GROUPS + HOSTS):
            above = (GROUPS + HOSTS[:1])[:place]
            parents = rng.sample(above, min(len(above), rng.choice([0, 1, 1, 2])))
            kind = "group" if name in GROUPS else "host"
            fleet.append({"node_id": name, "kind": kind, "parent": parents})
        for key, how in (("limits", "deep"), ("servers", "unique")):
            self.model.set_merge(key, how)
            self.gateway.put(f"/attribute/{key}", {"merge": how}).ok()
        self.model.batch(fleet)
        self.gateway.load(*fleet)
        for _ in range(6):
            self.write()

    def stage(self):
        edits = self.random_edits(is_staged=True)
        if not edits or len(self.edits) == 3:
            return
        self.count += 1
        change, documents = f"c{self.count}", self.documents(edits)

        def send():
            return self.writer.submit(Stage(change, Batch(documents)))

        staged_moves = [self.moves(it) for it in (edits, *self.edits.values())]
        lists = [node["parent"] for node in self.model.nodes.values()]
        lists += [parents for moves in staged_moves for parents in moves.values()]
        if self.in_the_way(edits) or staged_moves[0].keys() & {n for it in lists for n in it}:
            self.refused(send, "conflict", "invalid", "cycle")
            return
        assert send().changed
        self.edits[change], self.reached[change] = edits, set()

    def reach(self):
        if self.edits:
            change = self.rng.choice(sorted(self.edits))
            hosts = self.rng.sample(self.model.hosts(), self.rng.randint(1, 7))
            others = {
                h: tuple(c for c in self.edits if c != change and h in self.reached[c])
                for h in hosts
            }
            affected = self.writer.ask(lambda graph: effect_of(graph, change)).affected
            for host, side in others.items():
                was, now = (exact(self.side(it).entry(host)) for it in (side, (*side, change)))
                assert (host in affected) == (was != now), host
            result = self.writer.submit(Reach(change, [*hosts, "nobody"]))
            assert (result.added, result.unknown) == (
                len({*hosts} - self.reached[change]),
                ["nobody"],
            )
            self.reached[change].update(hosts)

    def finish(self):
        if self.edits:
            change, kind = (
                self.rng.choice(sorted(self.edits)),
                self.rng.choice([Complete, Withdraw]),
            )
            self.writer.submit(kind(change))
            if kind is Complete:
                self.model.batch(self.documents(self.edits[change]))
            self.end([change])

    def write(self):
        edits = self.random_edits(is_staged=False)
        documents, after, blocking = (
            self.documents(edits),
            self.model.copy(),
            self.in_the_way(edits),
        )
        try:
            after.batch(documents)
        except Refused:
            return
        override, before = self.rng.random() < 0.4, self.entries()
        if len(documents) == 1 and self.rng.random() < 0.7:
            put = ("kvclass_put", documents[0]["node_id"], json.dumps(documents[0] | {"meta": {}}))
            if blocking and not override:
                with pytest.raises(redis.ResponseError, match=f"CONFLICT.* {min(blocking)} "):
                    self.store.call(*put)
                return
            self.store.call(*put, "OVERRIDE", str(override))
            effect = None
        elif blocking and not override:
            detail = self.refused(lambda: self.writer.submit(Batch(documents)), "conflict")
            assert f" {min(blocking)} " in detail
            return
        elif documents:
            result = self.writer.submit(Batch(documents), override=override, max_affected=99)
            assert set(result.withdrawn) == blocking
            effect = result.effect
        else:
            return
        self.model = after
        self.end(blocking)
        changed = {name for name, it in self.entries().items() if exact(it) != exact(before[name])}
        assert effect is None or effect.affected.keys() == changed

    def add_member(self):
        class_id, name = self.rng.choice(CLASSES), self.rng.choice(sorted(self.model.nodes))
        is_edit = class_id not in self.model.nodes[name]["class"]
        reply = self.gateway.put(f"/class/{class_id}/member/{name}")
        if is_edit and self.in_the_way({(name, "class", class_id): "give"}):
            assert reply.status == 409
        else:
            reply.ok()
            self.model.add_member(class_id, name)

    def arrive(self):
        self.count += 1
        name, document = f"new{self.count}", {"parent": [self.rng.choice(self.groups())]}
        self.gateway.put(f"/node/{name}", document).ok()
        self.model.put(name, document)

    def leave(self):
        name, after = self.rng.choice(self.model.hosts()), self.model.copy()
        if len(self.model.hosts()) < 9:
            return
        status = self.gateway.delete(f"/node/{name}").status
        try:
            after.delete(name)
        except Refused:
            assert status == 409
            return
        if any(name in it for edits in self.edits.values() for it in self.moves(edits).values()):
            assert status == 409
            return
        assert status < 300
        self.model = after
        for change, edits in self.edits.items():
            self.edits[change] = {it: given for it, given in edits.items() if it[0] != name}
            self.reached[change].discard(name)

    def rename(self):
        self.count += 1
        old, new = self.rng.choice(sorted(self.model.nodes.keys() - {"default"})), f"r{self.count}"
        self.gateway.post(f"/node/{old}/rename", {"to": new}).ok()

        def renamed(text):
            return text.replace(f'"{old}"', f'"{new}"')

        self.model.nodes = json.loads(renamed(json.dumps(self.model.nodes)))
        for change, edits in self.edits.items():
            self.edits[change] = {
                (new if node == old else node, key, name): given and renamed(given)
                for (node, key, name), given in edits.items()
            }
            self.reached[change] = {new if it == old else it for it in self.reached[change]}

    def restore(self):
        self.gateway.post("/restore", raw=self.gateway.get("/backup").body, force="true").ok()

    def resolved(self, **query):
        lines = self.gateway.get("/export", view="resolved", kind="host", **query).body.splitlines()
        return {it["node_id"]: with_parent_names(it) for it in map(json.loads, lines)}

    def found(self, query):
        reply = self.gateway.get("/search", q=query, format="json", fields="name").ok()
        return {row["name"] for row in reply}

    def verify(self):
        entries, gateway = self.entries(), self.gateway
        by_lua = {name: with_parent_names(resolve(self.store, name)) for name in entries}
        assert exact(by_lua) == exact(entries)
        assert exact(self.resolved()) == exact(entries)
        for name, entry in entries.items():
            answer = gateway.get(f"/enc/{name}", format="json").ok()
            assert sorted(answer["classes"]) == entry["class"]
            assert exact(answer["parameters"]) == exact({**entry["attribute"], "kvclass_tags": []})

        def having(test):
            return {name for name, entry in entries.items() if test(entry)}

        for it in CLASSES:
            expected = having(lambda entry, it=it: it in entry["class"])
            assert members(self.store, it) == expected == self.found(f"class:{it}"), it
        for it in ATTRIBUTES:
            assert self.found(f"has:{it}") == having(lambda entry, it=it: it in entry["attribute"])
        for it in self.groups():
            assert self.found(f"parent:{it}") == having(lambda entry, it=it: it in entry["parent"])
        assert self.found("environment:one") == having(lambda it: it.get("environment") == "one")
        assert self.found("servers:b") == having(
            lambda it: it["attribute"].get("servers") in (["a", "b"], ["b", "a"])
        )
        lines = gateway.get("/export").body.splitlines()
        declared = Model()
        declared.batch([it for it in map(json.loads, lines) if "node_id" in it])
        assert exact(declared.nodes) == exact(self.model.nodes)
        name = self.rng.choice(sorted(entries))
        explained = gateway.get(f"/node/{name}/explain").ok()
        classes = [it["name"] for it in explained["class"] if it["state"] == "member"]
        assert classes == entries[name]["class"]
        marks = {it["change_id"] for it in explained.get("staged", ())}
        assert marks == {change for change, hosts in self.reached.items() if name in hosts}
        assert gateway.get("/check").ok()["problem"] == []
        self.past.append((revision(self.store), name, entries[name]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KVCLASS_TEST_ROLLOUTS", "6"))))
def test_each_host_has_the_changes_that_reached_it(gateway, store, seed):
    with contextlib.closing(Writer(store.url)) as writer:
        world = World(random.Random(seed), gateway, store, writer)
        world.load()
        weights = {
            world.stage: 6, world.reach: 8, world.write: 8, world.finish: 2, world.add_member: 2,
            world.arrive: 1, world.leave: 1.5, world.rename: 2, world.restore: 0.3,
        }  # fmt: skip
        for step in world.rng.choices(list(weights), list(weights.values()), k=40):
            step()
            world.verify()
        while world.edits:
            world.finish()
            world.verify()
    assert not store.client.keys(f"{PREFIX}:staged*") + store.client.keys(f"{PREFIX}:reached*")
    assert set(store.client.hkeys(f"{PREFIX}:class_settings")) == world.model.known_classes
    for number, name, entry in world.past:
        assert exact(with_parent_names(gateway.get(f"/node/{name}", at=number).ok())) == exact(
            entry
        )
