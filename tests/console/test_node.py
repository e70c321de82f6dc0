"""The page of one host or group."""

import itertools

from playwright.sync_api import expect

from tests.console.support import PHONE, check_accessibility, create_token

ODD = "a?b#c%"
FACTS = {"os": {"family": "Debian"}, "cpus": 4, "package": [f"p{i}" for i in range(900)]}


def group(name, *parents, **more):
    return {"node_id": name, "kind": "group", "parent": parents, **more}


def load_diamond(gateway):
    gateway.put("/attribute/limits", {"merge": "deep"}).ok()
    values = {"port": 22, "proxy": "p", "limits": {"nofile": 1}, "__proto__": "<b>x</b>"}
    gateway.load(
        group("base", attribute=values, environment="production", **{"class": ["ntp", "audit"]}),
        group("legacy", "base", attribute={"port": 2222}),
        group(ODD, "base", attribute={"limits": {"nproc": 2}}),
        group("debian", match="fact.os.family:Debian", **{"class": ["apt"]}),
        group("large", match="fact.cpus:>8", **{"class": ["big"]}),
        {
            "node_id": "web1",
            "parent": ["legacy", ODD],
            "cancel": ["audit"],
            "unset": ["proxy"],
            "attribute": {"serial": 9007199254740993},
            "class_parameter": {"ntp": {"burst": 1.0}, "audit": {"level": 3}},
        },
    )
    return gateway.put("/node/web1/facts", FACTS).ok()["revision"]


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("cell", name=name, exact=True))


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_an_engineer_finds_why_a_host_has_a_value_and_what_it_had(console, gateway):
    before = load_diamond(gateway)
    page = console(gateway, "#/node/WEB1")
    main = page.get_by_role("main")
    expect(row(page, "port")).to_contain_text(f"Set by base, through {ODD}")
    expect(row(page, "port")).to_contain_text(
        f"Undoes 2222 from legacy: {ODD}, a later parent of web1, brings back base"
    )
    expect(row(page, "limits")).to_contain_text("merged: deep")
    expect(row(page, "serial")).to_contain_text("9007199254740993")
    expect(row(page, "__proto__")).to_contain_text('"<b>x</b>"')
    expect(row(page, "environment")).to_contain_text("Set by base")
    expect(main).to_contain_text("No effect: not in the class audit")
    expect(main.get_by_role("link", name="Edit")).to_have_attribute("href", "#/edit/web1")
    check_accessibility(page)

    main.get_by_role("button", name="Removed").click()
    expect(main.locator("td.node-name")).to_have_text(["proxy", "audit"])
    expect(row(page, "audit")).to_contain_text("Cancelled hereOverrides the class from base")
    main.get_by_role("button", name="All", exact=True).click()
    main.get_by_label("Filter classes and values").fill("big")
    main.get_by_role("button", name="Why does it lack").click()
    expect(main).to_contain_text("failsfact.cpus:>8has4")

    open_tab(page, "Facts")
    main.get_by_text("package").click()
    expect(main.get_by_role("button", name="700 facts left")).to_be_visible()
    main.get_by_label("Filter facts").fill("debian")
    expect(main.locator(".node-fact")).to_have_text(['os.family"Debian"'])
    expect(main.get_by_role("link", name="Find hosts")).to_have_attribute(
        "href", "#/search?q=fact.os.family:Debian"
    )

    open_tab(page, "Puppet and CFEngine")
    puppet = main.get_by_role("group", name="What Puppet gets")
    expect(main.get_by_role("group", name="What CFEngine gets")).to_contain_text("+ntp")
    gateway.put("/node/base/attribute/port", 8022, comment="move ssh").ok()
    expect(puppet).to_contain_text("8022")
    assert puppet.text_content() == gateway.get("/enc/web1").text

    open_tab(page, "History")
    expect(main.locator(".node-revision").first).to_contain_text("move ssh")
    main.get_by_role("link", name=f"View before revision {before + 1}").click()
    expect(main).to_contain_text(f"As it was at revision {before}.")
    expect(row(page, "port").locator(".node-value")).to_have_text("22")
    expect(main.get_by_role("link", name="Edit")).to_have_count(0)

    open_tab(page, "Ancestry")
    expect(main).to_contain_text("the conditions are not shown")
    main.get_by_role("button", name="Back to now").click()
    expect(main).to_contain_text('holdsfact.os.family:Debianhas"Debian"')
    graph = main.get_by_role("group", name="Ancestry graph")
    expect(graph.locator(".node-edge.matched")).to_have_count(1)
    graph.get_by_role("link", name="base").focus()
    expect(graph.locator(".node-edge.lit")).to_have_count(4)
    check_accessibility(page)
    graph.get_by_role("link", name=ODD).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(ODD)
    expect(main.get_by_role("link", name="1 host")).to_be_visible()


