import pytest
import redis

from tests.access.office import watch
from tests.checks import group, members, problem, unchanged


def test_only_admins_write(office):
    office["admin"].put("/freeze", comment="bad import").ok()
    with unchanged(office.store):
        for reply in (
            office["class"].put("/class/billing::db/member/app-2"),
            office["self"].delete("/class/billing::db/member/app-1"),
            office["node"].post("/batch", [{"node_id": "app-9"}]),
            office["node"].post("/node/app-2/rename", {"to": "app-9"}),
            office["enc"].put("/node/new/facts", {"os": "debian"}),
        ):
            assert problem(reply, 409, "bad import")["code"] == "frozen"
        with pytest.raises(redis.ResponseError, match="FROZEN"):
            office.store.call("kvclass_delete", "app-2")
    office.store.call("kvclass_delete", "app-2", "ADMIN", "true")
    office["admin"].put("/class/billing::db/member/app-web").ok()
    office["admin"].delete("/freeze").ok()
    office["node"].put("/node/app-9", {}).ok()


@pytest.mark.parametrize("cause", ["facts", "rule"])
def test_rules_move_no_host_until_it_is_lifted(office, cause):
    admin, host = office["admin"], office["host"]
    admin.put("/freeze").ok()
    feed = watch(host, node="app-1")
    if cause == "facts":
        assert "apt" not in host.post("/enc/app-1", {"facts": {"os": "debian"}}).text
        assert host.get("/node/app-1/facts").ok() == {"os": "debian"}
    else:
        admin.load(group("debian", match="fact.os:plan9", **{"class": ["apt"]}))
    for path in ("/enc/app-1", "/node/app-1", "/cfengine/app-1"):
        assert "nginx" in host.get(path).text
        assert "apt" not in host.get(path).text
    assert members(office.store, "apt") == set()
    admin.delete("/freeze").ok()
    assert members(office.store, "apt") == {"app-1"}
    assert "apt" in host.get("/enc/app-1").text
    assert "apt" in next(feed).data["entry"]["class"]
