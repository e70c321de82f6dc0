"""Writes a job's outputs back, as attributes of its host."""

from kvclass.access.scopes import ADMIN, Principal
from kvclass.changes.base import Actor, Options
from kvclass.changes.nodes import SetOutputs
from kvclass.errors import Conflict, Forbidden, Invalid, TooLarge
from kvclass.jobs.shapes import Report
from kvclass.web.gateway import Gateway
from kvclass.web.routes.jobs.bodies import with_outputs_refused


def has_outputs(report: Report) -> bool:
    return report["status"] == "PASSED" and bool(report.get("outputs"))


async def with_outputs_written(
    gateway: Gateway, report: Report, max_affected: int | None
) -> Report:
    """The report to store. An outage is no refusal: it is raised, and the worker sends again."""
    jobs, lease = gateway.jobs, (report["job_id"], report["lease"])
    job = await jobs.leased(*lease)
    if not job or job.dry_run:
        return report

    async def confirm() -> None:
        if not await jobs.leased(*lease):  # A restore may have taken it away.
            raise Conflict("the job's lease is lost")

    # The lease is the permission, so no scope is asked for.
    actor = Actor(Principal(job.note.actor, (ADMIN,)), confirm, obeys_freeze=True)
    comment = f"Outputs of job {job.job_id} in the queue {job.queue}"
    options = Options(comment, job.note.change_id, max_affected=max_affected)
    try:
        await gateway.writer.submit(
            actor, SetOutputs(job.host, dict(report["outputs"]), job.secrets), options
        )
    except (Conflict, Forbidden, Invalid, TooLarge) as error:
        return with_outputs_refused(report, error)
    return report
