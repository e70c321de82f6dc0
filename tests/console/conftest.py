import pytest

from tests.console.support import Console, chromium
from tests.support import require_program


# Playwright keeps an event loop running in this thread, beside which no other test could run its
# own. So the browser lasts for this package and no longer.
@pytest.fixture(scope="package")
def browser():
    with chromium(require_program("chromium")) as started:
        yield started


@pytest.fixture
def console(browser):
    """Opens the console: `console(gateway, "#/classes", token=...)`. See support.py."""
    opener = Console(browser)
    yield opener
    opener.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Closes the pages before any fixture stops their gateway, and fails the test itself."""
    opener = item.funcargs.get("console")
    try:
        result = yield
    except BaseException as failure:
        for problem in opener.close() if opener else ():
            failure.add_note(f"in the browser: {problem}")
        raise
    problems = opener.close() if opener else []
    assert not problems, "\n".join(problems)
    return result
