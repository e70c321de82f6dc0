"""Slow clients and heavy bodies are refused in bounded time and memory, while lookups go on."""

import contextlib
import gzip
import re
import select
import socket
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kvclass.model.limits import BODIES_IN_FLIGHT_BYTES, MIB, SILENCE_SECONDS, UNREAD_SECONDS
from tests.access.office import using, watch
from tests.checks import problem
from tests.support import wait_until
from tests.tls import Pki, TlsGateway

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

GZIP = {"Content-Encoding": "gzip"}
ESTABLISHED = "01"


def peak_mib(gateway):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


@contextlib.contextmanager
def undisturbed(gateway, growth_mib):
    """Lookups are answered all the while, and the gateway's peak size grows by less than this."""
    gateway.put("/node/web1", {"class": ["ntp"]}).ok()
    before, stop = peak_mib(gateway), threading.Event()

    def look_up():
        while not stop.wait(0.05):
            began = time.monotonic()
            reply = gateway.get("/enc/web1", format="json")
            assert list(reply.ok()["classes"]) == ["ntp"]
            assert time.monotonic() - began < 10

    with ThreadPoolExecutor() as pool:
        lookups = pool.submit(look_up)
        try:
            yield
        finally:
            stop.set()
        lookups.result()
    assert peak_mib(gateway) - before < growth_mib
    assert "Traceback" not in gateway.log.read_text()


def opened(gateway, sent=b""):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(30)
    client.connect(("127.0.0.1", gateway.port))
    client.sendall(sent)
    return client


def head(line, length):
    return f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def has_answer(client):
    return bool(select.select([client], [], [], 0)[0])


def last_words(gateway, sent, drip=b""):
    began = time.monotonic()
    with opened(gateway, sent) as client:
        while not select.select([client], [], [], 0.3)[0]:
            assert time.monotonic() - began < SILENCE_SECONDS + 8
            client.sendall(drip)
        assert time.monotonic() - began > SILENCE_SECONDS - 1
        with contextlib.suppress(ConnectionResetError):
            return client.recv(4096)
    return b""


def is_kept(gateway, client):
    """Asks the kernel about the gateway's end, since reading ours would be progress."""
    ends = [f"0100007F:{port:04X}" for port in (gateway.port, client.getsockname()[1])]
    return " ".join([*ends, ESTABLISHED]) in Path("/proc/net/tcp").read_text()


