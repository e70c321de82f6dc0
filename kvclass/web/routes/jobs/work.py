"""/work/report and /work/state: for the holder of a lease."""

from aiohttp import web

from kvclass.errors import Malformed, NotFound
from kvclass.jobs import limits
from kvclass.model import names
from kvclass.web.access import policy
from kvclass.web.access.credentials import identify
from kvclass.web.body_limits import INLINE_BYTES
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply, wants_yaml
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, FILE, NAME
from kvclass.web.routes.jobs.bodies import WorkReport, read_reports
from kvclass.web.routes.jobs.common import BYTES, job_id_of, store_of
from kvclass.web.routes.jobs.outputs import has_outputs, with_outputs_written
from kvclass.web.routing import Routes

_LEASE_ID = Param("lease", "From the claim", NAME, required=True)
_STATE_HANDLER = Param("handler", "The handler's path", NAME, required=True)

routes = Routes(Param("job", "", NAME, example="1"))

_STATE = "/work/state/{job}"


@routes.read(
    "/work/report", methods="POST", access=policy.worker, body=WorkReport, reply={"lost": [str]}
)
async def report(call: Call) -> web.Response:
    """Report on jobs, and extend or give back leases.

    A report is safe to send twice, and a release costs no attempt. `lost` lists the jobs whose
    lease is not held. Outputs are written before the report is stored, so a crash between the two
    can only repeat the job. They are not written for a dry run, or for a host that is gone or
    unclassified.
    """
    data, store = await _body(call, limits.REPORT_BYTES), store_of(call)
    if len(data) <= INLINE_BYTES:
        sent = read_reports(data)
    else:
        sent = await call.gateway.bodies.parse(len(data), lambda: read_reports(data))
    plain = [each for each in sent.reports if not has_outputs(each)]
    writing = [each for each in sent.reports if has_outputs(each)]
    # Extended, so that no lease runs out between a job's write and its report.
    lost = await store.report(sent.worker, plain, [*sent.extend, *writing], sent.release)
    if writing:
        # Outputs go first. If the gateway dies here, the report or the job comes again.
        settled = [
            await with_outputs_written(call.gateway, each, call.max_affected) for each in writing
        ]
        # A report that is sent twice has no lease to extend, and still is not lost.
        reported = {each["job_id"] for each in writing}
        lost = [job_id for job_id in lost if job_id not in reported]
        lost += await store.report(sent.worker, settled)
    return reply(call, {"lost": lost})


@routes.read(
    _STATE,
    _LEASE_ID,
    _STATE_HANDLER,
    access=policy.worker,
    media={"application/octet-stream": FILE},
)
async def read_state(call: Call) -> web.Response:
    """Read a handler's state for the job's host.

    It is a 404 if there is none, and a 409 unless the lease is held.
    """
    data = await store_of(call).state(*_place(call))
    if data is None:
        raise NotFound("this handler has no state for the job's host")
    return web.Response(body=data, headers={**BYTES, "Cache-Control": "no-store"})


@routes.read(
    _STATE,
    _LEASE_ID,
    _STATE_HANDLER,
    methods="PUT",
    access=policy.worker,
    reply={"bytes": COUNT},
    upload=True,
)
async def put_state(call: Call) -> web.Response:
    """Store a handler's state for the job's host."""
    data = await _body(call, limits.STATE_BYTES)
    await store_of(call).put_state(*_place(call), data)
    return reply(call, {"bytes": len(data)})


@routes.read(
    _STATE,
    _LEASE_ID,
    _STATE_HANDLER,
    methods="DELETE",
    access=policy.worker,
    reply={"bytes": COUNT},
)
async def delete_state(call: Call) -> web.Response:
    """Remove a handler's state for the job's host."""
    wants_yaml(call)
    await store_of(call).delete_state(*_place(call))
    return reply(call, {"bytes": 0})


async def _body(call: Call, max_bytes: int) -> bytes:
    wants_yaml(call)  # A bad format must be refused before the write, not after.
    data = await call.raw_body(max_bytes)
    await call.current()
    identify(call.request, call.gateway)  # It may have been revoked while the body came.
    return data


def _place(call: Call) -> tuple[str, str, str]:
    lease, handler = call.text("lease"), call.text("handler")
    if lease is None or handler is None:
        raise Malformed("state needs the parameters lease and handler")
    return job_id_of(call), names.plain_name(lease, "lease"), names.plain_name(handler, "handler")
