"""Signing a browser in."""

from contextlib import closing
from http.cookies import SimpleCookie

import pytest

from tests.support import PREFIX, Gateway, wait_until
from tests.tls import ADMIN_TOKEN, Pki, TlsGateway

ODD_SECRET = 'admin-token;with"odd",marks%41=\\'
AS_ADMIN = {"Authorization": f"Bearer {ODD_SECRET}"}
SIGNED_OUT = {"signed_in": False}


@pytest.fixture
def closed(start_gateway):
    return start_gateway(env={"KVCLASS_ADMIN_TOKEN": ODD_SECRET})


def cookie_of(reply):
    (cookie,) = SimpleCookie(reply.headers["Set-Cookie"]).values()
    return cookie


def sign_in(gateway, secret):
    """The headers that a browser sends from then on."""
    reply = gateway.post("/session", {"token": secret})
    assert reply.ok()["signed_in"]
    return {"Cookie": f"other=1; {reply.headers['Set-Cookie'].partition(';')[0]}"}


def reader(gateway, name, **more):
    holder = {"name": name, "scope": "read", **more}
    return gateway.post("/token", holder, headers=AS_ADMIN).ok()["token"]


def test_an_open_gateway_counts_as_signed_in(gateway):
    assert gateway.get("/session").ok() == {"signed_in": True, **gateway.get("/whoami").ok()}
    by_name = gateway.get("/session", headers={"Host": "kvclass.example.com"}).ok()
    assert not by_name["signed_in"]
    assert "only as localhost" in by_name["detail"]


def test_a_cookie_has_its_tokens_scopes_on_every_gateway(closed, start_gateway):
    assert closed.get("/session").ok() == SIGNED_OUT
    browser = sign_in(closed, f" {reader(closed, 'reports')}\n")
    other = start_gateway()
    whoami = other.get("/whoami", headers=browser).ok()
    assert (whoami["name"], whoami["scope"]) == ("reports", ["read"])
    assert other.get("/session", headers=browser).ok() == {"signed_in": True, **whoami}
    assert other.put("/node/web1", {}, headers=browser).status == 403
    assert other.put("/node/web1", {}, headers=browser | AS_ADMIN).status == 201

    closed.delete("/token/reports", headers=AS_ADMIN).ok()
    assert other.get("/enc/web1", headers=browser).status == 401
    assert other.get("/session", headers=browser).ok() == SIGNED_OUT


def test_a_cookie_expires_with_its_token(closed):
    browser = sign_in(closed, reader(closed, "brief", expires="2s"))
    wait_until(lambda: closed.get("/whoami", headers=browser).status == 401, "the expiry")


def test_the_cookie_is_kept_from_scripts_and_removed_on_signing_out(closed):
    reply = closed.post("/session", {"token": ODD_SECRET})
    cookie = cookie_of(reply)
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Strict", "")
    assert reply.headers["Cache-Control"] == "no-store"
    proxied = {"Origin": f"https://127.0.0.1:{closed.port}"}
    assert cookie_of(closed.post("/session", {"token": ODD_SECRET}, headers=proxied))["secure"]

    reply = closed.delete("/session", headers=sign_in(closed, ODD_SECRET))
    assert reply.ok() == SIGNED_OUT
    assert (cookie_of(reply).value, cookie_of(reply)["max-age"]) == ("", "0")


def test_a_bad_sign_in_sets_no_cookie(closed):
    bodies = [({"token": "mistyped"}, 401), ({"token": " "}, 422), ({"token": "x" * 3000}, 413)]
    for body, status in bodies:
        reply = closed.post("/session", body)
        assert (reply.status, reply.headers["Set-Cookie"]) == (status, None)
        assert "mistyped" not in reply.text


