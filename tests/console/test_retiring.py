"""Retiring and reinstating in the console."""

from playwright.sync_api import expect

from tests.changes.test_retiring import hosts, load
from tests.console.support import check_accessibility


def test_hosts_are_retired_from_their_page_or_a_search_and_reinstated(console, gateway):
    console.expect_status(410, "/node/web1")
    page = console(load(gateway), "#/node/web1")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Retire").click()
    dialog.get_by_role("button", name="Retire").click()
    expect(page.get_by_text("This host is retired")).to_be_visible()
    expect(page.get_by_text("host retired")).to_be_visible()
    check_accessibility(page)

    page = console(gateway, "#/search?q=name:web2")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Retire", exact=True).click()
    dialog.get_by_role("button", name="Retire").click()
    expect(page.get_by_text("No host matches")).to_be_visible()
    page.get_by_role("button", name="Retired hosts").click()
    expect(dialog.locator("tbody tr")).to_contain_text(["web1", "web2"])
    check_accessibility(page)
    dialog.get_by_role("link", name="web1").click()
    page.get_by_role("button", name="Reinstate").click()
    dialog.get_by_role("button", name="Reinstate").click()
    expect(page.get_by_role("tab", name="Resolved")).to_be_visible()
    assert hosts(gateway) == ["web1"]
