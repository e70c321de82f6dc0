"""The change feed."""

import random
import time
from collections.abc import Callable, Iterator

from kvclass.client.base import BaseClient, with_query
from kvclass.errors import Unavailable
from kvclass.host.events import Event, parse_events

_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 15.0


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
        pause = None
        while True:
            headers = {"Last-Event-ID": last_id} if last_id else {}
            try:
                for event in parse_events(self._transport.events(target, headers)):
                    last_id, pause = event.id or last_id, _FIRST_PAUSE_SECONDS
                    yield event
            except Unavailable as error:
                if pause is None:
                    raise
                if on_outage:
                    on_outage(error)
            pause = min(2 * (pause or _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            time.sleep(random.uniform(pause / 2, pause))
