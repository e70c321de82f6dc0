"""/change and /policy: changes that wait or end, and which writes need approval."""

from typing import TYPE_CHECKING

import msgspec
from aiohttp import web

from kvclass.errors import Malformed, did_you_mean
from kvclass.model.changes import STATES
from kvclass.model.nodes import Document
from kvclass.pending import effect, showing, verbs
from kvclass.store.policy import Policy
from kvclass.store.rollouts import Tally
from kvclass.web.access import policy
from kvclass.web.access.auditing import audited
from kvclass.web.access.gate import Handler
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.http.replies import TOTAL, reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    CHANGE_STATE,
    COUNT,
    DIFFERENCE,
    OPTIONAL_TEXT,
    VALUE,
    WRITTEN,
    Schema,
    all_of,
    any_of,
    enum,
)
from kvclass.web.routing import Routes
from kvclass.web.writes import options_of, without_revision, written

if TYPE_CHECKING:
    from prometheus_client import Metric

routes = Routes(Param("change", "", str, example="chg-0123456789ab"))

_LISTED = 100
_ALL = 2**31
_EVENT = {
    "time": str, "event": str, "state": CHANGE_STATE, "actor?": str, "comment?": str,
    "cause?": str, "revision?": COUNT, "token_made_by?": str,
    "stage?": COUNT, "hosts?": COUNT,
}  # fmt: skip
_ROLLOUT = Schema({
    "stage": COUNT,
    "stages": [{"size": str, "began": OPTIONAL_TEXT, "reached": COUNT, "applied": COUNT,
    "failing": COUNT, "silent": COUNT, "failing_before": COUNT}],
    "spread": OPTIONAL_TEXT, "quorum": str, "soak": OPTIONAL_TEXT, "max_failed": str,
    "waits_for": OPTIONAL_TEXT, "failed_class": Schema(dict, additionalProperties=COUNT),
    "failure": [{"node_id": str, "status": enum("failed", "silent"), "failed_class": [str]}],
}, name="Rollout")  # fmt: skip
_CHANGE = Schema({
    "change_id": str, "state": CHANGE_STATE, "version": COUNT, "actor": str, "comment": str,
    "kind": str, "created": str, "start": OPTIONAL_TEXT, "until": OPTIONAL_TEXT,
    "lasts": any_of(float, None), "needs_approval": bool, "approved_by": OPTIONAL_TEXT,
    "approver_token_made_by": OPTIONAL_TEXT, "affected": COUNT, "unaffected": COUNT,
    "reached": COUNT, "difference": [DIFFERENCE], "more_differences?": COUNT,
    "cause": OPTIONAL_TEXT, "event": [_EVENT], "may": [enum(*verbs.VERBS)],
    "edit?": [{"before": VALUE, "after": VALUE}], "more_edits?": COUNT,
    "rollout": any_of(_ROLLOUT, None),
    "restated?": [{"subject": str, "declaration": str}],
}, name="Change")  # fmt: skip
_STATE = Param("state", "Only changes in these states, with commas between", example="proposed")
_IF_VERSION = Param("if_version", "Refuses it if the change is no longer at this version", COUNT)
_SUMMARIES = {
    "approve": "Approve someone else's change",
    "reject": "Reject a proposed change",
    "pause": "Hold a change",
    "resume": "Let a paused change go on",
    "promote": "Begin a change's next stage now",
    "abort": "Drop a change, and undo what it has done",
}

_provisions = policy.Rule("provision:GROUP", lambda call: call.who.provisions)
_writes = policy.any_node | policy.any_class | policy.any_host | policy.any_source | _provisions
_takes_part = policy.approve | _writes


@routes.read(
    "/change",
    _STATE,
    params.LIMIT,
    params.OFFSET,
    access=policy.read | _takes_part,
    reply=[_CHANGE],
)
async def list_changes(call: Call) -> web.Response:
    """List stored changes, those that last changed state first. Narrow scopes see their own."""
    who, changes = call.who, call.gateway.changes
    first, limit = call.number("offset") or 0, call.number("limit", least=1) or _LISTED
    sees_all = who.reads or who.approves
    ids, sizes = await changes.listed(_states(call), min(first + limit, _ALL) if sees_all else _ALL)
    if not sees_all:
        ids = [it.change_id for it in await changes.read(ids) if verbs.may_see(who, it)]
    total = sum(sizes.values()) if sees_all else len(ids)
    found = await changes.read(ids[first : first + limit], "effect")
    graph, headers = (await call.current()).graph, {TOTAL: str(total)}
    if first + limit < total:
        following = call.request.rel_url.update_query(offset=first + limit)
        headers["Link"] = f'<{call.origin}{following}>; rel="next"'
    return reply(
        call, [showing.document(who, graph, it, in_full=False) for it in found], 200, headers
    )


