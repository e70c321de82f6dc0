"""Edits of parents with many hosts, which Redis's set commands carry into the class index."""

import random

from tests.checks import group, members, problem, unchanged
from tests.model.reference import Model

CLASSES = ["ntp", "selinux"]
GROUPS = ["g0", "g1", "default", "g2", "g3", "g4", "g5"]
HOSTS = [f"h{number}" for number in range(40)]
# A node's parents come before it, so there is no cycle. The first hosts are parents too.
PARENTS = GROUPS + HOSTS[:2]


def document(rng, name):
    earlier = PARENTS[: PARENTS.index(name)] if name in PARENTS else PARENTS
    weights = [1 / (place + 1) ** 1.5 for place in range(len(earlier))]
    parents = rng.choices(earlier, weights, k=rng.randint(0, 3)) if earlier else []
    made = {"node_id": name, "kind": "group" if name in GROUPS else "host"}
    made |= {"parent": list(dict.fromkeys(parents)), "class": [], "cancel": []}
    for class_id in CLASSES:
        if rng.random() < (0.4 if name in GROUPS else 0.1):
            made[rng.choice(["class", "cancel"])].append(class_id)
    return made


def calls(store, command):
    return store.client.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0)


def test_random_edits_of_groups_agree_with_the_model(gateway, store):
    rng, model = random.Random(1), Model()
    before = {command: calls(store, command) for command in ("sunionstore", "unlink")}
    for step in range(250):
        names = rng.sample(PARENTS, rng.randint(1, 2)) + rng.sample(HOSTS[2:], rng.randint(0, 2))
        batch = [document(rng, name) for name in (names if step else GROUPS + HOSTS)]
        gateway.load(*batch)
        model.batch(batch)
        for class_id in CLASSES:
            assert members(store, class_id) == model.members(class_id), (step, batch)
    assert gateway.get("/check").ok()["problem"] == []
    for command, count in before.items():
        assert calls(store, command) - count >= 10, command


def test_a_dry_run_and_a_refusal_write_nothing(gateway, store):
    gateway.load(group("root"), *({"node_id": f"h{n}", "parent": "root"} for n in range(2000)))
    with unchanged(store):
        assert gateway.put("/class/ntp/member/root", dry_run="true").ok()["affected"] == 2000
        problem(gateway.put("/class/ntp/member/root", max_affected=5), 409)
        too_many = {"class": [f"c{n}" for n in range(1100)]}
        problem(gateway.patch("/node/root", too_many), 413, "Split it", "a few classes at a time")
    gateway.put("/class/ntp/member/root").ok()
    assert len(members(store, "ntp")) == 2000


def test_an_edit_above_default_reaches_the_hosts_that_fall_back_on_it(gateway, store):
    gateway.load(group("root"), group("default", parent="root"), {"node_id": "lone"})
    gateway.put("/class/ntp/member/root").ok()
    assert members(store, "ntp") == {"lone"}
    gateway.delete("/class/ntp/member/root").ok()
    assert members(store, "ntp") == set()


def test_batches_of_new_hosts_agree_with_the_model(gateway, store):
    rng, model = random.Random(2), Model()
    for step in range(40):
        groups = [document(rng, name) for name in PARENTS]
        for node in groups if step % 2 else ():
            node["cancel"] = []
        batch = groups + [document(rng, f"new{step}-{number}") for number in range(30)]
        gateway.load(*batch)
        model.batch(batch)
        for class_id in CLASSES:
            assert members(store, class_id) == model.members(class_id), (step, batch)
    assert gateway.get("/check").ok()["problem"] == []


def test_the_classes_of_new_hosts_count_towards_the_limit(gateway, store):
    gateway.load(group("root") | {"class": [f"c{n}" for n in range(1100)]})
    hosts = [{"node_id": f"h{n}", "parent": "root"} for n in range(2000)]
    with unchanged(store):
        problem(gateway.post("/batch", hosts), 413, "Split it")


def test_a_search_right_after_a_large_batch_finds_all_of_it(gateway):
    gateway.load(*({"node_id": f"h{n}", "class": "ntp"} for n in range(2000)))
    assert gateway.get("/search", q="class:ntp", view="count").ok()["count"] == 2000
