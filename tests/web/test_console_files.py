"""Serving the console's files."""

import asyncio
import gzip

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from kvclass.web.console import files
from kvclass.web.console.files import STATIC


@pytest.mark.parametrize("path", ["/", "/ui"])
def test_the_root_leads_to_the_console(gateway, path):
    reply = gateway.get(path)
    assert (reply.status, reply.headers["Location"]) == (302, "/ui/")


def test_the_page_needs_no_token_and_no_store(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.post("/token", {"name": "ops", "scope": "admin"}).ok()
    redis_server.kill()
    reply = gateway.get("/ui/")
    assert (reply.status, reply.body) == (200, (STATIC / "index.html").read_bytes())
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Referrer-Policy"] == "no-referrer"
    policy = dict(
        part.split(None, 1) for part in reply.headers["Content-Security-Policy"].split(";")
    )
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}


def test_every_module_and_style_sheet_is_served_as_such(gateway):
    for suffix, media_type in (("js", "text/javascript"), ("css", "text/css")):
        paths = list(STATIC.rglob(f"*.{suffix}"))
        assert paths
        for path in paths:
            reply = gateway.get(f"/ui/{path.relative_to(STATIC)}")
            assert (reply.status, reply.headers.get_content_type()) == (200, media_type), path


@pytest.mark.parametrize(
    "name",
    [
        "../files.py",
        "%2e%2e/files.py",
        "..%2ffiles.py",
        "vendor/../../files.py",
        str(STATIC.parent / "files.py"),
        "vendor",
        "index.html/more",
        "index.html%00",
        "missing.js",
        "x" * 300,
    ],
)
def test_only_files_of_the_console_are_served(gateway, name):
    assert gateway.get(f"/ui/{name}").status == 404


def test_files_are_only_read(gateway):
    assert gateway.put("/ui/index.html", {}).status == 405
    assert gateway.request("HEAD", "/ui/").status == 200


def test_files_are_compressed_for_those_who_ask(gateway):
    plain = gateway.get("/ui/", headers={"Accept-Encoding": "gzip;q=0, br"})
    packed = gateway.get("/ui/", headers={"Accept-Encoding": "br, gzip;q=0.5"})
    assert (plain.headers["Content-Encoding"], packed.headers["Content-Encoding"]) == (None, "gzip")
    assert gzip.decompress(packed.body) == plain.body
    assert packed.headers["ETag"] != plain.headers["ETag"]


def test_a_file_is_sent_again_only_once_it_is_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "STATIC", tmp_path)
    module = tmp_path / "other.js"
    module.write_text("first")
    app = web.Application()
    files.install(app)

    async def browse():
        async with TestClient(TestServer(app)) as client:
            first = await client.get("/ui/other.js")
            assert (await first.text(), first.headers["Cache-Control"]) == ("first", "no-cache")
            known = {"If-None-Match": first.headers["ETag"]}
            assert (await client.get("/ui/other.js", headers=known)).status == 304
            module.write_text("second")
            assert await (await client.get("/ui/other.js", headers=known)).text() == "second"

    asyncio.run(browse())
