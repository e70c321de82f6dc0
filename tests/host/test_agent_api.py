import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from kvclass.host.api import Api, Refused, Unreachable
from kvclass.host.connection import Connection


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


@pytest.mark.parametrize(("owner", "step"), [(socket, "getaddrinfo"), (Connection, "_receive")])
def test_only_a_lookup_gives_up_on_a_slow_name_server_or_link(server, monkeypatch, owner, step):
    api, quick, waits = Api(server.url, "", 60), getattr(owner, step), []

    def slow(*arguments, **keywords):
        waits.append(61)
        return quick(*arguments, **keywords)

    monkeypatch.setattr(owner, step, slow)
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(waits))
    for module in ("connection", "transport"):
        monkeypatch.setattr(f"kvclass.host.{module}.time", clock)
    server.answer(b"x" * 300_000)
    assert api.call("GET", "/node") == b"x" * 300_000
    with pytest.raises(Unreachable, match="did not answer"):
        api.gateway.get("/enc/web1", "text/yaml")


def test_a_proxy_may_end_a_reply_by_closing(server):
    server.reply = b"HTTP/1.0 200 OK\r\n\r\n[]"
    assert Api(server.url, "", 10).call("GET", "/node") == b"[]"
