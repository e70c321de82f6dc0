import contextlib

import pytest

from tests.support import PREFIX, Gateway

PATH = "/report/saved/racks"
HOSTS = [
    {"node_id": "a", "class": ["web", "=x"], "attribute": {"rack": "=1+1"}},
    {"node_id": "b", "attribute": {"rack": "r2"}},
]


def save_run_and_delete(gateway):
    gateway.load(*HOSTS)
    assert gateway.put(PATH, {"by": "rack", "q": "class:web", "description": "é"}).status == 201
    saved = gateway.get(PATH).ok()
    expected = {"by": ["rack"], "q": "class:web", "kind": "host", "description": "é"}
    assert saved == {"name": "racks", **expected}
    assert gateway.get("/report/saved").ok() == [saved]
    assert not gateway.put(PATH, saved).ok()["changed"]
    assert gateway.get(f"{PATH}/result", format="csv").text == "rack,count\r\n'=1+1,1\r\n"
    assert gateway.put(PATH, {"by": ["rack"]}).ok()["changed"]
    assert gateway.get(PATH).ok()["description"] == ""
    assert gateway.get(f"{PATH}/result").ok()["total"] == 2
    gateway.delete(PATH).ok()
    assert gateway.get(PATH).status == gateway.delete(PATH).status == 404


def test_a_report_is_saved_run_and_deleted(gateway):
    save_run_and_delete(gateway)


def test_also_in_memory():
    with contextlib.closing(Gateway("--memory")) as gateway:
        save_run_and_delete(gateway)


@pytest.mark.parametrize(
    "document",
    [{}, {"by": [1]}, {"by": "a,"}, {"by": "a", "q": "(x"}, {"by": "a", "kind": "x"}, {"bye": "a"}],
)
def test_a_bad_report_is_not_saved(gateway, store, document):
    before = store.contents()
    assert gateway.put(PATH, document).status in (400, 422)
    assert store.contents() == before


def test_a_dry_run_stores_nothing(gateway, store):
    gateway.put(PATH, {"by": "rack"}).ok()
    before = store.contents()
    assert before[f"{PREFIX}:record:report:racks"]["by"] == "rack"
    assert gateway.put(PATH, {"by": "site"}, dry_run="true").ok()["changed"]
    assert gateway.delete(PATH, dry_run="true").ok()["changed"]
    assert store.contents() == before


def test_an_emptied_or_absent_store_is_an_outage(start_gateway, redis_server):
    gateway = start_gateway()
    redis_server.client.flushall()
    assert gateway.put(PATH, {"by": "rack"}).status == gateway.get("/report/saved").status == 503
    assert redis_server.contents() == {}
    redis_server.kill()
    assert gateway.get(PATH).status == gateway.delete(PATH).status == 503


def test_classes_come_as_csv(gateway):
    gateway.load(*HOSTS)
    reply = gateway.get("/class", headers={"Accept": "text/csv"})
    assert reply.headers["Content-Type"].startswith("text/csv")
    assert reply.text == "class_id,count\r\n'=x,1\r\nweb,1\r\n"
