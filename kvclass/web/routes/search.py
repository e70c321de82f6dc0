"""/search and /report: questions about the whole fleet."""

import contextlib
import functools
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

import orjson
from aiohttp import web
from multidict import MultiDict

from kvclass.access.secrets import redacted
from kvclass.errors import Forbidden, Malformed
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.fleet.turns import in_turns
from kvclass.formats import yaml_text
from kvclass.inheritance.graph import Graph
from kvclass.model import limits
from kvclass.model.nodes import with_parent_uris
from kvclass.model.times import time_text
from kvclass.model.values import one_or_list
from kvclass.query.evaluate import entry_values
from kvclass.query.leaves import value_of
from kvclass.query.parser import parse
from kvclass.query.states import states
from kvclass.query.tree import OBSERVED, Field, Query
from kvclass.search.counting import count_by
from kvclass.search.doubts import doubts
from kvclass.search.pace import Pace
from kvclass.search.past import refuse_observed
from kvclass.search.row_terms import row_terms
from kvclass.search.run_cells import run_cells
from kvclass.search.snapshot import IndexSnapshot
from kvclass.store.facts import FactStore
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.past import graph_asked
from kvclass.web.http.replies import (
    JSON_TYPE,
    TOTAL,
    YAML_TYPE,
    page,
    reply,
    stream,
    wants_yaml,
    warning_headers,
)
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, ENTRY, NAME, REPORT, any_of, enum
from kvclass.web.routing import Routes

routes = Routes()


@contextlib.asynccontextmanager
async def index_snapshot(call: Call) -> AsyncIterator[tuple[IndexSnapshot, Graph]]:
    """The graph agrees with the snapshot until the next `await`."""
    async with call.gateway.index.snapshot(call.who) as (snapshot, replica):
        call.revision = replica.position.revision
        yield snapshot, replica.graph


@contextlib.asynccontextmanager
async def _snapshot_asked(
    call: Call, query: Query, fields: list[Field]
) -> AsyncIterator[tuple[IndexSnapshot, Graph]]:
    """Of the fleet at `at=`, or else of the present."""
    if call.text("at") is None:
        async with index_snapshot(call) as present:
            yield present
        return
    if not call.who.reads:
        raise Forbidden("a search of the past needs the scope read")
    refuse_observed(query, fields)
    graph = await graph_asked(call)
    async with call.gateway.index.past_snapshot(call.who, graph, query, fields) as snapshot:
        yield snapshot, graph


@routes.read(
    "/search",
    params.Q,
    params.AT,
    params.KIND,
    Param("view", "What to give", enum("entries", "names", "count")),
    Param("fields", "Columns to give, with commas between"),
    params.OFFSET,
    *params.PAGING,
    access=policy.search,
    reply=any_of([ENTRY], [NAME], [{"name": NAME}], {"count": COUNT, "warning?": [str]}),
    formats="json yaml csv",
)
async def search(call: Call) -> web.StreamResponse:
    """Find the nodes that match a query."""
    query, kind = parse(call.text("q") or ""), call.kind()
    view = call.choice("view", ("entries", "names", "count"), "entries")
    given = call.text("fields")
    columns = [] if given is None else _field_names("fields", given.split(","), limits.TABLE_FIELDS)
    if columns and view != "entries":
        raise Malformed(f"fields cannot go with view={view}")
    async with _snapshot_asked(call, query, list(map(Field.named, columns))) as (snapshot, graph):
        if view == "entries":
            graph = graph.copy()
        # A table reads only its own hosts' facts, so it cannot tell which nobody has sent.
        declared = [field for field in map(Field.named, columns) if field.kind not in OBSERVED]
        found = await snapshot.select(query, snapshot.tables.of_kind(kind))
        call.warnings += await doubts(snapshot, query, declared)
        if view == "count":
            return _warned(call, reply(call, _with_warnings(call, {"count": len(found)})))
        shown, headers = page(call, snapshot.tables.numbering.sorted_names(found))
        of_runs = {column: await run_cells(snapshot, column, shown) for column in columns}
    if columns:
        columns = list(dict.fromkeys(["name", *columns]))
        rows = await _rows(graph, shown, columns, snapshot.hidden)
        for column, cells in of_runs.items():
            for row in rows if cells else ():
                if more := cells.get(row["name"]):
                    row[column] = _cell([*one_or_list(row[column]), *more])
        await _fill_observed(call.gateway.store.facts, rows, columns)
        return _warned(call, await table_reply(call, columns, rows, headers=headers))
    as_yaml = wants_yaml(call)
    if view == "names" and not as_yaml:
        return _warned(call, reply(call, shown, headers=headers))
    origin = call.origin
    values = (
        name
        if view == "names"
        else with_parent_uris(redacted(snapshot.hidden, graph.entry(graph.nodes[name])), origin)
        for name in shown
    )
    all_headers = MultiDict([*headers.items(), ("Vary", "Accept"), *warning_headers(call)])
    if as_yaml and shown:
        pieces = (yaml_text.dump([value]).encode() for value in values)
        return await stream(call, YAML_TYPE, pieces, all_headers)
    return await stream(call, YAML_TYPE if as_yaml else JSON_TYPE, json_list(values), all_headers)


