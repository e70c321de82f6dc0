"""Puts the routes together, and runs one gateway."""

import asyncio
import contextlib
import gc
import socket
from collections.abc import Callable

from aiohttp import web

from kvclass.model import limits
from kvclass.web import extension, openapi
from kvclass.web.config import GatewayConfig
from kvclass.web.console import files as console_files
from kvclass.web.console import session
from kvclass.web.gateway import Gateway
from kvclass.web.http.body_limits import INLINE_BYTES
from kvclass.web.http.routing import Route, install
from kvclass.web.http.runner import QuietRunner, server_log
from kvclass.web.http.slow_clients import ImpatientSite
from kvclass.web.routes import (
    attributes,
    backup,
    bulk,
    check,
    class_members,
    classes,
    completion,
    data_lookups,
    explain,
    facts,
    history,
    host_list,
    inventories,
    lint,
    lookups,
    metrics,
    nodes,
    probes,
    saved_reports,
    search,
    tokens,
    watch,
)
from kvclass.web.routes.pe import classify as pe_classify
from kvclass.web.routes.pe import groups as pe_groups
from kvclass.web.routes.pe import rules as pe_rules

EXTENSIONS = (extension.load("kvclass.server.jobs"),)

ROUTES: list[Route] = [
    *lookups.routes,
    *data_lookups.routes,
    *inventories.routes,
    *lint.routes,
    *metrics.routes,
    *nodes.routes,
    *explain.routes,
    *tokens.routes,
    *session.routes,
    *facts.routes,
    *history.routes,
    *classes.routes,
    *class_members.routes,
    *host_list.routes,
    *attributes.routes,
    *search.routes,
    *completion.routes,
    *watch.routes,
    *saved_reports.routes,
    *bulk.routes,
    *backup.routes,
    *check.routes,
    *pe_classify.routes,
    *pe_groups.routes,
    *pe_rules.routes,
    *probes.routes,
    *openapi.routes,
    *(route for each in EXTENSIONS for route in each.routes),
]

_KEEPALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 5
# A fleet is many small objects that live long. At the default of 700, looking for cycles among
# them takes much of a large write's time.
_ALLOCATIONS_PER_COLLECTION = 50_000


async def serve(
    config: GatewayConfig, sock: socket.socket, stop: asyncio.Event, on_ready: Callable[[], None]
) -> None:
    """Serves on `sock` until `stop` is set."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    gateway = Gateway(config, EXTENSIONS)
    app = web.Application()
    console_files.install(app)
    install(app, gateway, ROUTES)
    runner = QuietRunner(
        app,
        access_log=None,
        logger=server_log,
        handler_cancellation=True,
        auto_decompress=False,
        read_bufsize=INLINE_BYTES,
        max_headers=limits.HEADERS,
        max_field_size=limits.HEADER_BYTES,
        max_line_size=limits.URL_BYTES,
        keepalive_timeout=_KEEPALIVE_SECONDS,
        shutdown_timeout=_SHUTDOWN_SECONDS,
    )
    tls = gateway.certificates
    # A revoked certificate ends its watches, as a revoked token does.
    following_crl = (
        tls.following_crl(gateway.keyring.listeners) if tls else contextlib.nullcontext()
    )
    async with gateway.running(), following_crl:
        await runner.setup()
        try:
            await ImpatientSite(runner, sock, tls.context if tls else None).start()
            on_ready()
            async with gateway.watches.running():  # Ends the streams, which cleanup waits for.
                await stop.wait()
        finally:
            gateway.stopping.set()
            await runner.cleanup()
