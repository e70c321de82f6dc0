import contextlib

from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.console.support import check_accessibility
from tests.webhooks.receiver import Receiver


def test_an_admin_adds_tests_pauses_and_deletes_a_webhook(console, gateway):
    page = console(gateway, "#/webhooks")
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    with contextlib.closing(Receiver(500)) as receiver:
        main.get_by_role("button", name="New webhook").click()
        dialog.get_by_label("Name").fill("<b>chat")
        dialog.get_by_label("URL").fill(receiver.url)
        dialog.get_by_label("Classes").fill("app::*\nntp")
        check_accessibility(page)
        dialog.get_by_role("button", name="Save").click()
        expect(dialog).to_contain_text("shown only now")
        secret = dialog.get_by_label("Secret").input_value()
        dialog.get_by_role("button", name="I have saved it").click()

        main.get_by_role("button", name="Test <b>chat").click()
        expect(main.get_by_role("row", name="<b>chat")).to_contain_text("answered 500")
        expect(main).not_to_contain_text("private-path")
        Webhook(secret).verify(receiver.posts[0].body, receiver.posts[0].headers)
        check_accessibility(page)

        main.get_by_role("button", name="Edit <b>chat").click()
        dialog.get_by_label("Paused").check()
        dialog.get_by_role("button", name="Save").click()
        expect(main).to_contain_text("Paused")
        assert gateway.get("/webhook").ok()[0]["class"] == ["app::*", "ntp"]
        main.get_by_role("button", name="Delete <b>chat").click()
        dialog.get_by_role("button", name="Delete").click()
        expect(main).to_contain_text("No webhooks yet")
