"""Tokens and the freeze."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from playwright.sync_api import expect

from kvclass.access import scopes
from kvclass.store.connection import Address
from kvclass.store.store import Store
from kvclass.store.tokens import Tokens
from tests.console.support import check_accessibility, create_token


def take_secret(page):
    secret = page.get_by_role("textbox", name="Secret").input_value()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.").last).to_be_attached()
    assert page.evaluate("navigator.clipboard.readText()") == secret
    page.keyboard.press("Escape")
    page.get_by_role("button", name="I have saved it").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    return secret


def test_the_form_offers_every_scope(console, start_gateway):
    gateway = start_gateway()
    secret = gateway.post("/token", {"name": "ops", "scope": "admin"}).ok()["token"]
    page = console(gateway, "#/tokens", token=secret)
    page.get_by_role("main").get_by_role("button", name="New token").click()
    kind, shown = page.get_by_label("Kind of scope 1"), page.locator(".tokens-scope .hint code")
    expect(kind.locator("option")).to_have_count(len(scopes.FORMS))
    offered = []
    for index in range(len(scopes.FORMS)):
        kind.select_option(index=index)
        if offered:
            expect(shown).not_to_have_text(offered[-1])
        offered.append(shown.inner_text())
    assert sorted(offered) == sorted(scopes.FORMS)


def test_an_admin_closes_the_gateway_hands_out_a_token_and_freezes(console, start_gateway):
    gateway = start_gateway()
    gateway.put("/node/web1", {"class": ["app::billing::web"]}).ok()
    page = console(gateway, "#/tokens", permissions=["clipboard-read", "clipboard-write"])
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    # The poll for the freeze may fall between a token's creation or end, and the new cookie.
    console.expect_status(401, "/freeze")
    main.get_by_role("button", name="New token").click()
    expect(dialog).to_contain_text("This closes the gateway for good")
    page.keyboard.type("ops\n")
    expect(page.get_by_text("You are signed in as ops")).to_be_visible()
    assert gateway.get("/token").status == 401
    gateway.headers["Authorization"] = f"Bearer {take_secret(page)}"
    expect(main.get_by_role("row", name="ops you admin Never")).to_be_visible()
    expect(main).not_to_contain_text("This gateway is open")

    main.get_by_role("button", name="New token").click()
    dialog.get_by_label("Name", exact=True).fill("ops")
    dialog.get_by_role("button", name="Add a scope").click()
    dialog.get_by_label("Expires").select_option("In 30 days")
    dialog.get_by_label("Most hosts per write").fill("50")
    dialog.get_by_label("Names in scope 2").fill("app::")
    expect(dialog.get_by_role("option", name="app::billing::web")).to_be_visible()
    console.expect_status(409, "/token")
    dialog.get_by_role("button", name="Create").click()
    expect(dialog).to_contain_text("already a token named 'ops'")
    check_accessibility(page)
    dialog.get_by_label("Name", exact=True).fill("billing #1")
    dialog.get_by_label("Names in scope 2").fill("app::billing::*")
    dialog.get_by_role("button", name="Create").click()
    secret = take_secret(page)
    assert secret not in page.content()
    made = gateway.get("/token").ok()[0]
    assert (made["scope"], made["max_affected"]) == (["read", "class:app::billing::*"], 50)
    assert (datetime.fromisoformat(made["expires"]) - datetime.now(UTC)).days == 29

    main.get_by_role("button", name="Freeze the fleet").click()
    page.keyboard.type("bad rule\n")
    expect(main.get_by_text("bad rule")).to_be_visible()
    assert gateway.get("/freeze").ok()["actor"] == "ops"
    main.get_by_role("button", name="Lift the freeze").click()
    dialog.get_by_role("button", name="Lift").click()
    expect(main.get_by_role("button", name="Freeze the fleet")).to_be_visible()
    assert not gateway.get("/freeze").ok()["frozen"]

    main.get_by_role("button", name="Revoke billing #1").click()
    dialog.get_by_role("button", name="Revoke").click()
    expect(main.get_by_role("row", name="billing")).to_have_count(0)
    assert [token["name"] for token in gateway.get("/token").ok()] == ["ops"]
    main.get_by_role("button", name="Revoke ops").click()
    expect(dialog).to_contain_text("No admin token is left")
    dialog.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("heading", name="Sign in to kvclass")).to_be_visible()


def test_a_token_whose_name_fits_no_path_is_revoked(console, start_gateway, redis_server):
    async def store_as_the_last_release_could():
        async with contextlib.aclosing(Store(Address(redis_server.url))) as store:
            return await Tokens(store).create(scopes.Principal("..", ("read",)), "ops")

    gateway = start_gateway()
    admin = create_token(gateway, "ops", "admin")
    # Playwright's event loop has this thread.
    with ThreadPoolExecutor() as pool:
        secret = pool.submit(asyncio.run, store_as_the_last_release_could()).result()
    page = console(gateway, "#/tokens", token=admin)
    page.get_by_role("button", name="Revoke ..").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked ..")).to_be_visible()
    assert gateway.get("/whoami", headers={"Authorization": f"Bearer {secret}"}).status == 401
