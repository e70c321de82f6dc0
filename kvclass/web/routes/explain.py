"""/node/ID/explain, and the parts of it that a host may read of itself."""

import asyncio

from aiohttp import web

from kvclass.access.secrets import redacted_explanation
from kvclass.analysis.explain import explain
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.inheritance.cancels import cancelled_above
from kvclass.model import names
from kvclass.pending import temporary_notes
from kvclass.query.evaluate import Lookup
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.past import graph_asked, hidden_now
from kvclass.web.http.replies import reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    COUNT,
    NAME,
    NODE_KIND,
    TEMPORARY,
    TEMPORARY_EDIT,
    VALUE,
    Schema,
    any_of,
    enum,
)
from kvclass.web.routing import Routes

_DECLARATION = Schema({
    "node_id": NAME, "action": enum("give", "cancel", "set", "unset"), "value?": VALUE,
    "path?": [NAME], "staged?": str, "temporary?": TEMPORARY, "by?": NAME, "at?": NAME,
    "through?": NAME, "undone?": bool,
}, name="Declaration")  # fmt: skip
_EXPLAINED_RULE = Schema({
    "node_id": NAME, "state": enum("matched", "skipped", "unmatched"), "match": any_of(str, None),
    "held?": bool, "undecided?": bool, "condition?": [{"text": str, "held": bool,
    "undecided?": bool, "value": [VALUE], "values": COUNT}],
}, name="ExplainedRule")  # fmt: skip
_EXPLAINED = Schema({
    "name": str, "parameter?": NAME, "state": enum("member", "cancelled", "set", "unset", "absent",
    "inactive"), "value?": VALUE, "winner": any_of(_DECLARATION, None), "overrode": [_DECLARATION],
    "merge?": str, "merged?": [_DECLARATION], "elsewhere?": {"groups": COUNT, "hosts": COUNT,
    "group": [NAME]}, "unmatched?": {"rule": [_EXPLAINED_RULE], "rules": COUNT},
    "changed?": {"revision": COUNT, "time": str, "actor": str, "comment": str},
}, name="Explained")  # fmt: skip

routes = Routes()


@routes.read(
    "/node/{node}/explain",
    params.CLASS,
    Param("key", "A class, an attribute, CLASS::PARAMETER or environment", NAME),
    params.AT,
    Param("blame", "Says who last changed each winning declaration; true by default", bool),
    access=policy.read,
    reply={
        "node_id": NAME,
        "class": [_EXPLAINED],
        "attribute": [_EXPLAINED],
        "class_parameter": [_EXPLAINED],
        "environment?": _EXPLAINED,
        "staged?": [{"change_id": str, "node": [NAME]}],
        "temporary?": [TEMPORARY_EDIT],
        "rule": [_EXPLAINED_RULE],
        "warning?": [str],
        "ancestry": [
            {
                "node_id": NAME,
                "kind": NODE_KIND,
                "parent": [{"node_id": NAME, "link": enum("declared", "default", "matched")}],
            }
        ],
    },
)
async def explain_node(call: Call) -> web.Response:
    """Where a node's classes and values come from.

    A winner's path leads from the node upward. Each declaration in overrode lost to `by` while `at`
    was resolved, in the layer of `through`; `undone` marks a diamond, except inside a deep merge.
    `merged` has the other contributions, strongest first. A parameter is inactive while the node is
    not in its class. A rule is skipped if its group is an ancestor of a matched one, and `held`
    says whether it holds for the stored facts. For what the node lacks, `elsewhere` and `unmatched`
    name up to 20 groups that would give it. `changed` is missing for a write older than history and
    for a staged edit. While the gateway is still reading history, a warning takes its place.
    """
    node_id, class_name, key = call.node_id, call.text("class"), call.text("key")
    if class_name is not None:
        class_name = names.class_name(class_name)
    if key is not None:
        key = names.plain_name(key, "the key")
    # On a thread, and so on a copy: a wide ancestry must not hold up lookups.
    graph = (await graph_asked(call)).copy()
    node, is_past = graph.require(node_id), call.text("at") is not None
    revision = call.revision or 0
    # Facts have no history, and today's would not explain an earlier match.
    facts = await _facts(call, node_id) if graph.rule_groups and not is_past else None
    explanation = await asyncio.to_thread(explain, graph, node, class_name, key, facts)
    if call.text("blame") is None or call.flag("blame"):
        blame = call.gateway.index.past_blame if is_past else call.gateway.index.blame
        if not await blame.annotate(explanation, revision, rewind=is_past):
            explanation["warning"] = ["history is still being read; ask again for who changed what"]
    if not is_past:
        await temporary_notes.add_to_explanation(call.gateway.changes, explanation)
    return reply(call, redacted_explanation(hidden_now(call), explanation))


@routes.read("/node/{node}/cancelled", access=policy.read_own, reply=[str])
async def read_cancelled(call: Call) -> web.Response:
    """The classes that a node's parents cancel."""
    graph = (await call.current()).graph
    return reply(call, sorted(cancelled_above(graph, graph.require(call.node_id))))


@routes.read("/node/{node}/temporary", access=policy.read_own, reply=[TEMPORARY_EDIT])
async def read_temporary(call: Call) -> web.Response:
    """A node's own temporary edits: who made each, why, and until when."""
    name = (await call.current()).graph.require(call.node_id).node_id
    notes = await temporary_notes.notes_on(call.gateway.changes, [name])
    return reply(call, temporary_notes.listed(notes))


async def _facts(call: Call, name: str) -> Lookup:
    stored = await call.gateway.store.facts.read(name)
    if stored is None:
        return subject(name, {}, {})
    return subject(name, Packed(stored.blob) if stored.blob else {}, stored.trusted)
