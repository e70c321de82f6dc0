"""Reports --on-change as a run."""

from __future__ import annotations

import contextlib
import json
import time
from argparse import Namespace
from collections.abc import Iterator

from kvclass.host.agent.log import log
from kvclass.host.failures import Failure
from kvclass.host.transport import quote


@contextlib.contextmanager
def reported(settings: Namespace, lookup: dict[str, object]) -> Iterator[None]:
    """Unless the command reports by itself: a noop or failed Puppet run may well exit with 0."""
    path, began = f"/node/{quote(settings.name)}/run", time.monotonic()

    def newest() -> object:
        return json.loads(settings.api.call("GET", path))[:1]

    def send(**outcome: object) -> None:
        with _only_logged():
            if before is not None and newest() == before:
                run = {**lookup, **outcome, "duration": time.monotonic() - began}
                settings.api.call("POST", path, run)

    before = None
    with _only_logged():
        before = newest() if settings.report == "yes" else None
    try:
        yield
    except Failure as failure:
        send(status="failed", message=str(failure))
        raise
    send(status="changed")


@contextlib.contextmanager
def _only_logged() -> Iterator[None]:
    try:
        yield
    except (Failure, ValueError) as error:
        log(f"the run is not reported: {error}")
