"""/job: what ran, and what is to run."""

from typing import get_args

from aiohttp import web

from kvclass.access.secrets import hidden_from, redacted
from kvclass.errors import Conflict
from kvclass.jobs import limits
from kvclass.jobs.settings import check_queue_name
from kvclass.jobs.shapes import Status
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.web.access import policy
from kvclass.web.access.auditing import audited
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    COUNT,
    HANDLER_REPORT,
    JOB_ENTRY,
    JOB_EVENT,
    NAME,
    OPTIONAL_TEXT,
    Schema,
    all_of,
)
from kvclass.web.routes.jobs.common import job_id_of, store_of
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written

_JOB_STATUS = Schema(name="JobStatus", enum=["WAITING", "RUNNING", "PASSED", "FAILED"])
_JOB_SUMMARY = Schema({
    "job_id": str, "queue": NAME, "host": NAME, "event": JOB_EVENT, "revision": COUNT,
    "status": _JOB_STATUS, "attempt": COUNT, "dry_run": bool, "worker": OPTIONAL_TEXT,
    "created": str, "started": OPTIONAL_TEXT, "finished": OPTIONAL_TEXT, "message": str,
    "secrets": bool,
    "withheld?": Schema(description="Only admins see what this job was given and said", const=True),
}, name="JobSummary")  # fmt: skip

routes = Routes(Param("job", "", NAME, example="1"))

_STATUSES = [status.lower() for status in get_args(Status)]
_DEFAULT_PAGE = 100


@routes.read(
    "/job",
    Param("queue", "Only this queue's jobs", NAME),
    Param("host", "Only this host's jobs", NAME),
    Param("status", "Only jobs with this status", _JOB_STATUS),
    params.LIMIT,
    Param("before", "From the Link to the next page"),
    access=policy.read,
    reply=[_JOB_SUMMARY],
)
async def list_jobs(call: Call) -> web.Response:
    """List jobs, newest first."""
    queue, host = call.text("queue"), call.text("host")
    jobs, following = await store_of(call).jobs(
        None if queue is None else check_queue_name(queue),
        None if host is None else names.node_id(host),
        call.choice("status", _STATUSES, "").upper() or None,
        min(call.number("limit", least=1) or _DEFAULT_PAGE, limits.JOBS_PER_PAGE),
        call.text("before"),
    )
    headers = {}
    if following is not None:
        url = call.request.rel_url.update_query(before=following)
        headers["Link"] = f'<{call.origin}{url}>; rel="next"'
    return reply(call, [_summary_for(call, job) for job in jobs], headers=headers)


@routes.read(
    "/job/{job}",
    access=policy.read,
    reply=all_of(
        _JOB_SUMMARY,
        {"before": JOB_ENTRY, "after": JOB_ENTRY, "handler": [HANDLER_REPORT], "outputs": dict},
    ),
)
async def read_job(call: Call) -> web.Response:
    """Read a job with its entries and what each handler did."""
    hidden = hidden_from(call.who, (await call.current()).graph)
    job = _summary_for(call, await store_of(call).job(job_id_of(call)))
    if job.get("withheld"):
        handlers = [row | {"message": "", "output": ""} for row in job["handler"]]
        job |= {"before": None, "after": None, "handler": handlers, "outputs": {}}
    else:  # A name may have been marked since the job was made.
        job |= {side: job[side] and redacted(hidden, job[side]) for side in ("before", "after")}
        job["outputs"] = redacted(hidden, {"attribute": job["outputs"] or {}})["attribute"]
    return reply(call, job)


@routes.write("POST", "/job/{job}/retry")
async def retry_job(call: Call) -> web.Response:
    """Run a FAILED job again."""
    result, store, job_id = await without_revision(call), store_of(call), job_id_of(call)
    if not call.dry_run:
        await store.retry(job_id)
        await audited(call, "job.retry", str(job_id))
    elif (status := (await store.job(job_id))["status"]) != "FAILED":
        raise Conflict(f"only a FAILED job can be retried, and job {job_id} is {status}")
    return written(call, result)


@routes.write("DELETE", "/job/{job}")
async def delete_job(call: Call) -> web.Response:
    """Remove a job."""
    result, store, job_id = await without_revision(call), store_of(call), job_id_of(call)
    if not call.dry_run:
        await store.delete_job(job_id)
        await audited(call, "job.delete", str(job_id))
    elif (await store.job(job_id))["status"] == "RUNNING":
        raise Conflict(f"job {job_id} is running")
    return written(call, result)


def _summary_for(call: Call, job: Document) -> Document:
    """A handler that was given secrets may have printed them anywhere."""
    if job["secrets"] and not call.who.is_admin:
        return job | {"message": "", "withheld": True}
    return job
