"""The edit form, where the Puppet code is known."""

from playwright.sync_api import expect

from tests.code.site import load
from tests.console.support import check_accessibility
from tests.console.test_edit import add, box, button, confirm, declared, save


def test_classes_and_parameters_are_offered(console, gateway):
    page = console(load(gateway), "#/edit/db1")
    box(page, "New class").fill("prof")
    page.get_by_role("option", name="profile::audit").click()
    button(page, "Add class").click()
    box(page, "Class of the new parameter").fill("ntp")
    box(page, "New parameter").click()
    port = page.get_by_role("option", name="port")
    expect(port).to_have_text("port Stdlib::Port, default 123 To listen on")
    check_accessibility(page)
    page.get_by_role("option", name="servers").click()
    expect(page.get_by_text("Array[String], default ['pool.example.com']")).to_be_visible()
    save(page, "db1")
    stored = declared(gateway, "db1")
    assert stored["class"] == ["profile::audit"]
    assert stored["class_parameter"] == {"ntp": {"servers": []}}


def test_it_goes_by_the_inherited_environment(console, gateway):
    page = console(load(gateway), "#/edit/try1")
    box(page, "Class of the new parameter").fill("ntp")
    box(page, "New parameter").click()
    expect(page.get_by_role("option", name="port")).to_have_text("port String, default '123'")


def test_a_refused_save_can_go_on_unchecked(console, gateway):
    console.expect_status(422, "/node/db1")
    page = console(load(gateway), "#/edit/db1")
    add(page, "class", "porfile::audit")
    button(page, "Review and save").click()
    expect(page.get_by_role("dialog")).to_contain_text("did you mean 'profile::audit'?")
    confirm(page, "Go on unchecked")
    confirm(page)
    page.wait_for_url("**/#/node/db1")
    page.goto(f"{gateway.url}/ui/#/history")
    expect(page.get_by_role("main").get_by_text("unchecked", exact=True)).to_have_count(1)
