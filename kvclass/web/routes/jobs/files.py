"""/handler: the files of queues, by their SHA-256."""

import asyncio
import contextlib
import hashlib
import re

import orjson
from aiohttp import web

from kvclass.access.scopes import fits
from kvclass.errors import Forbidden, Invalid, NotFound
from kvclass.jobs import limits
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import FILE, SHA256, WRITTEN, all_of
from kvclass.web.routes.jobs.common import BYTES, store_of
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written

routes = Routes(Param("sha256", "", SHA256))

_MOST_MANIFESTS = 256
_files_by_manifest: dict[str, frozenset[str]] = {}


@routes.write("PUT", "/handler/{sha256}", reply=all_of(WRITTEN, {"sha256": SHA256}), upload=True)
async def put_file(call: Call) -> web.Response:
    """Store a queue's file or manifest."""
    expected = checked_sha256(call.request.match_info["sha256"])
    data = await call.raw_body(limits.FILE_BYTES)
    actual = (await asyncio.to_thread(hashlib.sha256, data)).hexdigest()
    if actual != expected:
        raise Invalid(f"the body's SHA-256 is {actual}, not the one in the URL")
    result = await without_revision(call)
    if not call.dry_run:
        await store_of(call).put_file(data)
    return written(call, result, sha256=actual)


@routes.read("/handler/{sha256}", access=policy.worker, media={"application/octet-stream": FILE})
async def read_file(call: Call) -> web.Response:
    """Fetch a queue's file or manifest."""
    sha256 = checked_sha256(call.request.match_info["sha256"])
    if not call.who.is_admin and not await _is_needed(call, sha256):
        raise Forbidden(
            f"no queue that {call.who.name} may run has the file {sha256}; "
            "it needs the scope worker:QUEUE for a queue that has it, or admin"
        )
    return web.Response(body=await store_of(call).file(sha256), headers=BYTES)


def checked_sha256(given: object) -> str:
    if not (isinstance(given, str) and re.fullmatch(r"[0-9a-fA-F]{64}", given)):
        raise Invalid(f"a SHA-256 is 64 hex digits, not {given!r:.80}")
    return given.lower()


async def _is_needed(call: Call, sha256: str) -> bool:
    for queue, manifest in await store_of(call).remote_manifests():
        with contextlib.suppress(NotFound):  # A replaced manifest is not kept for ever.
            if fits(call.who.queues, queue) and sha256 in await _files_of(call, manifest):
                return True
    return False


async def _files_of(call: Call, manifest: str) -> frozenset[str]:
    if manifest not in _files_by_manifest:
        files = orjson.loads(await store_of(call).file(manifest))["file"]
        if len(_files_by_manifest) >= _MOST_MANIFESTS:
            _files_by_manifest.clear()
        _files_by_manifest[manifest] = frozenset({manifest, *(file["sha256"] for file in files)})
    return _files_by_manifest[manifest]
