"""The list of classes and a class's page, as a business owner and an admin use them."""

import io
from urllib.parse import quote

import openpyxl
from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility, create_token
from tests.importers.test_sheets import workbook

HOSTS = [f"till{number:02}.example.com" for number in range(60)]
MINE = "billing::tills"


def load_shops(gateway):
    """The last five hosts inherit billing::shop."""
    gateway.load(
        {"node_id": "shops", "kind": "group", "class": ["billing::shop"]},
        *({"node_id": name, "class": ["payroll"]} for name in HOSTS[:55]),
        *({"node_id": name, "parent": "shops"} for name in HOSTS[55:]),
    )


def members(gateway, name):
    return gateway.get(f"/class/{quote(name, safe='')}").ok()["member"]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def confirm(page, effect, label="Save", comment="as agreed"):
    dialog = page.get_by_role("dialog").filter(has=page.get_by_label("Comment"))
    expect(dialog).to_contain_text(effect)
    dialog.get_by_label("Comment").fill(comment)
    button(dialog, label).click()
    expect(dialog).to_have_count(0)


def test_a_rename_that_strands_a_stored_query_can_be_forced(console, start_gateway):
    gateway = start_gateway()
    load_shops(gateway)
    gateway.put("/report/saved/paid", {"by": ["class"], "q": "class:payroll"}).ok()
    page = console(gateway)
    page.goto(f"{page.url.partition('#')[0]}#/class/payroll")
    button(page, "Settings").click()
    page.get_by_label("New name").fill("wages")
    console.expect_status(409, "/rename")
    console.expect_status(404, "/class/payroll")  # The old page may reload before it is left.
    button(page, "Rename class").click()
    button(page, "Go on anyway").click()
    confirm(page, "the saved report paid", "Rename")
    assert members(gateway, "wages") == HOSTS[:55]


def test_a_save_is_held_to_its_preview_and_a_class_is_renamed(console, start_gateway):
    gateway = start_gateway()
    load_shops(gateway)
    page = console(gateway)
    page.goto(f"{page.url.partition('#')[0]}#/class/payroll")
    button(page, "Settings").click()
    page.get_by_label("New name").fill("wages")
    button(page, "Rename class").click()
    dialog = page.get_by_role("dialog").filter(has=page.get_by_label("Comment"))
    expect(dialog).to_contain_text("wages")
    expect(button(dialog, "Rename")).to_be_enabled()
    gateway.patch("/class/payroll", {"remove": HOSTS[0], "add": HOSTS[59]}).ok()
    console.expect_status(409, "/rename")
    console.expect_status(404, "/class/payroll")  # The old page may reload before it is left.
    button(dialog, "Rename").click()
    expect(dialog).to_contain_text("Nothing was saved")
    confirm(page, "wages", "Rename")
    expect(page.get_by_role("heading", name="wages", exact=True)).to_be_visible()
    assert members(gateway, "wages") == [*HOSTS[1:55], HOSTS[59]]


