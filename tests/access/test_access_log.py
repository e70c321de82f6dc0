"""The access log, and the count of refused credentials."""

import json
import re

from tests.access.office import holder, using
from tests.support import wait_until


def test_each_request_is_one_line_without_secrets(start_gateway, tmp_path):
    file, name = tmp_path / "access.log", 'a "b"\u2028\u202e\\'
    gateway = start_gateway("--access-log", file, "--log-format", "json", "--workers", 2)
    admin = holder(gateway, name, "admin")
    admin.put("/node/web1", {}).ok()
    assert admin.get("/enc/web1").status == 200
    gateway.get("/classifier-api/v1/groups", token=admin.secret).ok()
    assert gateway.get('/node/a%0Ab"').status == 401
    gateway.stop()
    text = file.read_text(encoding="ascii")
    lines = map(json.loads, text.splitlines())
    assert {(line["actor"], line["method"], line["path"], line["status"]) for line in lines} >= {
        (name, "PUT", "/node/web1", 201),
        (name, "GET", "/enc/web1", 200),
        (name, "GET", "/classifier-api/v1/groups", 200),
        ("", "GET", '/node/a%0Ab"', 401),
    }
    assert admin.secret not in text


def test_the_log_follows_a_rotation_and_a_bad_path_is_refused(start_gateway, tmp_path):
    file = tmp_path / "access.log"
    gateway = start_gateway("--access-log", file)
    file.rename(tmp_path / "old")
    gateway.get("/node").ok()
    line = r'^[-\d]{10}T[:.\d]{12}Z "127.0.0.1" "" "GET" "/node" 200 [.\d]+$'
    wait_until(lambda: file.exists() and re.search(line, file.read_text(), re.M), "the line")
    refused = gateway.run("kvclass", "serve", "--memory", "--access-log", tmp_path / "no/log")
    assert (refused.returncode, "no/log: No such file" in refused.stderr) == (1, True)


def test_refused_credentials_are_counted(office):
    def counts():
        pattern = r"kvclass_refused_credentials_total\{.*\} (\d+)"
        return [int(n) for n in re.findall(pattern, office["read"].get("/metrics").text)]

    unknown, forbidden = counts()
    stranger = using(office["admin"], "mistyped")
    stranger.get("/enc/app-1")
    stranger.get("/session")
    office["nobody"].post("/session", {"token": "mistyped"})
    office["read"].get("/token")
    assert counts() == [unknown + 3, forbidden + 1]
