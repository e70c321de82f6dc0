"""Turns values and refusals into responses."""

import bisect
import json
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

import orjson
from aiohttp import HttpVersion11, web

from kvclass.errors import KvclassError, Malformed
from kvclass.fleet.turns import in_turns
from kvclass.formats import yaml_text
from kvclass.inheritance.graph import Graph
from kvclass.model.values import Json
from kvclass.web.http.call import Call

T = TypeVar("T")

REVISION = "X-Kvclass-Revision"
STORE = "X-Kvclass-Store"
TOTAL = "X-Kvclass-Total"
WARNING = "X-Kvclass-Warning"
JSON_TYPE = "application/json"
YAML_TYPE = "application/yaml; charset=utf-8"

_FORMATS = ("json", "yaml", "yml")
_ENCODING_SUFFIXES = ("-gzip", "-zstd", "-br")
_MOST_WARNING_HEADERS = 20
_CHUNK_BYTES = 128 * 1024


def wants_yaml(call: Call, default: bool = False) -> bool:
    if chosen := call.choice("format", _FORMATS, ""):
        return chosen != "json"
    accept = call.request.headers.get("Accept", "").lower()
    places = {name: accept.find(name) for name in ("json", "yaml") if name in accept}
    return min(places, key=places.__getitem__) == "yaml" if places else default


def reply(
    call: Call, value: Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    if wants_yaml(call):
        body, media_type = yaml_text.dump(value).encode(), YAML_TYPE
    else:
        body, media_type = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE), JSON_TYPE
    fixed = {"Content-Type": media_type, "Vary": "Accept"}
    return web.Response(body=body, status=status, headers={**fixed, **(headers or {})})


def warning_headers(call: Call) -> list[tuple[str, str]]:
    """For replies that have no place for warnings in their body."""
    shown = call.warnings[:_MOST_WARNING_HEADERS]
    if more := len(call.warnings) - len(shown):
        shown.append(f"and {more:,} more warnings")
    return [(WARNING, json.dumps(warning[:1000])[1:-1]) for warning in shown]


def store_mark(call: Call, status: int = 200) -> str:
    """Tells a host which store answers, so that only that store's 404 drops its copy."""
    replica = call.gateway.follower.replica
    if replica is None:
        return ""
    if status == 404 and declares_nothing(replica.graph):
        return f"{replica.head.store}; empty"
    return replica.head.store


def declares_nothing(graph: Graph) -> bool:
    """As in a store that has lost everything, also after hosts have sent it their facts."""
    return all(node.unclassified for node in graph.nodes.values())


def _tags_in(header: str) -> set[str]:
    """A proxy that compresses weakens a tag, or extends it."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return tags | {tag.removesuffix(end) for tag in tags for end in _ENCODING_SUFFIXES}


def lists_etag(header: str, etag: str) -> bool:
    return not _tags_in(header).isdisjoint(("*", etag.strip('"')))


def etags_in(header: str | None) -> frozenset[str] | None:
    """For a write's precondition, which holds in whatever format the node was read."""
    return None if header is None else frozenset(t.removesuffix("-yaml") for t in _tags_in(header))


def is_unchanged(call: Call, etag: str) -> bool:
    known = call.request.headers.get("If-None-Match")
    return known is not None and call.request.method != "POST" and lists_etag(known, etag)


def yaml_etag(etag: str) -> str:
    """Two formats of one thing must not share a tag, or a cache could serve the wrong one."""
    return etag[:-1] + '-yaml"'


def tagged_reply(call: Call, value: Json, etag: str) -> web.Response:
    if wants_yaml(call):
        etag = yaml_etag(etag)
    if is_unchanged(call, etag):
        return web.Response(status=304, headers={"ETag": etag, "Vary": "Accept"})
    return reply(call, value, headers={"ETag": etag})


def page(
    call: Call, items: Sequence[T], name_of: Callable[[T], str] = str
) -> tuple[Sequence[T], dict[str, str]]:
    """The part of `items`, which are sorted by name, that the request asks for; and its headers."""
    limit, after = call.number("limit", least=1), call.text("after")
    offset, headers = call.number("offset"), {TOTAL: str(len(items))}
    if offset is not None and after is not None:
        raise Malformed("offset cannot go with after")
    start = (offset or 0) if after is None else bisect.bisect_right(items, after, key=name_of)
    if limit is None or start + limit >= len(items):
        return items[start:], headers
    part = items[start : start + limit]
    following = call.request.rel_url.without_query_params("offset").update_query(
        after=name_of(part[-1])
    )
    return part, {**headers, "Link": f'<{call.origin}{following}>; rel="next"'}


async def stream(
    call: Call, media_type: str, pieces: Iterable[bytes], headers: Mapping[str, str] | None = None
) -> web.StreamResponse:
    """Makes the body a few pieces at a time, so that other requests get their turn."""
    fixed = {"Content-Type": media_type, REVISION: str(call.revision)}
    response = web.StreamResponse(headers=fixed)
    response.headers.update(headers or {})
    if call.request.version < HttpVersion11:  # As from nginx. With no length, a cut looks whole.
        whole = b"".join([piece async for piece in in_turns(pieces)])
        return web.Response(body=whole, headers=response.headers)
    await response.prepare(call.request)
    pending, size = [], 0
    async for piece in in_turns(() if call.request.method == "HEAD" else pieces):
        pending.append(piece)
        size += len(piece)
        if size >= _CHUNK_BYTES:
            await response.write(b"".join(pending))
            pending, size = [], 0
    await response.write_eof(b"".join(pending))
    return response


async def stream_list(call: Call, items: AsyncIterator[Json]) -> web.StreamResponse:
    """A list that is sent as its items come."""
    as_yaml = wants_yaml(call)
    headers = {"Content-Type": YAML_TYPE if as_yaml else JSON_TYPE, REVISION: str(call.revision)}
    response = web.StreamResponse(headers=headers)
    await response.prepare(call.request)
    if call.request.method == "HEAD":
        return response
    is_first = True
    async for item in items:
        if as_yaml:
            await response.write(yaml_text.dump([item]).encode())
        else:
            await response.write((b"[" if is_first else b",") + orjson.dumps(item))
        is_first = False
    await response.write_eof(b"[]\n" if is_first else b"" if as_yaml else b"]\n")
    return response


def problem(error: KvclassError) -> web.Response:
    """RFC 9457."""
    document: dict[str, Any] = {
        "type": f"urn:kvclass:problem:{error.code}",
        "title": HTTPStatus(error.status).phrase,
        "status": error.status,
        "detail": error.detail.encode(errors="backslashreplace").decode(),
        "code": error.code,
        **error.extra,
    }
    headers = {"Content-Type": "application/problem+json"}
    if error.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = "1"
    if error.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = 'Bearer realm="kvclass"'
    if allowed := error.extra.get("allow"):
        headers["Allow"] = ", ".join(allowed)
    body = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
    return web.Response(body=body, status=error.status, headers=headers)
