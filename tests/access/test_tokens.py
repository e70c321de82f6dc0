import base64
import contextlib
import hashlib
import json
import socket
import time

import pytest

from tests.access.office import holder, using, watch
from tests.checks import problem, unchanged
from tests.support import PREFIX, Gateway


def basic(name, secret):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{secret}".encode()).decode()}


def test_a_secret_is_shown_once_and_stored_as_a_hash(office):
    admin = office["admin"]
    secret = holder(admin, "Büro/1", "read").secret
    record = office.store.client.hgetall(f"{PREFIX}:record:token:Büro/1")
    assert record["digest"] == hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in str(record) + admin.get("/token").text
    problem(using(admin, record["digest"]).get("/whoami"), 401)
    problem(admin.post("/token", {"name": "Büro/1", "scope": "admin"}), 409)
    admin.delete("/token/B%C3%BCro%2F1").ok()
    problem(using(admin, secret).get("/whoami"), 401)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"scope": []}, "at least one"),
        ({"scope": "amdin"}, "admin"),
        ({"scope": "host:*"}, "enc"),
        ({"scope": "self-class:a"}, "beside host"),
        ({"expires": "2001-01-01"}, "future"),
        ({"max_affected": -1}, "max_affected"),
        ({"name": "rules"}, "actor"),
        ({"name": "job:7"}, "actor"),
    ],
)
def test_a_bad_token_is_refused(office, terms, cause):
    with unchanged(office.store):
        problem(office["admin"].post("/token", {"name": "a", "scope": "read", **terms}), 422, cause)


def test_each_form_of_credential(office):
    nobody, secret = office["nobody"], office["read"].secret
    for headers in ({"X-Authentication": secret}, {"Authorization": f"bearer {secret}"}):
        assert nobody.get("/whoami", headers=headers).ok()["name"] == "read"
    assert nobody.get("/whoami", headers=basic("read", secret)).ok()["scope"] == ["read"]
    problem(nobody.get("/whoami", headers=basic("admin", secret)), 401)
    problem(
        nobody.get("/whoami", headers={**basic("read", secret), "Origin": "http://a.test"}), 403
    )
    for path in ("/node", "/nowhere", f"/node?token={secret}"):
        problem(nobody.get(path), 401)


