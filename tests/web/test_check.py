import json
import re
import threading

import pytest
import redis

from tests.support import PREFIX, ROOT, wait_until

FLEET = [
    {"node_id": "default", "kind": "group", "class": ["base"]},
    {"node_id": "site", "kind": "group", "class": ["ntp", "ssh"], "attribute": {"n": 1.0}},
    {"node_id": "web", "kind": "group", "parent": "site", "class_parameter": {"ntp": {"a": []}}},
    {"node_id": "web1", "parent": "web", "class": ["app"], "cancel": ["ssh"], "unset": ["n"]},
    {"node_id": "lone", "attribute": {"rack": "r1"}, "environment": "test"},
    {"class_id": "app", "puppet": False},
]


def edit(store, command, key, *arguments):
    store.client.execute_command(command, f"{PREFIX}:{key}", *arguments)


def problems(gateway):
    return "\n".join(gateway.get("/check").ok()["problem"])


def fleet_keys(store):
    moving = ("meta", "revision", "history", "history_sizes", "versions")
    return {
        key: value for key, value in store.contents().items() if key.split(":")[1] not in moving
    }


def test_a_sound_store_has_no_problem_and_gets_no_revision(gateway, store):
    assert gateway.get("/check").ok() == {"revision": 0, "nodes": 0, "problem": []}
    gateway.load(*FLEET)
    before = store.contents()
    assert gateway.get("/check").ok() == {"revision": 1, "nodes": 5, "problem": []}
    assert gateway.post("/check").ok()["repaired"] == 0
    assert store.contents() == before


@pytest.mark.parametrize(
    ("command", "sentence"),
    [
        (("SREM", "members:ntp", "web1"), "members:ntp lacks web1"),
        (("DEL", "members:base"), "members:base lacks lone"),
        (("SADD", "members:stray", b"\xff\n"), r"members:stray should not hold \udcff\n"),
        (("SET", "members:ntp", "x"), "members:ntp is a string"),
        (("DEL", "declared:app"), "declared:app lacks web1"),
        (("DEL", "cancelled:ssh"), "cancelled:ssh lacks web1"),
        (("DEL", "parameterised:ntp"), "parameterised:ntp lacks web"),
        (("DEL", "children:"), "children: lacks lone"),
        (("DEL", "subgroups:site"), "subgroups:site lacks web"),
        (("SADD", "parents", "lone"), "parents should not hold lone"),
        (("SET", "tags", "x"), "tags is a string"),
        (("HDEL", "versions", "web1"), "version of web1"),
        (("HSET", "versions", "web1", "x"), "version of web1"),
        (("HSET", "versions", "ghost", "x"), "versions holds ghost"),
        (("SET", "versions", "x"), "versions is a string"),
        (("HDEL", "class_settings", "ntp"), "ntp is in use, but not listed"),
        (("SET", "revision", "99"), "the key revision"),
    ],
)
def test_damage_to_a_derived_key_is_found_and_undone(gateway, store, command, sentence):
    gateway.load(*FLEET)
    sound = fleet_keys(store)
    edit(store, *command)
    assert sentence in problems(gateway)
    result = gateway.post("/check", comment="mend").ok()
    assert (result["revision"], result["problem"], result["changed"]) == (2, [], True)
    assert fleet_keys(store) == sound
    _, entry = store.client.xrange(f"{PREFIX}:history")[-1]
    assert (json.loads(entry["change"]), entry["comment"]) == ([{"reload": True}], "mend")
    gateway.patch("/node/web1", {"description": "still writable"}).ok()


def test_a_raw_declaration_is_the_truth(gateway, store):
    gateway.load(*FLEET)
    assert "extra" not in gateway.get("/enc/web1").text
    edit(store, "SADD", "classes:site", "extra")
    assert "site was changed in Redis without a revision" in problems(gateway)
    assert gateway.run("kvclass", "check").returncode == 1
    assert gateway.run("kvclass", "check", "--repair").returncode == 0
    assert gateway.get("/class/extra").ok()["member"] == ["web1"]
    assert "extra" in gateway.get("/enc/web1").text


