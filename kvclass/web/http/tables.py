"""Replies that are tables, and so can be CSV as well as JSON or YAML."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

import orjson
from aiohttp import web

from kvclass.formats import csv_text, yaml_text
from kvclass.model.values import Json
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE, YAML_TYPE

CSV_TYPE = "text/csv; charset=utf-8"

_ROWS_PER_TURN = 500

Rows = Sequence[Mapping[str, Json]]


def table_format(call: Call) -> str:
    """One of json, yaml and csv."""
    if chosen := call.choice("format", ("json", "yaml", "yml", "csv"), ""):
        return "yaml" if chosen == "yml" else chosen
    accept = call.request.headers.get("Accept", "").lower()
    named = [name for name in ("json", "yaml", "csv") if name in accept]
    return min(named, key=accept.find, default="json")


async def table_reply(
    call: Call,
    columns: Sequence[str],
    rows: Rows,
    document: Json = None,
    headers: Mapping[str, str] | None = None,
) -> web.Response:
    """The rows as CSV; otherwise `document`, which defaults to the rows."""
    value = rows if document is None else document
    chosen = table_format(call)
    if chosen == "csv":
        body, media_type = await _joined(_csv_pieces(columns, rows)), CSV_TYPE
    elif chosen == "yaml":
        body, media_type = (await asyncio.to_thread(yaml_text.dump, value)).encode(), YAML_TYPE
    else:
        body, media_type = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE), JSON_TYPE
    fixed = {"Content-Type": media_type, "Vary": "Accept"}
    return web.Response(body=body, headers={**fixed, **(headers or {})})


def _csv_pieces(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    yield csv_text.dump([columns])
    for start in range(0, len(rows), _ROWS_PER_TURN):
        some = rows[start : start + _ROWS_PER_TURN]
        yield csv_text.dump(map(row.get, columns) for row in some)


async def _joined(pieces: Iterator[str]) -> bytes:
    body = bytearray()
    for piece in pieces:
        body += piece.encode()
        await asyncio.sleep(0)
    return bytes(body)
