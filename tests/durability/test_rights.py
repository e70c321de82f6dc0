"""The ACL of docs/operations.md is enough, and `serve` names what another one lacks."""

import contextlib
import re

import pytest

from kvclass.store import rights
from tests.access.office import using
from tests.durability.everything import build
from tests.jobs.by_http import claim, passed, report
from tests.server.support import refusal
from tests.support import ROOT, Gateway, RedisServer

DOCUMENTED = re.search(r"^ACL SETUSER kvclass .*", (ROOT / "docs/operations.md").read_text(), re.M)


def url_of_user(server, *changes):
    server.client.execute_command(*DOCUMENTED[0].split(), *changes)
    return f"unix://kvclass:CHOOSE-A-PASSWORD@{server.socket}"


def test_the_documented_acl_allows_everything_that_a_gateway_does(redis_server):
    with contextlib.closing(Gateway("--redis", url_of_user(redis_server))) as gateway:
        site = build(gateway, redis_server)
        admin = using(gateway, site["secret"]["admin"])
        admin.post("/restore", raw=admin.get("/backup").body, force="true").ok()
        admin.delete("/freeze").ok()
        admin.post(f"/history/{site['deletion']}/revert").ok()
        admin.post("/queue/dns/confirm").ok()
        assert report(admin, *map(passed, claim(admin))) == []
        admin.delete("/queue/dns", force="true").ok()
        assert admin.get("/check").ok()["problem"] == []
    assert redis_server.client.execute_command("ACL", "LOG") == []


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (["resetchannels", "~*", "+@all"], "&{kvclass}:*"),
        (["resetchannels", "&{kvclass}:changes"], "&{kvclass}:*"),
        (["-rename", "-xgroup|destroy"], "+rename +xgroup|destroy"),
        (["resetkeys", "~{kvclass}:*"], "~{kvclass}*"),
        (["resetkeys", "%R~*"], "~{kvclass}*"),
        (["-info"], "'info'"),
    ],
)
def test_a_missing_right_is_named_at_the_start(redis_server, changes, named):
    assert named in refusal("--redis", url_of_user(redis_server, *changes))
    assert redis_server.contents() == {}


def test_a_server_without_functions_is_named():
    without = [word for name in ("FCALL", "FCALL_RO") for word in ("--rename-command", name, "")]
    with contextlib.closing(RedisServer(*without)) as server:
        assert "no Redis Functions (FCALL)" in refusal("--redis", server.url)


def test_every_command_that_lua_calls_is_among_the_rights(store):
    files = [*ROOT.glob("lua/*.lua"), *ROOT.glob("kvclass/jobs/store/lua/*.lua")]
    words = {word for file in files for word in re.findall(r'"([A-Z]+)"', file.read_text())}
    commands = {name.upper() for name in store.client.command_list()}
    tried = {re.split("[ |]", line)[0] for line in rights.needed("{kvclass}")}
    assert words & commands <= tried
    assert "HSET" in words & commands
