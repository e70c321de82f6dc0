"""/node/ID/run, Puppet's own reports, and how far a revision has reached its hosts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
from aiohttp import web

from kvclass.access.scopes import NOBODY
from kvclass.errors import Forbidden, Invalid
from kvclass.facts.subprocesses import in_subprocess
from kvclass.history.past import newest_first, one_revision
from kvclass.model import limits
from kvclass.model.nodes import Document
from kvclass.model.runs import STATUSES, Run
from kvclass.model.times import time_text
from kvclass.model.values import Json
from kvclass.query.states import RUN_STATES
from kvclass.runs.reports import RunReport, read_puppet_report
from kvclass.runs.uptake import changed_hosts, renamed_since, uptake
from kvclass.web.access import policy
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, Schema, any_of, enum
from kvclass.web.routes.history import revision_number
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes

if TYPE_CHECKING:
    from prometheus_client import Metric

routes = Routes(Param("revision", "", COUNT, example=1))

_RUN = Schema(
    {
        "time": str,
        "status": enum(*STATUSES),
        "revision": any_of(COUNT, None),
        "noop": bool,
        "stale": bool,
        "duration": any_of(float, None),
        "failed_class": [NAME],
        "message?": str,
        "warning?": [str],
    },
    name="Run",
)


@routes.read("/node/{node}/run", access=policy.read_own, reply=[_RUN])
async def read_runs(call: Call) -> web.Response:
    """A host's last runs, newest first."""
    (await call.current()).graph.require(call.node_id)
    runs = await call.gateway.runs.store.of(call.node_id)
    return reply(call, [_document(call, run) for run in runs])


@routes.read(
    "/node/{node}/run",
    methods="POST",
    access=policy.enc | policy.own_host,
    body=RunReport,
    reply=_RUN,
    status=201,
)
async def post_run(call: Call) -> web.Response:
    """Report a run. It makes no revision."""
    report = await call.body(_read_report, text_keys=("message", "failed_class", "store"))
    return _added(call, *await call.gateway.runs.add(await call.current(), call.node_id, report))


@routes.read(
    "/puppet/report",
    methods="POST",
    access=policy.enc | policy.any_host,
    upload=True,
    reply=_RUN,
    status=201,
)
async def post_puppet_report(call: Call) -> web.Response:
    """Report a run in the YAML of Puppet's `reports = http`."""
    data = await call.raw_body(limits.RUN_REPORT_BYTES)
    report = await in_subprocess(len(data), read_puppet_report, data)
    replica = await call.current()
    if not policy.sends_facts(call, report.host):
        raise Forbidden(f"a run of {report.host} needs the scope enc or host:{report.host}")
    return _added(call, *await call.gateway.runs.add_puppets(replica, report))


@routes.read(
    "/history/{revision}/runs",
    access=policy.read,
    reply={"hosts": COUNT, "reporting": COUNT, "applied": COUNT, "failing": COUNT},
)
async def read_uptake(call: Call) -> web.Response:
    """How many of the hosts that a revision changed have applied it, and how many fail since.

    A later revision counts as applied too. This reaches back 20,000 revisions.
    """
    store, newest = call.gateway.store, (await call.current()).position
    number = revision_number(call)
    revision = await one_revision(store, number, newest.revision)
    changed = await changed_hosts(call.gateway.runs.past, revision)
    changed = await renamed_since(changed, newest_first(store, newest, number))
    async with index_snapshot(call) as (snapshot, _):
        return reply(call, uptake(revision, changed, await snapshot.last_runs()))


async def run_metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import GaugeMetricFamily as Gauge

    hosts = Gauge("kvclass_run_hosts", "Hosts by what their runs show.", labels=["state"])
    async with gateway.index.snapshot(NOBODY) as (snapshot, _):
        hosts.add_metric(["reporting"], len(await snapshot.last_runs()))
        for state in RUN_STATES:
            hosts.add_metric([state], len(await snapshot.run_state(state)))
    return [hosts]


def _read_report(document: Json) -> RunReport:
    try:
        return msgspec.convert(document, RunReport)
    except msgspec.ValidationError as error:
        hint = f"; status is one of {', '.join(STATUSES)}" * ("status" in str(error))
        raise Invalid(f"this is not a run: {error!s:.300}{hint}") from None


def _added(call: Call, run: Run, warnings: Iterable[str]) -> web.Response:
    return reply(call, {**_document(call, run), "warning": [*call.warnings, *warnings]}, 201)


def _document(call: Call, run: Run) -> Document:
    document = {"time": time_text(run.received), **run._asdict()}
    document["failed_class"] = list(run.failed_class)
    del document["received"]
    if not (run.message and call.who.is_admin):  # A message can hold any secret.
        del document["message"]
    return document
