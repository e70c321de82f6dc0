"""/backup and /restore: the whole store as one file."""

import asyncio
import contextlib
import errno
import math
import tempfile
from typing import IO

from aiohttp import web

from kvclass.changes.base import Result
from kvclass.errors import Malformed, TooLarge, Unavailable
from kvclass.history import past
from kvclass.history.preview import of_replacement
from kvclass.inheritance.graph import Graph
from kvclass.store import backup, backup_file
from kvclass.store.restore import nodes_and_settings, restore
from kvclass.web.access.auditing import audited
from kvclass.web.body_limits import chunks
from kvclass.web.http.call import Call
from kvclass.web.http.replies import REVISION, reply, wants_yaml
from kvclass.web.openapi import params
from kvclass.web.openapi.schemas import (
    COUNT,
    WRITTEN,
    Schema,
    all_of,
)
from kvclass.web.routing import Routes
from kvclass.web.writes import options_of, written

routes = Routes()

_MOST_GIB = 8


@routes.read("/backup", media={"application/gzip": Schema(str, format="binary")}, formats="gzip")
async def take_backup(call: Call) -> web.StreamResponse:
    """A consistent copy of the whole store."""
    changes = await call.gateway.changes.dump()
    replica = await call.gateway.follower.current()
    versions, call.revision = replica.versions.copy(), changes.head.position.revision
    graph = await past.graph_at(call.gateway.store, replica, call.revision)
    staged = {key: change.document() for key, change in graph.staged.items()}
    settings = (graph.class_settings, graph.attribute_settings, staged, graph.retired)
    pieces = backup.records(call.gateway.store, changes, graph.nodes, versions, *settings)
    writer = backup_file.Writer()
    opening = writer.add(await anext(pieces))  # While a refusal can still be sent.
    response = web.StreamResponse(
        headers={
            "Content-Type": "application/gzip",
            "Content-Disposition": f'attachment; filename="kvclass-{call.revision}.jsonl.gz"',
            "Cache-Control": "no-store",
            REVISION: str(call.revision),
        }
    )
    await response.prepare(call.request)
    if call.request.method != "HEAD":
        await response.write(opening)
        async for records in pieces:
            await response.write(await asyncio.to_thread(writer.add, records))
        await response.write(writer.finish())
    await response.write_eof()
    return response


@routes.write(
    "POST",
    "/restore",
    params.FORCE,
    reply=all_of(WRITTEN, {"time": str, "nodes": COUNT, "replaced": COUNT, "dry_run": bool}),
    upload=True,
)
async def restore_backup(call: Call) -> web.Response:
    """Replace the whole store with a backup; max_affected is refused."""
    wants_yaml(call)  # A bad format must be refused before the restore, not after.
    force, dry_run = call.flag("force"), call.flag("dry_run")
    if call.max_affected is not None:
        raise Malformed("a restore replaces the whole store, and takes no max_affected")
    try:
        with tempfile.TemporaryFile() as file:
            await _receive(call, file)
            found = await restore(call.gateway.store, file, force=force, dry_run=dry_run)
            restored = (
                await asyncio.to_thread(lambda: Graph(*nodes_and_settings(file)))
                if dry_run
                else None
            )
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise TooLarge(
            f"the backup does not fit in the gateway's temporary folder, {tempfile.gettempdir()}; "
            "set the gateway's TMPDIR to a larger one"
        ) from None
    if restored is not None:
        told = {key: found[key] for key in ("revision", "time", "nodes", "replaced")}
        return written(call, await _preview(call, restored), **told)
    told = {key: found[key] for key in ("revision", "time", "nodes", "replaced")}
    await audited(call, "store.restore", **told)
    with contextlib.suppress(Unavailable):  # The restore stands even if the store is now away.
        await call.current()
    told = {key: found[key] for key in ("revision", "time", "nodes", "replaced", "warning")}
    return reply(call, {**told, "changed": True, "dry_run": False})


async def _preview(call: Call, restored: Graph) -> Result:
    examples, replica = options_of(call).examples, await call.current()
    result = Result(replica.position)
    result.effect = await of_replacement(replica.graph.copy(), restored, examples)
    return result


async def _receive(call: Call, file: IO[bytes]) -> None:
    async for chunk in chunks(call.request, most_seconds=math.inf):
        if file.tell() + len(chunk) > _MOST_GIB << 30:
            raise TooLarge(f"the backup is over the limit of {_MOST_GIB} GiB")
        await asyncio.to_thread(file.write, chunk)
