import pytest

from tests.checks import declared, group, members, problem, unchanged


@pytest.fixture(autouse=True)
def _site(gateway):
    gateway.load(
        group("base", **{"class": ["ntp"]}),
        group("site"),
        {"node_id": "web1", "parent": ["base", "site"]},
    )


def test_children_follow_and_keep_the_order_of_their_parents(gateway):
    assert gateway.post("/node/base/rename", {"to": "root"}).ok()["revision"] == 2
    parents = declared(gateway, "web1")["parent"]
    assert [uri.rpartition("/")[2] for uri in parents] == ["root", "site"]
    problem(gateway.get("/node/base"), 404)
    assert gateway.get("/check").ok()["problem"] == []


def test_a_host_keeps_its_classes_and_can_be_renamed_back(gateway, store):
    gateway.post("/node/web1/rename", {"to": "WWW1"}).ok()
    assert members(store, "ntp") == {"www1"}
    assert any(item.get("renamed") for item in gateway.get("/history/2").ok()["change"])
    gateway.post("/history/2/revert").ok()
    assert members(store, "ntp") == {"web1"}


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("web1", {"to": "site"}, 409),
        ("absent", {"to": "new"}, 404),
        ("web1", {"to": "a b"}, 422),
        ("web1", {}, 422),
        ("web1", ["new"], 422),
    ],
)
def test_a_refused_rename_changes_nothing(gateway, store, name, body, status):
    with unchanged(store):
        problem(gateway.post(f"/node/{name}/rename", body), status)
