"""The programs of a run, each on a loopback port that it keeps across restarts."""

import asyncio
import os
import subprocess
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import ClientError
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from chaos.ports import LOOPBACK, free_port

PATIENCE_SECONDS = 60


class Stuck(Exception):
    """Something that had to happen did not."""


async def pause(seconds: float) -> None:
    """For loops that call redis-py, which can swallow a task's cancellation."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
    await asyncio.sleep(seconds)


async def until(what: str, condition: Callable[[], Awaitable[object] | bool]) -> None:
    """Runs wait for states, never for a time, so a slow machine only makes them longer."""
    deadline, failure = time.monotonic() + PATIENCE_SECONDS, ""
    while time.monotonic() < deadline:
        try:
            result = condition()
            if result if isinstance(result, bool) else await result:
                return
        except (OSError, RedisError, ClientError) as error:
            failure = f" ({error!r})"
        await pause(0.03)
    raise Stuck(f"gave up waiting for {what}{failure}")


def environment(**added: str) -> dict[str, str]:
    """Without the settings of any real store or gateway."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("KVCLASS_", "REDISCLI_"))}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    return inherited | added


class Program:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder, self.port = folder, free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, *command: object, **variables: str) -> None:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                restore_signals=False,  # SIGXFSZ stays ignored: a write fails as on a full disk.
            )

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def has_ended(self) -> bool:
        return self.process is None or self.process.poll() is not None

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Server(Program):
    """A Redis or a Sentinel, with a client that passes no proxy."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.client = Redis(
            host=LOOPBACK,
            port=self.port,
            protocol=2,
            decode_responses=True,
            socket_timeout=5,
            retry=Retry(NoBackoff(), 0),
        )

    async def ask(self, *command: object) -> Any:
        return await self.client.execute_command(*command)

    async def answering(self) -> None:
        await until(f"{self.folder.name} to answer", self.client.ping)
