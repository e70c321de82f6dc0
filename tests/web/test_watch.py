import contextlib
import socket
import subprocess
from itertools import islice

import pytest

from kvclass.client import Client
from kvclass.host.api import Api
from kvclass.host.events import parse_events
from tests.checks import group, problem
from tests.support import BIN


def watch(gateway, last_id=None, **query):
    api = Api(gateway.url, "", 3)
    api.silence = 3
    return api.events("/watch", last_id, **query)


def test_the_feed_is_ordered_and_resumes_without_gap_or_repeat(gateway):
    feed = watch(gateway)
    assert next(feed).name == "ready"
    for name in "abc":
        gateway.load({"node_id": name})
    seen = [next(feed) for _ in "abc"]
    assert [event.data["node"] for event in seen] == [["a"], ["b"], ["c"]]
    resumed = watch(gateway, seen[0].id)
    assert next(resumed).id is None
    assert [next(resumed), next(resumed)] == seen[1:]
    lost = watch(gateway, "1-abc")
    assert [next(lost).name, next(lost).name] == ["ready", "reset"]


def test_a_node_is_told_only_of_its_own_changes(gateway):
    gateway.load({"node_id": "a"})
    feed = watch(gateway, node="a")
    start = next(feed).id
    gateway.load({"node_id": "b"})
    gateway.put("/class/db/member/a").ok()
    change = next(feed)
    assert (change.data["revision"], list(change.data["entry"]["class"])) == (3, ["db"])
    resumed = watch(gateway, start, node="a", view="notice")
    assert next(resumed).id is None
    assert next(resumed).data == {"revision": 3, "node_id": "a"}


def test_a_node_is_told_of_all_that_its_entry_shows(gateway):
    gateway.load(group("base"), group("twin"), {"node_id": "a", "parent": "base"})
    feed = watch(gateway, node="a")
    next(feed)
    for path, body in (
        ("/node/base/attribute/order", {"x": 1, "y": 2}),
        ("/node/base/attribute/order", {"y": 2, "x": 1}),
        ("/node/a", {"parent": ["base", "twin"]}),
        ("/node/a", {"parent": ["base", "twin"], "description": "spare"}),
    ):
        gateway.put("/node/twin", {"kind": "group", "description": path + str(body)}).ok()
        revision = gateway.put(path, body).ok()["revision"]
        told = next(feed).data
        assert told["revision"] == revision
    assert (told["entry"]["description"], told["entry"]["parent"]) == ("spare", ["base", "twin"])


def test_no_gap_across_lost_pubsub_and_a_restart(redis_server, start_gateway):
    gateway = start_gateway()
    feed = watch(gateway)
    next(feed)
    redis_server.client.client_kill_filter(_type="pubsub")
    gateway.load({"node_id": "a"})
    first = next(feed)
    gateway.stop()
    assert list(feed) == []
    gateway.start()
    gateway.load({"node_id": "b"})
    resumed = watch(gateway, first.id)
    next(resumed)
    assert [first.data["revision"], next(resumed).data["revision"]] == [1, 2]


def shift(event):
    return {move: event.data[move] for move in ("enter", "leave", "change") if event.data[move]}


def test_a_search_is_told_who_enters_changes_and_leaves(gateway):
    gateway.load({"node_id": "g", "kind": "group"}, {"node_id": "a", "parent": "g"})
    feed = watch(gateway, q="class:web")
    next(feed)
    gateway.load({"node_id": "bystander"})
    gateway.put("/class/web/member/g").ok()
    gateway.put("/node/g/attribute/port", 80).ok()
    gateway.put("/class/web", {"puppet": False}).ok()
    gateway.delete("/node/a").ok()
    seen = [next(feed) for _ in range(4)]
    moves = [{"enter": ["a"]}, {"change": ["a"]}, {"change": ["a"]}, {"leave": ["a"]}]
    assert [shift(event) for event in seen] == moves
    behind = watch(gateway, seen[0].id, q="class:web")
    assert [next(behind).name, next(behind).name] == ["ready", "reset"]


def test_a_search_by_ancestry_sees_a_move_that_changes_no_entry(gateway):
    gateway.load(group("top"), group("g"), {"node_id": "a", "parent": "g"})
    feed = watch(gateway, q="under:top")
    next(feed)
    gateway.patch("/node/g", {"parent": "top"}).ok()
    assert shift(next(feed)) == {"enter": ["a"]}


@pytest.mark.parametrize("query", ["fact.os:x", "-seen:>2h", "class:a OR trusted.certname:x"])
def test_facts_cannot_be_watched(gateway, query):
    problem(gateway.get("/watch", q=query), 400, "under:GROUP")


def test_an_unknown_host_follows_default(gateway):
    feed = watch(gateway, node="stranger")
    next(feed)
    gateway.load(group("default", **{"class": ["quarantine"]}))
    assert next(feed).data["entry"]["class"] == ["quarantine"]


@pytest.mark.parametrize("query", [{}, {"q": "name:*"}])
def test_a_store_that_goes_back_in_time_resets_its_watchers(redis_server, start_gateway, query):
    gateway = start_gateway()
    gateway.load({"node_id": "a"})
    earlier = {key: redis_server.client.dump(key) for key in redis_server.client.scan_iter()}
    gateway.load({"node_id": "b"})
    feed = watch(gateway, **query)
    next(feed)
    with redis_server.client.pipeline() as rewind:
        rewind.flushall()
        for key, dumped in earlier.items():
            rewind.restore(key, 0, dumped)
        rewind.execute()
    gateway.get("/node").ok()
    assert next(feed)[1:] == ("reset", {"revision": 1})


def test_a_slow_reader_is_dropped_and_resumes(gateway, store):
    names = [f"{'h' * 240}{number}" for number in range(100)]
    gateway.load(*({"node_id": name} for name in names))
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.settimeout(30)
        slow.connect(("127.0.0.1", gateway.port))
        slow.sendall(b"GET /watch HTTP/1.0\r\n\r\n")
        received = b""
        while b"event: ready" not in received:
            received += slow.recv(1024)
        for number in range(350):
            gateway.post(f"/class/c{number}", {"member": names}).ok()
        with contextlib.suppress(ConnectionResetError):
            while chunk := slow.recv(1 << 20):
                received += chunk
    heard = list(parse_events(received.partition(b"\r\n\r\n")[2].splitlines(keepends=True)[:-1]))
    assert heard[-1].data["revision"] < 351
    with Client(gateway.url) as client:
        rest = (event for event in client.watch(last_id=heard[-1].id) if event.name != "ready")
        heard += islice(rest, 351 - heard[-1].data["revision"])
    assert [event.data["revision"] for event in heard] == list(range(1, 352))


def test_the_command_resumes_across_a_restart(start_gateway):
    gateway = start_gateway()
    command = [BIN / "kvclass", "watch", "--url", gateway.url, "--count", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watching:
        try:
            assert watching.stderr.readline() == b"watching from revision 0\n"
            gateway.put("/node/a", {}, comment="first").ok()
            assert watching.stdout.readline().split()[1:] == [b"a", b"first"]
            gateway.kill()
            gateway.start()
            gateway.put("/node/b", {}).ok()
            assert watching.stdout.read().split()[1:] == [b"b"]
            assert watching.wait(30) == 0
        finally:
            watching.kill()
