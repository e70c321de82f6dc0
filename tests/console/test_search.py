"""The search page."""

import csv
import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility, create_token, load_fleet

FINISHED_PARTS = {
    "site:": "",
    'a:1 b:"two wo': "a:1",
    "a:1 b:/x( y": "a:1",
    "a:1 b:>=": "a:1",
    "(a:1 OR b:2": "(a:1 OR b:2)",
    "(a:1 OR -": "(a:1)",
    "a:1 NOT (": "a:1",
    "a:1 is:uncl": "a:1",
    "a:1 seen:>2": "a:1",
    "a:1,2 b:1,": "a:1,2",
    **{q: q for q in ("ORBIT", '"a b":"c \\" (" x-y', "a:/\\/(x)/ seen:>2h", 'name:"a","b"')},
}


def count(page):
    return page.get_by_role("search", name="Query").get_by_role("status")


def test_typing_completes_counts_and_leaves_steps_for_back(console, gateway):
    load_fleet(gateway, 60)
    gateway.put("/node/odd", {"attribute": {"my key": 'a "b" <i>', "site": "fra"}}).ok()
    in_ams = gateway.get("/search", q="site:ams", view="count").ok()["count"]
    page = console(gateway, "#/search")
    main, box = page.get_by_role("main"), page.get_by_role("combobox", name="Query")
    expect(count(page)).to_have_text("61 hosts")
    finish = """async (texts) => {
      const { progressOf } = await import("/ui/pages/search/syntax.js");
      return texts.map((text) => progressOf(text).finished); }"""
    assert page.evaluate(finish, list(FINISHED_PARTS)) == list(FINISHED_PARTS.values())

    page.keyboard.type("/sit")
    page.get_by_role("option", name="site attribute").click()
    page.get_by_role("option", name=f"ams {in_ams}").click()
    expect(box).to_have_value("site:ams ")
    expect(count(page)).to_have_text(f"{in_ams} hosts")
    expect(main.get_by_role("columnheader")).to_contain_text(["Name", "site"])
    page.keyboard.type('(tier:"prod')
    expect(main).to_contain_text("Waiting for a closing quote. Showing site:ams.")
    expect(page.get_by_role("option")).to_contain_text(["production"])
    expect(main.get_by_role("button", name="Add to class")).to_be_disabled()
    check_accessibility(page)

    box.fill("site:ams")
    box.press("Enter")
    box.fill("my site:fra")
    box.press("Home")
    box.press("ArrowRight")
    page.get_by_role("option", name="my key").click()
    expect(page.get_by_role("option")).to_contain_text(['a "b" <i>'])
    box.press("ArrowDown")
    box.press("Enter")
    expect(box).to_have_value('"my key":"a \\"b\\" <i>" site:fra')
    expect(main.get_by_role("rowheader")).to_have_text(["odd"])
    page.go_back()
    expect(box).to_have_value("site:ams")
    page.go_back()
    expect(count(page)).to_have_text("61 hosts")
    page.go_forward()
    expect(count(page)).to_have_text(f"{in_ams} hosts")

    console.expect_status(400, "/search")
    box.fill("a:😀 ) b:1")
    expect(main).to_contain_text("cannot stand here, at character 5. Showing site:ams.")
    expect(main.get_by_role("alert")).to_have_count(0)
    box.press("Enter")
    expect(main.get_by_role("alert").locator("mark")).to_have_text(")")
    expect(main.get_by_role("grid")).to_have_count(0)

    box.fill("stie:ams OR site:ams")
    expect(main).to_contain_text("no node has the field 'stie'")
    expect(main.get_by_role("button", name="Set attribute")).to_be_disabled()
    main.get_by_role("button", name="Syntax").click()
    main.get_by_role("button", name="has:ticket", exact=True).click()
    main.get_by_role("button", name="Groups", exact=True).click()
    expect(count(page)).to_have_text("40 groups")
    expect(page).to_have_url(re.compile(r"#/search\?q=has:ticket&kind=group$"))
    expect(main.get_by_role("button", name="Add to class")).to_have_count(0)


