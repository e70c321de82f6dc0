"""The duties done for ever, each in its own thread so that a slow one holds up no other."""

from __future__ import annotations

import contextlib
import random
import time

from kvclass.host.agent.duties import Duties
from kvclass.host.agent.log import log
from kvclass.host.backoff import Backoff
from kvclass.host.failures import Failure, Refused, Unreachable

EXPECTED = (Failure, OSError, ValueError)


def keep_reporting(duties: Duties) -> None:
    interval = duties.settings.interval
    backoff = Backoff(5, interval, log)
    while True:
        try:
            duties.report()
            duties.refresh()
        except EXPECTED as error:
            _refresh_if_refused(duties, error)
            backoff.wait(error)
        else:
            backoff.reset()
            time.sleep(interval * random.uniform(0.9, 1.1))


def keep_watching(duties: Duties) -> None:
    api, name = duties.settings.api, duties.settings.name
    backoff = Backoff(2, 20, log)
    last_id = None
    while True:
        started = time.monotonic()
        try:
            with contextlib.closing(
                api.events("/watch", last_id, node=name, view="notice")
            ) as feed:
                for event in feed:
                    if event.name != "ready" or not last_id:
                        duties.refresh()
                    last_id = event.id or last_id  # Only now, so that a failed lookup is redone.
            raise Unreachable(f"{api.url} closed the watch")
        except EXPECTED as error:
            _refresh_if_refused(duties, error)
            if time.monotonic() - started > 2 * api.timeout:
                backoff.reset()
            backoff.wait(error)


def _refresh_if_refused(duties: Duties, error: Exception) -> None:
    """The host may have been retired, and then its copies must go."""
    if isinstance(error, Refused):
        with contextlib.suppress(*EXPECTED):
            duties.refresh()


def keep_applying(duties: Duties) -> None:
    backoff = Backoff(max(5, duties.settings.splay), 1800, log)
    while True:
        duties.refreshed.wait()
        duties.refreshed.clear()
        try:
            duties.apply()
        except EXPECTED as error:
            backoff.wait(error)
            duties.refreshed.set()
        else:
            backoff.reset()
