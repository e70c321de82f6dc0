"""What the console explains is what the gateway resolves."""

import re

from playwright.sync_api import expect

from tests.console.support import create_token
from tests.console.test_edit import box


def group(name, **declared):
    return {"node_id": name, "kind": "group", **declared}


ADMINS = [
    {"attribute_id": "admins", "merge": "unique"},
    group("a", attribute={"admins": ["ann"]}),
    group("b", attribute={"admins": ["bob"]}),
    {"node_id": "web1", "parent": ["a", "b"]},
]


def test_the_form_shows_merged_values(console, gateway):
    gateway.load(*ADMINS)
    page = console(gateway, "#/edit/web1")
    main = page.get_by_role("main")
    page.get_by_text("Inherited attributes").click()
    expect(main).to_contain_text(re.compile(r'from a, b\s*\["ann", ?"bob"\]'))
    page.get_by_label("Override admins").click()
    box(page, "admins").fill('["cy"]')
    expect(main).to_contain_text(re.compile(r'The result is \["ann", ?"bob", ?"cy"\]'))


def test_a_draft_keeps_to_the_token(start_gateway):
    gateway = start_gateway()
    create_token(gateway, "ops", "admin")
    secret = group("vault", attribute={"pw": ["x"]}, class_parameter={"db": {"pw": "x"}})
    gateway.load(*ADMINS, secret, {"attribute_id": "pw", "sensitive": True, "merge": "unique"})

    def ask(scope, **draft):
        token = create_token(gateway, f"t{len(gateway.get('/token').ok())}", scope)
        return gateway.post("/inherited", draft, headers={"Authorization": f"Bearer {token}"})

    (item,) = ask("node:web*", node_id="web1", parent=["b", "a"]).ok()["inherited"]
    assert (item["value"], item["source"]) == (["bob", "ann"], [])
    assert ask("node:web*", node_id="web1", parent=["vault"]).status == 403
    assert ask("node:web*", node_id="a").status == 403
    seen = ask("read", parent=["vault", "nope"], attribute={"pw": ["y"]})
    assert '"x"' not in seen.text
    assert (len(seen.ok()["inherited"]), seen.ok()["missing"]) == (2, ["nope"])
    assert ask("read", node_id="a", kind="group", parent=["web1"]).ok()["parent"] == ["web1"]


def test_why_it_lacks_a_parameter_or_an_environment(console, gateway):
    timed = group("timed", environment="live", class_parameter={"ntp": {"servers": ["a"]}})
    gateway.load(timed, {"node_id": "web1"})
    for key, noun in (("ntp::servers", "parameter"), ("environment", "environment")):
        page = console(gateway, f"#/node/web1?find={key}")
        page.get_by_role("button", name="Why does it lack").click()
        expect(page.get_by_role("main")).to_contain_text(f"Groups that give the {noun}:timed")


def test_history_shows_renames(console, gateway):
    hosts = [{"node_id": f"h{n}", "parent": ["old"], "class": ["ntp"]} for n in range(120)]
    gateway.load(group("old"), *hosts)
    gateway.post("/node/old/rename", {"to": "new"}).ok()
    gateway.post("/class/ntp/rename", {"to": "chrony"}).ok()
    gateway.post("/node/h0/rename", {"to": "first"}).ok()
    page = console(gateway, "#/history")
    entries = page.locator(".history-entry")
    expect(entries.nth(1)).to_contain_text("classntp→chronyrenamed")
    expect(entries.nth(2)).to_contain_text("old→newrenamed")
    expect(entries.nth(1)).not_to_contain_text("deleted")
    for place in (0, 1):
        page.goto("#/node/first?tab=history")
        page.get_by_role("link", name="View before").nth(place).click()
        expect(page.get_by_role("heading", level=1)).to_have_text("h0")
        expect(page.get_by_role("tab", name="Resolved")).to_be_visible()


def test_a_priority_is_in_the_history_of_a_host_that_it_changed(console, gateway):
    rules = [group(name, match="name:web*", attribute={"x": name}) for name in "ab"]
    gateway.load(*rules, {"node_id": "web1"})
    for name, priority in (("a", 5), ("a", 6)):
        gateway.patch(f"/node/{name}", {"priority": priority}, comment=f"to {priority}").ok()
    main = console(gateway, "#/node/web1?tab=history").get_by_role("main")
    expect(main).to_contain_text("order of its rule groups ab→ba")
    expect(main).to_contain_text("priority 5")
    expect(main).not_to_contain_text("to 6")


def test_a_history_asks_for_newer_revisions_and_stays_current(console, gateway):
    gateway.load(group("site"), {"node_id": "web1", "parent": ["site"]})
    gateway.put("/node/web1/attribute/n", 1, comment="first edit").ok()
    page = console(gateway, "#/node/web1?tab=history")
    expect(page.get_by_role("main")).to_contain_text("first edit")
    with page.expect_response(lambda it: "/history?" in it.url and "since=" in it.url) as asked:
        gateway.put("/node/other", {}).ok()
    assert asked.value.json() == []
    gateway.put("/node/site/attribute/m", 2, comment="second edit").ok()
    expect(page.get_by_role("main")).to_contain_text("second edit")
    expect(page.get_by_role("main")).to_contain_text("first edit")


def test_a_reverted_revision_says_so(console, gateway):
    made = gateway.put("/node/web1", {}).ok()["revision"]
    undone = gateway.post(f"/history/{made}/revert", comment="wrong host").ok()["revision"]
    main = console(gateway, f"#/history/{made}").get_by_role("main")
    expect(main).to_contain_text(f"was reverted by revision {undone}")
    gateway.post(f"/history/{undone}/revert").ok()
    expect(main).not_to_contain_text("was reverted")


def test_an_unknown_host_says_what_answers_for_it(console, gateway):
    console.expect_status(404, "/node/nobody")
    main = console(gateway, "#/node/nobody").get_by_role("main")
    expect(main).to_contain_text("gets no answer")
    gateway.load(group("default"))
    expect(main).to_contain_text("is answered from default")


def test_filtering_all_hosts_tells_of_an_exception(console, gateway):
    excepted = {"node_id": "web1", "parent": ["web"], "cancel": ["ntp"]}
    gateway.load(group("web", **{"class": ["ntp"]}), excepted)
    page = console(gateway, "#/class/ntp")
    page.get_by_label("Filter hosts").fill("web1")
    expect(page.get_by_role("main")).to_contain_text("An exception keeps web1 out")
    page.get_by_role("button", name="Show the exceptions").click()
    expect(page.get_by_role("table", name="Hosts")).to_contain_text("web1")


def test_suggestions_count_within_the_query(console, gateway):
    places = [("ams", "db"), ("ams", "web"), ("fra", "web"), ("fra", "mail")]
    gateway.load(*(
        {"node_id": site + role, "attribute": {"site": site, "role": role}} for site, role in places
    ))  # fmt: skip
    page = console(gateway, "#/search")
    for text, shown in (
        ("site:ams", ["db 1", "web 1"]),
        ("site:ams OR", ["web 2", "db 1", "mail 1"]),
    ):
        page.get_by_role("combobox", name="Query").fill(f"{text} role:")
        expect(page.get_by_role("option")).to_have_text(
            [re.compile(it.replace(" ", r"\s*")) for it in shown]
        )
