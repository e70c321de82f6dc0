"""/queue: definitions, runs by hand, and pausing."""

from operator import itemgetter
from typing import Annotated

from aiohttp import web
from msgspec import UNSET, UnsetType

from kvclass.changes.by_query import refuse_doubts
from kvclass.errors import Invalid, NotFound, TooManyAffected, UnknownNodes, some
from kvclass.formats.structs import Body, Name, told
from kvclass.inheritance.graph import Graph
from kvclass.jobs import limits
from kvclass.jobs.settings import EVENTS, QueueSettings, check_queue_name
from kvclass.jobs.shapes import Event
from kvclass.model import names
from kvclass.model.nodes import HOST, Document
from kvclass.query.parser import parse, parse_stored
from kvclass.query.tree import And, Not, Query, signed_terms, terms
from kvclass.search.doubts import doubts
from kvclass.search.snapshot import IndexSnapshot
from kvclass.web.access import policy
from kvclass.web.access.auditing import audited
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    COUNT,
    NAME,
    SECONDS,
    SHA256,
    WRITTEN,
    Schema,
    all_of,
    any_of,
    enum,
)
from kvclass.web.routes.jobs.common import store_of
from kvclass.web.routes.jobs.files import checked_sha256
from kvclass.web.routing import Routes
from kvclass.web.writes import options_of, without_revision, written

_QUEUE = Schema({
    "name": NAME, "when": str, "on": [enum(*EVENTS)], "remote": bool, "retries": COUNT,
    "timeout": SECONDS, "limit": COUNT, "secrets": bool, "description": str, "manifest": SHA256,
    "handler": [str], "paused": any_of(None, {"reason": str, "since": str}),
    "count": {"WAITING": COUNT, "RUNNING": COUNT, "PASSED": COUNT, "FAILED": COUNT},
}, name="Queue")  # fmt: skip

routes = Routes(Param("queue", "", NAME, example="dns"))


class NewQueue(QueueSettings, kw_only=True):
    manifest: Annotated[str, told("the SHA-256 of its manifest", extra_json_schema=SHA256.keywords)]


class QueueRun(Body):
    what = "a run"
    host: list[Name] | UnsetType = UNSET
    q: str | UnsetType = UNSET
    check: bool | None = None
    event: Event | None = None

    def __post_init__(self) -> None:
        if self.host is not UNSET and self.q is not UNSET:
            raise Invalid("a run takes host or q, not both")
        # A script's empty variable must not mean the whole fleet.
        if self.host == [] or (self.q is not UNSET and not any(terms(parse(self.q)))):
            raise Invalid("host or q is empty; leave it out to mean every host that matches when")
        if self.host:
            self.host = list(dict.fromkeys(map(names.node_id, self.host)))


@routes.read("/queue", *params.PAGING, access=policy.read, reply=[_QUEUE])
async def list_queues(call: Call) -> web.Response:
    """List queues."""
    shown, headers = page(call, await store_of(call).queues(), itemgetter("name"))
    return reply(call, shown, headers=headers)


@routes.read("/queue/{queue}", access=policy.read, reply=_QUEUE)
async def read_queue(call: Call) -> web.Response:
    """Read a queue and count its jobs."""
    return reply(call, await store_of(call).queue(_name(call)))


@routes.write("PUT", "/queue/{queue}", body=NewQueue, status=201)
async def put_queue(call: Call) -> web.Response:
    """Create or replace a queue whose files are stored.

    First PUT each file to /handler/SHA256, and so its manifest, {handler: [path], file: [{path,
    sha256, executable}]}. A 422 lists the files that are not yet stored in `missing`. A dry run
    checks only the settings.
    """
    name, store = _name(call), store_of(call)
    given = await call.struct(NewQueue)
    settings, manifest = given.settings(), checked_sha256(given.manifest)
    result = await without_revision(call)
    try:
        old = await store.queue(name)
        changed = any(old[key] != new for key, new in {**settings, "manifest": manifest}.items())
    except NotFound:
        changed = True
    async with call.gateway.index.snapshot(call.who) as (snapshot, _):
        found = await doubts(snapshot, parse(settings["when"]))
    call.warnings += (f"when: {doubt}" for doubt in found)
    created = not call.dry_run and await store.put_queue(name, settings, manifest)
    if changed:
        told = {key: settings[key] for key in ("when", "remote", "secrets")}
        await audited(call, "queue.set", name, manifest=manifest, **told)
    return written(call, result, changed=changed, created=created)


@routes.write("DELETE", "/queue/{queue}", params.FORCE)
async def delete_queue(call: Call) -> web.Response:
    """Remove a queue with its jobs; one that keeps states needs force."""
    result, store = await without_revision(call), store_of(call)
    await store.delete_queue(_name(call), call.flag("force"), call.dry_run)
    await audited(call, "queue.delete", _name(call))
    return written(call, result)


