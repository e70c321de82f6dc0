"""The checks that every browser test relies on can fail."""

import pytest

from tests.console.support import Console, check_accessibility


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
