"""The audit trail: what was done that makes no revision, such as a revocation or a freeze."""

import heapq
import logging
from collections.abc import AsyncIterator

import orjson

from kvclass.errors import KvclassError
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.store import Store

log = logging.getLogger(__name__)

_TRAILS = ("audit", "audit_sessions")
_DETAIL_BYTES = 2048
_EVENTS_PER_READ = 500


class Audit:
    def __init__(self, store: Store, *, durable: bool = True) -> None:
        self._store, self._durable = store, durable

    async def record(
        self, actor: str, action: str, subject: str = "", comment: str = "", **detail: object
    ) -> None:
        """Call it once the thing is done. `action` is like `token.create`. Pass no secret.

        It never raises, since the thing stands: an event that Redis refuses goes to the log.
        """
        if len(whole := orjson.dumps(detail)) > _DETAIL_BYTES:
            detail = {"cut": whole[:_DETAIL_BYTES].decode(errors="ignore")}
        event = orjson.dumps(
            {"action": action, "actor": actor, "subject": subject, "comment": comment}
            | {"detail": detail}
        )
        try:
            # People can sign in to a store that refuses durable writes.
            durable = self._durable and not action.startswith("session.")
            await self._store.functions.write("kvclass_audit", action, event, replicated=durable)
        except KvclassError as error:
            log.error("the audit trail may lack %s: %s", event.decode(), error.detail)

    async def events(self, before: int | None, since: float) -> AsyncIterator[Document]:
        """Newest first, from the one before the id `before` back to the time `since`."""
        await self._store.head()
        top = b"+" if before is None else b"(%016d" % min(before, 10**16 - 1)
        span = (b"[%016d" % min(max(since, 0) * 1e6, 9e15), "LIMIT", 0, _EVENTS_PER_READ)
        read, prefix = self._store.link.read, self._store.prefix
        while True:
            found = [await read("ZREVRANGEBYLEX", f"{prefix}:{key}", top, *span) for key in _TRAILS]
            newest = heapq.nlargest(_EVENTS_PER_READ, (*found[0], *found[1]))
            if not newest:
                return
            for stored in newest:
                number, _, event = stored.partition(b" ")
                time = time_text(int(number) / 1e6)
                yield {"id": int(number), "time": time, **orjson.loads(event)}
            top = b"(" + newest[-1]
