"""Assembles the app from its routes, background services and metrics, and runs one gateway."""

import asyncio
import contextlib
import gc
import importlib
import pkgutil
import socket
from collections.abc import Callable

from aiohttp import web

from kvclass.jobs.dispatcher import Dispatcher
from kvclass.model import limits
from kvclass.pending.timer import Timer
from kvclass.server.runner import QuietRunner, server_log
from kvclass.web import routes
from kvclass.web.body_limits import INLINE_BYTES
from kvclass.web.config import GatewayConfig
from kvclass.web.console import files as console_files
from kvclass.web.gateway import Gateway
from kvclass.web.http.slow_clients import SiteWithDeadline
from kvclass.web.routes import openapi
from kvclass.web.routes.changes import change_metrics
from kvclass.web.routes.jobs.metrics import queue_metrics
from kvclass.web.routes.retiring import retired_metrics
from kvclass.web.routes.runs import run_metrics
from kvclass.web.routes.webhooks import webhook_metrics
from kvclass.web.routing import Route, install
from kvclass.webhooks.sender import Sender

# The `routes` of every module under web/routes.
ROUTES: list[Route] = [
    route
    for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}.")
    for route in getattr(importlib.import_module(module.name), "routes", ())
]
ROUTES += openapi.describing(tuple(ROUTES))
# Each is made from the gateway, and its `running()` spans all requests.
SERVICES = (Dispatcher, Timer, Sender)
METRICS = (retired_metrics, queue_metrics, run_metrics, change_metrics, webhook_metrics)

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
    gateway = Gateway(config, METRICS)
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
    async with gateway.running(), following_crl, contextlib.AsyncExitStack() as services:
        for service in SERVICES:
            await services.enter_async_context(service(gateway).running())
        await runner.setup()
        try:
            await SiteWithDeadline(runner, sock, tls.context if tls else None).start()
            on_ready()
            async with gateway.watches.running():  # Ends the streams, which cleanup waits for.
                await stop.wait()
        finally:
            gateway.stopping.set()
            await runner.cleanup()
