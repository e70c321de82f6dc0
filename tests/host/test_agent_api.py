import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.host.api import Api, Refused, Unreachable


def test_a_silent_stream_counts_as_dead():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(10)
        api = Api(f"http://127.0.0.1:{listener.getsockname()[1]}", "secret", 10)
        api.silence = 0.2
        events = api.events("/watch", "4-tag", node="a b")
        first = pool.submit(next, events)
        with listener.accept()[0] as connection:
            request = connection.recv(65_536)
            head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
            connection.sendall(head + b"event: ready\ndata: {}\n\n")
            assert first.result().name == "ready"
            with pytest.raises(Unreachable, match="no heartbeat"):
                next(events)
    for expected in (b"/watch?node=a+b ", b"Last-Event-ID: 4-tag", b"Bearer secret"):
        assert expected in request


@pytest.mark.parametrize(("status", "failure"), [(403, Refused), (503, Unreachable)])
def test_a_refusal_is_told_from_an_outage(server, status, failure):
    server.answer(b'{"detail": "the cause"}', status)
    with pytest.raises(failure, match="the cause"):
        next(Api(server.url, "", 10).events("/watch"))


def test_a_reply_cut_short_is_an_outage(server):
    server.reply = b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n{}"
    with pytest.raises(Unreachable, match="cut short"):
        Api(server.url, "", 10).request("GET", "/node")
