"""Stores runs, each tied to the classification that it used."""

import asyncio
import time

from kvclass.errors import Invalid, NotFound
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.model.nodes import HOST
from kvclass.model.runs import Run
from kvclass.runs.lookup_log import DELAY_SECONDS, LookupLog
from kvclass.runs.past import PastDigests
from kvclass.runs.reports import PuppetRun, RunReport
from kvclass.store.runs import RunStore, Used


class Recorder:
    """Its methods give the stored run, and warnings. `replica` must be current."""

    def __init__(self, follower: Follower) -> None:
        self.store = RunStore(follower.store)
        self.past = PastDigests(follower)
        self.lookups = LookupLog(follower, self.store, self.past)

    async def add(self, replica: Replica, host: str, report: RunReport) -> tuple[Run, list[str]]:
        _require_host(replica, host)
        run, used = report.run(), None
        if run.revision is None and not (run.failed or run.stale):
            raise Invalid(
                "a run that did not fail needs revision, the X-Kvclass-Revision of its lookup; "
                "if it used a cached answer, give stale: true"
            )
        if report.store not in (None, replica.head.store) and run.revision is not None:
            used = Used(0, None)
        elif run.is_good and run.revision is not None:
            await self.lookups.flush(host)
            is_reused = await self.past.is_reused(host, run.revision, run.duration)
            used = Used(run.revision, None if is_reused else await self.past.at(host, run.revision))
        return await self._store(host, run, used)

    async def add_puppets(self, replica: Replica, report: PuppetRun) -> tuple[Run, list[str]]:
        """It used the last answer that Puppet got for the host before it had its catalog."""
        host, run, applying_seconds = report
        _require_host(replica, host)
        compiled = time.time() - applying_seconds
        await self.lookups.flush(host)
        # Another gateway may have answered a moment ago, and not have stored that yet.
        await asyncio.sleep(max(0, 2 * DELAY_SECONDS - applying_seconds))
        lookups = await self.store.puppet_lookups(host)
        used = next((each.used for each in lookups if each.time <= compiled), None)
        if used is None or used.digest is None:
            return await self._store(host, run._replace(stale=True), None)
        return await self._store(host, run._replace(revision=used.revision), used)

    async def _store(self, host: str, run: Run, used: Used | None) -> tuple[Run, list[str]]:
        run, is_known = await self.store.add(host, run, used if run.is_good else None)
        if is_known or not run.is_good:
            return run, []
        return run, [
            f"this store cannot tell what {host} had at revision {run.revision}, "
            "so the host is neither applied nor behind until its next good run"
        ]


def _require_host(replica: Replica, name: str) -> None:
    node = replica.graph.nodes.get(name)
    if node is None:
        replica.graph.refuse_retired(name)
        raise NotFound(f"there is no node {name!r}; declare it or send its facts to keep its runs")
    if node.kind != HOST:
        raise NotFound(f"{name!r} is a group, and only hosts have runs")
