"""An on-call engineer's journey across the node, edit and history pages."""

from playwright.sync_api import expect

from tests.console.support import check_accessibility, create_token, load_fleet


def test_an_engineer_traces_a_value_edits_the_root_and_reverts(console, start_gateway):
    gateway = start_gateway()
    hosts = load_fleet(gateway, 30)[-30:]
    (exception,) = (each["node_id"] for each in hosts if "exception_" in str(each["parent"]))
    host = hosts[-1]["node_id"]
    token = create_token(gateway, "oncall", "admin")
    fleet = gateway.get("/export").text

    def port(name):
        return gateway.get(f"/node/{name}").ok()["attribute"]["ssh_port"]

    own_port = port(exception)
    page = console(gateway, f"#/node/{host}", token=token)
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    main.get_by_label("Filter classes and values").fill("ssh_port")
    page.wait_for_url("**find=ssh_port")
    reason = main.get_by_role("row", name="ssh_port")
    expect(reason.locator("code.value")).to_have_text("22")
    expect(reason).to_contain_text("Set by base, through")
    reason.get_by_role("link", name="base", exact=True).click()
    expect(main.get_by_role("heading", level=1)).to_have_text("base")

    main.get_by_role("link", name="Edit", exact=True).click()
    main.get_by_role("textbox", name="ssh_port", exact=True).fill("2222")
    main.get_by_role("button", name="Review and save").click()
    expect(dialog).to_contain_text("29 hosts will change")
    expect(dialog).to_contain_text("1 not affected")
    expect(dialog).to_contain_text("22→2222")
    assert gateway.get("/export").text == fleet
    dialog.get_by_label("Comment").fill("move SSH")
    dialog.get_by_role("button", name="Save").click()
    page.wait_for_url("**/#/node/base")
    assert (port(host), port(exception)) == (2222, own_port)

    page.goto(f"#/node/{host}?tab=history")
    expect(main).to_contain_text("move SSH")
    (edit,) = gateway.get("/history", limit=1).ok()
    main.locator(f'a[href="#/history/{edit["revision"]}"]').click()
    expect(main.get_by_role("heading", level=1)).to_have_text(f"Revision {edit['revision']}")
    expect(main.get_by_role("link", name="oncall")).to_be_visible()
    expect(main.locator(".change")).to_have_text(["base~attribute ssh_port 22→2222"])
    main.get_by_role("button", name="Revert").click()
    expect(dialog).to_contain_text("29 hosts will change")
    expect(dialog).to_contain_text("2222→22")
    check_accessibility(page)
    assert port(host) == 2222
    dialog.get_by_label("Comment").fill("the firewall was not ready")
    dialog.get_by_role("button", name="Revert").click()
    expect(page.get_by_text(f"Saved as revision {edit['revision'] + 1}.")).to_be_visible()
    assert gateway.get("/export").text == fleet
    main.get_by_role("link", name="Next revision").click()
    expect(main).to_contain_text("the firewall was not ready")
