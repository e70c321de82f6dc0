"""Signing in through a real OpenID Connect provider, which is on another site than the console."""

import contextlib
import re
import subprocess
import urllib.request
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from chaos.ports import free_port
from tests.access.office import using
from tests.console.support import check_accessibility
from tests.support import (
    BIN,
    ROOT,
    Gateway,
    RedisServer,
    require_found,
    require_program,
    wait_until,
)

ADMIN_TOKEN = "the-first-admin-token"
ENV = {"KVCLASS_ADMIN_TOKEN": ADMIN_TOKEN, "KVCLASS_OIDC_CLIENT_SECRET": "a secret:+%"}


def oidc_options(issuer):
    grants = ("--group-scope", "ops=admin", "--group-scope", "cn=desk=read,class:app::*")
    return ("--oidc-issuer", issuer, "--oidc-client-id", "kvclass", *grants)


def set_groups(issuer, login, groups):
    with urllib.request.urlopen(f"{issuer}/groups?of={login}&are={groups}", timeout=5):
        return True


@pytest.fixture(scope="module")
def site():
    node, folder, port = require_program("node"), ROOT / ".tools/oidc", free_port()
    require_found("oidc-provider", (folder / "node_modules/oidc-provider").exists())
    issuer = f"http://localhost:{port}"
    with (
        contextlib.closing(RedisServer()) as redis,
        contextlib.closing(
            Gateway("--redis", redis.url, *oidc_options(issuer), env=ENV)
        ) as gateway,
    ):
        script, callback = ROOT / "tests/oidc_provider.mjs", f"{gateway.url}/session/callback"
        with subprocess.Popen([node, script, folder, str(port), callback]) as provider:
            try:
                wait_until(lambda: set_groups(issuer, "nobody", ""), "the provider")
                yield SimpleNamespace(admin=using(gateway, ADMIN_TOKEN), issuer=issuer)
            finally:
                provider.terminate()


def sign_in(console, site, login, groups="ops", route="#/"):
    set_groups(site.issuer, login, groups)
    console.expect_error("a request to another host", site.issuer)
    console.expect_status(404, "/favicon.ico")
    page = console(site.admin, route)
    page.get_by_role("link", name="Sign in with single sign-on").click()
    page.locator("[name=login]").fill(login)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(f"{site.admin.url}/ui/**")
    return page


def as_browser(site, page):
    (secret,) = (c["value"] for c in page.context.cookies() if c["name"] == "kvclass_session")
    caller = using(site.admin, None)
    caller.headers = {"Cookie": f"kvclass_session={secret}"}
    return caller


def test_a_person_signs_in_is_named_and_can_be_signed_out(console, site):
    name, page = "person:lead@example.com", sign_in(console, site, "lead", route="#/tokens")
    expect(page.get_by_role("table", name="People")).to_contain_text(name)
    check_accessibility(page)
    lead = as_browser(site, page)
    lead.put("/node/web1", {}).ok()
    assert lead.get("/history").ok()[0]["actor"] == name
    assert lead.post("/token", {"name": name, "scope": "admin"}).status == 422
    made = using(lead, lead.post("/token", {"name": "made", "scope": "admin"}).ok()["token"])
    made.post("/token", {"name": "made-in-turn", "scope": "read"}).ok()
    lead.post("/token/admin/rotate", {"overlap": "1h"}).ok()
    page.goto("#/audit?action=token")
    expect(page.get_by_role("row").filter(has_text="token.rotate")).to_contain_text(name)
    check_accessibility(page)

    console.expect_status(401)
    warnings = site.admin.delete("/person/lead@example.com").ok()["warning"]
    seen = [re.search("token (.*),", warning)[1] for warning in warnings]
    assert seen == ["admin", "made", "made-in-turn"]
    assert lead.get("/node").status == 401


