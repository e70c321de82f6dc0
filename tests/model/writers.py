"""Submits changes that have no route, through a gateway's writer on a thread of its own."""

import asyncio
import contextlib
import threading

from kvclass.access.scopes import LOCAL_ADMIN
from kvclass.changes.base import Actor, Options
from kvclass.store.connection import Address
from kvclass.web.config import GatewayConfig
from kvclass.web.gateway import Gateway


class Writer:
    def __init__(self, url):
        self._loop, self._stack = asyncio.new_event_loop(), contextlib.AsyncExitStack()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self.run(self._start(url))

    async def _start(self, url):
        self.parts = Gateway(GatewayConfig(Address(url)))  # It serves nothing.
        await self._stack.enter_async_context(self.parts.running())

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def submit(self, change, who=LOCAL_ADMIN, **options):
        return self.run(self.parts.writer.submit(Actor(who), change, Options(**options)))

    def ask(self, question):
        """`question` is a coroutine function of the present graph."""

        async def asked():
            return await question((await self.parts.follower.current()).graph)

        return self.run(asked())

    def close(self):
        self.run(self._stack.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
