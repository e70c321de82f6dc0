"""Starts the agent, and stops it."""

from __future__ import annotations

import queue
import signal
import sys
import threading
from typing import TYPE_CHECKING

from kvclass.host import class_rules
from kvclass.host.agent import loops
from kvclass.host.agent.answers import UNCLASSIFIED
from kvclass.host.agent.duties import Duties
from kvclass.host.agent.log import log
from kvclass.host.agent.settings import read_settings
from kvclass.host.failures import Failure, Unreachable, Usage

if TYPE_CHECKING:
    from collections.abc import Callable


def main(arguments: list[str] | None = None) -> int:
    try:
        settings = read_settings(sys.argv[1:] if arguments is None else arguments)
        if settings.rules:
            try:
                class_rules.load(settings.rules)
            except ValueError as error:
                raise Usage(str(error)) from None
        duties = Duties(settings)
    except loops.EXPECTED as error:
        return _failed(error)

    statuses: queue.SimpleQueue[int] = queue.SimpleQueue()  # Safe in a signal handler.

    def work(task: Callable[[Duties], int | None]) -> None:
        status = 1  # After a crash, stop altogether and be restarted.
        try:
            status = task(duties) or 0
        except Exception:
            sys.excepthook(*sys.exc_info())
        statuses.put(status)

    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, _: statuses.put(128 + number if settings.once else 0))
    forever = (loops.keep_reporting, loops.keep_watching, loops.keep_applying)
    for task in (_once,) if settings.once else forever:
        threading.Thread(target=work, args=[task], daemon=True).start()
    status = statuses.get()
    duties.commands.close()
    return status


def _once(duties: Duties) -> int:
    """Facts that cannot be sent are no reason to miss a change."""
    status = 0
    for duty in (duties.report, duties.refresh, duties.apply):
        try:
            duty()
        except loops.EXPECTED as error:
            status = _failed(error)
            if isinstance(error, Unreachable):
                break
    if not status and duties.current == UNCLASSIFIED:
        log(f"{duties.settings.name} is registered, but nothing classifies it yet")
    return status


def _failed(error: Exception) -> int:
    log(error)
    return error.exit_status if isinstance(error, Failure) else 1
