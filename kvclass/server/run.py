"""Starts the parts of `kvclass serve` in order, and stops them in reverse."""

import asyncio
import logging
import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

import uvloop

from kvclass.errors import KvclassError
from kvclass.server import app, first_token, listeners, private_redis, processes, workers
from kvclass.store.prepare import prepare
from kvclass.web.config import GatewayConfig

log = logging.getLogger(__name__)

_SHARED_MEMORY = "/dev/shm"


def run(
    config: GatewayConfig,
    data: Path | None,
    endpoint: listeners.Endpoint,
    worker_count: int,
    on_ready: Callable[[listeners.Endpoint], None],
) -> None:
    """Serves until told to stop. With `data`, a private Redis there replaces the config's URL."""
    processes.log_to_stderr()
    processes.raise_open_files_limit()
    _find_temporary_folder()
    if data:
        os.umask(0o077)  # Redis inherits it, and its files hold every secret of the fleet.
    with listeners.listening(endpoint, worker_count) as sockets:
        bound = listeners.endpoint_of(sockets[0])
        with suppress(asyncio.CancelledError):
            uvloop.run(_serve(config, data, sockets, lambda: on_ready(bound)))


def _find_temporary_folder() -> None:
    """A container with a read-only root can still write to its shared memory."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        if not os.access(_SHARED_MEMORY, os.W_OK):
            raise KvclassError("no temporary folder is writable; set TMPDIR to one") from None
        os.environ["TMPDIR"] = _SHARED_MEMORY  # Workers inherit it.


async def _serve(
    config: GatewayConfig,
    data: Path | None,
    sockets: Sequence[socket.socket],
    on_ready: Callable[[], None],
) -> None:
    stop = asyncio.Event()
    starting = asyncio.current_task()

    def request_stop() -> None:
        # A start can wait long for Redis, and has no requests to finish.
        if starting and not stop.is_set():
            starting.cancel()
        stop.set()

    def finish_starting() -> None:
        nonlocal starting
        starting = None
        on_ready()

    processes.on_stop_signal(request_stop)
    async with AsyncExitStack() as running:
        if data:
            url = await running.enter_async_context(private_redis.running(data))
            config = replace(config, address=replace(config.address, url=url, folder=data))
        await prepare(config.address)
        if config.closed:
            await first_token.ensure(config.address)
            if not config.on_loopback and not config.tls:
                log.warning("without --tls-cert, tokens cross the network unencrypted")
        if len(sockets) == 1:
            await app.serve(config, sockets[0], stop, finish_starting)
        else:
            await workers.serve(config, sockets, stop, finish_starting)
