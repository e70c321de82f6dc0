"""The change feed."""

import random
import time
from collections.abc import Callable, Iterator

from kvclass.client.base import BaseClient, with_query
from kvclass.errors import Unavailable
from kvclass.host.backoff import pauses
from kvclass.host.events import Event, parse_events


def _waits() -> Iterator[float]:
    return pauses(0.4, 15)


class WatchMethods(BaseClient):
    def watch(
        self,
        *,
        node: str | None = None,
        q: str | None = None,
        last_id: str | None = None,
        on_outage: Callable[[Unavailable], None] | None = None,
    ) -> Iterator[Event]:
        """Events without end: `ready` on each connection, then `change` and `reset`.

        Once it has connected, it reconnects and resumes by itself.
        """
        target = with_query("/watch", {"node": node, "q": q})
        waits = None
        while True:
            headers = {"Last-Event-ID": last_id} if last_id else {}
            try:
                for event in parse_events(self._transport.events(target, headers)):
                    last_id, waits = event.id or last_id, _waits()
                    yield event
            except Unavailable as error:
                if waits is None:
                    raise
                if on_outage:
                    on_outage(error)
            waits = waits or _waits()
            time.sleep(next(waits) * random.uniform(0.5, 1))
