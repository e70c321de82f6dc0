"""Dry runs, reverts and `at=`, held to what random writes really do."""

import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.checks import revision, unchanged
from tests.model import strategies as some
from tests.model.test_random_writes import SETTINGS
from tests.support import NO_BODY, PREFIX, exact

SEEDED = settings(SETTINGS, max_examples=15)
STEPS = 12
COUNTS = ("changed", "created", "updated", "deleted", "added", "removed", "skipped")


@pytest.fixture
def start(gateway, store):
    """Replaces the store's contents with a random fleet."""
    empty = {key: store.client.dump(key) for key in store.client.scan_iter()}

    def load(data):
        with store.client.pipeline(transaction=True) as rewind:
            rewind.flushall()
            for key, dumped in empty.items():
                rewind.restore(key, 0, dumped)
            rewind.hset(f"{PREFIX}:meta", "store", f"restored-{uuid.uuid4().hex}")
            rewind.execute()
        gateway.load(*data.draw(some.fleets()))

    return load


def entries(gateway, view="resolved"):
    lines = gateway.get("/export", view=view, kind="all").body.splitlines()
    return {entry["node_id"]: entry for entry in map(json.loads, lines) if "node_id" in entry}


def random_write(data, gateway):
    """Gives a function that sends it, with any further query parameters."""
    present = sorted(entries(gateway))
    nodes = st.sampled_from(present) if present else some.node_names
    node, name = data.draw(nodes), data.draw(some.node_names)
    class_id, key = data.draw(some.class_names), data.draw(some.attribute_names)
    nothing, members = st.just(NO_BODY), st.fixed_dictionaries({"member": st.lists(nodes)})
    item = some.documents(present) | st.just({"delete": True})
    batches = st.dictionaries(some.node_names, item, min_size=1, max_size=3).map(
        lambda items: [document | {"node_id": name} for name, document in items.items()]
    )
    choices = [
        ("PUT", f"/node/{name}", some.documents(present)),
        ("PATCH", f"/node/{node}", some.merge_patches(present)),
        ("DELETE", f"/node/{node}", nothing),
        ("PUT", "/node/default?force=true", some.documents([])),
        ("DELETE", "/node/default?force=true", nothing),
        ("POST", f"/node/{node}/rename", st.fixed_dictionaries({"to": some.node_names})),
        ("POST", f"/node/{node}/rename", st.just({"to": f"x{node}"})),
        ("PUT", f"/node/{node}/attribute/{key}", some.values),
        ("DELETE", f"/node/{node}/attribute/{key}", nothing),
        ("PUT", f"/attribute/{key}", st.fixed_dictionaries({"merge": some.merges})),
        ("PUT", f"/class/{class_id}?allow_empty=true", members),
        ("POST", f"/class/{class_id}", members),
        ("PUT", f"/class/{class_id}/member/{node}", nothing),
        ("DELETE", f"/class/{class_id}/member/{node}", nothing),
        ("DELETE", f"/class/{class_id}/member/{node}?cancel=true", nothing),
        ("DELETE", f"/class/{class_id}", nothing),
        ("POST", "/batch?force=true", batches),
    ]
    method, path, bodies = choices[data.draw(st.integers(0, len(choices) - 1))]
    request = data.draw(st.tuples(st.just(method), st.just(path), bodies))
    return lambda **query: gateway.request(*request, **query)


def hosts(found):
    return {name for name, entry in found.items() if entry.get("kind") != "group"}


def class_moves(before, after, names):
    moves = {}
    for name in names & before.keys() & after.keys():
        old, new = set(before[name]["class"]), set(after[name]["class"])
        for kind, classes in (("gain_class", new - old), ("lose_class", old - new)):
            for class_id in classes:
                moves[kind, class_id] = moves.get((kind, class_id), 0) + 1
    return moves


@SEEDED
@given(data=st.data())
def test_a_dry_run_predicts_the_write(gateway, store, start, data):
    start(data)
    for _ in range(STEPS):
        send, before = random_write(data, gateway), entries(gateway)
        with unchanged(store):
            dry = send(dry_run="true")
        real = send()
        assert real.status < 500, real.text
        if real.status >= 300:
            assert (dry.status, dry.json().get("code")) == (real.status, real.json()["code"])
            continue
        foreseen, done, after = dry.ok(), real.json(), entries(gateway)
        for difference in foreseen["difference"]:
            if difference["kind"] == "renamed":  # It is compared with its old self.
                (name,) = difference["example"]
                before[name["after"]] = before.pop(name["before"])
        either = hosts(before) | hosts(after)
        moved = {n for n in either if exact(before.get(n)) != exact(after.get(n))}
        assert foreseen["affected"] == len(moved)
        assert foreseen["unaffected"] == len(either - moved)
        assert all(foreseen[count] == done[count] for count in COUNTS if count in done)
        found = foreseen["difference"]
        assert {e["node_id"] for d in found for e in d["example"]} <= moved
        assert bool(found) == bool(moved)
        told = {(d["kind"], d["name"]): d["count"] for d in found if d["kind"].endswith("_class")}
        assert told == class_moves(before, after, moved)


@SEEDED
@given(data=st.data())
def test_reverting_newest_first_restores_each_earlier_state(gateway, start, data):
    start(data)
    undo = []
    for _ in range(STEPS):
        before = exact([entries(gateway), entries(gateway, "declared")])
        reply = random_write(data, gateway)()
        if reply.status < 300 and reply.json()["changed"]:
            undo.append((reply.json()["revision"], before))
    for number, before in reversed(undo):
        gateway.post(f"/history/{number}/revert").ok()
        assert exact([entries(gateway), entries(gateway, "declared")]) == before
        assert gateway.get("/check").ok()["problem"] == []


@SEEDED
@given(data=st.data())
def test_at_gives_what_was_read_then(gateway, store, start, data):
    def read(names, **query):
        paths = ("/node/{}", "/node/{}?view=declared", "/enc/{}?format=json")
        replies = {p.format(n): gateway.get(p.format(n), **query) for n in names for p in paths}
        return {
            path: exact(r.json()) if r.status == 200 else r.status for path, r in replies.items()
        }

    start(data)
    seen = {}
    for _ in range(STEPS):
        if (number := revision(store)) not in seen:
            names = {*entries(gateway), "n1"}
            seen[number] = names, read(names)
        random_write(data, gateway)()
    for number, (names, answers) in seen.items():
        assert read(names, at=number) == answers