def test_groups_tangled_lines_and_unknown_names(console, gateway):
    line = [group(f"g{i}", *(f"g{j}" for j in {0, i // 2, i - 1} if 0 <= j < i)) for i in range(30)]
    gateway.load(*line, group("webs", "g29", match="name:web*"), {"node_id": "web1"})
    page = console(gateway, "#/node/webs?tab=ancestry", viewport=PHONE)
    main = page.get_by_role("main")
    expect(main).to_contain_text("name:web*")
    boxes = main.locator(".node-box rect")
    expect(boxes).to_have_count(31)
    tops = boxes.evaluate_all("(all) => all.map((box) => box.getBBox().y)")
    assert all(child + 34 < parent for child, parent in itertools.pairwise(tops))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.goto("#/node/g0")
    expect(main.get_by_role("link", name="30 subgroups")).to_be_visible()
    page.goto("#/node/web1?tab=facts")
    expect(main).to_contain_text("No facts")

    console.expect_status(404, "/node/web1")
    deleted = gateway.delete("/node/web1").ok()["revision"]
    expect(main).to_contain_text("No such node")
    expect(main.get_by_role("link", name="Create it")).to_have_attribute("href", "#/new?name=web1")
    main.get_by_role("link", name=f"View before revision {deleted}").click()
    expect(main.get_by_role("link", name="webs")).to_be_visible()
    page.goto("#/node/web1?at=7d")
    expect(main).to_contain_text("Not there at that moment")
    console.expect_status(422, "/node/two")
    page.goto("#/node/two%20words")
    expect(main).to_contain_text("holds a space")
    expect(main.get_by_role("button", name="Try again")).to_have_count(0)


def test_narrow_tokens_get_a_page_and_no_refusal(console, start_gateway):
    gateway = start_gateway()
    load_diamond(gateway)
    gateway.put("/attribute/serial", {"sensitive": True}).ok()
    create_token(gateway, "ops", "admin")

    page = console(gateway, "#/node/web1?at=1", token=create_token(gateway, "team", "node:web*"))
    main = page.get_by_role("main")
    expect(row(page, "port")).to_have_text("port22Inherited")
    expect(row(page, "serial")).to_have_text("serialredactedSet here")
    expect(row(page, "audit")).to_contain_text("Cancelled here")
    expect(main.get_by_role("link")).to_have_text(["Edit"])
    open_tab(page, "Ancestry")
    expect(main.locator(".node-box text")).to_have_text(["web1", "debian", "legacy", ODD])
    open_tab(page, "History")
    expect(main).to_contain_text("Revision 2")
    open_tab(page, "Puppet and CFEngine")
    expect(main).to_contain_text("These answers hold sensitive values")

    page = console(
        gateway, "#/node/web1?tab=lookups", token=create_token(gateway, "h", "host:web1")
    )
    expect(page.get_by_role("group", name="What Puppet gets")).to_contain_text("9007199254740993")
    expect(page.get_by_role("tab", name="History")).to_have_count(0)
    expect(page.get_by_role("main").get_by_role("link")).to_have_count(0)
    open_tab(page, "Facts")
    expect(page.get_by_role("main")).to_contain_text("cpus4")
