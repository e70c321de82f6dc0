"""Acts on the changes that are due. Every gateway has a timer, and one at a time works."""

import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from kvclass.changes.base import PASSING
from kvclass.errors import KvclassError, Unavailable
from kvclass.fleet.background import LeasedLoop
from kvclass.pending import making
from kvclass.pending.rollouts import gate
from kvclass.pending.terms import Services
from kvclass.store.changes import StoredChange

log = logging.getLogger(__name__)

# What to do with a due change in each state. It must move the record on, or give it a later time.
ACTIONS: dict[str, Callable[[Services, StoredChange, float], Awaitable[None]]] = {
    "scheduled": making.start,
    "temporary": making.expire,
    "rolling": gate.look,
    "paused": gate.look,  # Only a rollout is ever due then.
}

_LOOK_SECONDS = 1.0  # Another gateway may store a change that is due at once.
_RETRY_SECONDS = 0.25
_LEASE_SECONDS = 1.0  # If its holder dies, another must still make a step within 2 s.
_PER_ROUND = 100


class Timer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._loop = LeasedLoop(
            self._round,
            "changes that are due could not be made; trying again",
            lease_seconds=_LEASE_SECONDS,
        )

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop.wake()
        async with self._loop.running():
            yield

    async def _round(self) -> float:
        """Gives how long to rest."""
        self._loop.wake()
        changes = self._services.changes
        due = await changes.due(_PER_ROUND)
        if not due.change_ids:
            return min(_LOOK_SECONDS, due.first - due.now) if due.first else _LOOK_SECONDS
        async with self._loop.lease(changes.take_lease, release=True) as is_ours:
            if not is_ours:
                return _RETRY_SECONDS
            found = await changes.read(due.change_ids, "body")
            await self._services.follower.current()
            moved = [await self._act(stored, due.now) for stored in found]
        return 0 if any(moved) else _RETRY_SECONDS

    async def _act(self, stored: StoredChange, now: float) -> bool:
        if stored.due is None or stored.due > now:
            return True  # Someone has moved it since it was listed.
        try:
            await ACTIONS[stored.state](self._services, stored, now)
        except Unavailable:
            raise
        except PASSING:
            return False
        except Exception:  # It must not stand in the way of those behind it.
            log.exception("the change %s could not be made", stored.change_id)
            failure = KvclassError("the gateway failed; its log has the cause")
            await making.give_up(self._services, stored, failure)
        return True
