"""One worker process.

Its argument is the descriptor of its listener. It reads its configuration from stdin, says on
stdout when it is ready, and lives no longer than stdin stays open.
"""

import asyncio
import os
import pickle
import socket
import sys
import threading

import uvloop

from kvclass.errors import KvclassError
from kvclass.server import app, processes
from kvclass.server.workers import READY
from kvclass.web.config import GatewayConfig


def _die_with_parent() -> None:
    """At once, to free the port for the next start. Writes are atomic, so none is half done."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _report_ready() -> None:
    os.write(sys.stdout.fileno(), READY)


async def _serve(config: GatewayConfig, listener: socket.socket) -> None:
    stop = asyncio.Event()
    processes.on_stop_signal(stop.set)
    await app.serve(config, listener, stop, _report_ready)


def main() -> None:
    config = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    processes.log_to_stderr()
    try:
        uvloop.run(_serve(config, socket.socket(fileno=int(sys.argv[1]))))
    except KvclassError as error:
        sys.exit(f"error: {error.detail}")


if __name__ == "__main__":
    main()