def test_an_owner_pastes_fifty_hosts_and_is_refused_another_class(console, start_gateway):
    gateway = start_gateway()
    load_shops(gateway)
    gateway.delete("/class/billing::shop").ok()
    create_token(gateway, "ops", "admin")
    page = console(gateway)
    main = page.get_by_role("main")
    page.get_by_label("Token").fill(create_token(gateway, "finance", "class:billing::*"))
    button(page, "Sign in").click()
    expect(main).to_contain_text("You have no classes yet")

    button(main, "Create the first class").click()
    page.get_by_label("Name").fill("payroll")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("That name is not yours to use")
    page.get_by_label("Name").fill(MINE)
    page.keyboard.press("Enter")
    confirm(page, "No host will change", "Create")

    pasted = [*HOSTS[:49], "till49", "<b>nowhere</b>", "printer.example.org"]
    main.get_by_label("Host names", exact=True).fill("\n".join(pasted))
    check = main.get_by_role("group", name="Check of the list")
    expect(check).to_contain_text("49 hosts found")
    expect(check.get_by_role("list", name="Unknown names").locator("code")).to_have_text(
        ["till49", "printer.example.org"]
    )
    expect(check).to_contain_text("Line 51:")
    check.get_by_label("Use till49.example.com for till49").check()
    check_accessibility(page)
    button(main, "Review changes").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 unknown name will be left out")
    assert members(gateway, MINE) == []
    confirm(page, "50 hosts will change", comment="new tills")
    expect(main.get_by_role("tab", name="Hosts 50")).to_be_visible()
    assert members(gateway, MINE) == HOSTS[:50]
    expect(button(main, "Settings")).to_have_count(0)
    expect(main.get_by_role("table").get_by_role("link")).to_have_count(0)

    main.get_by_role("tab", name="History").click()
    expect(main.get_by_role("tabpanel")).to_contain_text("new tills")
    expect(main.get_by_role("tabpanel")).to_contain_text("finance")
    main.get_by_role("link", name="Classes").click()
    expect(main.get_by_role("table").get_by_role("link")).to_have_text([MINE])

    page.goto("#/class/payroll")
    expect(main).to_contain_text("payroll is not one of your classes")
    expect(main.get_by_role("button")).to_have_count(0)
    assert page.request.put(f"{gateway.url}/class/payroll/member/{HOSTS[59]}").status == 403

    gateway.put("/freeze", comment="audit").ok()
    page.goto(f"#/class/{MINE}")
    expect(main).to_contain_text(HOSTS[0])
    expect(main.get_by_role("button", name="Remove")).to_have_count(0)
    expect(button(main, "Add or replace hosts")).to_have_count(0)


def test_an_upload_replaces_the_hosts_but_not_an_unseen_change(console, start_gateway):
    gateway = start_gateway()
    load_shops(gateway)
    gateway.post("/class/billing::shop", {"member": HOSTS[:2]}).ok()
    create_token(gateway, "ops", "admin")
    owner = create_token(gateway, "finance", "class:billing::*")
    page = console(gateway, "#/class/billing::shop", token=owner, viewport=PHONE)
    main = page.get_by_role("main")

    def upload(name, content):
        with page.expect_file_chooser() as chooser:
            button(main, "Choose a file").click()
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})

    button(main, "Add or replace hosts").click()
    upload("tills.csv", f"\ufeffOwner;Hostname\r\nx;{HOSTS[9].upper()}\r\ny;gone\r\n".encode())
    expect(main).to_contain_text("1 host found")
    expect(main).to_contain_text("1 unknown name")
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name in ["Host", *HOSTS[1:4]]:
        book.active.append([name])
    book.save(content)
    upload("tills.xlsx", content.getvalue())
    expect(main).to_contain_text("3 hosts found")
    main.get_by_role("radio", name="Replace").check()
    button(main, "Review changes").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 hosts will change")

    # One in and one out: the number of affected hosts stays, so only the ETag can tell.
    gateway.put("/class/billing::shop", {"member": [HOSTS[1], HOSTS[7]]}, comment="swap").ok()
    console.expect_status(412, "/class/billing")
    confirm(page, "1 direct host will be removed")
    missed = main.get_by_role("status").filter(has_text="this class changed meanwhile")
    expect(missed).to_contain_text("swap")
    expect(missed).to_contain_text(HOSTS[7])
    assert members(gateway, "billing::shop") == [HOSTS[1], HOSTS[7], *HOSTS[55:]]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    button(main, "Review changes").click()
    confirm(page, HOSTS[7])
    assert members(gateway, "billing::shop") == HOSTS[1:4] + HOSTS[55:]

    button(main, f"Make an exception for {HOSTS[55]}").click()
    confirm(page, "1 host will change", "Make an exception")
    assert HOSTS[55] not in members(gateway, "billing::shop")
    expect(main).not_to_contain_text("shops")
    button(main, "Exceptions 1").click()
    button(main, f"Put back {HOSTS[55]}").click()
    confirm(page, "1 host will change", "Put back")
    expect(main).to_contain_text("There are no exceptions")
    assert HOSTS[55] in members(gateway, "billing::shop")