@routes.read("/change/{change}", access=policy.read | _takes_part, reply=_CHANGE)
async def read_change(call: Call) -> web.Response:
    """A stored change, with its effect and all that has happened to it.

    `edit` covers the first 200 nodes, and `may` lists the verbs that are open to the caller. A
    rollout's counts are about a second old at most, and it names the first 100 hosts that count
    against the change.
    """
    return reply(call, await _shown(call))


@routes.read(
    "/change/{change}/effect",
    Param("examples", "How many hosts to list for each difference; 3 unless given", COUNT),
    access=policy.read | _takes_part,
    reply={
        "affected": COUNT,
        "unaffected": COUNT,
        "difference": [DIFFERENCE],
        "more_differences?": COUNT,
    },
)
async def read_change_effect(call: Call) -> web.Response:
    """What a change that is not yet whole would do to the fleet as it is now."""
    change_id, examples = call.request.match_info["change"], call.number("examples")
    stored = await call.gateway.changes.require(change_id, "body")
    verbs.require_sight(call.who, stored)
    most = 3 if examples is None else examples
    return reply(call, await effect.present(call.gateway, call.who, stored, most))


def _acting(name: str) -> Handler:
    async def act(call: Call) -> web.Response:
        result, comment = await without_revision(call), options_of(call).comment
        change_id, version = call.request.match_info["change"], call.number("if_version")
        await verbs.act(
            call.gateway,
            call.who,
            change_id,
            name,
            comment,
            if_version=version,
            dry_run=call.dry_run,
        )
        shown = await _shown(call)
        result.position = (await call.current()).position
        return written(call, result, subject=shown)

    return act


for _name, _verb in verbs.VERBS.items():
    routes.write(
        "POST",
        f"/change/{{change}}/{_name}",
        _IF_VERSION,
        access=_takes_part if _verb.by_proposer else policy.approve,
        summary=_SUMMARIES[_name],
        reply=all_of(WRITTEN, _CHANGE),
    )(_acting(_name))


@routes.read("/policy", access=policy.read | policy.approve, reply=Policy)
async def read_policy(call: Call) -> web.Response:
    """Which writes need approval, or go in stages."""
    await call.current()
    return reply(call, msgspec.to_builtins(call.gateway.follower.policy.current or Policy()))


@routes.write("PUT", "/policy", body=Policy)
async def put_policy(call: Call) -> web.Response:
    """Replace the policy; an empty one asks for nothing."""
    given = await call.body(Policy.read, text_keys=("node",))
    result, follower = await without_revision(call), call.gateway.follower
    result.changed = given != (follower.policy.current or Policy())
    if result.changed and not call.dry_run:
        await follower.policy.put(given)
        await audited(call, "policy.set", **msgspec.to_builtins(given))
    nodes = (await call.current()).graph.nodes
    for name in given.approve.node if given.approve else ():
        if "*" not in name and name not in nodes:
            call.warnings.append(f"there is no node {name}{did_you_mean(name, nodes)}")
    if given.approve and not follower.keyring.closed:
        call.warnings.append("this gateway has no tokens, so nobody can approve a change yet")
    return written(call, result)


async def change_metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import GaugeMetricFamily as Gauge

    changes = Gauge("kvclass_changes", "Stored changes by state.", labels=["state"])
    for state, size in (await gateway.changes.listed(STATES, 0))[1].items():
        changes.add_metric([state], size)
    now, first, _ = await gateway.changes.due(0)
    late = Gauge(
        "kvclass_changes_late_seconds",
        "How long the oldest start or expiry has been due, outside a freeze.",
        value=max(0, now - (first or now)),
    )
    hosts = Gauge(
        "kvclass_rollout_hosts",
        "The hosts of each unfinished rollout.",
        labels=["change_id", "state"],
    )
    for stored in await gateway.changes.read([*(await gateway.follower.current()).graph.staged]):
        tallies = stored.record.progress.tallies if stored.record.progress else ()
        hosts.add_metric([stored.change_id, "affected"], stored.record.affected)
        for state in Tally.__struct_fields__:
            hosts.add_metric([stored.change_id, state], sum(getattr(it, state) for it in tallies))
    return [changes, late, hosts]


async def _shown(call: Call) -> Document:
    stored = await call.gateway.changes.require(call.request.match_info["change"], "effect")
    verbs.require_sight(call.who, stored)
    return showing.document(call.who, (await call.current()).graph, stored, in_full=True)


def _states(call: Call) -> list[str]:
    given = call.text("state")
    states = list(STATES if given is None else dict.fromkeys(given.lower().split(",")))
    for state in states:
        if state not in STATES:
            raise Malformed(f"state must be one of {', '.join(STATES)}, not {state!r:.60}")
    return states
