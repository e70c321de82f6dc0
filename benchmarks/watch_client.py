"""A process that keeps one watch open for each of many hosts, as their agents would.

The first line of stdin is `[port, {host: source address}]`. Each later line is answered with what
was heard since the one before. It lives no longer than stdin stays open.
"""

import asyncio
import contextlib
import gc
import json
import os
import random
import sys
import time
from typing import NamedTuple

import uvloop

from benchmarks.raw_http import GATEWAY_ADDRESS, read_chunk, read_head, request
from kvclass.host.events import parse_events

FIRST_CONNECTS_AT_ONCE = 128
# As the agent waits: between attempts, and for an answer.
FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 2, 20
READY_PATIENCE_S = 10


class Heard(NamedTuple):
    kind: str  # An event's name, or "lost" when a watch ended or could not be opened.
    host: str
    detail: int | str  # The event's revision, or the cause of the loss.
    at: float  # time.monotonic(), which all processes share.


class Watch:
    def __init__(self, port: int, host: str, source: str, heard: list[Heard]) -> None:
        self.port, self.host, self.source, self.heard = port, host, source, heard
        self.last_id: str | None = None
        self.tried = asyncio.Event()

    async def keep(self) -> None:
        ceiling = FIRST_BACKOFF_S
        while True:
            try:
                cause = await self.listen()
            except (OSError, EOFError) as error:
                cause = getattr(error, "strerror", None) or type(error).__name__
            self.record("lost", cause)
            await asyncio.sleep(random.uniform(ceiling / 10, ceiling))
            ceiling = min(ceiling * 2, LONGEST_BACKOFF_S)

    async def listen(self) -> str:
        """Returns why the watch ended."""
        headers = {"Last-Event-ID": self.last_id} if self.last_id else {}
        with contextlib.ExitStack() as opened:
            async with asyncio.timeout(READY_PATIENCE_S):
                reader, writer = await asyncio.open_connection(
                    GATEWAY_ADDRESS, self.port, local_addr=(self.source, 0)
                )
                opened.callback(writer.close)
                writer.write(request("GET", f"/watch?node={self.host}&view=notice", headers))
                status, _ = await read_head(reader)
            if status != 200:
                return f"status {status}"
            unread = b""
            while chunk := await read_chunk(reader):
                whole, end, unread = (unread + chunk).rpartition(b"\n\n")
                for event in parse_events((whole + end).splitlines(keepends=True)):
                    self.last_id = event.id or self.last_id
                    self.record(event.name, event.data["revision"])
            return "closed by the gateway"

    def record(self, kind: str, detail: int | str) -> None:
        self.heard.append(Heard(kind, self.host, detail, time.monotonic()))
        self.tried.set()


async def serve() -> None:
    port, sources = json.loads(sys.stdin.readline())
    heard: list[Heard] = []
    waiting = (Watch(port, host, source, heard) for host, source in sources.items())

    async def open_watches() -> None:
        for watch in waiting:
            tasks.create_task(watch.keep())
            await watch.tried.wait()

    async with asyncio.TaskGroup() as tasks:
        for _ in range(FIRST_CONNECTS_AT_ONCE):
            tasks.create_task(open_watches())
        while await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(heard), flush=True)
            heard.clear()
        os._exit(0)  # Cancelling every watch would only take time.


if __name__ == "__main__":
    gc.set_threshold(200_000)  # A pause here would be charged to the gateway.
    uvloop.run(serve())
