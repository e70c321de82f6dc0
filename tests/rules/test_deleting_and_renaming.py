"""What becomes of facts and matches when a host or a rule group goes, or comes back."""

import pytest

from tests.checks import members, problem
from tests.rules.support import DEBIAN, look_up, parents, rename, revert, rule, send


def test_deleting_a_rule_group_frees_its_hosts_and_a_revert_goes_by_todays_facts(fleet, store):
    fleet.load(rule("all", "name:*"), {**DEBIAN, "parent": "all"})
    deletion = fleet.delete("/node/debian").ok()
    assert parents(fleet, "d1") == ["all"]
    send(fleet, "d2", os="Other")
    send(fleet, "r1", os="Debian")
    revert(fleet, deletion)
    assert members(store, "debian") == {"d1", "r1"}
    fleet.patch("/node/d1", {"parent": ["debian"]}).ok()
    problem(fleet.delete("/node/debian"), 409, "d1")


def test_a_deleted_host_comes_back_with_its_facts_and_under_todays_rules(fleet):
    send(fleet, "d1", {"role": "db"}, os="Debian")
    before = fleet.get("/node/d1/facts", view="full").ok()
    deletion = fleet.delete("/node/d1").ok()
    assert fleet.get("/node/d1/facts").status == look_up(fleet, "d1").status == 404
    fleet.load(rule("db", "trusted.role:db"))
    revert(fleet, deletion)
    assert fleet.get("/node/d1/facts", view="full").ok() == before
    assert parents(fleet, "d1") == ["db", "debian"]


def test_a_deleted_host_comes_back_after_its_rule_group_went_too(fleet):
    deletion = fleet.delete("/node/d1").ok()
    rename(fleet, "debian", "apt")
    revert(fleet, deletion)
    assert parents(fleet, "d1") == ["apt"]


@pytest.mark.parametrize("way", ["created", "renamed", "reverted"])
def test_a_deleted_hosts_trusted_facts_never_pass_to_another_of_its_name(fleet, way):
    fleet.load(rule("secret", "trusted.role:db"))
    send(fleet, "old", {"role": "db"}, os="RedHat")
    fleet.delete("/node/old").ok()
    if way == "renamed":
        rename(fleet, "d1", "old")
    else:
        send(fleet, "old", os="Debian")
    if way == "reverted":
        revert(fleet, fleet.delete("/node/old").ok())
    assert fleet.get("/node/old/facts", view="full").ok()["trusted"] == {}
    assert parents(fleet, "old") == ["debian"]


def test_a_renamed_host_keeps_its_facts_and_is_matched_by_its_new_name(fleet):
    fleet.load(rule("web", "name:web*"))
    renaming = rename(fleet, "d1", "web1")
    assert parents(fleet, "web1") == ["debian", "web"]
    assert fleet.get("/node/web1/facts").ok() == {"os": "Debian"}
    revert(fleet, renaming)
    assert parents(fleet, "d1") == ["debian"]
    assert fleet.get("/node/d1/facts").ok() == {"os": "Debian"}


def test_a_renamed_rule_group_keeps_its_hosts_and_takes_its_new_place(fleet):
    fleet.load(rule("every", "name:*"))
    renaming = rename(fleet, "debian", "zebian")
    assert parents(fleet, "d1") == ["every", "zebian"]
    assert send(fleet, "new", os="Debian")["matched"] == ["every", "zebian"]
    revert(fleet, renaming)
    assert parents(fleet, "d1") == parents(fleet, "new") == ["debian", "every"]
