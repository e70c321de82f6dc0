"""Failures of the connection, from a scripted server: a gateway cannot be made to have them."""

import contextlib
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from chaos.ports import free_port
from kvclass.client import Client, UnexpectedReply, Unreachable
from kvclass.errors import KvclassError, OutcomeUnknown
from kvclass.jobs.client import Jobs

HANG_UP = b""


def reply(body=b"{}", status=200, headers="X-Kvclass-Revision: 1\r\n"):
    return f"HTTP/1.1 {status} -\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Scripted(BaseHTTPRequestHandler):
    """Sends the next reply of the script, and hangs up after the last."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, self.connection))
        answer = self.server.script.pop(0)
        if answer is not None:
            self.wfile.write(answer)
            self.close_connection = answer == HANG_UP or not self.server.script

    do_PUT = do_GET


@pytest.fixture
def scripted():
    with contextlib.ExitStack() as running:

        def start(*script, path="", **settings):
            server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Scripted)
            running.enter_context(server)
            server.script, server.seen = list(script), []
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            running.callback(server.shutdown)
            url = f"http://127.0.0.1:{server.server_address[1]}{path}"
            return running.enter_context(Client(url, **settings)), server.seen

        yield start


def test_one_connection_carries_the_token_and_the_prefix(scripted):
    client, seen = scripted(reply(), reply(), path="/kv/", token="secret\n")
    client.node("a")
    client.node("b")
    (_, path, headers, first), (*_, second) = seen
    assert (path, headers["Authorization"]) == ("/kv/node/a", "Bearer secret")
    assert first is second


def test_a_connection_closed_while_idle_is_replaced(scripted):
    client, seen = scripted(reply(), reply(b'{"revision": 2}'))
    client.node("a")
    seen[0][-1].shutdown(socket.SHUT_RDWR)
    assert client.put_node("a", {})["revision"] == 2


def test_a_read_is_repeated_when_the_kept_connection_breaks(scripted):
    client, _ = scripted(reply(), HANG_UP, reply(b'["a"]'))
    client.node("a")
    assert client.nodes() == ["a"]


@pytest.mark.parametrize("failure", [HANG_UP, reply(b"<html>", 504, "")])
def test_a_write_is_never_repeated(scripted, failure):
    client, seen = scripted(reply(), failure, reply())
    client.node("a")
    with pytest.raises(OutcomeUnknown):
        client.put_node("a", {})
    assert [method for method, *_ in seen] == ["GET", "PUT"]


def test_silence_ends_at_the_timeout(scripted):
    client, _ = scripted(None, None, timeout=0.2)
    with pytest.raises(Unreachable, match="timed out"):
        client.node("a")
    with pytest.raises(OutcomeUnknown):
        client.put_node("a", {})


def test_nobody_listening_means_nothing_was_written():
    with pytest.raises(Unreachable):
        Client(f"http://127.0.0.1:{free_port()}").put_node("a", {})


@pytest.mark.parametrize("status", [200, 302, 404])
def test_another_web_server_is_not_taken_for_a_gateway(scripted, status):
    client, _ = scripted(*[reply(b"[]\n", status, "")] * 2)
    with pytest.raises(UnexpectedReply):
        client.nodes()
    with pytest.raises(UnexpectedReply):
        list(client.export())


def test_an_unknown_code_is_kept(scripted):
    client, _ = scripted(reply(b'{"code": "frozen", "detail": "no", "by": "x"}', 423))
    with pytest.raises(KvclassError) as raised:
        client.put_node("a", {})
    error = raised.value
    assert (error.code, error.status, error.detail, error.extra) == (
        "frozen",
        423,
        "no",
        {"by": "x"},
    )


@pytest.mark.parametrize(
    "cut",
    [
        b"HTTP/1.1 200 -\r\nX-Kvclass-Revision: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"3\r\n{}\n\r\n",
        reply(b"{}\n{}\n")[:-3],
    ],
)
def test_an_export_cut_between_lines_is_an_error(scripted, cut):
    client, _ = scripted(cut)
    with pytest.raises(Unreachable, match="cut short"):
        list(client.export())


@pytest.mark.parametrize(
    "url",
    [
        *("", "host:1", "ftp://host", "http://", "http://h:x", "http://a b"),
        *("http://u:secret@h", "http://u:a/secret@h"),
    ],
)
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(ValueError, match="URL") as raised:
        Client(url)
    assert "secret" not in str(raised.value)


CHUNKED = b"HTTP/1.1 200 -\r\nX-Kvclass-Revision: 1\r\nTransfer-Encoding: chunked\r\n\r\n"


def test_a_connection_is_kept_after_chunks_and_their_trailer(scripted):
    chunks = b'2;a=b\r\n["\r\n3\r\na"]\r\n0\r\nTrailer: c\r\n\r\n'
    client, seen = scripted(b"HTTP/1.1 100 -\r\n\r\n" + CHUNKED + chunks, reply(b'["b"]'))
    assert (client.nodes(), client.nodes()) == (["a"], ["b"])
    assert seen[0][-1] is seen[1][-1]


@pytest.mark.parametrize(
    "first",
    [
        reply(headers="X-Kvclass-Revision: 1\r\nConnection: Close\r\n"),
        reply().replace(b"1.1", b"1.0"),
        reply() + reply(b'{"revision": 1}'),
    ],
)
def test_a_connection_that_is_ending_or_out_of_step_is_not_kept(scripted, first):
    client, seen = scripted(first, reply(b'{"revision": 2}'))
    client.node("a")
    assert client.put_node("a", {})["revision"] == 2
    assert seen[0][-1] is not seen[1][-1]


@pytest.mark.parametrize("broken", [CHUNKED + b"-2\r\n", reply().replace(b": 2", b": two"), b"SSH"])
def test_a_broken_reply_leaves_a_write_unknown(scripted, broken):
    client, _ = scripted(broken)
    with pytest.raises(OutcomeUnknown, match=r"not a number|not HTTP"):
        client.put_node("a", {})


def test_text_cannot_start_a_header_of_its_own(scripted):
    client, seen = scripted(reply())
    with pytest.raises(ValueError, match="header"):
        client.put_node("a", {}, if_match='"a"\r\nX-Other: b')
    assert not seen


def test_a_link_that_a_proxy_adds_does_not_end_the_pages(scripted):
    links = 'Link: </job?before=2>; rel="next"\r\nLink: </style.css>; rel=preload\r\n'
    client, _ = scripted(reply(b"[2]", 200, f"X-Kvclass-Revision: 1\r\n{links}"), reply(b"[1]"))
    assert list(Jobs(client).jobs()) == [2, 1]
