"""The forms that create and edit a node."""

import json

from playwright.sync_api import expect

from tests.console.support import check_accessibility, create_token
from tests.support import HARD_VALUES

META = '{"z":1.0,"2":9007199254740993,"1":[]}'


def declared(gateway, name):
    return gateway.get(f"/node/{name}", view="declared").ok()


def button(page, name):
    return page.get_by_role("main").get_by_role("button", name=name, exact=True)


def box(page, name):
    return page.get_by_role("main").get_by_label(name, exact=True)


def add(page, noun, name):
    box(page, f"New {noun}").fill(name)
    page.keyboard.press("Enter")


def confirm(page, label="Save"):
    page.get_by_role("dialog").get_by_role("button", name=label).click()


def save(page, name, label="Save"):
    button(page, "Review and save").click()
    confirm(page, label)
    page.wait_for_url(f"**/#/node/{name}")


def test_every_hard_value_is_shown_and_saved_again_unchanged(console, gateway):
    values = {f"v{index:02}": value for index, value in enumerate(HARD_VALUES)}
    text = json.dumps(values)
    body = (
        f'{{"attribute":{text},"class_parameter":{{"c":{text}}},"meta":{META},"description":"A"}}'
    )
    gateway.put("/node/web1", raw=body).ok()
    stored = gateway.get("/node/web1", view="declared").text
    assert json.dumps(json.loads(stored)["attribute"]) == text
    assert META in stored

    def save_beside(description):
        box(page, "Description").fill(description)
        expect(page.locator(".edit-bar")).to_contain_text("1 change")
        with page.expect_request(lambda sent: "if_effect" in sent.url) as write:
            save(page, "web1")
        assert json.dumps(json.loads(write.value.post_data)["attribute"]) == text
        expected = stored.replace('"description":"A"', f'"description":"{description}"')
        assert gateway.get("/node/web1", view="declared").text == expected

    page = console(gateway, "#/edit/web1")
    save_beside("B")

    page.goto("#/edit/web1")
    rows = page.locator(".edit-values").first.locator("li")
    expect(rows).to_have_count(len(values))
    shown = rows.evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('select, input, textarea')]"
        ".map(control => control.value))"
    )
    for (name, value), (kind, *typed) in zip(values.items(), shown, strict=True):
        seen = typed[0] if kind == "text" else json.loads(typed[0]) if typed else None
        assert json.dumps(seen) == json.dumps(value)
        # Entered anew, so that what is saved comes out of the editor.
        if kind == "null":
            box(page, f"Type of {name}").select_option("text")
            box(page, f"Type of {name}").select_option("null")
        elif kind == "boolean":
            box(page, name).select_option(json.dumps(not value))
            box(page, name).select_option(typed[0])
        else:
            page.locator(f".value-input [aria-label={name}]").fill(f"{typed[0]}?")
            page.keyboard.press("Backspace")
    save_beside("C")