def test_the_table_holds_only_what_is_near_the_view(console, gateway):
    names = [f"h{number:03}" for number in range(500)]
    gateway.load(*({"node_id": name, "attribute": {"n": 2**53 + 1}} for name in names))
    page = console(gateway, "#/search?fields=parent", color_scheme="dark")
    grid = page.get_by_role("grid")
    expect(grid).to_have_attribute("aria-rowcount", "501")
    asked = []
    page.on("request", lambda request: asked.append(parse_qs(urlsplit(request.url).query)))

    page.get_by_role("button", name="Columns").click()
    page.get_by_label("Add a column").fill("n")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Move n up").click()
    page.get_by_role("button", name="Apply").click()
    expect(grid.get_by_role("columnheader")).to_have_text(["Name", "n", "Parents"])

    grid.press("Control+End")
    active = grid.locator(".active")
    expect(active).to_have_text("h499")
    expect(active).to_be_in_viewport()
    grid.press("ArrowUp")
    grid.press("ArrowRight")
    expect(active).to_have_text("9007199254740993")
    expect(grid).to_have_attribute("aria-activedescendant", active.get_attribute("id"))
    assert grid.get_by_role("row").count() < 40
    assert max(int(query["limit"][0]) for query in asked if "fields" in query) < 200
    gateway.put("/node/h498/attribute/n", "=live").ok()
    expect(active).to_have_text('"=live"')
    check_accessibility(page)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    header, *rows = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (header, [row[0] for row in rows]) == (["name", "n", "parent"], names)

    gateway.delete("/node/h000").ok()
    expect(grid).to_have_attribute("aria-rowcount", "500")
    grid.press("Enter")
    expect(page).to_have_url(re.compile("#/node/h499$"))


def test_actions_reach_the_matches_and_follow_the_scopes(console, start_gateway):
    gateway = start_gateway()
    sites = {"web1": "ams", "web2": "ams", "web3": "fra"}
    gateway.load(*({"node_id": name, "attribute": {"site": site}} for name, site in sites.items()))
    page = console(gateway, "#/search?q=site:ams", token=create_token(gateway, "ops", "admin"))
    page.get_by_role("button", name="Set attribute").click()
    form = page.get_by_role("dialog", name="Set an attribute")
    form.get_by_role("combobox", name="Attribute").fill("weight #?")
    form.get_by_label("Type of Value").select_option("number")
    form.get_by_role("textbox", name="Value").fill("1.0")
    form.get_by_role("button", name="Preview").click()
    preview = page.get_by_role("dialog", name="Set weight")
    preview.get_by_role("button", name="Cancel").click()
    form.get_by_role("button", name="Preview").click()
    expect(preview).to_contain_text("2 hosts will change")
    preview.get_by_label("Comment").fill("heavier")
    preview.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    weights = gateway.get("/search", fields="weight #?")
    assert [repr(row["weight #?"]) for row in weights.ok()] == ["1.0", "1.0", "None"]

    gateway.put("/node/web4", {"class": ["app::payroll", "app::payslip"]}).ok()
    token = create_token(gateway, "billing", "read", "class:app::*")
    page = console(gateway, "#/search", token=token, viewport=PHONE)
    page.get_by_role("button", name="Add to class").click()
    expect(page.get_by_role("button", name="Set attribute", include_hidden=True)).to_have_count(0)
    name = page.get_by_role("combobox", name="Class")
    name.fill("ntp")
    expect(page.get_by_role("button", name="Preview")).to_be_disabled()
    name.fill("app::pay")
    expect(page.get_by_role("option")).to_contain_text(["app::payroll", "app::payslip"])
    page.get_by_role("button", name="Preview").click(delay=100)
    preview = page.get_by_role("dialog", name="Add hosts to app::pay")
    expect(preview).to_contain_text("4 hosts will change")
    preview.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert gateway.get("/search", q="class:app::pay", view="names").ok() == [*sites, "web4"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
