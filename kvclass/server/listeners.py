"""The listening sockets, one for each worker."""

import errno
import ipaddress
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from kvclass.errors import KvclassError
from kvclass.web.config import BACKLOG

# The workers of a gateway that was just killed hold its port for a moment.
PORT_PATIENCE_S = 1.0


class Endpoint(NamedTuple):
    family: socket.AddressFamily
    address: tuple[Any, ...]

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.address[0]).is_loopback

    def __str__(self) -> str:
        host, port = self.address[:2]
        return f"[{host}]:{port}" if self.family == socket.AF_INET6 else f"{host}:{port}"


def resolve(host: str, port: int) -> Endpoint:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise KvclassError(f"cannot listen on {host!r}: {error}") from None
    # IPv4 first, so that `localhost` is where clients look by default.
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return Endpoint(family, address)


def endpoint_of(listener: socket.socket) -> Endpoint:
    return Endpoint(listener.family, listener.getsockname())


@contextmanager
def listening(endpoint: Endpoint, workers: int) -> Iterator[list[socket.socket]]:
    """The caller keeps them open, so connections wait while a worker is being replaced."""
    with ExitStack() as opened:
        try:
            first = opened.enter_context(_claim(endpoint))
            listeners = [first] * workers
            # Only Linux spreads connections over a port's sockets. Elsewhere workers share one.
            if workers > 1 and sys.platform == "linux":
                endpoint = endpoint_of(first)
                first.close()
                listeners = [
                    opened.enter_context(_listen(endpoint, shared=True)) for _ in range(workers)
                ]
        except OSError as error:
            raise KvclassError(f"cannot listen on {endpoint}: {_reason(error)}") from None
        yield listeners


def _claim(endpoint: Endpoint) -> socket.socket:
    """Never shared: a shared socket would quietly join another gateway on the same port."""
    deadline = time.monotonic() + PORT_PATIENCE_S
    while True:
        try:
            return _listen(endpoint, shared=False)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def _listen(endpoint: Endpoint, *, shared: bool) -> socket.socket:
    return socket.create_server(
        endpoint.address, family=endpoint.family, backlog=BACKLOG, reuse_port=shared
    )


def _reason(error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return "the port is in use; stop what is using it, or choose another with --port"
    return str(error.strerror).partition(" (while attempting")[0]
