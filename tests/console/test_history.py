"""The history pages."""

import contextlib

from playwright.sync_api import expect

from kvclass.changes.nodes import SetAttribute
from kvclass.changes.staging import Reach, Stage
from tests.console.support import check_accessibility, create_token
from tests.model.writers import Writer


def revisions(page):
    return page.get_by_role("list", name="Revisions").locator("> li")


def test_differences_are_readable_filtered_paged_and_live(console, gateway):
    hosts = [{"node_id": f"web{n}", "parent": "base", "class": ["ntp"]} for n in range(150)]
    gateway.load({"node_id": "base", "kind": "group"}, *hosts)
    for port in range(20):
        gateway.put("/node/base/attribute/port", raw=str(port).encode()).ok()
    gateway.post("/node/web7/rename", {"to": "app7"}).ok()
    page = console(gateway, "#/history")
    main, listed = page.get_by_role("main"), revisions(page)
    expect(listed).to_have_count(20)
    expect(listed.first.locator(".change")).to_have_text(["web7→app7renamed"])
    expect(listed.nth(1)).to_contain_text("attribute port 18→19")

    exact = b'{"attribute":{"port":9007199254740993,"__proto__":1.0},"cancel":["ntp"]}'
    gateway.put("/node/web1", raw=exact, comment="<b>why</b>").ok()
    expect(listed.first).to_contain_text("<b>why</b>")
    listed.first.get_by_role("button", name="Show 2 more").click()
    lines = listed.first.locator(".change-line").all_text_contents()
    assert {" ".join(line.split()) for line in lines} == {
        "\N{MINUS SIGN}parents base",
        "\N{MINUS SIGN}class ntp",
        "+cancel of ntp",
        "+attribute port 9007199254740993",
        "+attribute __proto__ 1.0",
    }
    check_accessibility(page)

    main.get_by_role("link", name="Older").click()
    expect(listed).to_have_count(3)
    expect(listed.last).to_contain_text("and 148 more changes")
    main.get_by_role("combobox", name="Class").fill("nt")
    main.get_by_role("option", name="ntp").click()
    expect(page).to_have_url(f"{gateway.url}/ui/#/history?class=ntp")
    expect(listed.first).to_contain_text("<b>why</b>")
    main.get_by_role("combobox", name="Actor").fill("nobody")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("No changes match")
    page.go_back()
    expect(main.get_by_role("combobox", name="Actor")).to_have_value("")

    main.get_by_role("link", name="Revision 1", exact=True).click()
    expect(main).to_contain_text("The first 100 of 152 changes")
    main.get_by_role("button", name="Load more").click()
    main.get_by_role("button", name="Show 144 more").click()
    expect(main.locator(".change", has_text="host created").get_by_role("link")).to_have_count(152)


def test_a_conflicting_revert_needs_a_second_step_and_an_admin(console, start_gateway):
    gateway = start_gateway()
    admin = create_token(gateway, "ops", "admin")
    gateway.put("/node/web1", {"class": ["ntp"], "attribute": {"port": 22}}).ok()
    gateway.put("/node/web1/attribute/port", raw=b"2222").ok()
    gateway.put("/node/web1/attribute/port", raw=b"8022", comment="audit finding").ok()
    page = console(gateway, "#/history/2", token=admin)
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    console.expect_status(409, "/history/2/revert")
    main.get_by_role("button", name="Revert").click()
    expect(main.get_by_role("alert")).to_contain_text("1 later revision changed the same")
    expect(main).to_contain_text("audit finding")
    check_accessibility(page)
    main.get_by_role("button", name="Revert anyway").click()
    expect(dialog).to_contain_text("1 host will change")
    assert gateway.get("/node/web1").ok()["attribute"] == {"port": 8022}
    dialog.get_by_role("button", name="Overwrite and revert").click()
    expect(main.get_by_role("alert")).to_have_count(0)
    assert gateway.get("/node/web1").ok()["attribute"] == {"port": 22}

    page = console(gateway, "#/history/2", token=create_token(gateway, "audit", "read"))
    expect(page.get_by_role("main")).to_contain_text("22→2222")
    expect(page.get_by_role("button", name="Revert")).to_have_count(0)

    page = console(gateway, "#/history?class=ntp", token=create_token(gateway, "time", "class:ntp"))
    expect(revisions(page)).to_contain_text(["class ntp"])
    expect(page.get_by_role("link", name="Revision")).to_have_count(0)
    expect(page.get_by_role("combobox", name="Node")).to_have_count(0)


def test_a_staged_change_shows_its_edits_and_the_hosts_that_it_reaches(console, gateway, store):
    gateway.load({"node_id": "base", "kind": "group"}, {"node_id": "web1", "parent": "base"})
    with contextlib.closing(Writer(store.url)) as writer:
        writer.submit(Stage("c7", SetAttribute("base", "port", 2222)))
        writer.submit(Reach("c7", ["web1"]))
    listed = revisions(console(gateway, "#/history"))
    expect(listed.first.locator(".change")).to_have_text(["changec7updated", "web1reached"])
    expect(listed.nth(1)).to_contain_text("attribute port 2222")
