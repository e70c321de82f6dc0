"""The checks that every browser test relies on can fail."""

import pytest

from tests.console.support import Console, check_accessibility, create_token, load_fleet


def test_faults_of_a_page_are_noted(browser, gateway):
    console = Console(browser)
    page = console(gateway)
    console.expect_status(404, "/node/named")
    page.evaluate("""async () => {
        console.error("said aloud");
        setTimeout(() => { throw new Error("thrown"); });
        const script = document.createElement("script");
        script.textContent = "window.ran = true";
        document.head.append(script);
        await fetch("/node/named");
        await fetch("/node/unnamed");
        document.body.append(document.createElement("button"));
    }""")
    assert page.evaluate("window.ran") is None
    with pytest.raises(AssertionError, match="button-name"):
        check_accessibility(page)
    problems = "\n".join(console.close())
    for text in ("said aloud", "thrown", "CSP violation: script-src", "/node/unnamed"):
        assert text in problems
    assert "/node/named" not in problems


def test_a_token_signs_the_page_in_with_a_cookie_that_scripts_cannot_read(console, start_gateway):
    gateway = start_gateway()
    documents = load_fleet(gateway, 5)
    page = console(gateway, token=create_token(gateway, "ops", "admin"))
    path = f"/node/{documents[-1]['node_id']}"
    assert page.evaluate("async (path) => (await fetch(path, {method: 'DELETE'})).ok", path)
    assert gateway.get(path).status == 404
    assert page.evaluate("document.cookie") == ""
