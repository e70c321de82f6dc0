"""One person's data and rights end with their session, in every tab."""

import pytest
from playwright.sync_api import expect

from tests.console.support import create_token


@pytest.fixture
def site(start_gateway):
    gateway = start_gateway()
    secret = {"attribute_id": "password", "sensitive": True}
    gateway.load(secret, {"node_id": "web1", "attribute": {"password": "hunter2"}})
    tokens = {name: create_token(gateway, name, "admin") for name in ("ops", "night")}
    return gateway, tokens | {"reader": create_token(gateway, "reader", "read")}


def open_host(console, gateway, token):
    page = console(gateway, "#/node/web1", token=token)
    expect(page.get_by_text("hunter2").first).to_be_visible()
    return page


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_signing_out_empties_every_tab(console, site):
    gateway, tokens = site
    console.expect_status(401)
    page = open_host(console, gateway, tokens["ops"])
    other = page.context.new_page()
    other.goto("#/")
    other.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to kvclass")).to_be_visible(timeout=4000)
    assert "hunter2" not in page.content()
    sign_in(page, tokens["reader"])
    expect(page.get_by_role("main")).to_contain_text("password")
    assert "hunter2" not in page.content()
    expect(other.locator(".account")).to_contain_text("reader")


def test_a_lapsed_page_is_hidden_and_is_dropped_for_someone_else(console, site):
    gateway, tokens = site
    console.expect_status(401)
    page = open_host(console, gateway, tokens["night"])
    gateway.delete("/token/night").ok()
    expect(page.get_by_role("dialog", name="Sign in to continue")).to_be_visible()
    expect(page.get_by_text("hunter2").first).to_be_hidden()
    sign_in(page, tokens["reader"])
    expect(page.locator(".account")).to_contain_text("reader")
    expect(page.get_by_role("main")).to_contain_text("password")
    assert "hunter2" not in page.content()


def test_a_tab_never_writes_as_someone_whom_it_does_not_show(console, site):
    gateway, tokens = site
    console.expect_status(401)
    page = open_host(console, gateway, tokens["ops"])
    page.request.post(f"{gateway.url}/session", data={"token": tokens["night"]})  # No tab is told.
    page.evaluate("import('./shell.js').then(({ api }) => void api.request('PUT', '/freeze'))")
    expect(page.locator(".account")).to_contain_text("night")
    assert not gateway.get("/freeze").ok()["frozen"]


def test_a_token_is_rotated_in_the_console(console, site):
    gateway, tokens = site
    page = console(gateway, "#/tokens", token=tokens["ops"])
    page.get_by_role("button", name="Rotate reader").click()
    page.get_by_role("dialog").get_by_role("button", name="Rotate").click()
    for secret in (page.get_by_label("Secret", exact=True).input_value(), tokens["reader"]):
        who = gateway.get("/whoami", headers={"Authorization": f"Bearer {secret}"}).ok()
        assert who["name"] == "reader"
    expect(page.get_by_role("row").filter(has_text="reader")).to_contain_text("Old secret ends")