def test_a_concurrent_edit_is_merged_and_conflicts_are_settled(console, gateway):
    gateway.load(*({"node_id": name, "kind": "group"} for name in "abcd"))
    first = {"rack": "r1", "owner": "ops", "port": 22, "old": 1, "both": 1}
    gateway.put("/node/web1", {"parent": ["a", "b"], "class": ["ntp"], "attribute": first}).ok()
    page = console(gateway, "#/edit/web1")
    for name, typed in {"rack": "my rack", "owner": "me", "both": "2"}.items():
        box(page, name).fill(typed)
    add(page, "parent", "c")
    add(page, "class", "mine")
    button(page, "Review and save").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 host will change")
    page.get_by_label("Comment").fill("my reason")

    theirs = {
        "parent": ["b"],
        "class": ["ntp", "theirs"],
        "attribute": {"rack": "their rack", "port": 2222, "both": 2},
        "unset": ["owner"],
        "meta": {"by": "tool"},
    }
    gateway.put("/node/web1", theirs, comment="their reason").ok()
    console.expect_status(412, "/node/web1")
    confirm(page)
    panel = page.get_by_role("region", name="Concurrent edit")
    expect(panel).to_be_focused()
    expect(panel).to_contain_text("their reason")
    expect(panel.get_by_role("group", name="Their changes")).to_contain_text("port 22→2222")
    expect(box(page, "port")).to_have_value("2222")
    expect(box(page, "rack")).to_have_value("my rack")
    expect(page.get_by_text("2 conflicts to settle")).to_be_visible()
    check_accessibility(page)
    button(page, "Review and save").click()
    expect(panel.get_by_role("radio").first).to_be_focused()
    expect(page.get_by_role("dialog")).to_have_count(0)

    box(page, "rack").fill("my rack 2")
    rack = panel.get_by_role("group", name="Attribute rack")
    rack.get_by_label("Take theirs").check()
    expect(box(page, "rack")).to_have_value("their rack")
    rack.get_by_label("Keep mine").check()
    panel.get_by_role("group", name="Attribute owner").get_by_label("Take theirs").check()

    # Overtaken again, in a list whose order matters.
    gateway.put("/node/web1", theirs | {"parent": ["b", "d"]}).ok()
    button(page, "Review and save").click()
    panel.get_by_role("group", name="Parents").get_by_label("Keep both").check()
    save(page, "web1")
    assert declared(gateway, "web1") == theirs | {
        "node_id": "web1",
        "kind": "host",
        "parent": ["b", "d", "c"],
        "class": ["mine", "ntp", "theirs"],
        "attribute": {"both": 2, "port": 2222, "rack": "my rack 2"},
    }
    assert gateway.get("/history").ok()[0]["comment"] == "my reason"

    page.goto("#/edit/web1")
    box(page, "rack").fill("after deletion")
    gateway.delete("/node/web1").ok()
    console.expect_status(404, "/node/web1")
    button(page, "Review and save").click()
    expect(panel).to_contain_text("deleted or renamed")
    save(page, "web1", "Create")
    assert declared(gateway, "web1")["attribute"]["rack"] == "after deletion"


