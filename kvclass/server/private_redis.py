"""A Redis of the gateway's own, reachable only through a socket in its data folder."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import quote

from kvclass.errors import KvclassError
from kvclass.server import data_folder, processes
from kvclass.server.data_folder import DataFolder
from kvclass.store import acknowledged

PROGRAMS = ("redis-server", "valkey-server")
OLDEST_MAJOR_VERSION = 7
# Paths are relative to the data folder, so its own path may be of any length.
OPTIONS = (
    *("--port", "0"),
    *("--unixsocket", data_folder.SOCKET_NAME),
    *("--unixsocketperm", "600"),
    *("--appendonly", "yes"),
    *("--appendfsync", "always"),
    *("--save", ""),
    *("--maxmemory-policy", "noeviction"),
)
LOG_LINES_SHOWN = 10
LEFTOVER_PATIENCE_S = 30
POLL_S = 0.02

log = logging.getLogger(__name__)


@asynccontextmanager
async def running(path: Path) -> AsyncIterator[str]:
    """Gives the URL of a Redis that has loaded its data."""
    program = find_program()
    with data_folder.claimed(path) as folder:
        async with processes.kept_running("Redis", partial(_start, program, folder)):
            yield f"unix://{quote(str(folder.socket))}"


def find_program() -> str:
    unfit = []
    for program in filter(None, map(shutil.which, PROGRAMS)):
        version = _version_of(program)
        if version and int(version.partition(".")[0]) >= OLDEST_MAJOR_VERSION:
            return os.path.abspath(program)
        unfit.append(f"{program} is version {version or 'unknown'}")
    raise KvclassError(
        f"kvclass needs {' or '.join(PROGRAMS)} {OLDEST_MAJOR_VERSION}.0 or later, "
        f"but {' and '.join(unfit) or 'neither is on the PATH'}. "
        "Install it with `sudo apt install redis-server`, "
        "or on macOS with `brew install redis`. "
        "Or use a Redis elsewhere with --redis URL, or try kvclass with --memory, "
        "which keeps nothing."
    )


def _version_of(program: str) -> str | None:
    try:
        output = subprocess.check_output([program, "--version"], timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(rb"\bv=(\d[\d.]*)", output)
    return found[1].decode() if found else None


async def _start(program: str, folder: DataFolder) -> Process:
    log_path = folder.path / "redis.log"
    with (
        data_folder.open_private(folder.path / "redis.lock") as lock,
        data_folder.open_private(log_path) as output,
    ):
        await _stop_leftover(lock, folder)
        acknowledged.refuse_loss(folder.path)
        log_start = output.tell()
        process = await asyncio.create_subprocess_exec(
            program,
            *OPTIONS,
            cwd=folder.path,
            # Lua compares strings by the locale, and Redis refuses one that is not installed.
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock.fileno()],
            start_new_session=True,  # Ctrl-C must not take Redis away from unfinished requests.
        )
    try:
        while await _ask(folder, b"PING") != b"+PONG":
            if process.returncode is not None:
                raise KvclassError(
                    f"Redis {processes.describe_exit(process.returncode)} while starting. "
                    f"The end of {log_path}:\n{_last_lines(log_path, log_start)}"
                )
            await asyncio.sleep(POLL_S)
        acknowledged.begin(folder.path)
    except BaseException:
        await processes.stop(process)
        raise
    return process


async def _stop_leftover(lock: IO[bytes], folder: DataFolder) -> None:
    """A killed gateway leaves its Redis running, and two on one append-only file would ruin it.

    Redis holds `lock` for its whole life, so it is noticed even when it does not answer.
    """
    if data_folder.try_lock(lock):
        return
    log.info("stopping the Redis that was left running in %s", folder.path)
    deadline = time.monotonic() + LEFTOVER_PATIENCE_S
    while not data_folder.try_lock(lock):
        if time.monotonic() > deadline:
            raise KvclassError(
                f"a Redis left running in {folder.path} does not stop; "
                "end it (its process id starts each line of redis.log) and try again"
            )
        await _ask(folder, b"SHUTDOWN")
        await asyncio.sleep(POLL_S)


async def _ask(folder: DataFolder, command: bytes) -> bytes | None:
    try:
        async with asyncio.timeout(1):
            reader, writer = await asyncio.open_unix_connection(str(folder.socket))
            with closing(writer):
                writer.write(command + b"\r\n")
                return (await reader.readline()).strip()
    except OSError:
        return None


def _last_lines(path: Path, start: int) -> str:
    with path.open("rb") as file:
        file.seek(start)
        lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(f"  {line}" for line in lines[-LOG_LINES_SHOWN:])
