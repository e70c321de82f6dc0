import pytest

from tests.checks import group, problem, unchanged


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load(
        group("g", attribute={"site": "ams"}),
        {"node_id": "heir", "parent": "g", "attribute": {"rack": None}},
        {"node_id": "own", "parent": "g", "attribute": {"site": "osl"}},
        {"node_id": "without", "parent": "g", "unset": ["site"]},
    )


def test_the_list_counts_the_hosts_that_have_each(gateway):
    expected = [{"attribute_id": "rack", "count": 1}, {"attribute_id": "site", "count": 2}]
    assert gateway.get("/attribute").ok() == expected


def test_values_are_resolved(gateway):
    expected = {"attribute_id": "site", "value": {"heir": "ams", "own": "osl"}}
    assert gateway.get("/attribute/site").ok() == expected
    assert gateway.get("/attribute/site", kind="group").ok()["value"] == {"g": "ams"}
    assert gateway.get("/attribute/rack").ok()["value"] == {"heir": None}


def test_one_setting_leaves_the_other(gateway):
    gateway.put("/attribute/site", {"merge": "deep"}).ok()
    gateway.put("/attribute/site", {"sensitive": True}).ok()
    found = gateway.get("/attribute/site").ok()
    assert (found["merge"], found["sensitive"]) == ("deep", True)


@pytest.mark.parametrize("body", [{"merge": "sideways"}, {"sensitive": "very"}, {"marge": "deep"}])
def test_bad_settings_are_refused(gateway, store, body):
    with unchanged(store):
        problem(gateway.put("/attribute/site", body), 422, *body)
