"""Loopback ports for servers that tests, benchmarks and fault runs start."""

import contextlib
import functools
import itertools
import socket
from collections.abc import Iterator

LOOPBACK = "127.0.0.1"

# Below the ports that the kernel hands out, or any connection could take one before its server
# has started, or while it is dead.
_BLOCKS = range(12_000, 32_000, 500)


@functools.cache
def _own_ports() -> Iterator[int]:
    """A block belongs to the process that holds its first UDP port, so runs can overlap."""
    lock = socket.socket(type=socket.SOCK_DGRAM)
    for first in _BLOCKS:
        with contextlib.suppress(OSError):
            lock.bind((LOOPBACK, first))
            lock.detach()  # Open until the process ends.
            return itertools.cycle(range(first + 1, first + _BLOCKS.step))
    raise RuntimeError("every block of ports is held by another run")


def free_port() -> int:
    for port in itertools.islice(_own_ports(), _BLOCKS.step):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind((LOOPBACK, port))
            return port
    raise RuntimeError("every port of this run's block is in use")
