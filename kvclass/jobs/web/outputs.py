"""Writes a job's outputs back, as attributes of its host."""

from collections.abc import Mapping

from kvclass import documents, values
from kvclass.access.scopes import ADMIN, Principal
from kvclass.errors import Conflict, Forbidden, Invalid, TooLarge, some
from kvclass.inheritance.graph import Graph
from kvclass.jobs.shapes import Report
from kvclass.jobs.store import Leased
from kvclass.jobs.web.bodies import with_outputs_refused
from kvclass.jobs.web.common import store_of
from kvclass.model import HOST, Node
from kvclass.store import operations
from kvclass.store.records import Head
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.writes import commit_once, retrying


def has_outputs(report: Report) -> bool:
    return report["status"] == "PASSED" and bool(report.get("outputs"))


async def with_outputs_written(call: Call, report: Report) -> Report:
    """The report to store. An outage is no refusal: it is raised, and the worker sends again."""

    async def attempt() -> None:
        since = (await call.current()).head  # Before the lease, which a restore may take away.
        job = await store_of(call).leased(report["job_id"], report["lease"])
        if job and not job.dry_run:
            await _write(call, job, report["outputs"], since)

    try:
        await retrying(attempt)
    except (Conflict, Forbidden, Invalid, TooLarge) as error:
        return with_outputs_refused(report, error)
    return report


async def _write(call: Call, job: Leased, outputs: Mapping[str, Json], since: Head) -> None:
    # The lease is the permission, so no scope is asked for. The job's note is not an admin's,
    # so a freeze holds, also for an admin's worker.
    as_job = Call(call.request, call.gateway)
    as_job.who, as_job.max_affected = Principal(job.note.actor, (ADMIN,)), call.max_affected
    note = job.note._replace(
        comment=f"Outputs of job {job.job_id} in the queue {job.queue}", admin=False
    )
    replica = await as_job.current()
    if node := _edited(replica.graph, job, outputs):
        # The version keeps this from bringing back a host that is deleted meanwhile.
        versions = {job.host: replica.versions.get(job.host)}
        await commit_once(as_job, operations.batch([node]), versions, note, since=since)


def _edited(graph: Graph, job: Leased, outputs: Mapping[str, Json]) -> Node | None:
    """None if there is nothing to write."""
    node = graph.nodes.get(job.host)
    if node is None or node.kind != HOST:
        return None
    if node.unclassified and not graph.parents(node):
        return None  # Its lookup is a 404, which a write would turn into an empty classification.
    if not job.secrets and (secret := sorted(graph.sensitive & outputs.keys())):
        raise Forbidden(f"{some(secret)} is sensitive, so the queue needs secrets: true to set it")
    declared = node.document()
    attribute = declared["attribute"] | outputs
    for name, value in outputs.items():
        if value is None:
            del attribute[name]
    if values.same(attribute, declared["attribute"]):
        return None
    if children := sorted(graph.children(job.host)):
        raise Forbidden(f"they are for {job.host} alone, and {some(children)} would inherit them")
    unset = [name for name in node.unset if name not in attribute]
    return documents.read_node(declared | {"attribute": attribute, "unset": unset})
