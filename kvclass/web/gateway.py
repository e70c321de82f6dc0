"""The parts that all requests of one process share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from kvclass.analysis.host_overrides import HostOverrides
from kvclass.changes.writer import Writer
from kvclass.errors import Unavailable
from kvclass.fleet.follower import Follower, State
from kvclass.fleet.keyring import Keyring
from kvclass.fleet.lookups import Lookups
from kvclass.fleet.matcher import Matcher
from kvclass.fleet.token_use import TokenUse
from kvclass.history.class_counts import ClassCounts
from kvclass.history.summary import HistorySummary
from kvclass.inheritance.rendered import Rendered
from kvclass.jobs.store import JobStore
from kvclass.pending.stages.watching import Watch
from kvclass.runs.recorder import Recorder
from kvclass.search.index import Index
from kvclass.store.audit import Audit
from kvclass.store.changes import ChangeStore
from kvclass.store.puppet_use import PuppetUse
from kvclass.store.saved_reports import saved_reports
from kvclass.store.sessions import Sessions
from kvclass.store.store import Store
from kvclass.store.tokens import Tokens
from kvclass.store.writability import Writability
from kvclass.watch.hub import Hub
from kvclass.web.access_log import AccessLog
from kvclass.web.body_limits import Bodies
from kvclass.web.certificates import Certificates
from kvclass.web.config import GatewayConfig
from kvclass.web.counters import Counters

if TYPE_CHECKING:
    from prometheus_client import Metric

MetricSource = Callable[["Gateway"], Awaitable[Sequence["Metric"]]]

WRITES_FAIL = "writes-fail"
STORE_STATES = (*(state.name.lower() for state in State), WRITES_FAIL)


class Gateway:
    def __init__(self, config: GatewayConfig, metrics: Sequence[MetricSource] = ()) -> None:
        self.config = config
        self.metrics = metrics
        self.stopping = asyncio.Event()  # Tells requests that wait to answer now.
        self.certificates = Certificates(config.tls) if config.tls else None
        self.bodies = Bodies()
        self.counters = Counters(config.counter_row)
        self.store = Store(config.address)
        self.writability = Writability(self.store.link)
        self.audit = Audit(self.store)
        self.changes = ChangeStore(self.store)
        self.saved_reports = saved_reports(self.store)
        self.puppet_use = PuppetUse(self.store)
        self.host_overrides = HostOverrides()
        self.rendered = Rendered()
        self.keyring = Keyring(Tokens(self.store), Sessions(self.store), config.closed)
        self.token_use = TokenUse(self.keyring.stored)
        self.access_log = (
            AccessLog(config.access_log, config.log_format) if config.access_log else None
        )
        self.follower = Follower(self.store, self.keyring)
        self.history_summary = HistorySummary(self.follower)
        self.class_counts = ClassCounts(self.store)
        self.runs = Recorder(self.follower)
        self.rules = Matcher(self.follower)
        self.lookups = Lookups(self.follower, self.rules, config.cache_bytes)
        self.watch = Watch(self.follower)
        self.index = Index(self.follower, self.runs)
        self.writer = Writer(self.follower, self.rules, self.index, self._stored_queries)
        self.watches = Hub(self.follower, self.rules, self.runs.past)
        self.jobs = JobStore(self.store)

    async def _stored_queries(self) -> dict[str, str]:
        queues, reports = await self.jobs.queues(), await self.saved_reports.all()
        found = {f"the queue {queue['name']}": queue["when"] for queue in queues}
        return found | {f"the saved report {name}": report.q for name, report in reports.items()}

    def store_state(self) -> str:
        """One of STORE_STATES."""
        state = self.follower.state
        is_hindered = state is State.CURRENT and self.writability.hindrance
        return WRITES_FAIL if is_hindered else state.name.lower()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self.store), self.follower.running(), self.rules.running():
            # A worker may be replaced during an outage; the store then keeps the limits it has.
            with contextlib.suppress(Unavailable):
                await self.store.limit_history(
                    self.config.history_revisions, self.config.history_bytes
                )
            logging = self.access_log.running() if self.access_log else contextlib.nullcontext()
            async with (
                logging,
                self.token_use.running(),
                self.writability.running(),
                self.runs.lookups.running(),
            ):
                yield
