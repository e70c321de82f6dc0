"""A mistyped name that would quietly do nothing, or make a host, draws a warning."""

import pytest


@pytest.fixture(autouse=True)
def fleet(gateway):
    gateway.load(
        {
            "node_id": "base",
            "kind": "group",
            "class": "profile::backdoor",
            "attribute": {"proxy": 1},
        },
        {"node_id": "host1", "parent": "base"},
        {"node_id": "db1.example.com"},
    )


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (("host1", "--cancel", "profile::backdor"), "profile::backdoor"),
        (("host1", "--unset", "porxy"), "proxy"),
        (("hots1", "--class", "ntp"), "host1"),
        (("db1",), "db1.example.com"),
        (("host1.example.com",), "host1"),
        (("db1.exmple.com", "--dry-run"), "db1.example.com"),
    ],
)
def test_node_set_says_what_was_probably_meant(kv, arguments, meant):
    assert f"did you mean {meant!r}?" in kv("node", "set", *arguments).stderr


def test_callers_of_the_api_are_warned_too(gateway):
    replies = [
        gateway.put("/node/hots1", {}).ok(),
        gateway.patch("/node/host1", {"cancel": ["profile::backdor"]}).ok(),
        gateway.load({"node_id": "other", "cancel": ["profile::bakdoor"]}),
    ]
    assert ["did you mean" in reply["warning"][0] for reply in replies] == [True] * 3


def test_names_that_are_meant_draw_no_warning(gateway):
    for documents in (
        [{"node_id": "host2"}, {"node_id": "host11"}, {"node_id": "db2.example.com"}],
        [{"node_id": "host1", "parent": "base", "cancel": "profile::backdoor", "unset": "proxy"}],
        [{"node_id": "giver", "class": "new"}, {"node_id": "heir", "cancel": "new"}],
    ):
        assert gateway.load(*documents)["warning"] == []


def test_a_narrow_token_is_offered_no_names_of_others(start_gateway):
    gateway = start_gateway()
    gateway.load({"node_id": "host1", "class": "profile::backdoor"})
    for name, scope in (("ops", "admin"), ("team", "node:hots*")):
        secret = gateway.post("/token", {"name": name, "scope": scope}).ok()["token"]
        gateway.headers["Authorization"] = f"Bearer {secret}"
    (warning,) = gateway.put("/node/hots1", {"cancel": "profile::backdor"}).ok()["warning"]
    assert "takes nothing away" in warning and "did you mean" not in warning