@pytest.mark.parametrize(
    ("command", "sentence"),
    [
        (("SADD", "classes:web1", "ssh"), "both gives and cancels the class ssh"),
        (("HSET", "attributes:web1", "n", "2"), "both sets and unsets the attribute n"),
        (("HSET", "nodes", "web", "group/gone/"), "web has the parent gone"),
        (("HSET", "nodes", "site", "group/web/"), "cycle: "),
        (("HSET", "nodes", "web", "nonsense"), "web cannot be read"),
        (("SET", "classes:web1", "x"), "web1 cannot be read"),
        (("HSET", "attributes:lone", "rack", b"\xff"), "rack is not UTF-8"),
        (("HSET", "node:web", "class_parameter:ntp", "3"), "web cannot be read"),
        (("HSET", "attribute_settings", "n", '{"merge":[]}'), "n in attribute_settings"),
        (("HSET", "node:lone", "priority", "0"), "Lua and Python resolve lone differently"),
        (("SADD", "classes:ghost", "x"), "classes:ghost belongs to no node"),
        (("SET", "nodes", "x"), "nodes cannot be read"),
        (("DEL", "nodes"), "nodes is missing"),
    ],
)
def test_what_needs_a_person_is_only_reported(gateway, store, command, sentence):
    gateway.load(*FLEET)
    edit(store, *command)
    members = store.client.smembers(f"{PREFIX}:members:ntp")
    assert sentence in problems(gateway)
    assert sentence in "\n".join(gateway.post("/check").ok()["problem"])
    assert store.client.smembers(f"{PREFIX}:members:ntp") == members


def test_a_gateway_that_cannot_load_still_checks_and_repairs(gateway, store):
    gateway.load(*FLEET)
    edit(store, "HSET", "attributes:lone", "rack", 'r "2"')
    edit(store, "HSET", "meta", "store", "restored-with-damage")
    wait_until(lambda: gateway.get("/readyz").ok()["store"] == "away", "the load to fail")
    assert "rack in attributes:lone is not JSON" in problems(gateway)
    assert gateway.post("/check").ok()["problem"] == []
    wait_until(lambda: gateway.get("/readyz").ok()["store"] == "current", "the load")
    assert gateway.get("/node/lone", view="declared").ok()["attribute"] == {"rack": 'r "2"'}


def test_a_long_list_is_cut_and_a_large_repair_is_split(gateway, store):
    gateway.load(*FLEET)
    edit(store, "SADD", "members:ntp", *range(20_050))
    assert gateway.get("/check").ok()["problem"][100:] == ["and 19950 more"]
    result = gateway.post("/check").ok()
    assert (result["repaired"], result["revision"], result["problem"]) == (20_050, 3, [])


def test_writes_during_a_check_are_neither_reported_nor_undone(gateway, store):
    gateway.load(*FLEET, *({"node_id": f"h{n}", "parent": "web"} for n in range(600)))
    stop = threading.Event()

    def write():
        for n in range(5000):
            if stop.wait(0.002):
                return
            store.call("kvclass_put", f"g{n}", json.dumps({"kind": "group", "class": f"c{n}"}))
            store.call("kvclass_put", f"h{n % 600}", json.dumps({"parent": f"g{n}"}))
            store.call("kvclass_put", f"new{n}", json.dumps({"attribute": {"n": n}}))
            if n % 2:
                store.call("kvclass_delete", f"new{n - 1}")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        reports = [gateway.get("/check").ok() for _ in range(4)]
        edit(store, "SREM", "members:ntp", "web1")
        repair = gateway.post("/check").ok()
    finally:
        stop.set()
        writer.join()
    assert reports[0]["revision"] < reports[-1]["revision"]
    assert [report["problem"] for report in reports] == [[]] * 4
    assert (repair["repaired"], repair["problem"], problems(gateway)) == (1, [], "")


def test_the_documented_read_only_user_reads_and_cannot_write(gateway, store):
    gateway.load(*FLEET)
    rule = re.search(r"^ACL SETUSER reader .*", (ROOT / "docs/redis.md").read_text(), re.MULTILINE)
    store.client.execute_command(*rule[0].split())
    login = {"username": "reader", "password": "CHOOSE-A-PASSWORD", "decode_responses": True}
    before = store.contents()
    with redis.Redis(unix_socket_path=str(store.socket), **login) as reader:
        assert reader.smembers(f"{PREFIX}:members:ntp") == {"web1"}
        assert "ntp" in json.loads(reader.fcall_ro("kvclass_resolve", 1, PREFIX, "web1"))["class"]
        with reader.pubsub() as changes:
            changes.subscribe(f"{PREFIX}:changes")
            assert changes.get_message(timeout=30)["type"] == "subscribe"
        for write in (
            ("SADD", f"{PREFIX}:members:ntp", "lone"),
            ("FCALL", "kvclass_delete", 1, PREFIX, "lone"),
            ("FCALL_RO", "kvclass_delete", 1, PREFIX, "lone"),
        ):
            with pytest.raises(redis.ResponseError):
                reader.execute_command(*write)
    store.client.acl_deluser("reader")
    assert store.contents() == before


def test_a_write_over_a_damaged_value_leaves_the_gateway_following(gateway, store):
    gateway.put("/node/a", {"attribute": {"k": 1}}).ok()
    store.client.hset("{kvclass}:attributes:a", "k", "not json")
    gateway.put("/node/a", {"attribute": {"k": 2}}).ok()
    assert gateway.get("/node/a", view="declared").ok()["attribute"] == {"k": 2}
