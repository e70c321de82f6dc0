"""What the routes share."""

from aiohttp import web

from kvclass.jobs.store import JobStore
from kvclass.model import HOST, Document
from kvclass.names import plain_name
from kvclass.store.records import Outcome
from kvclass.web.access.credentials import identify
from kvclass.web.call import Call
from kvclass.web.writes import note_of, written

BYTES = {"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff"}


def store_of(call: Call) -> JobStore:
    return call.gateway.service(JobStore)


def job_id_of(call: Call) -> str:
    return plain_name(call.request.match_info["job"], "a job's id")


async def begin_write(call: Call) -> Outcome:
    """Call it after reading the body. Queues and jobs are no declarations, so make no revision."""
    note_of(call)
    replica = await call.current()
    identify(call.request, call.gateway)  # It may have been revoked while the body came.
    shown: Document = {}
    if call.dry_run:
        hosts = len(replica.graph.of_kind(HOST))
        shown = {"dry_run": True, "affected": 0, "unaffected": hosts, "difference": []}
    return Outcome(replica.position, True, {"shown": shown})


def end_write(call: Call, outcome: Outcome, changed: bool = True, **shown: object) -> web.Response:
    outcome.details["shown"] |= shown
    return written(call, outcome._replace(changed=changed))
