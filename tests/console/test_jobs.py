"""The jobs pages, with a real queue and a real worker."""

import re

from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility, create_token
from tests.jobs.support import push, running_worker, write_queue

QUEUE = "when: class:billing\nlimit: 10\nretries: 0\ndescription: <b>Balances</b>\n"
GREET = "def handle(entry):\n    print('<i>hello</i>', entry['host'])\n"
REGISTER = """\
def handle(entry):
    if entry["host"] == "web2" and {fails}:
        raise ValueError("the pool is full")
    return {{"slot": 9007199254740993}}
"""


def test_an_admin_follows_jobs_from_a_change_to_its_outputs(console, start_gateway, tmp_path):
    def push_queue(*, fails):
        files = {"queue.yaml": QUEUE, "05-greet.py": GREET}
        files["10-register.py"] = REGISTER.format(fails=fails)
        push(gateway, write_queue(tmp_path / "pool", files))

    def press(name, confirm=None):
        main.get_by_role("button", name=name, exact=True).click()
        dialog.get_by_role("button", name=confirm or name, exact=True).click()
        expect(dialog).to_have_count(0)

    def join(prefix, count):
        gateway.load(*({"node_id": f"{prefix}{n}", "class": ["billing"]} for n in range(count)))

    gateway = start_gateway()
    page = console(gateway, "#/api", token=create_token(gateway, "ops", "admin"))
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    rows = main.get_by_role("table", name="Jobs").locator("tbody tr")
    to_jobs = page.get_by_role("navigation", name="Main").get_by_role("link", name="Jobs")
    to_jobs.click()
    expect(main).to_contain_text("No queues yet")
    push_queue(fails=True)
    expect(main).to_contain_text("<b>Balances</b>")
    expect(main).to_contain_text("No jobs yet")

    # A burst pauses the queue. Its jobs are paged, and then discarded.
    join("burst", 30)
    expect(main).to_contain_text("The queue pool is paused")
    expect(main).to_contain_text("30 waiting jobs")
    expect(rows).to_have_count(25)
    check_accessibility(page)
    main.get_by_role("link", name="Older").click()
    expect(rows).to_have_count(5)
    press("Discard")
    expect(main).to_contain_text("No older jobs")
    main.get_by_role("link", name="Newest").click()

    press("Pause pool", "Pause")
    join("web", 3)
    expect(main).to_contain_text("3 waiting jobs")
    reader = console(gateway, "#/jobs", token=create_token(gateway, "a", "read"), viewport=PHONE)
    expect(reader.get_by_role("main")).to_contain_text("An admin can resume")
    expect(reader.get_by_role("main").get_by_role("button")).to_have_text(["Filter"])

    with running_worker(gateway):
        press("Resume")
        main.get_by_role("link", name="1 failed in pool").click()
        expect(rows).to_have_count(1)
        rows.get_by_role("link", name="Job").click()
        expect(main.get_by_role("alert")).to_contain_text("the pool is full")
        expect(main.get_by_label("Output of 05-greet.py")).to_have_text("<i>hello</i> web2")
        expect(main.get_by_role("list", name="Handlers").get_by_role("listitem")).to_have_text(
            [re.compile(r"05-greet.pyPassed[\d.]+ m?s"), re.compile("10-register.pyFailed")]
        )
        expect(main.locator(".change-line")).to_contain_text(["class billing"])
        check_accessibility(page)
        failed = page.url
        reader.goto(failed)
        expect(reader.get_by_role("alert")).to_contain_text("the pool is full")
        expect(reader.get_by_role("main").get_by_role("button")).to_have_count(0)

        push_queue(fails=False)
        press("Retry")
        expect(main.get_by_role("table", name="Outputs")).to_contain_text("slot9007199254740993")
        main.get_by_role("link", name="See what was saved").click()
        expect(main).to_contain_text("attribute slot 9007199254740993")
        main.get_by_role("link", name="job:").click()
        expect(page).to_have_url(failed)

        to_jobs.click()
        main.get_by_role("button", name="Run pool").click()
        dialog.get_by_role("button", name="All its hosts").click()
        expect(dialog).to_contain_text("33 jobs")
        dialog.get_by_role("button", name="One host").click()
        dialog.get_by_role("combobox", name="Host").fill("burst29")
        dialog.get_by_role("option", name="burst29").click()
        check_accessibility(page)
        dialog.get_by_role("button", name="Start a dry run").click()
        expect(main.locator(".page-header .badge")).to_have_text(["Passed", "Dry run"])
    assert gateway.get("/node/burst29").ok()["attribute"] == {}

    dry_run = page.url
    console.expect_status(404, "/job/")
    press("Delete")
    expect(rows).to_have_count(3)
    main.get_by_role("combobox", name="Host").fill("web1")
    main.get_by_role("option", name="web1").click()
    expect(rows).to_have_text([re.compile("Passed.*web1")])
    page.goto(dry_run)
    expect(main).to_contain_text("No such job")
