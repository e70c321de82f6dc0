import pytest

from kvclass.access.secrets import REDACTED
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import GROUP, HOST, Node
from kvclass.pe.conflicts import Conflicts
from kvclass.pe.groups import read_group
from kvclass.pe.nodes import node_of
from tests.pe.support import ANYONE, API, DEBIAN, ROOT, group, put, refusal, uid, url

A = f"pe-{uid(1)}"
V = [("variables", "v")]
CONFLICT = (409, "classification-conflict")


def pe(number, priority=None, **fields):
    node = node_of(read_group(group(number, **fields)), "name:*")
    return node if priority is None else node._replace(priority=priority)


def gives(number, value, **fields):
    return pe(number, variables={"v": value}, **fields)


def own(name, **fields):
    return Node(name, GROUP, attribute={"v": 3}, **fields)


def ntp(number, server):
    return pe(number, classes={"ntp": {"server": server}})


def disputed(groups, merge=None, **host):
    ruled = sorted((it.priority, it.node_id) for it in groups if it.match)
    node = Node("h", HOST, matched=tuple(name for _, name in ruled), **host)
    settings = {"v": {"merge": merge}} if merge else {}
    graph = Graph([node_of(read_group(ROOT), None), *groups, node], {}, settings)
    return list(Conflicts(graph).of(node))


@pytest.mark.parametrize(
    ("groups", "others", "expected"),
    [
        ([gives(1, 1), gives(2, 2)], {}, V),
        ([gives(1, 1), gives(2, True)], {}, V),
        ([gives(1, {"a": 1, "b": 2}), gives(2, {"b": 2, "a": 1})], {}, []),
        ([gives(1, 1), gives(2, 2), gives(3, 2)], {}, V),
        ([gives(1, 1), gives(2, 2)], {"attribute": {"v": 3}}, []),
        ([gives(1, 1), gives(2, 2)], {"attribute": {"w": 3}}, V),
        ([gives(1, 1), gives(2, 2)], {"unset": ("v",)}, []),
        ([gives(1, 1), gives(2, 2)], {"parent": (A,)}, []),
        ([gives(1, 1), gives(2, 2), own("site")], {"parent": ("site",)}, []),
        ([gives(1, 1, priority=1), gives(2, 2)], {}, []),
        ([gives(1, 1), gives(2, 2), gives(3, 3, priority=1)], {}, []),
        ([gives(1, 1), gives(2, 2), pe(3, priority=1)], {}, V),
        ([gives(1, 1), gives(2, 2), own("a", match="name:*", priority=1)], {}, []),
        ([gives(1, 1), own("a", match="name:*")], {}, []),
        (
            [gives(1, 1)._replace(match=None), pe(2, parent=uid(1)), gives(3, 2, parent=uid(1))],
            {},
            V,
        ),
        ([pe(1, environment="test"), pe(2)], {}, [("environment",)]),
        ([pe(1, environment="test", environment_trumps=True), pe(2)], {}, []),
        ([gives(1, 1, environment_trumps=True), gives(2, 2)], {}, V),
        ([gives(1, 1, environment_trumps=True, priority=2), gives(2, 2)], {}, []),
        ([ntp(1, "a"), ntp(2, "b")], {}, [("classes", "ntp", "server")]),
        ([ntp(1, "a"), ntp(2, "b")], {"cancel": ("ntp",)}, []),
        ([ntp(1, "a"), pe(2)._replace(cancel=("ntp",))], {}, [("classes", "ntp")]),
        ([pe(n, config_data={"c": {"p": n}}) for n in (1, 2)], {}, [("config_data", "c", "p")]),
        ([gives(1, {"a": 1}), gives(2, {"b": 2})], {"merge": "deep"}, []),
        ([gives(1, {"a": 1}), gives(2, {"a": 2})], {"merge": "deep", "attribute": {"v": {}}}, V),
        ([gives(1, [1]), gives(2, [2])], {"merge": "unique"}, []),
    ],
)
def test_what_is_a_conflict_and_what_settles_one(groups, others, expected):
    assert disputed(groups, **others) == expected


def failure(reply):
    return reply.status, reply.json()["code"]


def test_every_lookup_fails_until_the_conflict_is_settled(gateway):
    gateway.put("/attribute/pw", {"sensitive": True}).ok()
    put(gateway, 1, rule=ANYONE, variables={"pw": "hunter1", "v": 1})
    put(gateway, 2, rule=["~", "name", "^web"])
    hosts = [f"web{number}" for number in range(7)]
    for name in hosts:
        gateway.put(f"/node/{name}/facts", DEBIAN).ok()
    gateway.load({"node_id": "db1"})
    assert gateway.get("/enc/web1").status == 200  # Now it is cached.
    gateway.post(url(2), {"variables": {"pw": "hunter2", "v": 2}}).ok()

    paths = ["/enc/web1", "/enc/web1", "/cfengine/web1", "/salt/pillar/web1", "/terraform/web1"]
    replies = [gateway.get(path) for path in (*paths, "/inventory/ansible?host=web1")]
    replies.append(gateway.post("/enc/web9", DEBIAN, dry_run="true"))
    replies.append(gateway.get("/enc/web1", at=replies[0].headers["X-Kvclass-Revision"]))
    for reply in replies:
        assert failure(reply) == CONFLICT
        assert "'Group 1', 'Group 2' disagree on variables.pw" in reply.json()["detail"]
        assert "hunter" not in reply.text
    told = gateway.post(f"{API}/classified/nodes/web1")
    assert refusal(told) == (500, "classification-conflict")
    details = told.json()["details"]["variables"]
    assert [(it["value"], it["from"]["id"]) for it in details["v"]] == [(1, uid(1)), (2, uid(2))]
    assert [it["value"] for it in details["pw"]] == [REDACTED, REDACTED]
    inventory = gateway.get("/inventory/ansible")
    assert list(inventory.ok()["_meta"]["hostvars"]) == ["db1"]
    assert "web0, web1" in inventory.headers["X-Kvclass-Warning"]
    found = [it for it in gateway.get("/lint").ok() if it["check"] == "pe-conflict"]
    assert [it["node"] for it in found] == [hosts, hosts]

    gateway.patch(f"/node/{A}", {"priority": 1}).ok()
    assert gateway.get("/enc/web1", format="json").ok()["parameters"]["v"] == 1
    assert "pe-conflict" not in gateway.get("/lint").text


def test_neither_an_outage_nor_a_copy_hides_a_conflict(start_gateway, redis_server, tmp_path):
    gateway = start_gateway()
    put(gateway, 1, rule=ANYONE, variables={"v": 1})
    gateway.load({"node_id": "web1"})
    enc = ("kvclass-enc", "--cache-dir", tmp_path, "web1")
    assert gateway.run(*enc).returncode == 0
    put(gateway, 2, rule=ANYONE, variables={"v": 2})
    assert failure(gateway.get("/enc/web1")) == CONFLICT
    redis_server.kill()
    assert failure(gateway.get("/enc/web1")) == CONFLICT
    assert refusal(gateway.get(f"{API}/classified/nodes/web1")) == (500, CONFLICT[1])
    result = gateway.run(*enc)
    assert (bool(result.returncode), result.stdout) == (True, "")
    assert "disagree on variables.v" in result.stderr
