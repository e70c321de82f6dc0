import pytest

from tests.checks import group, problem, unchanged
from tests.support import NO_BODY

WRITES = [
    ("PUT", "/node/new", {"parent": "base"}, 1),
    ("PATCH", "/node/base", {"environment": "staging"}, 3),
    ("DELETE", "/node/web1", NO_BODY, 1),
    ("POST", "/node/base/rename", {"to": "root"}, 3),
    ("PUT", "/node/base/attribute/port", 2222, 3),
    ("DELETE", "/node/base/attribute/port", NO_BODY, 3),
    ("PUT", "/attribute/dns", {"merge": "unique"}, 1),
    ("PUT", "/class/web", {"member": ["web1", "web2"]}, 2),
    ("POST", "/class/web", {"member": ["web1"]}, 1),
    ("PUT", "/class/web/member/base", NO_BODY, 3),
    ("DELETE", "/class/ntp/member/base", NO_BODY, 2),
    ("DELETE", "/class/ntp", NO_BODY, 2),
    ("POST", "/batch", [{"node_id": "web1", "delete": True}, {"node_id": "new"}], 2),
    ("POST", "/history/1/revert", NO_BODY, 4),
]


@pytest.fixture(autouse=True)
def _site(gateway):
    gateway.load(
        group("base", attribute={"port": 22, "dns": ["a"]}, **{"class": ["ntp"]}),
        {"node_id": "web1", "parent": "base", "attribute": {"dns": ["b"]}},
        {"node_id": "web2", "parent": "base"},
        {"node_id": "web3", "parent": "base", "cancel": ["ntp", "audit"]},
        {"node_id": "alone"},
    )


@pytest.mark.parametrize(("method", "path", "body", "affected"), WRITES)
def test_every_write_is_previewed_and_limited(gateway, store, method, path, body, affected):
    with unchanged(store):
        assert gateway.request(method, path, body, dry_run="true").ok()["affected"] == affected
        refusal = problem(gateway.request(method, path, body, max_affected=affected - 1), 409)
    assert (refusal["code"], refusal["affected"]) == ("too-many-affected", affected)
    done = gateway.request(method, path, body, max_affected=affected, comment="why").ok()
    assert (done["revision"], done["affected"]) == (2, affected)
    assert gateway.get("/history/2").ok()["comment"] == "why"


def test_hosts_are_grouped_by_difference_largest_first(gateway):
    patch = {"class": ["ntp", "audit"], "attribute": {"port": 22.0}}
    preview = gateway.patch("/node/base", patch, dry_run="true").ok()
    port, audit = preview["difference"]
    assert (port["kind"], port["name"], port["count"]) == ("change_attribute", "port", 3)
    assert port["example"][0] == {"node_id": "web1", "before": 22, "after": 22.0}
    assert audit["summary"] == "2 gain audit"
    assert (preview["affected"], preview["unaffected"], preview["revision"]) == (3, 1, 1)


@pytest.mark.parametrize("query", ["dry_run=maybe", "max_affected=-1", "max_affected="])
def test_a_bad_guard_writes_nothing(gateway, store, query):
    with unchanged(store):
        problem(gateway.delete(f"/node/web1?{query}"), 400, query.split("=")[0])


def test_a_preview_takes_more_than_a_batch(gateway, store):
    hosts = [{"node_id": f"h{number}", "parent": "base"} for number in range(10_001)]
    with unchanged(store):
        preview = gateway.post("/batch/preview", hosts).ok()
        problem(gateway.post("/batch/preview", hosts[:3], max_affected=2), 409)
    assert (preview["affected"], preview["created"]) == (10_001, 10_001)


def test_a_dry_repair_mends_nothing(gateway, store):
    store.client.srem("{kvclass}:members:ntp", "web1")
    with unchanged(store):
        assert gateway.post("/check", dry_run="true").ok()["dry_run"] is True
