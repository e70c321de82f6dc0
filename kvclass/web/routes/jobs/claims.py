"""/work/claim: hands out jobs, and waits for some if there are none."""

import asyncio
import contextlib
import time

from aiohttp import web

from kvclass.access.scopes import fits
from kvclass.access.secrets import redacted, without_secrets
from kvclass.errors import Forbidden, KvclassError, did_you_mean
from kvclass.jobs.shapes import Job
from kvclass.web.access import policy
from kvclass.web.access.credentials import identify
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply, wants_yaml
from kvclass.web.openapi.schemas import COUNT, JOB_ENTRY, JOB_EVENT, NAME, SECONDS, SHA256, Schema
from kvclass.web.routes.jobs.bodies import Claim
from kvclass.web.routes.jobs.common import store_of
from kvclass.web.routing import Routes

_CLAIMED_JOB = Schema({
    "job_id": str, "lease": str, "lease_seconds": SECONDS, "secrets": bool, "queue": NAME,
    "manifest": SHA256, "host": NAME, "event": JOB_EVENT, "revision": COUNT, "before": JOB_ENTRY,
    "after": JOB_ENTRY, "attempt": COUNT, "dry_run": bool, "timeout": SECONDS,
}, name="ClaimedJob")  # fmt: skip

routes = Routes()

# How soon a waiting claim learns of a lifted freeze, a revoked token or a stopping gateway.
_TURN_SECONDS = 1.0

_giving_back: set[asyncio.Task[None]] = set()


@routes.read(
    "/work/claim",
    methods="POST",
    access=policy.worker,
    body=Claim,
    reply={"job": [_CLAIMED_JOB], "warning?": [str]},
    endless=True,
)
async def claim_jobs(call: Call) -> web.Response:
    """Take jobs to run, waiting for some.

    It waits for 60 s at most. `local` takes an admin, and adds the queues with remote: false.
    """
    wants_yaml(call)  # A bad format must be refused before jobs are taken, not after.
    claim = await call.struct(Claim)
    if claim.local and not call.who.is_admin:
        raise Forbidden("only an admin's worker may be local; it needs the scope admin")
    for name in claim.queues:
        if not fits(call.who.queues, name):
            raise Forbidden(
                f"the scopes of {call.who.name} do not cover the queue {name}; "
                f"it needs the scope worker:{name}"
            )
    deadline = time.monotonic() + claim.wait
    jobs: list[Job] = []
    while not call.gateway.stopping.is_set():
        wait = max(0, min(deadline - time.monotonic(), _TURN_SECONDS))
        jobs = await _turn(call, claim, wait)
        if jobs or time.monotonic() >= deadline:
            break
    if not jobs and claim.queues and (warnings := await _unknown_queues(call, claim)):
        return reply(call, {"job": jobs, "warning": warnings})
    return reply(call, {"job": jobs})


async def _unknown_queues(call: Call, claim: Claim) -> list[str]:
    """Not a refusal: a worker may be started before its queue is pushed."""
    queues = await store_of(call).queues()
    known = [queue["name"] for queue in queues if fits(call.who.queues, queue["name"])]
    return [
        f"there is no queue {name!r}{did_you_mean(name, known)}"
        for name in claim.queues
        if name not in known
    ]


async def _turn(call: Call, claim: Claim, wait: float) -> list[Job]:
    store, queues, may_claim = store_of(call), claim.queues, await _may_claim(call)
    if may_claim and not queues and "*" not in call.who.queues:
        queues = [it["name"] for it in await store.queues() if fits(call.who.queues, it["name"])]
        may_claim = bool(queues)
    if not may_claim:
        await asyncio.sleep(wait)
        return []
    taking = asyncio.create_task(
        store.claim(claim.worker, claim.jobs, wait, queues, bool(claim.local))
    )
    try:
        jobs = await asyncio.shield(taking)
        if not jobs or await _may_claim(call):
            return await _without_secrets(call, jobs)
    except BaseException:  # Also when the worker hangs up.
        task = asyncio.create_task(_give_back(call, claim, taking))
        _giving_back.add(task)
        task.add_done_callback(_giving_back.discard)
        raise
    await _give_back(call, claim, taking)
    return []


async def _may_claim(call: Call) -> bool:
    await call.current()
    identify(call.request, call.gateway)  # It may have been revoked during the wait.
    return call.gateway.keyring.freeze is None


async def _give_back(call: Call, claim: Claim, taking: asyncio.Task[list[Job]]) -> None:
    """Failing that, the leases run out, which costs each job an attempt."""
    with contextlib.suppress(KvclassError):
        if jobs := await taking:
            await store_of(call).report(claim.worker, release=jobs)


async def _without_secrets(call: Call, jobs: list[Job]) -> list[Job]:
    """A name may have been marked, or a queue have lost `secrets`, since a job was made."""
    replica = call.gateway.follower.replica
    if not (jobs and replica and (sensitive := replica.graph.sensitive)):
        return jobs
    trusted = {queue["name"] for queue in await store_of(call).queues() if queue["secrets"]}
    for job in jobs:
        if job["queue"] not in trusted:
            for side in ("before", "after"):
                if entry := job[side]:
                    job[side] = redacted(sensitive, without_secrets(sensitive, entry)[0])
    return jobs