@routes.write(
    "POST",
    "/queue/{queue}/run",
    optional_body=Schema(QueueRun, examples=[{"host": ["web1"], "check": True}]),
    reply=all_of(WRITTEN, {"job": [str]}),
)
async def run_queue(call: Call) -> web.Response:
    """Start jobs by hand; without host or q, for all hosts that match when.

    Here max_affected limits the number of jobs.
    """
    name, store = _name(call), store_of(call)
    run = await call.struct(QueueRun, limits.RUN_BYTES, optional=True)
    result = await without_revision(call)
    hosts, graph, revision = await _chosen_hosts(call, run, (await store.queue(name))["when"])
    _hold_to_max_affected(call, len(hosts))
    if not hosts:
        call.warnings.append("no host matches, so there is no job")
    if call.dry_run:
        counts: Document = {"affected": len(hosts), "unaffected": graph.hosts - len(hosts)}
        return written(call, result, changed=bool(hosts), job=[], **counts)
    jobs = await store.run(name, graph, revision, hosts, run.event or "manual", bool(run.check))
    if jobs:
        await audited(call, "queue.run", name, jobs=len(jobs), check=bool(run.check))
    return written(call, result, changed=bool(jobs), job=jobs)


@routes.write("POST", "/queue/{queue}/pause")
async def pause_queue(call: Call) -> web.Response:
    """Hold a queue's jobs."""
    name, store, result = _name(call), store_of(call), await without_revision(call)
    changed = not (await store.queue(name))["paused"]
    if changed and not call.dry_run:
        actor, comment = call.who.name, options_of(call).comment
        reason = f"paused by {actor}" if actor else "paused by hand"
        await store.pause(name, f"{reason}: {comment}" if comment else reason)
        await audited(call, "queue.pause", name)
    return written(call, result, changed=changed)


@routes.write(
    "POST",
    "/queue/{queue}/confirm",
    Param("discard", "Drops the held jobs", bool),
    reply=all_of(WRITTEN, {"jobs": COUNT}),
)
async def confirm_queue(call: Call) -> web.Response:
    """Let a paused queue go on.

    Here max_affected limits the number of jobs.
    """
    name, store, result = _name(call), store_of(call), await without_revision(call)
    discard, queue = call.flag("discard"), await store.queue(name)
    held = queue["count"]["WAITING"] if queue["paused"] else 0
    _hold_to_max_affected(call, held)
    if not call.dry_run:
        held = await store.confirm(name, discard)
    if queue["paused"]:
        await audited(call, "queue.confirm", name, jobs=held, discard=discard)
    return written(call, result, changed=bool(queue["paused"]), jobs=held)


def _name(call: Call) -> str:
    return check_queue_name(call.request.match_info["queue"])


def _hold_to_max_affected(call: Call, jobs: int) -> None:
    most = call.max_affected
    if most is not None and jobs > most:
        raise TooManyAffected(
            f"this is about {jobs:,} jobs, and max_affected is {most:,}",
            affected=jobs,
            difference=[],
        )


async def _chosen_hosts(call: Call, run: QueueRun, when: str) -> tuple[list[str], Graph, int]:
    """With a copy of the fleet that they were chosen from, and its revision."""
    if run.host:
        replica = await call.current()
        nodes = replica.graph.nodes
        if unknown := [n for n in run.host if n not in nodes or nodes[n].kind != HOST]:
            raise UnknownNodes(f"there is no host {some(unknown)}", unknown=unknown)
        return run.host, replica.graph.copy(), replica.position.revision
    query = parse_stored(when) if run.q is UNSET else parse(run.q)
    async with call.gateway.index.snapshot(call.who) as (snapshot, replica):
        graph, revision = replica.graph.copy(), replica.position.revision
        found = await snapshot.select(query, snapshot.tables.of_kind(HOST))
        if run.q is not UNSET:
            await refuse_doubts(snapshot, query)
        else:
            await _check_when(call, snapshot, query)
        return snapshot.tables.numbering.sorted_names(found), graph, revision


async def _check_when(call: Call, snapshot: IndexSnapshot, when: Query) -> None:
    """It may name what is yet to come, but under a negation that would mean every host."""
    negated = And(tuple(Not(term) for term, is_negated in signed_terms(when) if is_negated))
    if found := await doubts(snapshot, negated):
        raise Invalid(f"when is too doubtful for a run: {some(found, separator='; ')}")
    call.warnings += (f"when: {doubt}" for doubt in await doubts(snapshot, when))