def test_slow_clients_are_dropped_and_idle_ones_stay(start_gateway, redis_server, tmp_path):
    gateway = start_gateway()
    gateway.put("/node/big", {"description": "x" * 900_000}).ok()
    tls = TlsGateway(Pki(tmp_path), "--redis", redis_server.url, "--namespace", "tls")
    with contextlib.closing(tls), undisturbed(gateway, 64), ThreadPoolExecutor(10) as pool:
        feed = watch(using(gateway, ""), node="big", view="notice")
        kept = gateway.connect()
        kept.request("GET", "/enc/web1")
        kept.getresponse().read()
        deaf = opened(gateway, b"GET /node/big HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        crowd = [opened(gateway, b"GET /enc/we") for _ in range(200)]
        slow = [
            (b"408 Request Timeout", gateway, b""),
            (b"408 Request Timeout", gateway, b"GET /enc/web1 HTTP/1.1\r\nX-Slow: ", b"a"),
            (b"400 Bad Request", gateway, head("PUT /node/a", 9000), b" "),
            (b"400 Bad Request", gateway, head("POST /batch", 9 * MIB) + b" " * MIB),
            (b"400 Bad Request", gateway, head("POST /restore", 9000), b" "),
            (b"", tls, b""),
            (b"", tls, b"\x16\x03\x01\x02\x00"),
        ]
        endings = [(words, pool.submit(last_words, *how)) for words, *how in slow]
        assert is_kept(gateway, deaf)
        for words, ending in endings:
            assert ending.result().partition(b"\r")[0].removeprefix(b"HTTP/1.1 ") == words
        for client in crowd:
            with client:
                assert b" 408 " in client.recv(4096)
        with deaf:
            wait_until(lambda: not is_kept(gateway, deaf), "the end", UNREAD_SECONDS + 5)
        with contextlib.closing(kept):
            kept.request("GET", "/enc/web1")  # On the same socket, or it raises.
            assert kept.getresponse().status == 200
        gateway.put("/node/big", {"class": ["new"]}).ok()
        assert next(feed).name == "change"
        tls.get("/node").ok()


def test_a_crowd_of_large_bodies_shares_one_budget(start_gateway):
    gateway, size = start_gateway(), 24 * MIB
    all_but_the_end = head("POST /batch", size + 2) + b" " * size
    with undisturbed(gateway, 256), ThreadPoolExecutor(24) as pool:
        crowd = list(pool.map(lambda _: opened(gateway, all_but_the_end), range(24)))
        fit = BODIES_IN_FLIGHT_BYTES // size
        wait_until(lambda: sum(map(has_answer, crowd)) >= len(crowd) - fit, "refusals", 8)
        gateway.put("/node/web2/facts", {"motd": "x" * 500_000}).ok()
        waiting = [client for client in crowd if not has_answer(client)]
        assert waiting
        for client in crowd:
            with client:
                if client in waiting:
                    client.sendall(b"[]")
                    assert b" 200 " in client.recv(4096)
                else:
                    assert re.match(rb"(?s)HTTP/1.1 503 .*Retry-After", client.recv(4096))
        for _ in range(3):  # Neither a refusal nor a client that hangs up keeps its share.
            opened(gateway, all_but_the_end).close()
            problem(gateway.post("/batch", raw=b"3".ljust(size)), 422)


def alias_bomb(levels):
    lines = [f"a{n}: &a{n} [{','.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "{" + ", ".join(["a0: &a0 [1]", *lines]) + "}"


def test_bombs_are_refused_before_they_go_off(start_gateway):
    gateway = start_gateway()
    packer = zlib.compressobj(wbits=31)
    block = packer.compress(bytes(16 * MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    gigabyte = block + (packer.compress(bytes(16 * MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 63
    routes = ["PUT /node/a", "PUT /node/a/facts", "POST /enc/web1", "POST /batch"]
    everywhere = [*routes, "POST /batch/preview"]
    cases = [
        (routes, gigabyte, GZIP, {413}),
        (everywhere, None, {"Content-Length": str(2**40)}, {413}),
        (everywhere, alias_bomb(30), {}, {413}),
        (everywhere, alias_bomb(8), {}, {413}),  # Within the bytes of a preview.
        (everywhere, "[" * 500_000, {}, {400, 422}),
        (everywhere, '{"a":' * 100_000 + "1" + "}" * 100_000, {}, {400, 422}),
        (everywhere, "- " * 200_000, {}, {400, 422}),
        (routes, "[" + "[]," * 2_500_000 + "[]]", {}, {413}),
    ]
    with undisturbed(gateway, 128):
        for where, body, headers, statuses in cases:
            for route in where:
                began = time.monotonic()
                reply = gateway.request(*route.split(), raw=body, headers=headers)
                if route == "POST /enc/web1":  # Bad facts never leave a host unclassified.
                    assert reply.status == 200
                    assert "the facts were not stored" in str(reply.headers)
                else:
                    assert reply.status in statuses, (route, reply.text)
                assert time.monotonic() - began < 10, (route, reply.text)
        endless = (b" " * MIB for _ in range(40))
        problem(gateway.post("/batch", raw=endless), 413, "32 MiB")
        assert gateway.get("/node", headers={f"X-{n}": "a" for n in range(70)}).status == 400
    assert gateway.get("/node/a").status == 404


def test_compressed_bodies(gateway):
    text = b'{"description": "%b"}' % (b"x" * 300_000)
    packed = gzip.compress(text)
    for encoding, body in (("GZIP", packed), ("deflate", zlib.compress(text))):
        gateway.put(f"/node/{encoding}", raw=body, headers={"Content-Encoding": encoding}).ok()
        assert len(gateway.get(f"/node/{encoding}").ok()["description"]) == 300_000
    for body, cause in ((packed[:-4], "cut short"), (text, "not valid"), (packed * 2, "goes on")):
        problem(gateway.put("/node/a", raw=body, headers=GZIP), 400, cause)
    problem(gateway.put("/node/a", raw=text, headers={"Content-Encoding": "br"}), 400, "gzip")