def test_a_group_is_created_renamed_and_deleted(console, gateway):
    base = {
        "class": ["ntp", "selinux", "legacy"],
        "attribute": {"port": 22, "proxy": "p", "dns": ["a"]},
        "class_parameter": {"ntp": {"server": "a"}},
    }
    gateway.load(
        {"node_id": "base", "kind": "group", **base},
        {"attribute_id": "dns", "merge": "unique"},
        {"node_id": "modern", "kind": "group", "cancel": ["legacy"]},
        *({"node_id": name} for name in ("web1", "web2", "db1")),
    )
    page = console(gateway, "#/new")
    box(page, "Name").fill("Base")
    button(page, "Group").click()
    box(page, "Environment").fill("staging")
    box(page, "New parent").fill("dern")
    expect(page.get_by_role("option", name="modern")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    add(page, "parent", "nowhere")
    expect(page.get_by_text("no such node")).to_be_visible()
    button(page, "Remove parent nowhere").press("Enter")
    page.keyboard.type("base\n")
    expect(page.get_by_role("alert")).to_contain_text("its own parent")
    box(page, "Name").fill("modern2")
    add(page, "parent", "base")
    page.get_by_text("Inherited classes").click()
    expect(button(page, "Cancel legacy")).to_be_visible()
    button(page, "Move base up").press("Enter")
    expect(button(page, "Move base up")).to_be_focused()
    expect(button(page, "Cancel legacy")).to_have_count(0)

    button(page, "Cancel selinux").click()
    add(page, "class", "::nginx")
    page.get_by_text("Inherited attributes").click()
    button(page, "Unset proxy").click()
    button(page, "Override dns").click()
    expect(page.get_by_text('This is merged with ["a"] from base')).to_be_visible()
    button(page, "Inherit dns again").click()
    button(page, "Override port").click()
    expect(box(page, "port")).to_be_focused()
    box(page, "port").fill("2222")
    add(page, "attribute", "__proto__")
    box(page, "Type of __proto__").select_option("json")
    box(page, "__proto__").fill('{"a": [1]}')
    page.get_by_text("Inherited parameters").click()
    button(page, "Override ntp::server").click()
    box(page, "ntp::server").fill("b")
    box(page, "Class of the new parameter").fill("nginx")
    add(page, "parameter", "user")
    box(page, "nginx::user").fill("www")

    matches = page.get_by_role("group", name="Matches")
    box(page, "Match").fill("port:22")
    expect(matches).to_contain_text("Each term needs the field")
    box(page, "Match").fill("name:/^web(1|2| )/")
    expect(matches).to_contain_text("2 hosts match")
    gateway.delete("/node/web2").ok()
    expect(matches).to_contain_text("1 host matches")
    box(page, "Priority").fill("-5")
    check_accessibility(page)

    box(page, "New class").fill("forgotten")
    button(page, "Review and save").click()
    expect(box(page, "New class")).to_be_focused()
    box(page, "New class").clear()
    box(page, "Name").fill("DB1")
    console.expect_status(412, "/node/db1")
    button(page, "Review and save").click()
    expect(page.get_by_text("db1 exists already")).to_be_visible()
    assert declared(gateway, "db1")["kind"] == "host"
    box(page, "Name").fill("web")
    save(page, "web", "Create")
    assert declared(gateway, "web") == {
        "node_id": "web",
        "kind": "group",
        "parent": ["base", "modern"],
        "class": ["nginx"],
        "cancel": ["selinux"],
        "attribute": {"__proto__": {"a": [1]}, "port": 2222},
        "unset": ["proxy"],
        "class_parameter": {"nginx": {"user": "www"}, "ntp": {"server": "b"}},
        "environment": "staging",
        "match": "name:/^web(1|2| )/",
        "priority": -5,
    }

    page.goto("#/edit/web1")
    expect(page.get_by_role("list", name="Parents")).to_contain_text("webby rule")
    button(page, "Rename").click()
    page.get_by_label("New name").fill("a?b#c%")
    confirm(page, "Continue")
    confirm(page, "Rename")
    page.wait_for_url("**/#/node/a%3Fb%23c%25")
    page.goto("#/edit/a%3Fb%23c%25")
    button(page, "Delete").click()
    confirm(page, "Delete")
    page.wait_for_url("**/#/")
    assert gateway.get("/node", kind="host", view="names").ok() == ["db1"]


def test_a_team_edits_its_node_and_keeps_the_secrets(console, start_gateway):
    gateway = start_gateway()
    gateway.load(
        {"attribute_id": "password", "sensitive": True},
        {"attribute_id": "key", "sensitive": True},
        {"node_id": "base", "kind": "group", "class": ["ntp"]},
        {"node_id": "team-rule", "kind": "group", "match": "name:none"},
        {"node_id": "team-a", "kind": "group", "parent": "base"}
        | {"attribute": {"password": "hunter2", "key": "k1"}},
    )
    create_token(gateway, "ops", "admin")
    page = console(gateway, "#/edit/team-rule", token=create_token(gateway, "team", "node:team-*"))
    expect(page.get_by_text("Only admins edit a group with a rule")).to_be_visible()
    page.goto("#/edit/team-a")
    page.get_by_text("Inherited classes").click()
    button(page, "Cancel ntp").click()
    expect(box(page, "Match")).to_have_count(0)
    add(page, "parent", "other")
    expect(page.get_by_role("alert")).to_contain_text("only names like team-*")
    box(page, "New parent").clear()
    button(page, "Replace key").click()
    box(page, "key").fill("k3")

    gateway.put("/node/team-a/attribute/key", "k2").ok()
    console.expect_status(412, "/node/team-a")
    button(page, "Review and save").click()
    page.get_by_role("group", name="key: it is hidden").get_by_label("Keep mine").check()
    assert "hunter2" not in page.content()
    save(page, "team-a")
    saved = declared(gateway, "team-a")
    assert saved["attribute"] == {"key": "k3", "password": "hunter2"}
    assert (saved["parent"], saved["cancel"]) == (["base"], ["ntp"])
