"""A rule on a fact that no host has."""

import json

import pytest

from tests.checks import problem, unchanged
from tests.rules.support import parents, rule, send


@pytest.fixture(autouse=True)
def _hosts(gateway):
    send(gateway, "p1", {"extensions": {"pp_role": "db"}}, tier="prod")
    send(gateway, "t1", tier="test")


def test_it_is_refused_without_force_if_it_would_move_a_host(gateway, store):
    typo = rule("rest", "-fact.tierr:prod")
    with unchanged(store):
        for query in ({}, {"dry_run": "true"}):
            problem(gateway.put("/node/rest", typo, **query), 409, "p1, t1", "'fact.tier'", "force")
        problem(gateway.post("/batch", [typo]), 409, "fact.tierr")
        signed = rule("rest", "-trusted.extensions.pp_rol:db")
        problem(gateway.put("/node/rest", signed), 409, "'trusted.extensions.pp_role'")
    assert gateway.put("/node/rest", typo, force="true").ok()["moved"] == 2
    gateway.patch("/node/rest", {"match": "-fact.tierr:prod name:p*"}).ok()


def test_an_edit_that_would_empty_a_group_is_refused_too(gateway):
    gateway.load(rule("prod", "fact.tier:prod"))
    problem(gateway.patch("/node/prod", {"match": "fact.tierr:prod"}), 409, "p1")
    assert parents(gateway, "p1") == ["prod"]


@pytest.mark.parametrize(
    "match",
    ["fact.gpu:*", "fact.gpu:* OR fact.tier:prod", "-fact.gpu:* name:new*", "-fact.tier:prod"],
)
def test_it_is_stored_if_no_host_moves_because_of_it(gateway, match):
    assert gateway.put("/node/g", rule("g", match)).status == 201


def test_the_command_line_can_force_it(gateway):
    def run(*options):
        document = json.dumps(rule("rest", "-fact.tierr:prod"))
        return gateway.run("kvclass", "import", "-", *options, input=document)

    refused = run()
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    assert run("--force", "--dry-run").returncode == run("--force").returncode == 0
    assert parents(gateway, "p1") == ["rest"]
