"""Blame, the chart of a class and a search of the past in the console."""

from playwright.sync_api import expect

from tests.changes.test_time import load
from tests.console.support import check_accessibility


def test_from_a_class_over_time_to_who_changed_a_value(console, gateway):
    then = load(gateway).patch("/node/db1", {"parent": "web"}).ok()["revision"]
    gateway.delete("/node/web1").ok()
    page = console(gateway, "#/class/nginx?tab=history")
    expect(page.get_by_role("img", name="Between 1 and 2 hosts, and 1 now")).to_be_visible()
    expect(page.get_by_text("1 host left")).to_be_visible()
    check_accessibility(page)

    page = console(gateway, "#/search?q=class:nginx")
    page.get_by_label("As of").fill(str(then))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="web1", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Add to class")).to_be_hidden()
    check_accessibility(page)

    page = console(gateway, "#/node/db1")
    page.get_by_role("link", name="Changed").first.click()
    expect(page.get_by_role("heading", name=f"Revision {then - 1}")).to_be_visible()


def test_a_host_then_and_now(console, gateway):
    then = load(gateway).put("/node/web/attribute/depth", 7001).ok()["revision"]
    page = console(gateway, f"#/node/web1?at={then}&tab=since")
    expect(page.get_by_text("Nothing that you may see has changed")).to_be_visible()
    gateway.put("/node/web/attribute/depth", 7002).ok()
    gateway.put("/class/audited/member/web").ok()
    expect(page.locator(".change-line")).to_have_count(2)
    expect(page.locator(".change-line", has_text="depth")).to_contain_text("7001")
    expect(page.locator(".change-line", has_text="audited")).to_be_visible()
    check_accessibility(page)
