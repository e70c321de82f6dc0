"""At each limit a write works; past it, a 4xx names the limit and nothing changes."""

import json

import pytest
import redis

from tests.checks import group, members, problem, resolve, unchanged
from tests.support import PREFIX

MIB = 1024 * 1024


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def of_size(size):
    return {"description": "x" * (size - len('{"description":""}'))}


def compact(document):
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False)


def chain(prefix, length):
    return [group(f"{prefix}{n}", parent=[f"{prefix}{n - 1}"] if n else []) for n in range(length)]


# The limit, how a refusal words it, and a document of a given measure.
EDGES = {
    "class name": (255, "255", lambda n: {"class": ["é" + "c" * (n - 2)]}),
    "attribute name": (255, "255", lambda n: {"attribute": {"a" * n: 1}}),
    "parents": (64, "64", lambda n: {"parent": [f"wide{i}" for i in range(n)]}),
    "depth": (64, "64", lambda n: {"parent": f"deep{n - 1}"}),
    "nesting": (32, "32", lambda n: {"attribute": {"a": nested(n)}}),
    "parameter nesting": (32, "32", lambda n: {"class_parameter": {"c": {"a": nested(n)}}}),
    "document": (MIB, "1 MiB", of_size),
}


@pytest.mark.parametrize("thing", EDGES)
def test_a_limit_on_one_document(gateway, store, thing):
    limit, wording, document = EDGES[thing]
    gateway.load(*(group(f"wide{n}") for n in range(65)), *chain("deep", 65))
    with unchanged(store):
        reply = gateway.put("/node/h", raw=compact(document(limit + 1)))
        problem(reply, 413 if thing == "document" else 422, wording)
        with pytest.raises(redis.ResponseError, match=wording):
            store.call("kvclass_put", "h", compact(document(limit + 1)))
    assert gateway.put("/node/h", raw=compact(document(limit))).status == 201
    store.call("kvclass_put", "twin", compact(document(limit)))
    assert resolve(store, "twin") == resolve(store, "h") | {"node_id": "twin"}
    assert gateway.get("/enc/twin").status == 200


def test_node_names(gateway):
    assert gateway.put("/node/" + "n" * 255, {}).status == 201
    problem(gateway.put("/node/" + "n" * 256, {}), 422, "255")


def test_a_move_may_not_push_descendants_too_deep(gateway, store):
    gateway.load(*chain("upper", 33), *chain("lower", 33))
    with unchanged(store):
        problem(gateway.patch("/node/lower0", {"parent": "upper32"}), 422, "64")
    gateway.patch("/node/lower0", {"parent": "upper31"}).ok()


def test_default_counts_as_a_generation(gateway, store):
    gateway.load(*chain("deep", 64), {"node_id": "lone"})
    with unchanged(store):
        problem(gateway.post("/batch", [group("default", parent="deep63")]), 422, "64")


def test_a_very_long_chain_is_refused_not_crashed_on(gateway):
    problem(gateway.post("/batch", chain("deep", 5000)[::-1]), 422, "64")


def test_very_deep_nesting_is_refused_not_crashed_on(gateway, store):
    text = '{"attribute":{"a":' + "[" * 50_000 + "]" * 50_000 + "}}"
    problem(gateway.put("/node/h", raw=text), 422, "32")
    with pytest.raises(redis.ResponseError, match="32"):
        store.call("kvclass_put", "h", text)


def test_a_document_cannot_grow_past_the_limit_in_steps(gateway, store):
    gateway.put("/node/h", {"attribute": {"a": "x" * 600_000}}).ok()
    with unchanged(store):
        problem(gateway.put("/node/h/attribute/b", "x" * 600_000), 413, "1 MiB")
        problem(gateway.patch("/node/h", {"attribute": {"b": "x" * 600_000}}), 413, "1 MiB")


@pytest.mark.parametrize("form", ["json", "yaml", "escaped and indented"])
def test_a_node_at_the_limit_can_be_put_back(gateway, form):
    document = {"class": "ntp", "attribute": {"list": [1] * 1000, "text": "あ" * 100_000}}
    document["attribute"]["text"] += "x" * (MIB - len(compact(document).encode()))
    gateway.put("/node/h", raw=compact(document)).ok()
    read = gateway.get("/node/h", view="declared", format="yaml" if form == "yaml" else "json")
    text = read.text if form in ("json", "yaml") else json.dumps(read.json(), indent=4)
    assert gateway.put("/node/h", raw=text).ok()["changed"] is False
    assert gateway.run("kvclass", "node", "put", "h", input=text).stdout == "h: unchanged\n"
    gateway.patch("/node/h", {"class": ["dns"]}).ok()


def test_yaml_aliases_count_as_expanded(gateway):
    lines = ["attribute:", "  a0: &a0 [xxxxxxxxxx]"]
    lines += [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 7)]
    problem(gateway.put("/node/h", raw="\n".join(lines)), 413, "1,048,576 values")
    problem(gateway.put("/node/h", raw="\n".join(lines[:-1])), 413, "1 MiB")


def test_documents_in_a_batch(gateway, store):
    documents = [{"node_id": f"h{n}", "class": ["c"]} for n in range(10_001)]
    with unchanged(store):
        refusal = gateway.post("/batch", documents)
    assert refusal.status in (413, 422)
    assert "10000" in refusal.json()["detail"].replace(",", "")
    assert gateway.load(*documents[:-1])["created"] == 10_000
    assert len(members(store, "c")) == 10_000


def test_bytes_in_a_batch(gateway):
    text = '[{"node_id": "h"}]'
    problem(gateway.post("/batch", raw=text.ljust(32 * MIB + 1)), 413, "32 MiB")
    assert gateway.post("/batch", raw=text.ljust(32 * MIB)).ok()["created"] == 1
    problem(gateway.post("/batch", [of_size(MIB + 1) | {"node_id": "h"}]), 413, "1 MiB")


def test_members_in_a_class_write(gateway, store):
    gateway.put("/node/host0.example.com", {}).ok()
    names = [f"host{n}.example.com" for n in range(100_001)]
    with unchanged(store):
        refusal = gateway.put("/class/c", {"member": names}, unknown="skip")
    assert refusal.status in (413, 422)
    assert "100000" in refusal.json()["detail"].replace(",", "")
    assert gateway.put("/class/c", {"member": names[:-1]}, unknown="skip").ok()["added"] == 1


def test_more_classes_than_lua_can_unpack_at_once(gateway, store):
    names = [f"c{n:05}" for n in range(9000)]
    gateway.put("/node/h", {"class": names, "attribute": dict.fromkeys(names, 1)}).ok()
    assert resolve(store, "h")["class"] == names
    assert store.client.hlen(f"{PREFIX}:attributes:h") == len(names)