def test_an_owner_says_how_a_workbook_is_read(console, gateway):
    load_shops(gateway)

    def hide(sheet):
        sheet.row_dimensions[4].hidden = True

    rows = [["Till", name, tick] for name, tick in zip(HOSTS, ["yes", "no", "yes"], strict=False)]
    data = workbook(hide, Old=[["Host"], ["gone"]], New=[["Name", "FQDN", "class:payroll"], *rows])
    page = console(gateway, "#/class/payroll")
    main = page.get_by_role("main")
    console.expect_status(422, "/host-list")
    button(main, "Add or replace hosts").click()
    with page.expect_file_chooser() as chooser:
        button(main, "Choose a file").click()
    chooser.value.set_files({"name": "tills.xlsx", "mimeType": "text/plain", "buffer": data})
    main.locator("select").and_(main.get_by_label("Sheet", exact=True)).select_option("New")
    main.get_by_label("Hidden rows").select_option(label="Include them")
    expect(main.get_by_label("Host column")).to_be_visible()
    expect(button(main, "Review changes")).to_be_disabled()
    check_accessibility(page)
    main.get_by_label("Host column").select_option("FQDN")
    expect(main).to_contain_text("2 hosts found")
    main.get_by_label("Hidden rows").select_option(label="Leave them out")
    main.get_by_label("Host column").select_option("FQDN")
    expect(main).to_contain_text("1 host found")

    console.expect_status(409, "/class/payroll")
    main.get_by_role("radio", name="Replace").check()
    button(main, "Review changes").click()
    expect(page.get_by_role("dialog")).to_contain_text("leaves out 54 of the 55 direct hosts")
    button(page, "The list is right").click()
    confirm(page, "54 hosts will change")
    assert members(gateway, "payroll") == HOSTS[:1]


def test_an_admin_finds_describes_and_deletes_a_class(console, start_gateway):
    gateway = start_gateway()
    load_shops(gateway)
    odd = "z?b#c%<i>"
    gateway.load(*({"class_id": f"app{number:02}"} for number in range(50)))
    gateway.put(f"/class/{quote(odd, safe='')}", {"member": ["shops", *HOSTS[:46]]}).ok()
    page = console(gateway, "#/classes", color_scheme="dark")
    main = page.get_by_role("main")
    rows = main.locator("tbody tr")
    button(main, "Next").click()
    expect(rows).to_have_text(["billing::shop5", "payroll55", f"{odd}51"])
    main.get_by_label("Filter classes").fill("Z?B")
    expect(rows).to_have_count(1)
    main.get_by_role("link", name=odd).click()

    expect(main.get_by_role("group", name="Groups that give")).to_contain_text("shops")
    button(main, "Next").click()
    expect(rows).to_contain_text([HOSTS[59]])
    check_accessibility(page)
    gateway.delete(f"/node/{HOSTS[59]}").ok()
    expect(rows).to_have_count(50)  # Live, and back from a page that is no more.
    main.get_by_label("Filter hosts").fill("till0")
    button(main, f"Remove {HOSTS[0]}").click()
    confirm(page, "1 host will change", "Remove")
    expect(rows).to_have_count(9)
    with page.expect_download() as download:
        main.get_by_role("link", name="Download CSV").click()
    lines = download.value.path().read_text().splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == HOSTS[1:10]

    button(main, "Settings").click()
    page.get_by_label("Description").fill("Tills <b>only</b>")
    gateway.post(f"/class/{quote(odd, safe='')}", {"description": "theirs", "puppet": False}).ok()
    button(page, "Review").click()
    expect(page.get_by_role("dialog")).to_contain_text("The description is now: theirs")
    button(page, "Review").click()
    confirm(page, "No host will change")
    expect(main).to_contain_text("Tills <b>only</b>")
    expect(main).to_contain_text("Not sent to Puppet")

    console.expect_status(404, "/class/z")
    button(main, "Settings").click()
    button(page, "Delete class").click()
    confirm(page, "49 hosts will change", "Delete")
    expect(main).to_contain_text("52 classes")
    page.go_back()
    expect(main).to_contain_text("There is no class with this name")
