"""Gateways as child processes. Each runs kvclass.server.worker."""

import asyncio
import pickle
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from kvclass.errors import KvclassError
from kvclass.server import processes
from kvclass.web.config import GatewayConfig
from kvclass.web.counters import Row, shared_rows

READY = b"ready\n"


async def serve(
    config: GatewayConfig,
    listeners: Sequence[socket.socket],
    stop: asyncio.Event,
    on_ready: Callable[[], None],
) -> None:
    """Runs a worker on each listener until `stop` is set."""
    starting = len(listeners)

    async def keep(number: int, listener: socket.socket, row: Row) -> None:
        nonlocal starting
        own = replace(config, counter_row=row)
        async with processes.kept_running(f"worker {number}", partial(_start, own, listener)):
            starting -= 1
            if not starting:
                on_ready()
            await stop.wait()

    try:
        with shared_rows(len(listeners)) as rows:
            async with asyncio.TaskGroup() as group:
                for listener, row in zip(listeners, rows, strict=True):
                    group.create_task(keep(row.number + 1, listener, row))
    except* KvclassError as failures:
        raise failures.exceptions[0] from None


async def _start(config: GatewayConfig, listener: socket.socket) -> Process:
    assert config.counter_row
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "kvclass.server.worker", str(listener.fileno())),
        stdin=PIPE,
        stdout=PIPE,
        pass_fds=[listener.fileno(), config.counter_row.descriptor],
        start_new_session=True,  # Ctrl-C reaches only the parent, which stops things in order.
    )
    assert process.stdin and process.stdout
    try:
        # Through a pipe, since a command line would show the password to every user.
        process.stdin.write(pickle.dumps(config))
        if await process.stdout.readline() != READY:
            ending = processes.describe_exit(await process.wait())
            raise KvclassError(f"a worker {ending} before it was ready")
    except BaseException:
        await processes.stop(process)
        raise
    return process
