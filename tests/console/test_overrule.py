"""An admin overrules the refusal of a rule."""

import pytest
from playwright.sync_api import expect

from tests.console.test_edit import box, button, confirm, declared


def review(console, gateway, name, match):
    page = console(gateway, f"#/edit/{name}")
    box(page, "Match").fill(match)
    button(page, "Review and save").click()
    return page


# The refusal of the second ends with a suggestion.
@pytest.mark.parametrize("fact", ["gpu", "tiers"])
def test_a_fact_that_no_host_has(console, gateway, fact):
    gateway.load({"node_id": "rest", "kind": "group"})
    gateway.put("/node/web1/facts", {"tier": "prod"}).ok()
    console.expect_status(409, "/node/rest")
    page = review(console, gateway, "rest", f"-fact.{fact}:*")
    expect(page.get_by_role("alert")).to_contain_text("if the name is right, go on anyway")
    confirm(page, "Go on anyway")
    confirm(page)
    page.wait_for_url("**/#/node/rest")
    assert gateway.get("/search", q="parent:rest", view="names").ok() == ["web1"]


def test_a_secret_by_facts(console, gateway):
    gateway.load(
        {"attribute_id": "pw", "sensitive": True},
        {"node_id": "db", "kind": "group", "attribute": {"pw": "x"}},
    )
    console.expect_status(422, "/node/db")
    page = review(console, gateway, "db", "fact.role:db")
    confirm(page, "Allow pw by facts")
    page.get_by_role("button", name="Allow", exact=True).click()
    confirm(page)
    page.wait_for_url("**/#/node/db")
    assert declared(gateway, "db")["match"] == "fact.role:db"
    assert gateway.get("/attribute/pw").ok()["by_facts"] is True
