"""The console in a real browser.

def test_a_page(console, gateway):
    load_fleet(gateway, 60)
    page = console(gateway, "#/search")          # Playwright's page; `token=` signs in first.
    console.expect_status(409, "/node/web1")     # Before provoking a refusal on purpose.
    check_accessibility(page)

A console error, an uncaught exception, a breach of the Content-Security-Policy, a failing status
that the test did not name, and a request to another host each fail the test when it ends.
"""

import contextlib
import functools
import json
import subprocess
import sys
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 740}

_PATIENCE_MS = 15_000
_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation", (event) =>
    console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`))"""
# Fetching style sheets for its own use would breach the policy.
_AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False}
# Colours are judged as they end up, not halfway through a fade.
_FINISH_ANIMATIONS = """() => document.getAnimations()
    .filter((animation) => animation.effect.getComputedTiming().endTime !== Infinity)
    .forEach((animation) => animation.finish())"""

expect.set_options(timeout=_PATIENCE_MS)


@contextlib.contextmanager
def chromium(program="/usr/bin/chromium"):
    """The system's browser, which can resolve no name but localhost."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)
        with contextlib.closing(browser):
            yield browser


class Console:
    """Opens pages, and notes what goes wrong in them."""

    def __init__(self, browser):
        self._browser = browser
        self._contexts = []
        self._expected = []
        self._errors = []

    def __call__(self, gateway, route="#/", *, token=None, **options):
        """A page with cookies of its own. `page.context.new_page()` is a second tab.

        `options` are those of Playwright's `new_context`, such as `color_scheme` and `viewport`.
        """
        context = self._browser.new_context(
            **{"base_url": f"{gateway.url}/ui/", "viewport": DESKTOP, **options}
        )
        self._contexts.append(context)
        context.set_default_timeout(_PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("console", self._note_message)
        context.on("weberror", lambda failure: self._note_exception(failure.error))
        context.on("request", lambda request: self._note_request(request, gateway))
        if token:
            reply = context.request.post(f"{gateway.url}/session", data={"token": token})
            assert reply.ok, reply.text()
        page = context.new_page()
        page.goto(f"{gateway.url}/ui/{route}")
        return page

    def expect_status(self, status, url_part=""):
        """Allows replies of this status, to URLs that hold `url_part`."""
        self.expect_error(f"responded with a status of {status}", url_part)

    def expect_error(self, text, url_part=""):
        """Allows errors that hold `text`, such as net::ERR_ while a gateway is stopped."""
        self._expected.append((text, url_part))

    @property
    def problems(self):
        return [
            f"{text} ({url})" if url else text
            for text, url in self._errors
            if not any(part in text and url_part in url for part, url_part in self._expected)
        ]

    def close(self):
        """Returns the problems up to now: closing cuts streams, which is no fault of a page."""
        try:
            for context in self._contexts:
                context.cookies()  # Any round trip delivers the events that are waiting.
            return self.problems
        finally:
            while self._contexts:
                self._contexts.pop().close()

    def _note_message(self, message):
        if message.type == "error":
            self._errors.append((message.text, message.location.get("url", "")))

    def _note_exception(self, error):
        self._errors.append((f"uncaught: {error.stack or error.message}", ""))

    def _note_request(self, request, gateway):
        target = urlsplit(request.url)
        if target.netloc and target.netloc != urlsplit(gateway.url).netloc:
            self._errors.append(("a request to another host", request.url))


def check_accessibility(page):
    """Fails on what axe-core rates serious or critical in the page as it is now."""
    page.evaluate(_FINISH_ANIMATIONS)
    page.evaluate(Axe().axe_script)
    violations = page.evaluate("async (o) => (await axe.run(o)).violations", _AXE_OPTIONS)
    findings = [
        f"{violation['id']}: {node['html']:.200}\n{node.get('failureSummary', '')}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:5]
    ]
    assert not findings, "\n\n".join(findings)


def load_fleet(gateway, hosts=60):
    """Stores the reference fleet, and returns its documents: groups first, then the hosts."""
    documents = [json.loads(line) for line in _fleet(hosts).splitlines()]
    gateway.load(*documents)
    return documents


@functools.cache
def _fleet(hosts):
    return subprocess.check_output([sys.executable, ROOT / "scripts/make-fleet", str(hosts)])


def create_token(gateway, name, *scopes, **more):
    """Returns the secret. The first must be an admin's, which `gateway` sends from then on.

    It closes the gateway, so use one from `start_gateway`.
    """
    secret = gateway.post("/token", {"name": name, "scope": scopes, **more}).ok()["token"]
    gateway.headers.setdefault("Authorization", f"Bearer {secret}")
    return secret
