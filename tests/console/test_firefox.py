"""The main journeys, in a second browser."""

from tests.console.firefox import firefox
from tests.console.support import create_token
from tests.support import require_program

ENTER = "\ue007"
DIALOG = "//dialog[@open]"


def test_the_main_journeys(start_gateway, tmp_path):
    def go(route):
        browser.command("Navigate", url=f"{gateway.url}/ui/#/{route}")

    gateway = start_gateway()
    token = create_token(gateway, "ops", "admin")
    gateway.load(
        {"node_id": "web", "kind": "group", "class": ["ntp"], "attribute": {"id": 2**53 + 1}},
        {"node_id": "web1", "parent": ["web"]},
        {"node_id": "web2"},
    )
    (profile := tmp_path / "firefox").mkdir()
    with firefox(require_program("firefox-esr"), profile) as browser:
        go("")
        browser.type("Token", token + ENTER)
        browser.see("Recent changes")

        go("search")
        browser.type("Query", "class:ntp " + ENTER)
        browser.see("1 host")
        browser.press("web1")
        browser.see("9007199254740993")

        browser.press("Edit")
        browser.see("Inherited attributes")
        browser.type("New class", "backup" + ENTER)
        browser.press("Review and save")
        browser.type("Comment", "Back it up")
        browser.press("Save", DIALOG)
        browser.find('//a[normalize-space()="Edit"]')
        assert gateway.get("/node/web1").ok()["class"] == ["backup", "ntp"]

        go("class/backup")
        browser.press("Add or replace hosts")
        browser.type("Host names", "web2")
        browser.press("Review changes")
        browser.press("Save", DIALOG)
        browser.see("Direct 2")

        go(f"history/{gateway.get('/history', limit=1).ok()[0]['revision']}")
        browser.press("Revert")
        browser.press("Revert", DIALOG)
        browser.see("This revision was reverted")
        assert gateway.get("/class/backup").ok()["member"] == ["web1"]

        gateway.put("/node/web3", {"class": ["ntp"]}, comment="Seen without a reload").ok()
        go("history")
        browser.see("Seen without a reload")
        gateway.delete("/node/web3", comment="And this too").ok()
        browser.see("And this too")