@routes.read(
    "/report",
    Param("by", "Fields to group by, with commas between", example="rack", required=True),
    params.Q,
    params.KIND,
    params.AT,
    params.ROW_LIMIT,
    params.ROW_TERMS,
    access=policy.read,
    reply=REPORT,
    formats="json yaml csv",
)
async def report(call: Call) -> web.StreamResponse:
    """Count the matching nodes by the values of some fields."""
    by = (call.text("by") or "").split(",")
    return await report_reply(call, by, parse(call.text("q") or ""), call.kind())


async def report_reply(call: Call, by: list[str], query: Query, kind: str) -> web.StreamResponse:
    by = _field_names("by", by, limits.REPORT_FIELDS)
    if "count" in by:
        raise Malformed("count is the report's own column; write attribute.count")
    fields, limit = [Field.named(name) for name in by], call.number("limit", least=1)
    async with _snapshot_asked(call, query, fields) as (snapshot, _):
        found = await snapshot.select(query, snapshot.tables.of_kind(kind))
        counts = await count_by(snapshot, fields, found)
        extra: dict[str, Any] = {}
        if call.flag("terms"):
            shown = [leaves for leaves, _ in counts[:limit]]
            extra["term"] = await row_terms(snapshot, fields, found, shown)
        call.warnings += await doubts(snapshot, query, fields)
    rows, pace = [], Pace()
    for leaves, count in counts[:limit]:
        rows.append(dict(zip(by, map(value_of, leaves), strict=True), count=count))
        if pace.due():
            await pace.rest()
    left_out = {"more": len(counts) - len(rows)} if limit else {}
    document = _with_warnings(call, {"total": len(found), "row": rows, **left_out, **extra})
    headers = {TOTAL: str(len(counts))}
    return _warned(call, await table_reply(call, [*by, "count"], rows, document, headers))


def _field_names(parameter: str, given: list[str], most: int) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in given))
    if not names or not all(names):
        raise Malformed(f"{parameter} takes field names with commas between, as in site,tier")
    if len(names) > most:
        raise Malformed(f"{parameter} is over the limit of {most} fields")
    return names


async def _rows(
    graph: Graph, names: Sequence[str], columns: list[str], hidden: frozenset[str]
) -> list[dict[str, Any]]:
    fields = {column: Field.named(column) for column in columns}
    rows, pace = [], Pace()
    for name in names:
        node = graph.nodes[name]
        entry = redacted(hidden, graph.entry(node))
        ancestors = functools.partial(graph.ancestors, node)
        row = {}
        for column, field in fields.items():
            found = states(node) if field.kind == "is" else entry_values(entry, ancestors, field)
            row[column] = _cell(found)
        rows.append(row)
        if pace.due():
            await pace.rest()
    return rows


async def _fill_observed(store: FactStore, rows: list[dict[str, Any]], columns: list[str]) -> None:
    if "seen" in columns:
        seen = await store.seen_since(0)
        for row in rows:
            row["seen"] = time_text(seen[row["name"]]) if row["name"] in seen else None
    fields = {c: field for c in columns if (field := Field.named(c)).kind in ("fact", "trusted")}
    remaining = iter(rows)
    async for chunk in store.scan([row["name"] for row in rows] if fields else []):
        async for name, blob, trusted in in_turns(chunk):
            row, lookup = next(remaining), subject(name, Packed(blob) if blob else {}, trusted)
            row.update({column: _cell(lookup(field)) for column, field in fields.items()})


def _cell(found: list[Any]) -> Any:
    return found[0] if len(found) == 1 else found or None


def json_list(values: Iterator[Any]) -> Iterator[bytes]:
    yield b"["
    for count, value in enumerate(values):
        yield (b"," if count else b"") + orjson.dumps(value)
    yield b"]\n"


def _with_warnings(call: Call, document: dict[str, Any]) -> dict[str, Any]:
    return {**document, "warning": call.warnings} if call.warnings else document


def _warned(call: Call, response: web.StreamResponse) -> web.StreamResponse:
    response.headers.extend(warning_headers(call))
    return response
