"""A list that would take a class from most of its hosts."""

import pytest

from tests.checks import problem, unchanged

HOSTS = [f"h{number:02}" for number in range(54)]


def fill(gateway, count=54):
    gateway.load(*({"node_id": name} for name in HOSTS))
    gateway.put("/class/backup", {"member": HOSTS[:count]}).ok()


@pytest.mark.parametrize(("had", "kept"), [(54, 1), (54, 26), (12, 1)])
def test_it_is_refused(gateway, store, had, kept):
    fill(gateway, had)
    listed = {"member": HOSTS[:kept] + HOSTS[had:]}  # Newcomers do not make up for it.
    with unchanged(store):
        for query in ({}, {"dry_run": "true"}):
            reply = gateway.put("/class/backup", listed, **query)
            problem(reply, 409, f"from {had - kept} of the {had} hosts")
            assert reply.json()["code"] == "removes-most"


@pytest.mark.parametrize(
    ("had", "kept", "query"),
    [
        (54, 27, {}),
        (11, 1, {}),
        (54, 1, {"force": "true"}),
        (54, 1, {"allow_empty": "true"}),
        (54, 1, {"max_affected": 53}),
    ],
)
def test_it_goes_ahead_if_small_or_meant(gateway, had, kept, query):
    fill(gateway, had)
    reply = gateway.put("/class/backup", {"member": HOSTS[:kept]}, **query).ok()
    assert reply["removed"] == had - kept


def test_the_command_names_its_option(gateway):
    fill(gateway)
    assert "--force" in gateway.run("kvclass", "class", "set", "backup", "h00").stderr
    assert "53 removed" in gateway.run("kvclass", "class", "set", "backup", "h00", "--force").stdout


def test_a_token_with_a_limit_is_asked_too(start_gateway):
    gateway = start_gateway()
    fill(gateway)
    token = gateway.post("/token", {"name": "ops", "scope": ["admin"]}).ok()["token"]
    limited = {"name": "sync", "scope": ["class:backup"], "max_affected": 100}
    made = gateway.post("/token", limited, headers={"Authorization": f"Bearer {token}"}).ok()
    headers = {"Authorization": f"Bearer {made['token']}"}
    problem(gateway.put("/class/backup", {"member": ["h00"]}, headers=headers), 409, "53 of the 54")
