import pytest

from tests.checks import declared, group, problem, unchanged


@pytest.fixture(autouse=True)
def _three_revisions(gateway):
    gateway.load(
        group("base", attribute={"port": 22}),
        {"node_id": "web1", "parent": "base"},
        {"node_id": "alone"},
    )
    gateway.put("/node/base/attribute/port", 2222, comment="move ssh").ok()
    gateway.put("/class/db/member/alone").ok()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [3, 2, 1]),
        ("node=web1", [2, 1]),
        ("node=WEB1", [2, 1]),
        ("class=db", [3]),
        ("since=1", [3, 2]),
        ("since=2000-01-01T00:00:00Z", [3, 2, 1]),
        ("before=3&limit=1", [2]),
        ("actor=nobody", []),
    ],
)
def test_filters(gateway, query, expected):
    assert [entry["revision"] for entry in gateway.get(f"/history?{query}").ok()] == expected


def test_an_edit_lists_only_what_differs(gateway):
    entry = gateway.get("/history/2").ok()
    assert entry["comment"] == "move ssh"
    before, after = {"attribute": {"port": 22}}, {"attribute": {"port": 2222}}
    assert entry["change"] == [{"node_id": "base", "before": before, "after": after}]
    problem(gateway.get("/history/99"), 404)


def test_a_later_change_of_the_same_declaration_needs_force(gateway, store):
    gateway.put("/node/base/attribute/port", 3).ok()
    gateway.put("/node/base/attribute/rack", "r1").ok()
    with unchanged(store):
        refusal = problem(gateway.post("/history/2/revert"), 409)
    assert (refusal["code"], refusal["later"]) == ("changed-since", [4])
    gateway.post("/history/2/revert", force="true").ok()
    assert declared(gateway, "base")["attribute"] == {"port": 22, "rack": "r1"}


def test_revisions_of_one_change_are_reverted_together(gateway):
    before = gateway.get("/export").text
    for name in ("web1", "base"):
        gateway.delete(f"/node/{name}", change_id="cleanup").ok()
    assert sorted(gateway.post("/history/4/revert").ok()["reverted"]) == [4, 5]
    assert gateway.get("/export").text == before


def test_a_class_still_in_use_outlives_the_revert(gateway):
    gateway.put("/class/db/member/web1").ok()
    gateway.post("/history/3/revert").ok()
    assert gateway.get("/class/db").ok()["member"] == ["web1"]


def test_a_deleted_host_can_be_read_as_it_was(gateway):
    gateway.delete("/node/web1").ok()
    assert gateway.get("/node/web1", at=1).ok()["attribute"] == {"port": 22}
    assert "2222" in gateway.get("/cfengine/web1", at=3).text
    problem(gateway.get("/node/web1", at="2h"), 404)
    problem(gateway.get("/node/alone", at="soon"), 400, "at")


def test_short_entries_are_the_whole_ones_cut_also_when_remembered(start_gateway):
    gateway = start_gateway("--history-revisions", 5)
    for number, size in enumerate((150, 1, 120, 130, 2, 1, 1, 1, 1)):
        gateway.load(*({"node_id": f"h{number}-{n}"} for n in range(size)))
        expected = [
            it | {"change": it["change"][:1]} | ({"more": more} if more else {})
            for it in gateway.get("/history").ok()
            for more in [len(it["change"]) - 1]
        ]
        for _ in range(2):
            assert gateway.get("/history", items=1).ok() == expected
    assert len(expected) == 5
