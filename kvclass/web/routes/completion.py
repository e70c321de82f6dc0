"""/search/fields and /search/values: completion for someone who is typing a query."""

import heapq

from aiohttp import web

from kvclass.access.scopes import fits
from kvclass.errors import Forbidden, Malformed
from kvclass.fleet.turns import in_turns
from kvclass.model import limits
from kvclass.query.leaves import spelling
from kvclass.query.parser import parse
from kvclass.query.quoting import field_name, term_start
from kvclass.query.tree import EVERYTHING, PLAIN_FIELDS, Field
from kvclass.search import completion
from kvclass.search.doubts import doubts
from kvclass.search.pace import Pace
from kvclass.web.access import policy
from kvclass.web.access.policy import CLASS_SCOPE_FIELDS
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, VALUE, Schema, enum
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes

_PREFIX = Param("prefix", "What has been typed; case is ignored")
_SUGGESTION_LIMIT = Param("limit", "The most to suggest", Schema(int, minimum=1, default=20))

routes = Routes()

_USUAL_LIMIT = 20
_KINDS = ("built-in", "attribute", "fact", "trusted")


@routes.read(
    "/search/fields",
    _PREFIX,
    _SUGGESTION_LIMIT,
    access=policy.read | policy.any_class,
    reply={
        "field": [
            {"name": str, "kind": enum("built-in", "attribute", "fact", "trusted"), "term": str}
        ],
        "more": COUNT,
    },
)
async def complete_field(call: Call) -> web.Response:
    """Complete the name of a field.

    It offers built-in fields, attributes, and the fact paths of the 100 hosts that reported last.
    """
    prefix, limit = _prefix_and_limit(call)
    known = set(map(Field, PLAIN_FIELDS if call.who.reads else CLASS_SCOPE_FIELDS))
    if call.who.reads:
        async with index_snapshot(call) as (snapshot, _):
            known |= await completion.attribute_fields(snapshot)
        facts, pace = call.gateway.store.facts, Pace(limits.QUERY_SECONDS)
        known |= await completion.fact_fields(facts, prefix, pace)
    found = [field async for field in in_turns(known) if completion.begins(prefix, field)]
    rows = [
        {"name": field_name(field), "kind": _kind(field), "term": term_start(field)}
        for field in heapq.nsmallest(limit, found, key=_simplest_first)
    ]
    return reply(call, {"field": rows, "more": len(found) - len(rows)})


@routes.read(
    "/search/values",
    Param("field", "A field's name", example="rack", required=True),
    Param("q", "Counts only the nodes that match this query; needs the scope read"),
    _PREFIX,
    _SUGGESTION_LIMIT,
    params.KIND,
    access=policy.complete_value,
    reply={
        "value": [{"value": VALUE, "count": COUNT, "term": str}],
        "more": COUNT,
        "warning": [str],
    },
)
async def complete_value(call: Call) -> web.Response:
    """Complete a field's value, the commonest first.

    It suggests nothing from inside a value that is hidden from the caller.
    """
    (prefix, limit), kind = _prefix_and_limit(call), call.kind()
    if not (name := call.text("field")):
        raise Malformed("field takes the name of a field, as in field=site")
    field = Field.named(name)
    if (q := call.text("q")) and not call.who.reads:
        raise Forbidden("counting within a query needs the scope read")
    query = parse(q) if q else None
    async with index_snapshot(call) as (snapshot, _):
        nodes = snapshot.tables.of_kind(kind)
        if query is not None:
            nodes = await snapshot.select(query, nodes)
        counts = await completion.value_counts(snapshot, field, prefix, nodes)
        warnings = await doubts(snapshot, EVERYTHING, [field])
    if field.kind == "class" and not call.who.reads:
        counts = {leaf: n for leaf, n in counts.items() if fits(call.who.classes, spelling(leaf))}
    rows = completion.commonest(field, counts, limit)
    return reply(call, {"value": rows, "more": len(counts) - len(rows), "warning": warnings})


def _prefix_and_limit(call: Call) -> tuple[str, int]:
    return call.text("prefix") or "", call.number("limit", least=1) or _USUAL_LIMIT


def _kind(field: Field) -> str:
    return field.kind if field.path else "built-in"


def _simplest_first(field: Field) -> tuple[int, int, Field]:
    return _KINDS.index(_kind(field)), field.path.count("."), field
