"""A URL or headers under their limits work, and a refusal names the limit."""

import socket
from types import SimpleNamespace

import pytest

from kvclass.model import limits
from kvclass.web.http.replies import warning_headers


def sent(gateway, target="/healthz", headers=()):
    head = [f"GET {target} HTTP/1.1", "Host: localhost", "Connection: close", *headers, "", ""]
    with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
        connection.sendall("\r\n".join(head).encode())
        return connection.recv(4096).decode()


def test_the_longest_comment_change_id_and_query_fit_in_one_url(gateway):
    gateway.load({"node_id": "web1"})
    text = "あ" * (limits.COMMENT_BYTES // 3)
    query = f"name:web1 OR name:{text[:-10]}*"
    gateway.post("/class/ntp", q=query, comment=text, change_id=text).ok()
    assert gateway.get("/history", limit=1).ok()[0]["comment"] == text
    refusal = gateway.put("/node/web1", {}, comment=text + "あ").json()
    assert "limit of 4096 bytes" in refusal["detail"]


def test_warnings_that_do_not_fit_in_headers_are_counted():
    headers = warning_headers(SimpleNamespace(warnings=[str(n) for n in range(23)]))
    assert [text for _, text in headers[19:]] == ["19", "and 3 more warnings"]


@pytest.mark.parametrize(
    ("request_of", "most", "named"),
    [
        (lambda n: {"headers": [f"X-{i}: y" for i in range(n - 2)]}, 64, "limit of 64 headers"),
        (lambda n: {"headers": ["X:" + "y" * n]}, 8190, "header is over the limit of 8,190"),
        (lambda n: {"target": "/ui/?".ljust(n, "x")}, 49_152, "URL is over the limit of 49,152"),
    ],
)
def test_each_limit_is_exact_and_named(gateway, request_of, most, named):
    assert sent(gateway, **request_of(most)).startswith("HTTP/1.1 200")
    assert named in sent(gateway, **request_of(most + 1))
