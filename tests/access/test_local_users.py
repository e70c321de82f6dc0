"""A gateway with no token yet, as other users of its machine and real proxies find it."""

import contextlib
import json
import os
import pwd
import socket
import subprocess

import pytest

from kvclass.web.access.socket_owner import peer_uid
from tests.proxies import caddy, nginx
from tests.support import Gateway, require_program

ADVICE = "kvclass token create NAME --scope admin"


def curl(user, url, *options):
    if os.geteuid() != 0:
        pytest.skip("only root can act as other users")
    if user == "puppet":
        require_program("puppet")
    command = [require_program("curl"), "-qsg", "--noproxy", "*", "-w", "\n%{http_code}", *options]
    uid = pwd.getpwnam(user).pw_uid
    done = subprocess.run([*command, url], user=uid, capture_output=True, text=True, check=True)
    body, _, status = done.stdout.rpartition("\n")
    return int(status), body


def test_another_user_is_told_how_to_get_a_token_and_can_do_nothing(gateway, store):
    gateway.load({"node_id": "web1", "class": ["ntp"]})
    before = store.contents()
    for path, options in [
        ("/enc/web1", ()),
        ("/export", ()),
        ("/node/web1", ("-X", "DELETE")),
        ("/token", ("--json", '{"name": "mine", "scope": "admin"}')),
    ]:
        status, body = curl("nobody", gateway.url + path, *options)
        assert (status, ADVICE in body) == (401, True)
    assert store.contents() == before
    assert curl("nobody", gateway.url + "/readyz")[0] == 200
    assert json.loads(curl("nobody", gateway.url + "/session")[1]) == {"signed_in": False}


def test_the_user_puppet_looks_hosts_up_and_sends_facts_but_changes_no_node(gateway):
    gateway.load({"node_id": "web1", "class": ["ntp"]})
    facts = ("--json", '{"fact": {"role": "db"}, "trusted": {"certname": "web1"}}')
    for options in ((), facts):
        status, body = curl("puppet", gateway.url + "/enc/web1", *options)
        assert (status, "ntp" in body) == (200, True)
    assert curl("puppet", gateway.url + "/node/web1", "-X", "DELETE")[0] == 403
    token = ("--json", '{"name": "mine", "scope": "admin"}')
    assert curl("puppet", gateway.url + "/token", *token)[0] == 403


def test_the_first_token_ends_what_local_users_could_do(start_gateway):
    gateway = start_gateway()
    secret = gateway.post("/token", {"name": "ops", "scope": "admin"}).ok()["token"]
    url = gateway.url + "/node"
    assert [curl(user, url)[0] for user in ("root", "puppet")] == [401, 401]
    assert curl("nobody", url, "-H", f"Authorization: Bearer {secret}")[0] == 200


def test_no_auth_admits_every_user_and_proxy(start_gateway):
    gateway = start_gateway("--no-auth")
    assert gateway.get("/token", headers={"X-Forwarded-For": "192.0.2.1"}).status == 200
    assert curl("nobody", gateway.url + "/token")[0] == 200


@pytest.mark.parametrize("header", ["Forwarded", "via", "x-forwarded-for", "X-Real-IP"])
def test_a_proxys_header_is_refused_also_on_a_connection_that_was_admitted(gateway, header):
    statuses = []
    with contextlib.closing(gateway.connect()) as connection:
        for headers in ({}, {header: "127.0.0.1"}, {}):
            connection.request("GET", "/node", headers=headers)
            with connection.getresponse() as reply:
                statuses.append((reply.status, ADVICE.encode() in reply.read()))
    assert statuses == [(200, False), (401, True), (200, False)]


@pytest.mark.parametrize("proxy", [nginx, caddy])
def test_a_proxy_with_its_defaults_is_no_admin_even_as_the_gateways_user(gateway, proxy, tmp_path):
    with proxy(gateway, tmp_path) as front:
        reply = front.put("/node/web1", {})
    assert (reply.status, ADVICE in reply.text) == (401, True)


@pytest.mark.parametrize(
    ("listen", "connect"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")],
    ids=["IPv4", "IPv6", "as Java connects"],
)
def test_a_connection_has_a_user_only_while_a_process_holds_it(listen, connect):
    family = socket.AF_INET6 if ":" in listen else socket.AF_INET
    with socket.create_server((listen, 0), family=family) as listener:
        client = socket.create_connection((connect, listener.getsockname()[1]))
        with client, listener.accept()[0] as accepted:
            assert peer_uid(accepted) == os.geteuid()
            client.shutdown(socket.SHUT_WR)
            assert peer_uid(accepted) == os.geteuid()
            client.close()
            assert peer_uid(accepted) is None  # The kernel now gives its user as 0.


def test_it_starts_closed_where_users_cannot_be_told(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import socket; del socket.AF_NETLINK")
    with contextlib.closing(Gateway("--memory", env={"PYTHONPATH": str(tmp_path)})) as gateway:
        assert gateway.get("/node").status == 401
        secret = gateway.log.read_text().partition("only this once: ")[2].split()[0]
        assert gateway.run("kvclass", "node", "list", env={"KVCLASS_TOKEN": secret}).returncode == 0