def test_other_pages_cannot_use_set_or_remove_the_cookie(closed):
    browser = sign_in(closed, ODD_SECRET)
    for page in (
        {"Origin": "https://example.com"},
        {"Origin": f"http://127.0.0.1:{closed.port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        headers = browser | page
        assert closed.put("/node/web1", {}, headers=headers).status == 403
        assert closed.get("/node", headers=headers).status == 403
        assert closed.post("/session", {"token": ODD_SECRET}, headers=page).status == 403
        assert closed.delete("/session", headers=headers).status == 403
        assert not closed.get("/session", headers=headers).ok()["signed_in"]
    own = {"Origin": closed.url, "Sec-Fetch-Site": "same-origin"}
    assert closed.put("/node/web1", {}, headers=browser | own).status == 201


def test_a_session_outlasts_an_outage_but_cannot_begin_or_end_in_one(closed, redis_server):
    browser = sign_in(closed, ODD_SECRET)
    redis_server.kill()
    assert closed.get("/session").ok() == SIGNED_OUT
    assert closed.post("/session", {"token": ODD_SECRET}).status == 503
    assert closed.delete("/session", headers=browser).status == 503
    assert closed.get("/session", headers=browser).ok()["signed_in"]


def test_signing_out_ends_the_session_everywhere_and_for_good(closed, start_gateway):
    other, secret = start_gateway(), reader(closed, "reports")
    browser, second = sign_in(closed, secret), sign_in(closed, secret)
    session = browser["Cookie"].rpartition("=")[2]
    assert other.get("/node", headers=browser).status == 200
    assert other.get("/node", headers={"Cookie": f"kvclass_session={secret}"}).status == 401
    assert other.get("/node", headers=browser | {"X-Kvclass-As": "admin"}).status == 401
    assert other.post("/session", {"token": session}).status == 401
    backup = closed.get("/backup", headers=AS_ADMIN).body
    closed.delete("/session", headers=browser).ok()
    assert other.get("/node", headers=browser).status == 401
    closed.post("/restore", raw=backup, headers=AS_ADMIN, force="true").ok()
    assert [other.get("/node", headers=one).status for one in (browser, second)] == [401, 200]
    events = closed.get("/audit", headers=AS_ADMIN, limit=3)
    actions = [event["action"] for event in events.ok()]
    assert actions == ["store.restore", "session.end", "session.start"]
    assert session not in events.text


def test_a_damaged_session_harms_no_other(office):
    office.store.client.hset(f"{PREFIX}:sessions", "damaged", "{")
    office["admin"].put("/freeze").ok()
    assert office["enc"].get("/enc/app-1").status == 200
    browser = sign_in(office["nobody"], office["read"].secret)
    assert office["nobody"].get("/node", headers=browser).status == 200


def test_sessions_work_without_redis():
    with closing(Gateway("--memory", env={"KVCLASS_ADMIN_TOKEN": ODD_SECRET})) as gateway:
        browser = sign_in(gateway, ODD_SECRET)
        events = gateway.get("/audit", headers=browser).ok()
        assert [event["action"] for event in events] == ["session.start", "token.create"]
        gateway.delete("/session", headers=browser).ok()
        assert gateway.get("/node", headers=browser).status == 401


def test_a_name_has_at_most_twenty_sessions(office):
    first, second, *_ = (sign_in(office["nobody"], office["read"].secret) for _ in range(21))
    statuses = [office["nobody"].get("/node", headers=one).status for one in (first, second)]
    assert statuses == [401, 200]


def test_over_tls_the_cookie_is_secure_and_a_certificate_is_signed_in(redis_server, tmp_path):
    pki = Pki(tmp_path)
    with closing(TlsGateway(pki, "--redis", redis_server.url)) as gateway:
        assert cookie_of(gateway.holding(None).post("/session", {"token": ADMIN_TOKEN}))["secure"]
        holder = gateway.holding(pki.issue("web1"))
        assert holder.get("/session").ok()["scope"] == ["host:web1"]
        with_dead_cookie = holder.get("/session", headers={"Cookie": "kvclass_session=revoked"})
        assert with_dead_cookie.ok()["scope"] == ["host:web1"]
        assert cookie_of(with_dead_cookie)["max-age"] == "0"
