"""The change feed."""

import time
from collections.abc import Callable, Iterator

from kvclass.client.base import BaseClient, with_query
from kvclass.errors import Unavailable
from kvclass.host.events import Event, parse_events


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
        from kvclass.host.backoff import RandomPauses  # Slow to import.

        target = with_query("/watch", {"node": node, "q": q})
        pauses, has_connected = RandomPauses(0.4, 15), False
        while True:
            headers = {"Last-Event-ID": last_id} if last_id else {}
            try:
                for event in parse_events(self._transport.events(target, headers)):
                    last_id, has_connected = event.id or last_id, True
                    pauses.reset()
                    yield event
            except Unavailable as error:
                if not has_connected:
                    raise
                if on_outage:
                    on_outage(error)
            has_connected = True
            time.sleep(pauses.next())
