"""A node's source and drift, and the groups that a save changes."""

from playwright.sync_api import expect

from tests.console.support import check_accessibility
from tests.importers.test_drift import WEB, sync


def test_a_nodes_page_names_its_source_and_follows_its_drift(console, gateway):
    sync(gateway, WEB)
    page = console(gateway, "#/node/web")
    summary = page.locator(".node-summary")
    expect(summary).to_contain_text("Sourcegit")
    expect(summary).not_to_contain_text("Drifted")
    gateway.put("/node/web/attribute/port", "<b>81</b>").ok()
    revision = gateway.put("/class/debug/member/web").ok()["revision"]
    rows = page.get_by_role("table", name="Drift of web").locator("tbody tr")
    expect(rows).to_contain_text(["<b>81</b>", "class debugAdded"])
    expect(summary).to_contain_text("Drifted")
    check_accessibility(page)

    rows.last.get_by_role("link", name=str(revision)).click()
    page.get_by_role("button", name="Revert").click()
    groups = page.get_by_role("list", name="Groups that change")
    expect(groups).to_contain_text("web is changed: class debug")
    check_accessibility(page)
