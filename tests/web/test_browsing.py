"""Jumping into long lists, completion, `is:` and a class's members."""

import pytest

from tests.checks import group, problem
from tests.support import exact

FLEET = [
    group("default", **{"class": ["base"]}),
    group("web", **{"class": ["ntp"]}, attribute={"site": "ams", "disk": {"root": {"gb": 20}}}),
    group("debian", match="fact.os.family:Debian"),
    {"node_id": "bare"},
    {"node_id": "db1", "class": ["ntp"], "attribute": {"site": "Arn"}},
    {"node_id": "web1", "parent": "web"},
    {"node_id": "web2", "parent": "web", "class": ["ntp"], "attribute": {"site": "osl"}},
    {"node_id": "web3", "parent": "web", "cancel": ["ntp"]},
]


@pytest.fixture
def fleet(gateway):
    gateway.load(*FLEET)
    return gateway


def found(gateway, q):
    return gateway.get("/search", q=q, view="names").ok()


def suggested(gateway, field, **query):
    reply = gateway.get("/search/values", field=field, **query).ok()
    return [(row["value"], row["count"]) for row in reply["value"]]


def test_an_offset_jumps_to_any_row_and_the_link_goes_on_from_there(fleet):
    reply = fleet.get("/search", fields="site", offset=1, limit=2)
    assert [row["name"] for row in reply.ok()] == ["db1", "web1"]
    assert reply.headers["X-Kvclass-Total"] == "5"
    following = reply.headers["Link"].partition(">")[0].removeprefix(f"<{fleet.url}")
    assert [row["name"] for row in fleet.get(following).ok()] == ["web2", "web3"]
    assert fleet.get("/search", offset=99).ok() == []
    reply = fleet.get("/class/ntp", offset=2)
    assert (reply.ok()["member"], reply.headers["X-Kvclass-Total"]) == (["web2"], "3")
    problem(fleet.get("/search", offset=1, after="a"), 400, "after")
    problem(fleet.get("/search", offset=-1), 400, "offset")


def test_a_limited_report_says_what_it_left_out(fleet):
    fleet.put("/report/saved/sites", {"by": ["site"]}).ok()
    expected = {"total": 5, "row": [{"site": "ams", "count": 2}], "more": 3}
    assert fleet.get("/report", by="site", limit=1).ok() == expected
    assert fleet.get("/report/saved/sites/result", limit=1).ok() == expected
    assert fleet.get("/report", by="site", limit=1, format="csv").headers["X-Kvclass-Total"] == "4"


def test_exceptions_are_counted(fleet):
    counted = fleet.get("/report/exceptions", view="count").ok()
    assert counted == {"hosts": 2, "count": 2, "kind": {"attribute": 1, "cancel": 1}}


def test_is_follows_a_host_from_its_first_facts(fleet):
    fleet.put("/node/new1/facts", {"os": {"family": "Plan9"}}).ok()
    fleet.put("/node/new2/facts", {"os": {"family": "Debian"}}).ok()
    assert found(fleet, "is:unclassified") == ["new1"]
    assert found(fleet, "is:default") == ["bare", "new1"]
    assert suggested(fleet, "is") == [
        ("default", 2),
        ("unclassified", 1),
        ("applied", 0),
        ("behind", 0),
        ("failing", 0),
    ]
    assert fleet.get("/search", q="name:bare", fields="is").ok()[0]["is"] == "default"
    fleet.put("/class/ntp/member/new1").ok()
    assert found(fleet, "is:unclassified OR is:default") == ["bare"]
    problem(fleet.get("/search", q="is:lost"), 400, "unclassified")


def test_fields_are_completed(fleet):
    fleet.put("/node/web1/facts", {"fact": {"os": {"family": "x"}}, "trusted": {"a": 1}}).ok()

    def names(prefix):
        return [row["name"] for row in fleet.get("/search/fields", prefix=prefix).ok()["field"]]

    assert names("S") == ["seen", "site"]
    assert names("disk.") == ["disk.root", "disk.root.gb"]
    assert names("os") == names("fact.os.f") == ["fact.os.family"]
    assert names("trusted") == ["trusted.a"]
    assert fleet.get("/search/fields", prefix="s", limit=1).ok()["more"] == 1


def test_values_are_completed_with_counts(fleet):
    fleet.put("/node/web1/facts", {"os": {"family": "Plan9"}}).ok()
    assert suggested(fleet, "site", prefix="a") == [("ams", 2), ("Arn", 1)]
    assert suggested(fleet, "class") == [("ntp", 3), ("base", 2)]
    assert suggested(fleet, "under", prefix="w") == [("web", 3)]
    assert suggested(fleet, "name", prefix="WEB", limit=2) == [("web1", 1), ("web2", 1)]
    assert suggested(fleet, "name", prefix="deb", kind="group") == [("debian", 1)]
    assert suggested(fleet, "fact.os.family") == [("Plan9", 1)]
    assert suggested(fleet, "seen", prefix="<") == [("<1h", 1)]
    assert "'site'" in fleet.get("/search/values", field="sight").ok()["warning"][0]
    problem(fleet.get("/search/values"), 400, "field")


@pytest.mark.parametrize("name", ["my key", "name", "fact.x", "-a:b"])
def test_a_suggested_term_finds_its_value(gateway, name):
    odd = ["", "a b", 'q"\\', "/bin", "a*", "ab", ">1", "(x)", "-", "OR", 2.5, True, None, "å\n"]
    gateway.load(*({"node_id": f"h{n}", "attribute": {name: it}} for n, it in enumerate(odd)))
    fields = gateway.get("/search/fields", prefix="attribute.").ok()["field"]
    rows = gateway.get("/search/values", field=fields[0]["name"]).ok()["value"]
    hosts = {exact(row["value"]): found(gateway, row["term"]) for row in rows}
    assert hosts == {exact(it): [f"h{n}"] for n, it in enumerate(odd)}


def test_members_say_how_they_are_in_the_class(fleet):
    assert fleet.get("/class/ntp/member").ok() == {
        "class_id": "ntp",
        "count": 3,
        "direct": 2,
        "inherited": 1,
        "cancelled": 1,
        "member": [
            {"name": "db1", "how": "direct", "inherits": False, "source": None},
            {"name": "web1", "how": "inherited", "inherits": True, "source": "web"},
            {"name": "web2", "how": "direct", "inherits": True, "source": "web"},
        ],
    }

    def names(**query):
        return [row["name"] for row in fleet.get("/class/ntp/member", **query).ok()["member"]]

    assert names(how="cancelled") == ["web3"]
    assert names(contains="EB", offset=1) == ["web2"]
    fleet.put("/class/new").ok()
    assert fleet.get("/class/new/member").ok()["count"] == 0
    problem(fleet.get("/class/none/member"), 404, "none")
