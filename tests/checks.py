"""What the tests of routes and Redis functions ask again and again."""

import contextlib
import json

from tests.support import PREFIX


def resolve(store, name):
    return json.loads(store.client.fcall_ro("kvclass_resolve", 1, PREFIX, name))


def members(store, class_id):
    return store.client.smembers(f"{PREFIX}:members:{class_id}")


def revision(store):
    return int(store.client.get(f"{PREFIX}:revision"))


def declared(gateway, name):
    return gateway.get(f"/node/{name}", view="declared").ok()


def group(name, **keys):
    return {"node_id": name, "kind": "group", **keys}


@contextlib.contextmanager
def unchanged(store):
    before = store.contents()
    yield
    assert store.contents() == before


def problem(reply, status, *words):
    """The problem document of a refusal whose detail has all these words."""
    assert reply.status == status, reply.text[:500]
    assert reply.headers["Content-Type"].startswith("application/problem+json")
    document = reply.json()
    assert document["status"] == status
    for word in words:
        assert word in document["detail"]
    return document


@contextlib.contextmanager
def announcements(store):
    """A list that holds, after the block, all that was published during it."""
    channel, heard = f"{PREFIX}:changes", []
    with store.client.pubsub() as listener:
        listener.subscribe(channel, "end")
        for _ in range(2):
            assert listener.get_message(timeout=30)["type"] == "subscribe"
        yield heard
        store.client.publish("end", "")
        while (message := listener.get_message(timeout=30))["channel"] == channel:
            heard.append(json.loads(message["data"]))
