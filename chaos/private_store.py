"""A third gateway, on a private Redis, for drills that would spoil the fleet of the run."""

import asyncio
import contextlib
import json
import os
import secrets
import signal
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
from redis.asyncio import Redis

from chaos.ports import LOOPBACK
from chaos.processes import Program, Stuck, until
from chaos.rig import KVCLASS, ROOT


class Reply(NamedTuple):
    status: int
    body: bytes


class PrivateStore:
    def __init__(self, folder: Path, http: aiohttp.ClientSession) -> None:
        self._http, self._token = http, secrets.token_hex(16)
        self.gateway = Program(folder)
        self.data = folder / "data"

    async def start(self) -> bool:
        """False if `serve` refuses to start."""
        self.gateway.launch(
            *(KVCLASS, "serve", "--host", LOOPBACK, "--port", self.gateway.port),
            *("--data", self.data),
            KVCLASS_ADMIN_TOKEN=self._token,
            PYTHONPATH=str(ROOT),
        )

        async def has_decided() -> bool:
            return self.gateway.has_ended() or (await self.send("GET", "/check")).status == 200

        await until("the private gateway to start", has_decided)
        return not self.gateway.has_ended()

    async def ask_redis(self, *command: object) -> Any:
        client = Redis(unix_socket_path=str(self.data / "redis.sock"), protocol=2)
        async with contextlib.aclosing(client):
            return await client.execute_command(*command)

    async def crash(self) -> None:
        redis = (await self.ask_redis("INFO", "server"))["process_id"]
        self.gateway.kill()
        os.kill(redis, signal.SIGKILL)

    async def aclose(self) -> None:
        if process := self.gateway.process:
            process.terminate()  # Not kill: it has a Redis to stop.
            await asyncio.to_thread(process.wait)

    async def send(self, method: str, path: str, body: Any = None, token: str = "") -> Reply:
        async with self._http.request(
            method,
            f"http://{LOOPBACK}:{self.gateway.port}{path}",
            headers={"Authorization": f"Bearer {token or self._token}"},
            **{"data" if isinstance(body, bytes) else "json": body},
        ) as reply:
            return Reply(reply.status, await reply.read())

    async def call(self, method: str, path: str, body: Any = None, token: str = "") -> Any:
        """For a request that must succeed."""
        reply = await self.send(method, path, body, token)
        if reply.status >= 300:
            raise Stuck(f"{method} {path} gave {reply.status}: {reply.body.decode()}")
        return json.loads(reply.body)
