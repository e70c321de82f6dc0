import os
import signal
import socket
import sys
from collections import Counter
from contextlib import suppress

import pytest

from kvclass.server import listeners
from tests.server.support import WEB, children, classes_of, refusal, wait_for_end
from tests.support import wait_until


def test_workers_are_replaced_and_do_not_outlive_their_parent(start_gateway, redis_server):
    gateway = start_gateway("--workers", 2)
    gateway.load(WEB)
    first = children(gateway)
    assert len(first) == 2

    redis_server.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    for pid in first:
        os.kill(pid, signal.SIGKILL)
    wait_for_end(first)
    # Connections wait for the new workers. Preparing the store again would refuse that policy.
    assert [classes_of(gateway) for _ in range(20)] == [["nginx"]] * 20
    wait_until(lambda: gateway.log.read_text().count("is running again") == 2, "both workers")
    redis_server.client.config_set("maxmemory-policy", "noeviction")

    second = children(gateway)
    assert len(second) == 2
    gateway.kill()
    wait_for_end(second)
    gateway.start()
    assert classes_of(gateway) == ["nginx"]

    for workers in (1, 2):
        message = refusal("--redis", redis_server.url, "--workers", workers, port=gateway.port)
        assert f"cannot listen on 127.0.0.1:{gateway.port}: the port is in use" in message


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere workers share one socket")
def test_connections_are_spread_over_the_workers():
    accepted = Counter()
    with listeners.listening(listeners.resolve("127.0.0.1", 0), 3) as sockets:
        for _ in range(120):
            socket.create_connection(sockets[0].getsockname()).close()
        for number, listener in enumerate(sockets):
            listener.setblocking(False)
            with suppress(BlockingIOError):
                while True:
                    listener.accept()[0].close()
                    accepted[number] += 1
    assert accepted.total() == 120
    assert min(accepted[number] for number in range(3)) > 10
