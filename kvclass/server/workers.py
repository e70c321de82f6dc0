"""Gateways as child processes. Each runs kvclass.server.worker."""

import asyncio
import pickle
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Sequence
from functools import partial

from kvclass.errors import KvclassError
from kvclass.server import processes
from kvclass.web.config import GatewayConfig

READY = b"ready\n"


async def serve(
    config: GatewayConfig,
    listeners: Sequence[socket.socket],
    stop: asyncio.Event,
    on_ready: Callable[[], None],
) -> None:
    """Runs a worker on each listener until `stop` is set."""
    starting = len(listeners)

    async def keep(number: int, listener: socket.socket) -> None:
        nonlocal starting
        async with processes.kept_running(f"worker {number}", partial(_start, config, listener)):
            starting -= 1
            if not starting:
                on_ready()
            await stop.wait()

    try:
        async with asyncio.TaskGroup() as group:
            for number, listener in enumerate(listeners, 1):
                group.create_task(keep(number, listener))
    except* KvclassError as failures:
        raise failures.exceptions[0] from None


async def _start(config: GatewayConfig, listener: socket.socket) -> Process:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "kvclass.server.worker", str(listener.fileno())),
        stdin=PIPE,
        stdout=PIPE,
        pass_fds=[listener.fileno()],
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
