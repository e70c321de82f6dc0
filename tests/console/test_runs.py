"""Runs on the dashboard, a host's page and a revision's page."""

from playwright.sync_api import expect

from tests.console.support import check_accessibility
from tests.runs.support import converge, edit, found, load


def test_runs_from_the_dashboard_to_a_host_and_its_revision(console, gateway):
    load(gateway)
    gateway.load(*({"node_id": name, "parent": "base"} for name in ("web3", "web4")))
    converge(gateway, duration=12.34), converge(gateway, "web2")
    revision = edit(gateway, "b")
    converge(gateway, "web3"), converge(gateway, noop=True)
    converge(gateway, status="failed", failed_class=["ntp"], message="<b>Service[ntp]</b>: no")

    page = console(gateway)
    figures = page.get_by_role("list", name="Runs in figures").locator("strong")
    expect(figures).to_have_text(["2", "1", "1", "0"])
    check_accessibility(page)
    page.get_by_role("link", name="ntp: 1 host").click()
    page.get_by_role("link", name="web1", exact=True).click()
    expect(page.locator(".node-summary")).to_contain_text("Last runfailed")
    page.get_by_role("tab", name="Runs").click()
    rows = page.get_by_role("table", name="Runs of web1").locator("tbody tr")
    expect(rows).to_contain_text(["<b>Service[ntp]</b>: no", "noop", "12.3 s"])
    expect(page.get_by_text("Behind", exact=True)).to_be_visible()
    check_accessibility(page)
    rows.first.get_by_role("link", name=str(revision)).click()
    expect(page.get_by_text("1 of 3 hosts applied this revision")).to_be_visible()
    expect(page.get_by_text("1 failing since")).to_be_visible()
    check_accessibility(page)

    page = console(gateway, "#/node/web4?tab=lookups")
    expect(page.get_by_role("group", name="What CFEngine gets")).to_contain_text("+ntp")
    assert found(gateway, "-looked_up:>=0s") == ["web4"]
