"""/ui/: the files in static/. They hold no data, so they need no credential and no store."""

import functools
import gzip
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from kvclass.errors import KvclassError, MethodNotAllowed, NoRoute
from kvclass.web.http.replies import lists_etag, problem

STATIC = Path(__file__).parent / "static"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
}
# The system's own table may call a module text/plain, which browsers refuse to run.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".ico": "image/x-icon",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".mjs": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}
_PLAIN_TEXT = "text/plain; charset=utf-8"
# No part is empty or starts with a dot, so no name leads out of the folder.
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)
_TAKES_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", re.IGNORECASE)


class _File(NamedTuple):
    plain: bytes
    gzipped: bytes
    digest: str


def install(app: web.Application) -> None:
    for path in ("/", "/ui", r"/ui/{name:[\s\S]*}"):
        app.router.add_route("*", path, _serve)


async def _serve(request: web.Request) -> web.Response:
    try:
        response = _response(request)
    except KvclassError as error:
        response = problem(error)
    response.headers.update(_HEADERS)
    return response


def _response(request: web.Request) -> web.Response:
    if request.method not in ("GET", "HEAD"):
        raise MethodNotAllowed("this route takes GET, HEAD", allow=["GET", "HEAD"])
    if "name" not in request.match_info:
        return web.Response(status=302, headers={"Location": "/ui/"})
    name = request.match_info["name"] or "index.html"
    file = _find(name)
    if file is None:
        raise NoRoute(f"the console has no file {name!r:.200}")
    compresses = _TAKES_GZIP.search(request.headers.get("Accept-Encoding", ""))
    headers = {"ETag": f'"{file.digest}-gzip"' if compresses else f'"{file.digest}"'}
    if lists_etag(request.headers.get("If-None-Match", ""), headers["ETag"]):
        return web.Response(status=304, headers=headers)
    headers["Content-Type"] = _MEDIA_TYPES.get(Path(name).suffix, _PLAIN_TEXT)
    if compresses:
        headers["Content-Encoding"] = "gzip"
    return web.Response(body=file.gzipped if compresses else file.plain, headers=headers)


def _find(name: str) -> _File | None:
    if not _NAME.fullmatch(name):
        return None
    path = STATIC / name
    try:
        stat = path.stat()
        return _read(path, (stat.st_size, stat.st_ctime_ns))
    except OSError:
        return None


@functools.lru_cache(maxsize=512)
def _read(path: Path, stamp: object) -> _File:
    """`stamp` makes an edited file a new entry of the cache."""
    plain = path.read_bytes()
    return _File(plain, gzip.compress(plain, mtime=0), hashlib.sha256(plain).hexdigest()[:32])
