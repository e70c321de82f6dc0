from kvclass.host.api import Api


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
