"""Behind real proxies that compress, and that end TLS."""

import contextlib
import re
import ssl
from http.client import HTTPSConnection

import pytest
import trustme

from chaos.ports import free_port
from tests.proxies import caddy, nginx
from tests.support import ROOT, Gateway

TOKEN = "a-token-for-the-proxy-tests"
LONG = {"parent": "base", "attribute": {"text": "long enough to compress " * 100}}


@pytest.fixture(scope="module")
def closed():
    with contextlib.closing(Gateway("--memory", env={"KVCLASS_ADMIN_TOKEN": TOKEN})) as gateway:
        gateway.headers["Authorization"] = f"Bearer {TOKEN}"
        gateway.load({"node_id": "base", "kind": "group"}, {"node_id": "web1", **LONG})
        yield gateway


@pytest.fixture(scope="module", params=["caddy", "nginx"])
def front(request, closed, tmp_path_factory):
    """The gateway over HTTPS. nginx is set up as the docs say."""
    folder, port, ca = tmp_path_factory.mktemp("proxy"), free_port(), trustme.CA()
    pem = folder / "proxy.pem"
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    if request.param == "caddy":
        site = f"https://127.0.0.1:{port} {{\n tls {pem} {pem}\n import gateway\n}}"
        proxy = caddy(closed, folder, site)
    else:
        documented = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/tls.md").read_text(), re.S)[1]
        server = f"""server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
            gzip on; gzip_types application/json;
            {documented.replace("http://127.0.0.1:8150", closed.url)}
        }}"""
        proxy = nginx(closed, folder, server)
    context = ssl.create_default_context()
    ca.configure_trust(context)
    with proxy as front:
        front.url = f"https://127.0.0.1:{port}"
        front.connect = lambda: HTTPSConnection("127.0.0.1", port, timeout=10, context=context)
        yield front


def test_links_lead_back_through_the_proxy(front):
    assert front.get("/node", limit=1).headers["Link"].startswith(f"<{front.url}/node?")
    assert front.get("/node/web1").ok()["parent"] == f"{front.url}/node/base"
    created = front.put(f"/node/new{front.port}", {"parent": f"{front.url}/node/base"})
    assert created.headers["Location"] == f"{front.url}/node/new{front.port}"


def test_the_tag_of_a_compressed_reply_holds(front):
    read = front.get("/node/web1", view="declared", headers={"Accept-Encoding": "zstd, gzip"})
    assert read.headers["Content-Encoding"] in ("zstd", "gzip")
    condition = {"If-Match": read.headers["ETag"]}
    front.patch("/node/web1", {"description": front.url}, headers=condition).ok()
    assert front.patch("/node/web1", {"description": "stale"}, headers=condition).status == 412


def test_a_watch_is_not_held_back(front):
    with contextlib.closing(front.connect()) as connection:
        connection.request("GET", "/watch", headers={**front.headers, "Accept-Encoding": "gzip"})
        with connection.getresponse() as events:
            front.put("/node/web3", {"description": front.url}).ok()
            assert any(b"web3" in line for line in events)


def test_what_is_under_the_gateways_limits_passes(front):
    front.put("/node/web4/facts", {"blob": "x" * 2_000_000}).ok()
    front.put("/node/web4", {}, comment="あ" * 1365).ok()


def test_an_export_through_plain_nginx_has_a_length_so_that_a_cut_shows(closed, tmp_path):
    with nginx(closed, tmp_path) as plain:
        export = plain.get("/export")
    assert export.body == closed.get("/export").body
    assert int(export.headers["Content-Length"]) == len(export.body)


@pytest.mark.parametrize("encoding", ["zstd", "gzip", "br"])
def test_a_tag_may_name_its_encoding(closed, encoding):
    """As Apache makes them, and Caddy since 2.8, which is newer than Debian's."""
    tag = closed.get("/node/web1", view="declared").headers["ETag"][:-1] + f'-{encoding}"'
    assert closed.get("/node/web1?view=declared", headers={"If-None-Match": tag}).status == 304
    closed.patch("/node/web1", {"description": encoding}, headers={"If-Match": tag}).ok()
    assert closed.patch("/node/web1", {}, headers={"If-Match": tag}).status == 412


@pytest.mark.parametrize(
    ("headers", "scheme"),
    [
        ({"Forwarded": "for=192.0.2.1;proto=https, for=10.0.0.1;proto=http"}, "https"),
        ({"X-Forwarded-Proto": "HTTPS, http"}, "https"),
        ({"X-Forwarded-Proto": "javascript"}, "http"),
    ],
)
def test_the_first_proxy_gives_the_scheme(closed, headers, scheme):
    assert closed.get("/node", headers=headers).ok()[0].startswith(f"{scheme}://127.0.0.1:")
