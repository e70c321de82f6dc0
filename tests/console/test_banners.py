"""What the console says and offers while nothing can be saved."""

from playwright.sync_api import expect

from tests.console.support import create_token


def test_a_freeze_takes_the_controls_and_keeps_the_typing(console, start_gateway):
    gateway = start_gateway()
    gateway.load({"node_id": "web1", "attribute": {"site": "ams"}})
    create_token(gateway, "ops", "admin")
    token = create_token(gateway, "team", "read", "class:app::*", "node:web*")
    page = console(gateway, "#/edit/web1", token=token)
    main = page.get_by_role("main")
    site = main.get_by_role("textbox", name="site", exact=True)
    site.fill("fra")

    gateway.put("/freeze", comment="Year end").ok()
    expect(main).to_contain_text("The fleet is frozen")
    expect(main.get_by_role("button", name="Review and save")).to_be_disabled()
    expect(main.get_by_role("button", name="Delete")).to_have_count(0)
    expect(site).to_have_value("fra")

    site.fill("ams")
    expect(main).to_contain_text("No changes")
    page.goto("#/node/web1")
    expect(main.get_by_role("tab", name="Resolved")).to_be_visible()
    expect(main.get_by_role("link", name="Edit", exact=True)).to_have_count(0)
    page.goto("#/search")
    expect(main.get_by_role("link", name="web1")).to_be_visible()
    expect(main.get_by_role("button", name="Add to class")).to_have_count(0)
    gateway.delete("/freeze").ok()
    expect(main.get_by_role("button", name="Add to class")).to_be_enabled()


def test_a_full_store_is_announced_and_still_followed(console, start_gateway, redis_server):
    gateway = start_gateway()
    redis_server.client.config_set("maxmemory", 1)
    page = console(gateway, "#/api")
    expect(page.get_by_text("Redis has reached its maxmemory")).to_be_visible()
    expect(page.locator(".live")).to_have_text("Live")


def test_an_outage_is_announced_until_the_store_is_back(console, start_gateway, redis_server):
    gateway = start_gateway()
    page = console(gateway, "#/api")
    banner, link = page.get_by_text("The store is away"), page.locator(".live")
    expect(link).to_have_text("Live")
    console.expect_status(503)
    redis_server.kill()
    expect(banner).to_be_visible()
    expect(link).to_have_text("Offline")
    redis_server.start()
    expect(link).to_have_text("Live")
    expect(banner).to_have_count(0)
