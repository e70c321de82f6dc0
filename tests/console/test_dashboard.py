"""The dashboard: what it counts, where it leads, and that it keeps up."""

import time
from urllib.parse import parse_qsl

from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility, create_token, load_fleet


def found_by(gateway, link):
    route, _, query = link.get_attribute("href").partition("?")
    assert route == "#/search"
    return gateway.get("/search", view="names", **dict(parse_qsl(query))).ok()


def figure(page, label):
    figures = page.get_by_role("list", name="The fleet in figures")
    return figures.get_by_role("link").filter(has=page.get_by_text(label, exact=True))


def bars(page, label):
    return page.get_by_role("list", name=label, exact=True).get_by_role("link")


def test_from_an_empty_store_to_bars_that_lead_to_their_hosts(console, start_gateway, redis_server):
    gateway = start_gateway()
    page = console(gateway)
    expect(page.get_by_text("No hosts yet")).to_be_visible()
    check_accessibility(page)

    fleet = load_fleet(gateway, 60)
    charts = page.locator(".dash-charts h2")
    expect(charts).to_have_text(["environment", "site", "owner", "team"])
    hosts = [node["node_id"] for node in fleet if "kind" not in node]
    gateway.put(f"/node/{hosts[0]}/facts", {"os": {"family": "Debian"}}).ok()
    redis_server.client.zadd("{kvclass}:seen", {hosts[0]: time.time() - 2 * 86400}, xx=True)
    gateway.put("/node/stray/facts", {"os": {"family": "<b>Suse</b>"}}).ok()
    for host, value in zip(hosts, [22, "22", {"a": 1}, None], strict=False):
        gateway.put(f"/node/{host}/attribute/count", value).ok()
    gateway.put(f"/node/{hosts[5]}/attribute/syslog", "elsewhere", comment="<i>why</i>").ok()
    expect(page.get_by_role("link", name="<i>why</i>")).to_be_visible()
    expect(figure(page, "Hosts").locator("strong")).to_have_text("61")

    expect(charts).to_have_text(["environment", "site", "owner", "fact.os.family"])
    picker = page.get_by_role("combobox", name="Add a chart")
    picker.fill("tea")
    page.get_by_role("option", name="team").click()
    picker.fill("count")
    picker.press("Enter")
    for field in ("site", "owner", "team"):
        page.get_by_role("button", name=f"Remove {field}").click()
    expect(page).to_have_url(f"{gateway.url}/ui/#/?by=count,environment,fact.os.family")
    page.reload()
    expect(charts).to_have_text(["count", "environment", "fact.os.family"])
    groups = sorted(node["node_id"] for node in fleet if "kind" in node)
    for label, names in {
        "Hosts": [*hosts, "stray"],
        "Groups": groups,
        "Unclassified": ["stray"],
        "Silent": hosts[:1],
    }.items():
        expect(figure(page, label).locator("strong")).to_have_text(str(len(names)))
        assert found_by(gateway, figure(page, label)) == names
    for field, label, names in [
        ("count", "22: 1 host", hosts[:1]),
        ("count", '"22": 1 host', hosts[1:2]),
        ("count", '{"a":1}: 1 host', hosts[2:3]),
        ("count", "not set: 58 hosts", [*hosts[3:], "stray"]),
        ("fact.os.family", "not set: 59 hosts", hosts[1:]),
        ("fact.os.family", "<b>Suse</b>: 1 host", ["stray"]),
    ]:
        bar = bars(page, f"Hosts by {field}").and_(page.get_by_label(label, exact=True))
        assert found_by(gateway, bar) == names
    check_accessibility(page)
    bar.click()
    expect(page.get_by_role("main").get_by_role("link", name="stray")).to_be_visible()
    page.go_back()

    departures = gateway.get("/report/exceptions").ok()
    departing = len({row["host"] for row in departures})
    expect(figure(page, "Exceptions").locator("strong")).to_have_text(str(departing))
    figure(page, "Exceptions").click()
    expect(page).to_have_title("Exceptions · kvclass")
    expect(page.locator("tbody tr")).to_have_count(len(departures))
    expect(page.get_by_role("row").filter(has_text="elsewhere")).to_contain_text(hosts[5])


def test_a_second_tab_follows_and_only_admins_keep_reports(console, start_gateway):
    gateway = start_gateway()
    admin = create_token(gateway, "ops", "admin")
    sites = {"a": "ams", "b": "ams", "c": "fra"}
    gateway.load(*({"node_id": n, "attribute": {"site": site}} for n, site in sites.items()))
    page = console(gateway, "#/?by=site", token=admin)
    page.get_by_role("button", name="Save site as a report").click()
    dialog, name = page.get_by_role("dialog"), "a/b?c#"
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label("Query").fill("name:a OR (")
    console.expect_status(400, "/report?")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_be_visible()
    dialog.get_by_label("Query").fill("name:a OR name:c")
    dialog.get_by_role("button", name="Save").click()
    expect(bars(page, name)).to_have_count(2)
    assert found_by(gateway, bars(page, name).last) == ["c"]
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download {name} as CSV").click()
    assert download.value.path().read_text("utf-8-sig").split() == ["site,count", "ams,1", "fra,1"]

    reader = create_token(gateway, "manager", "read")
    second = console(gateway, "#/?by=site", token=reader, viewport=PHONE, color_scheme="dark")
    expect(bars(second, name)).to_have_count(2)
    expect(second.get_by_role("button", name="report")).to_have_count(0)
    expect(second.get_by_role("button", name="Delete")).to_have_count(0)
    expect(second.locator(".live[data-link=live]")).to_be_attached()
    check_accessibility(second)
    assert second.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    gateway.put("/node/c/attribute/site", "ams", comment="moved c").ok()
    for tab in (page, second):
        expect(bars(tab, "Hosts by site").first).to_have_accessible_name("ams: 3 hosts")
        expect(bars(tab, name).first).to_have_accessible_name("ams: 2 hosts")
        expect(tab.get_by_role("link", name="moved c")).to_be_visible()

    page.get_by_role("button", name=f"Delete {name}").click()
    dialog.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No saved reports")).to_be_visible()
    assert gateway.get("/report/saved").ok() == []
