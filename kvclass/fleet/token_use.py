"""When each token was last used. A request only notes it in memory."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from kvclass.errors import KvclassError
from kvclass.store.tasks import in_background
from kvclass.store.tokens import Tokens

_DELAY_SECONDS = 30


class TokenUse:
    def __init__(self, stored: Tokens) -> None:
        self._stored = stored
        self.noted: dict[str, float] = {}

    async def times(self) -> dict[str, float]:
        found = await self._stored.last_used()
        return found | {name: max(at, found.get(name, 0)) for name, at in self.noted.items()}

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with in_background(self._keep_flushing()):
            yield
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._flush(), 1)

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_DELAY_SECONDS)
            await self._flush()

    async def _flush(self) -> None:
        sent = self.noted.copy()
        with contextlib.suppress(KvclassError):  # They stay noted until Redis is back.
            await self._stored.note_use(sent)
            self.noted = {name: at for name, at in self.noted.items() if at != sent.get(name)}