def test_rights_follow_the_last_sign_in_and_a_name_stays_one_persons(console, site):
    first = as_browser(site, sign_in(console, site, "desk"))
    sign_in(console, site, "desk", "cn=desk,other")
    assert first.get("/whoami").ok()["scope"] == ["read", "class:app::*"]
    namesake = as_browser(site, sign_in(console, site, "desk2"))
    assert re.fullmatch(r"person:desk@example.com~\w{8}", namesake.get("/whoami").ok()["name"])
    console.expect_status(401)
    page = sign_in(console, site, "desk", "other")
    expect(page.get_by_role("alert")).to_contain_text("is in no group that has a scope")
    assert first.get("/whoami").status == 401
    unverified = as_browser(site, sign_in(console, site, "unverified"))
    assert unverified.get("/whoami").ok()["name"] == "person:unverified"


def test_a_user_name_cannot_take_an_address_before_its_owner(console, site):
    console.expect_status(401)
    squatter, owner = (
        as_browser(site, sign_in(console, site, name, "cn=desk")).get("/whoami").ok()["name"]
        for name in ("squatter", "owner")
    )
    assert re.fullmatch(r"person:owner@example.com~\w{8}", squatter)
    assert owner == "person:owner@example.com"


def test_one_person_cannot_pass_for_two(console, site):
    console.expect_status(401)
    first, second = (as_browser(site, sign_in(console, site, "author")) for _ in range(2))
    own = using(first, first.post("/token", {"name": "own", "scope": "approve"}).ok()["token"])
    change = f"/change/{first.put('/node/proposed', {}, propose='true').ok()['change_id']}"
    assert [one.post(f"{change}/approve").status for one in (second, own)] == [403, 403]
    for browser in (first, second):
        browser.delete("/session").ok()  # The proposal rests on the person, not on a session.
    as_browser(site, sign_in(console, site, "approver")).post(f"{change}/approve").ok()
    wait_until(lambda: site.admin.get(change).ok()["state"] == "done", "the change")
    assert site.admin.get("/history").ok()[0]["actor"] == "person:author@example.com"


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        ("nonce", "'nonce'"),
        ("audience", "'aud'"),
        ("issuer", "'iss'"),
        ("expired", "expired"),
        ("signature", "signature"),
    ],
)
def test_a_wrong_id_token_signs_nobody_in(console, site, login, cause):
    page = sign_in(console, site, login)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(f"not valid.*{cause}"))
    assert not page.request.get(f"{site.admin.url}/session").json()["signed_in"]


def test_a_wrong_state_signs_nobody_in(console, site):
    page = console(site.admin)
    page.request.get(f"{site.admin.url}/session/oidc", max_redirects=0)
    page.goto(f"{site.admin.url}/session/callback?code=any&state=another&session_state=1")
    expect(page.get_by_role("alert")).to_contain_text("wrong state")
    check_accessibility(page)


def test_the_command_line_signs_in_and_out(console, site, tmp_path):
    page = sign_in(console, site, "resigned")  # So the wrong tokens fail for their fault alone.
    env = {"XDG_CONFIG_HOME": str(tmp_path), "KVCLASS_URL": site.admin.url}
    command = [BIN / "kvclass", "login"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as login:
        try:
            link, code = (login.stderr.readline().split()[-1] for _ in range(2))
            page.goto(link)
            page.get_by_label("Code").fill("wrong")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("not the code")
            page.get_by_label("Code").fill(code)
            page.keyboard.press("Enter")
            assert login.wait(20) == 0
        finally:
            login.kill()
    assert "person:resigned@" in site.admin.run("kvclass", "whoami", env=env).stdout
    assert "person:resigned@" in site.admin.run("kvclass", "person", "list", env=env).stdout
    (saved,) = (tmp_path / "kvclass/logins").iterdir()
    assert saved.stat().st_mode & 0o777 == 0o600
    session = using(site.admin, saved.read_text().split()[0])
    assert site.admin.run("kvclass", "logout", env=env).returncode == 0
    assert session.get("/whoami").status == 401


def test_tokens_and_lookups_need_no_provider(console, start_gateway):
    gateway = start_gateway(*oidc_options(f"http://127.0.0.1:{free_port()}"), env=ENV)
    using(gateway, ADMIN_TOKEN).put("/node/web1", {}).ok()
    assert using(gateway, ADMIN_TOKEN).get("/enc/web1").status == 200
    page = console(gateway)
    page.get_by_role("link", name="Sign in with single sign-on").click()
    expect(page.get_by_role("alert")).to_contain_text("provider is away")
    page.get_by_label("Token").fill(ADMIN_TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
