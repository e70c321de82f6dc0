"""Changes that wait, end or go in stages: asking for them, reviewing them, and steering them."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility
from tests.console.test_edit import box, button, confirm
from tests.pending.conftest import _site, site  # noqa: F401
from tests.rollouts.support import PORT, having, roll, run


@pytest.fixture
def visit(console, site):  # noqa: F811
    return lambda caller, route, **more: console(site.gateway, route, token=caller.secret, **more)


@pytest.fixture
def fleet(site):  # noqa: F811
    return site


def review_port(page):
    box(page, "port").fill("2222")
    button(page, "Review and save").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("11 hosts will change")
    return dialog


def shown_change(page):
    page.wait_for_url("**/#/changes/chg-*")
    return {"change_id": page.url.rpartition("/")[2]}


def act(page, verb, state):
    page.locator(".page-header").get_by_role("button", name=verb).click()
    confirm(page, verb)
    expect(page.locator(".page-header .badge")).to_have_text(state)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_refused_save_becomes_a_proposal_that_another_approves(visit, fleet):
    fleet.admin.put("/policy", {"approve": {"above": 5}}).ok()
    page = visit(fleet.admin, "#/edit/base")
    dialog = review_port(page)
    expect(dialog).to_contain_text("This affects 11 hosts, and the policy allows 5")
    expect(dialog).not_to_contain_text("=true")
    dialog.get_by_label("Comment").fill("Move sshd")
    check_accessibility(page)
    confirm(page, "Ask for approval")
    sent = shown_change(page)
    expect(page.get_by_role("main")).to_contain_text("Nobody approves their own change")
    expect(button(page, "Approve")).to_have_count(0)
    assert having(fleet) == set()

    page = visit(fleet.approver, "#/")
    page.wait_for_url("**/#/changes")
    page.get_by_role("list", name="Waiting for you").get_by_role("link", name="Move sshd").click()
    expect(page.locator(".changes")).to_contain_text(re.compile(r"base.*port.*22.*2222", re.DOTALL))
    expect(page.locator(".page-header").get_by_role("button")).to_have_text(["Reject", "Approve"])
    button(page, "and 8 more").click()
    expect(page.locator(".effect-list .name")).to_have_count(11)
    check_accessibility(page)
    act(page, "Approve", "Done")
    assert len(having(fleet)) == 11
    assert fleet.change(sent)["approved_by"] == "approver"


def test_an_admin_skips_the_policy_only_with_a_reason(visit, fleet):
    fleet.admin.put("/policy", {"stage": {"above": 5, "stages": ["2"]}}).ok()
    page = visit(fleet.admin, "#/edit/base")
    dialog = review_port(page)
    expect(dialog.get_by_role("button", name="Start the rollout")).to_be_enabled()
    dialog.get_by_label("Emergency").check()
    confirm(page)
    expect(dialog.locator("input:invalid")).to_have_count(1)
    dialog.get_by_label("Comment").fill("Locked out")
    confirm(page)
    page.wait_for_url("**/#/node/base")
    assert len(having(fleet)) == 11
    assert "Locked out" in fleet.admin.get("/audit").text


def test_later_is_in_the_browsers_time_and_can_be_paused_and_aborted(visit, fleet):
    page = visit(fleet.admin, "#/edit/base", timezone_id="Asia/Tokyo")
    dialog = review_port(page)
    dialog.get_by_label("Later").check()
    dialog.get_by_label("Starts").fill("2001-04-12T11:00")
    expect(dialog).to_contain_text("Choose a start in the future")
    expect(dialog.get_by_role("button", name="Schedule")).to_be_disabled()
    dialog.get_by_label("Starts").fill("2091-04-12T11:00")
    confirm(page, "Schedule")
    assert fleet.change(shown_change(page))["start"].startswith("2091-04-12T02:00:00")
    act(page, "Pause", "Paused")
    act(page, "Resume", "Scheduled")
    act(page, "Abort", "Aborted")
    assert having(fleet) == set()


def test_a_temporary_exception_says_who_why_and_until_when(visit, fleet):
    page = visit(fleet.admin, "#/class/selinux")
    button(page, "Make an exception for db1").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Until").check()
    dialog.get_by_label("Comment").fill("Vendor debugging")
    confirm(page, "Make an exception")
    expect(page.get_by_role("link", name="temporary change")).to_be_visible()
    (sent,) = fleet.admin.get("/change").ok()
    assert (sent["state"], sent["lasts"]) == ("temporary", 48 * 3600)

    page.goto("#/node/db1")
    notes = page.get_by_role("list", name="Temporary and staged edits")
    expect(notes).to_contain_text(re.compile(r"selinux.*admin.*Vendor debugging", re.DOTALL))
    expect(notes.locator("time")).to_have_attribute("datetime", sent["until"])
    check_accessibility(page)
    fleet.expire(sent)
    expect(notes).to_have_count(0)


def test_a_temporary_change_is_ended_early(visit, fleet):
    sent = fleet.admin.patch("/node/db1", {"cancel": ["selinux"]}, until="48h").ok()
    act(visit(fleet.admin, f"#/changes/{sent['change_id']}"), "End now", "Aborted")
    assert "selinux" in fleet.admin.get("/node/db1").ok()["class"]


def test_history_and_classes_tell_of_a_rollout(console, visit, fleet):
    sent = fleet.admin.put("/class/metrics/member/base", stages="2").ok()
    page = visit(fleet.admin, "#/class/metrics")
    expect(page.get_by_role("main")).to_contain_text("only through a rollout")
    page.goto("#/history")
    page.get_by_role("link", name=sent["change_id"], exact=True).first.click()
    assert shown_change(page)["change_id"] == sent["change_id"]

    console.expect_status(409, "/revert")
    page.goto(f"#/history/{sent['revision']}")
    button(page, "Revert").click()
    page.get_by_role("dialog").get_by_role("link", name="the page of the change").click()
    assert shown_change(page)["change_id"] == sent["change_id"]


def test_a_rollout_is_followed_live_and_promoted(console, visit, fleet):
    console.expect_status(422, "stages=50")
    page = visit(fleet.admin, "#/edit/base")
    dialog = review_port(page)
    dialog.get_by_label("In stages").check()
    dialog.get_by_label("Stages", exact=True).fill("50%, 10%")
    expect(dialog).to_contain_text("Stages must grow")
    dialog.get_by_label("Stages", exact=True).fill("2, 50%")
    confirm(page, "Start the rollout")
    shown_change(page)
    rows = page.get_by_role("table", name="Stages").locator("tbody tr")
    expect(rows.first.locator(".number")).to_have_text(["2", "0", "0", "0", "0"])
    first = min(having(fleet))
    run(fleet, [first])
    expect(rows.first.locator(".number")).to_have_text(["2", "1", "0", "0", "0"])
    check_accessibility(page)
    act(page, "Promote", "Rolling out")
    expect(rows.nth(1)).to_contain_text("Now")
    assert len(having(fleet)) == 6

    for name, words in (("base", "It edits this group"), (first, "It has reached this host")):
        page.goto(f"#/node/{name}")
        expect(page.get_by_role("list", name="Temporary and staged edits")).to_contain_text(words)


def test_a_roll_back_shows_on_the_dashboard_with_what_failed(visit, fleet):
    run(fleet, fleet.admin.get("/search", view="names").ok())
    page = visit(fleet.reader, "#/", viewport=PHONE)
    roll(fleet, comment="Move sshd")
    host = min(having(fleet))
    run(fleet, [host], "failed", failed_class=["ntp"])
    stopped = page.get_by_role("list", name="Stopped by themselves")
    expect(stopped).to_contain_text("Rolled back")
    stopped.get_by_role("link", name="Move sshd").click()
    expect(page.get_by_role("table", name="Failures")).to_contain_text(re.compile(f"{host}.*ntp"))
    expect(page.get_by_role("main")).not_to_contain_text("max_failed")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_approval_is_held_to_what_was_shown(console, visit, fleet):
    sent = fleet.admin.put(PORT, 2222, propose=True).ok()
    page = visit(fleet.approver, f"#/changes/{sent['change_id']}")
    button(page, "Approve").click()
    fleet.admin.load(*({"node_id": f"db{n}", "parent": "base"} for n in range(2, 9)))
    assert fleet.act(fleet.second, sent, "approve").ok()["state"] == "proposed"
    confirm(page, "Approve")
    expect(page.get_by_role("dialog")).to_contain_text("moved on since you opened this")
    confirm(page, "Cancel")
    expect(page.get_by_role("main")).to_contain_text("18 hosts will change")
    act(page, "Reject", "Rejected")
    assert having(fleet) == set()


def test_a_save_that_meets_a_rollout_leads_to_it(console, visit, fleet):
    sent = roll(fleet)
    console.expect_status(409, "/node/base")
    page = visit(fleet.admin, "#/edit/base")
    box(page, "port").fill("23")
    button(page, "Review and save").click()
    link = page.get_by_role("dialog").get_by_role("link", name="Open that change")
    expect(link).to_have_attribute("href", f"#/changes/{sent['change_id']}")


def test_the_policy_is_edited_and_never_overwrites_anothers(visit, fleet):
    page = visit(fleet.admin, "#/policy")
    box(page, "Protected nodes").fill("base\ndb*")
    box(page, "Most hosts at once").fill("5")
    box(page, "Spread over").fill("rack")
    check_accessibility(page)
    button(page, "Save the policy").click()
    expect(page.get_by_text("Saved the policy")).to_be_visible()
    stage = {"above": 5, "stages": ["1%", "10%", "50%"], "spread": "rack"}
    assert fleet.admin.get("/policy").ok() == {"approve": {"node": ["base", "db*"]}, "stage": stage}

    expect(button(page, "Discard and load again")).to_have_count(0)
    fleet.second.put("/policy", {"approve": {"above": 1}}).ok()
    box(page, "Most hosts at once").fill("6")
    button(page, "Save the policy").click()
    expect(page.get_by_role("alert")).to_contain_text("changed since you opened it")
    assert fleet.admin.get("/policy").ok() == {"approve": {"above": 1}}
