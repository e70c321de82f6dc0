"""The parts that all requests of one process share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypeVar, cast

from kvclass.analysis.host_overrides import Exceptions
from kvclass.changes.writer import Writer
from kvclass.errors import Unavailable
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.keyring import Keyring
from kvclass.fleet.lookups import Lookups
from kvclass.fleet.matcher import Matcher
from kvclass.history.summary import Abridged
from kvclass.search.index import Index
from kvclass.store.puppet_use import PuppetUse
from kvclass.store.saved_reports import saved_reports
from kvclass.store.store import Store
from kvclass.store.tokens import Tokens
from kvclass.store.writability import Writability
from kvclass.watch.hub import Hub
from kvclass.web.access.certificates import Certificates
from kvclass.web.config import GatewayConfig
from kvclass.web.extension import Extension
from kvclass.web.http.body_limits import Bodies
from kvclass.web.http.counters import Counters

T = TypeVar("T")

WRITES_FAIL = "writes-fail"
STORE_STATES = (*(state.name.lower() for state in State), WRITES_FAIL)


class Gateway:
    def __init__(self, config: GatewayConfig, extensions: tuple[Extension, ...] = ()) -> None:
        self.config = config
        self.extensions = extensions
        self.stopping = asyncio.Event()  # Tells requests that wait to answer now.
        self.certificates = Certificates(config.tls) if config.tls else None
        self.bodies = Bodies()
        self.counters = Counters(config.counter_row)
        self.store = Store(config.address)
        self.writability = Writability(self.store.link)
        self.saved_reports = saved_reports(self.store)
        self.abridged = Abridged(self.store)
        self.puppet_use = PuppetUse(self.store)
        self.exceptions = Exceptions()
        self.keyring = Keyring(Tokens(self.store), config.closed)
        self.follower = Follower(self.store, self.keyring)
        self.rules = Matcher(self.follower)
        self.lookups = Lookups(self.follower, self.rules, config.cache_bytes)
        self.index = Index(self.follower)
        self.writer = Writer(self.follower, self.rules, self.index)
        self.watches = Hub(self.follower, self.rules)
        self._services: dict[type, object] = {}

    def store_state(self) -> str:
        """One of STORE_STATES."""
        state = self.follower.state
        is_hindered = state is State.CURRENT and self.writability.hindrance
        return WRITES_FAIL if is_hindered else state.name.lower()

    def service(self, kind: type[T]) -> T:
        """What an extension's `running` yielded."""
        return cast(T, self._services[kind])

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self.store), self.follower.running(), self.rules.running():
            # A worker may be replaced during an outage; the store then keeps the limits it has.
            with contextlib.suppress(Unavailable):
                await self.store.limit_history(
                    self.config.history_revisions, self.config.history_bytes
                )
            async with contextlib.AsyncExitStack() as started:
                await started.enter_async_context(self.writability.running())
                for extension in self.extensions:
                    service = await started.enter_async_context(extension.running(self))
                    self._services[type(service)] = service
                yield
