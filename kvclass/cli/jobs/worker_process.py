"""One worker's process. Its supervisor writes the settings, with the token, to its stdin."""

import contextlib
import json
import os
import socket
import sys
from pathlib import Path

from kvclass.cli import output
from kvclass.client import Client
from kvclass.errors import KvclassError
from kvclass.jobs.client import Jobs
from kvclass.jobs.worker.loop import Worker
from kvclass.jobs.worker.orders import StopRequests, hide_memory
from kvclass.jobs.worker.supervisor import JOBS_FAILED

_REPLY_SECONDS = 20


def main() -> int:
    hide_memory()
    orders = StopRequests()
    # A service manager's signal comes beside the supervisor's order, and is no second one.
    orders.obey_signals(second_aborts=False)
    if not (line := orders.obey_stdin()):
        return 0
    settings = json.loads(line)
    name = f"{socket.gethostname()}:{os.getpid()}"

    def say(message: str) -> None:
        with contextlib.suppress(OSError):  # With an SSH connection, the log goes too.
            output.note(f"worker {name}: {message}")

    try:
        with Client(**settings["client"], timeout=_REPLY_SECONDS) as client:
            worker = Worker(Jobs(client), name, orders, say)
            worker.work(
                Path(settings["cache_dir"]),
                settings["queues"],
                settings["local"],
                settings["until_idle"],
            )
    except KvclassError as error:
        say(f"error: {error.detail}")
        return os.EX_CONFIG
    return JOBS_FAILED if worker.failed else 0


if __name__ == "__main__":
    sys.exit(main())