def test_an_open_gateway_refuses_web_pages(gateway):
    foreign = [{"Host": "a.test"}, {"Host": "localhost.a.test"}, {"Origin": "http://a.test"}]
    for headers in (*foreign, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        problem(gateway.put("/node/a", {}, headers=headers), 403)
        problem(gateway.get("/enc/a", headers=headers), 403)
    for headers in ({"Host": "localhost:80"}, {"Host": "[::1]"}, {"Origin": gateway.url}):
        assert gateway.get("/node", headers=headers).ok() == []


def test_history_names_the_actor_and_nothing_repeats_a_token(office):
    admin, nobody, secret = office["admin"], office["nobody"], office["class"].secret
    office["class"].put("/class/billing::db/member/app-2").ok()
    assert admin.get("/history").ok()[0]["actor"] == "class"
    replies = [
        admin.get("/history"),
        admin.get("/metrics"),
        admin.get("/node", token=secret),
        admin.delete(f"/token/{secret}"),
        office["class"].get("/backup"),
        *(
            nobody.get("/node", headers={"Authorization": form.format(secret)})
            for form in ("{}", "Token {}", "Basic {}", "Bearer {}x")
        ),
    ]
    assert not [reply.text for reply in replies if secret in reply.text]
    # A token read from a file with CRLF line ends, a stray space, and a line that is too long.
    for line in (": Bearer {}\r", " : Bearer {}", ": Bearer {}" + "x" * 9000):
        with socket.create_connection(("127.0.0.1", admin.port), 10) as link:
            link.sendall(
                f"GET /node HTTP/1.1\r\nAuthorization{line}\r\n\r\n".format(secret).encode()
            )
            refusal = link.makefile().read()
        assert secret[:20] not in refusal
        assert " 400 " in refusal
        assert ("over the limit" if line.endswith("x") else "not valid HTTP") in refusal
    assert "not valid HTTP" in admin.log.read_text()
    assert secret[:20] not in admin.log.read_text()


def test_expiry_ends_requests_and_watches(office):
    brief = holder(office["admin"], "brief", "read", expires="1s")
    feed = watch(brief)
    time.sleep(1)
    problem(brief.get("/enc/app-1"), 401, "expired")
    office["admin"].load({"node_id": "new"})
    assert list(feed) == []


def test_a_write_whose_token_is_revoked_while_its_body_comes(office):
    team = office["node"]
    head = f"PUT /node/app-9 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {team.secret}\r\n"
    with socket.create_connection(("127.0.0.1", team.port), 10) as link:
        link.sendall(f"{head}Content-Length: 2\r\n\r\n{{".encode())
        team.get("/node").ok()
        office["admin"].delete("/token/node").ok()
        link.sendall(b"}")
        assert b" 401 " in link.recv(100)


def test_a_tokens_limit_cannot_be_raised(office):
    careful = holder(office["admin"], "careful", "admin", max_affected=1)
    for query in ({}, {"max_affected": 100}):
        problem(careful.put("/class/a/member/app-web", **query), 409, "max_affected is 1")
    problem(careful.post("/token", {"name": "bold", "scope": "admin"}), 403)
    careful.put("/class/a/member/app-1").ok()


@pytest.mark.parametrize("way", ["delete", "rename", "redis-cli"])
def test_a_hosts_tokens_go_with_its_name(office, way):
    admin, other = office["admin"], holder(office["admin"], "other", "host:app-2")
    if way == "delete":
        admin.delete("/node/app-1").ok()
    elif way == "rename":
        admin.post("/node/app-1/rename", {"to": "app-9"}).ok()
    else:
        office.store.call("kvclass_delete", "app-1")
    admin.load({"node_id": "app-1"})
    assert [office[name].get("/enc/app-1").status for name in ("host", "self")] == [401, 401]
    assert other.get("/enc/app-2").status == 200


def test_a_restore_brings_back_no_revoked_token(office):
    admin = office["admin"]
    backup = admin.get("/backup").body
    admin.delete("/token/read").ok()
    admin.delete("/token/host").ok()
    newer = holder(admin, "host", "host:app-2")
    admin.put("/freeze").ok()
    admin.post("/restore", raw=backup, force=True).ok()
    callers = (office["read"], office["host"], office["enc"], newer)
    assert [caller.get("/whoami").status for caller in callers] == [401, 401, 200, 200]
    assert admin.get("/freeze").ok()["frozen"]
    admin.delete("/node/app-1").ok()
    newer.get("/whoami").ok()
    admin.delete("/node/app-2").ok()
    problem(newer.get("/whoami"), 401)


def test_a_backup_keeps_tokens(office, start_gateway):
    other = start_gateway()
    other.post("/restore", raw=office["admin"].get("/backup").body).ok()
    problem(other.get("/node"), 401)
    assert using(other, office["class"].secret).get("/whoami").ok()["name"] == "class"


def test_two_gateways_close_and_revoke_at_once_and_hold_in_an_outage(redis_server, start_gateway):
    one, two = start_gateway(), start_gateway()
    one.load({"node_id": "a"})
    early = watch(using(two, ""))
    admin = holder(one, "admin", "admin")
    problem(two.get("/enc/a"), 401)
    assert list(early) == []
    for number in range(10):
        puppet = using(two, holder(admin, "puppet", "enc").secret)
        assert puppet.get("/enc/a").status == 200
        feeds = [watch(puppet), watch(puppet, node="a"), watch(puppet, q="name:a")]
        admin.delete("/token/puppet").ok()
        problem(puppet.get("/enc/a" if number % 2 else "/node"), 401)
        assert [list(feed) for feed in feeds] == [[], [], []]
    host = using(two, holder(admin, "a", "host:a").secret)
    host.get("/whoami").ok()
    redis_server.kill()
    assert host.get("/enc/a").headers["X-Kvclass-Stale"] == "true"
    assert [host.get("/enc/b").status, puppet.get("/enc/a").status] == [403, 401]
    problem(two.get("/enc/a"), 401)


def test_a_store_never_reopens_and_recovery_lets_an_admin_in(redis_server, start_gateway):
    gateway = start_gateway()
    without_tokens = gateway.get("/backup").body
    for terms in ({"scope": "read"}, {"scope": "admin", "expires": "1d"}):
        problem(gateway.post("/token", {"name": "first", **terms}), 422, "must be admin")
    admin = holder(gateway, "first", "admin")
    admin.post("/restore", raw=without_tokens).ok()
    assert "recover" in admin.delete("/token/first").ok()["warning"][0]
    problem(gateway.get("/node"), 401)
    gateway.stop()
    gateway.start()
    problem(gateway.get("/node"), 401)
    recover = ("kvclass", "token", "recover", "--redis", redis_server.url)
    assert "no store" in gateway.run(*recover, "--namespace", "typo").stderr
    secret = gateway.run(*recover).stdout.strip()
    assert using(gateway, secret).get("/whoami").ok()["scope"] == ["admin"]


def test_recovery_in_a_data_folder_served_or_not(tmp_path):
    folder = tmp_path / ("long" * 30)
    with contextlib.closing(Gateway("--data", folder)) as gateway:
        recover = ("kvclass", "token", "recover", "--data")
        assert "not a data folder" in gateway.run(*recover, tmp_path).stderr
        secrets = [gateway.run(*recover, folder, "served").stdout]
        gateway.stop()
        secrets.append(gateway.run(*recover, folder, "stopped").stdout)
        gateway.start()
        names = [using(gateway, secret.strip()).get("/whoami").ok()["name"] for secret in secrets]
        assert names == ["served", "stopped"]


def test_the_commands(office):
    def kvclass(*arguments, token=office["admin"].secret):
        return office["admin"].run("kvclass", *arguments, env={"KVCLASS_TOKEN": token})

    terms = ("-s", "read", "-s", "class:a::*", "--max-affected", "0", "--expires", "2999-01-01")
    secret = kvclass("token", "create", "tool", *terms).stdout.strip()
    row = kvclass("whoami", token=secret).stdout.rstrip("\n")
    assert row.startswith("tool\tread class:a::*\t2999-01-01")
    assert row.endswith("\t0")
    assert row in kvclass("token", "list").stdout
    assert json.loads(kvclass("token", "revoke", "tool", "--json").stdout)["changed"]
    refused = kvclass("whoami", token=secret)
    assert (refused.returncode, "revoked" in refused.stderr) == (1, True)
    assert kvclass("freeze", "-m", "bad rule").stdout == "frozen\n"
    assert kvclass("freeze", "--status").stdout.endswith("by admin: bad rule\n")
    assert kvclass("freeze", "--lift").stdout == "the freeze is lifted\n"
