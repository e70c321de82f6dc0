"""A page is true or says that it is not, and what is saved is what was shown."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.support import PHONE, create_token
from tests.console.test_dashboard import figure
from tests.console.test_edit import box, button, confirm, declared


def hosts(count, **more):
    return [{"node_id": f"web{n:03}", **more} for n in range(count)]


def test_a_silent_gateway_is_announced_and_the_figures_come_back(console, gateway):
    gateway.load(*hosts(3))
    page = console(gateway, viewport=PHONE)
    expect(figure(page, "Hosts")).to_contain_text("3")
    expect(page.get_by_text("Saved reports", exact=True)).to_be_visible()
    page.evaluate("scrollTo(0, 600)")
    held = []
    page.route("**/readyz", lambda route: held.append(route))
    banner = page.get_by_role("alert").filter(has_text="What you see is old")
    expect(banner).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0
    expect(page.locator(".live")).to_have_text("Offline")
    page.unroute("**/readyz")
    expect(banner).to_have_count(0)


def test_an_outage_keeps_the_figures_and_all_loads_again(console, start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(*hosts(3))
    page = console(gateway, "#/api")
    page.clock.install()
    page.goto("#/")
    main = page.get_by_role("main")
    expect(main).to_contain_text("No saved reports")
    expect(main.locator(".loading")).to_have_count(0)
    console.expect_status(503)
    redis_server.kill()
    with page.expect_response(lambda reply: "/search?" in reply.url and reply.status == 503):
        page.clock.fast_forward(30_000)
    expect(main).to_contain_text("What you see is old")
    expect(figure(page, "Hosts")).to_contain_text("3")
    expect(main).not_to_contain_text(re.compile("Error 111|could not be counted"))

    page.goto("#/edit/web001")
    expect(page.locator(".page")).to_contain_text("The store is away")
    redis_server.start()
    expect(page.get_by_role("alert").filter(has_text="away")).to_have_count(0)
    expect(page.locator(".live")).to_have_text("Live")


def test_a_request_that_hangs_ends_and_is_tried_again(console, gateway):
    gateway.load(*hosts(1))
    page, held = console(gateway, "#/api"), []
    page.clock.install()
    page.route("**/node/web000?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/node/web000?*"):
        page.goto("#/edit/web000")
    page.clock.fast_forward(30_000)
    expect(page.locator(".page")).to_contain_text("The gateway did not answer")
    expect(button(page, "Review and save")).to_be_visible()


def test_the_first_facts_add_a_chart(console, gateway):
    gateway.load(*hosts(3))
    page = console(gateway, "#/api")
    page.clock.install()
    page.goto("#/")
    expect(page.get_by_role("heading", name="parent", exact=True)).to_be_visible()
    gateway.put("/node/web001/facts", {"os": {"family": "Debian"}}).ok()
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("heading", name="fact.os.family")).to_be_visible()


@pytest.mark.parametrize("later", [False, True])
def test_a_save_whose_reply_was_lost_is_found_and_not_repeated(console, gateway, later):
    gateway.load(*hosts(1))
    page = console(gateway, "#/edit/web000")
    console.expect_error("net::ERR_FAILED")
    page.route(re.compile("if_effect"), lambda route: (route.fetch(), route.abort()), times=1)
    box(page, "Description").fill("Mine")
    button(page, "Review and save").click()
    dialog, label = page.get_by_role("dialog"), "Schedule" if later else "Save"
    if later:
        dialog.get_by_label("Later").check()
        dialog.get_by_label("Starts").fill("2091-01-01T00:00")
    confirm(page, label)
    expect(dialog).to_contain_text("may have been made")
    confirm(page, label)
    page.wait_for_url("**/#/changes/*" if later else "**/#/node/web000")
    expect(page.locator(".toasts")).to_contain_text("scheduled" if later else "went through")
    assert len(gateway.get("/change").ok()) == later


def test_a_bulk_save_lists_every_host_and_starts_with_the_fleets_type(console, gateway):
    gateway.load(*hosts(230, attribute={"monitored": True}))
    page = console(gateway, "#/search?q=name:web*")
    page.get_by_role("button", name="Set attribute").click()
    page.get_by_role("dialog").get_by_label("Attribute", exact=True).fill("monitored")
    expect(page.get_by_label("Type of Value")).to_have_value("boolean")
    page.keyboard.press("Tab")
    confirm(page, "Preview")
    review = page.get_by_role("dialog", name="Set monitored")
    review.get_by_label("Comment").fill("Quiet please")
    review.get_by_role("button", name="Cancel").click()
    confirm(page, "Preview")
    expect(review.get_by_label("Comment")).to_have_value("Quiet please")
    review.get_by_role("button", name="and 227 more").click()
    review.get_by_role("button", name="and 30 more").click()
    expect(review.locator(".effect-list .name")).to_have_count(230)
    review.get_by_label("Find a host").fill("229")
    expect(review.locator(".effect-list .name")).to_have_text(["web229"])
    review.get_by_role("button", name="Save").click()
    expect(review).to_have_count(0)
    assert declared(gateway, "web229")["attribute"]["monitored"] is False


def test_a_bulk_save_is_held_to_its_hosts_and_not_to_their_number(console, gateway):
    gateway.load(*hosts(2))
    page = console(gateway, "#/search?q=name:web*")
    page.get_by_role("button", name="Add to class").click()
    page.get_by_role("dialog").get_by_label("Class", exact=True).fill("ntp")
    page.keyboard.press("Tab")
    confirm(page, "Preview")
    review = page.get_by_role("dialog", name="Add hosts to ntp")
    expect(review).to_contain_text("web001")
    gateway.post("/node/web001/rename", {"to": "web999"}).ok()
    console.expect_status(409, "/class/ntp")
    review.get_by_role("button", name="Save").click()
    expect(review).to_contain_text(re.compile("Nothing was saved.*web999", re.DOTALL))
    assert gateway.get("/node/web999").ok()["class"] == []


def test_typing_survives_other_types_and_a_number_is_reviewed_as_stored(console, gateway):
    gateway.load(*hosts(1, attribute={"v": "old"}))
    page = console(gateway, "#/edit/web000")
    box(page, "v").fill("1.10")
    for kind in ("boolean", "null", "number"):
        box(page, "Type of v").select_option(kind)
    expect(box(page, "v")).to_have_value("1.10")
    button(page, "Review and save").click()
    expect(page.get_by_role("dialog").locator(".value-number")).to_have_text(["1.1", "1.1"])


def test_put_back_only_ends_the_exception(console, gateway):
    group = {"node_id": "web", "kind": "group", "class": ["ntp"]}
    gateway.load(group, *hosts(1, parent="web", cancel=["ntp"]))
    page = console(gateway, "#/class/ntp?how=cancelled")
    button(page, "Put back web000").click()
    confirm(page, "Put back")
    expect(page.get_by_role("main")).to_contain_text("There are no exceptions")
    assert gateway.get("/node/web000").ok()["class"] == ["ntp"]
    gateway.delete("/class/ntp/member/web").ok()
    assert gateway.get("/node/web000").ok()["class"] == []


def test_a_new_report_overwrites_none_questions_a_typo_and_is_shown(console, gateway):
    gateway.load(*hosts(2, attribute={"site": "ams"}))
    for name in "abcdef":
        gateway.put(f"/report/saved/{name}", {"by": ["site"]}).ok()
    page = console(gateway)
    expect(page.get_by_role("heading", name="f", exact=True)).to_be_visible()
    button(page, "New report").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("theirs")
    dialog.get_by_label("Count by").fill("siet")
    gateway.put("/report/saved/theirs", {"by": ["site"]}).ok()
    confirm(page)
    expect(dialog).to_contain_text("Someone has just saved")
    assert gateway.get("/report/saved/theirs").ok()["by"] == ["site"]
    dialog.get_by_label("Name").fill("zebra")
    confirm(page)
    expect(dialog.get_by_role("alert")).to_contain_text("siet")
    confirm(page)
    expect(page.get_by_role("heading", name="zebra")).to_be_visible()


def test_tokens_are_as_typed_and_as_listed(console, start_gateway):
    gateway = start_gateway()
    page = console(gateway, "#/api", token=create_token(gateway, "ops", "admin"))
    page.goto("#/tokens")
    button(page, "New token").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Kind of scope 1").select_option("class")
    dialog.get_by_label("Names in scope 1").fill("app::billing, app::hr")
    dialog.get_by_label("Name", exact=True).fill("..")
    console.expect_status(422, "/token")
    confirm(page, "Create")
    expect(dialog).to_contain_text("could not be revoked")
    dialog.get_by_label("Name", exact=True).fill("apps")
    confirm(page, "Create")
    secret = page.get_by_label("Secret", exact=True)
    expect(secret).to_be_visible()
    page.go_back()
    expect(page.locator("[data-page=api]")).to_be_attached()
    expect(secret).to_be_visible()
    confirm(page, "I have saved it")
    assert gateway.get("/token").ok()[0]["scope"] == ["class:app::billing", "class:app::hr"]

    page.go_forward()
    button(page, "Freeze the fleet").click()
    create_token(gateway, "newcomer", "read")
    gateway.put("/freeze", comment="First").ok()
    dialog.get_by_label("Comment").fill("Second")
    confirm(page, "Freeze")
    expect(dialog).to_contain_text("yours was not saved")
    expect(page.locator(".tokens-list")).to_contain_text("newcomer")
