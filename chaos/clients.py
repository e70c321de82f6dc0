"""The writers, readers and watchers. They record what they see, and judge nothing."""

import asyncio
import contextlib
import itertools
import json
import random
import re
import shutil
from typing import Any

import aiohttp
from redis import RedisError

from chaos import fleet
from chaos.history import (
    ACKNOWLEDGED,
    NO_REPLY,
    REFUSED,
    UNKNOWN,
    Event,
    History,
    Read,
    Revision,
    Write,
)
from chaos.ports import LOOPBACK
from chaos.processes import environment, pause
from chaos.rig import Rig

CUT_OFF = (aiohttp.ClientError, OSError)
_WRITE_PAUSE_SECONDS, _IDLE_PAUSE_SECONDS, _READ_PAUSE_SECONDS = 0.08, 0.2, 0.03
_LOOKUP_TIMEOUT = aiohttp.ClientTimeout(total=20)
_PREFIX = "{kvclass}"
_PATHS = {fleet.SERIALS: "/attribute/serial", fleet.READY: "/readyz"}


class Clients:
    def __init__(self, rig: Rig, history: History, seed: int) -> None:
        self.writing = True
        self._rig, self._history = rig, history
        self._random = random.Random(seed)
        self._cli = shutil.which("redis-cli") or "valkey-cli"

    async def write(self, writer: str) -> None:
        history, serial, repeat = self._history, 0, False
        idle = writer in fleet.IDLE_WRITERS
        while self.writing:
            serial += not repeat
            write = Write(writer, serial, history.now(), 0, UNKNOWN, repeat=repeat)
            by_cli = writer in (fleet.CLI, fleet.IDLE_CLI)
            await (self._call_function(write) if by_cli else self._send(write))
            write.end = history.now()
            history.writes.append(write)
            # A repeat that finds its work done changes nothing, yet its reply promises as much.
            repeat = writer == fleet.GROUP and write.outcome != ACKNOWLEDGED
            repeat = repeat and (write.repeat or write.outcome == UNKNOWN)
            await self._pause(_IDLE_PAUSE_SECONDS if idle else _WRITE_PAUSE_SECONDS)

    async def _send(self, write: Write) -> None:
        method, path, body = {
            fleet.BATCH: ("POST", "/batch", [fleet.declared(n, write.serial) for n in fleet.TWINS]),
            fleet.GROUP: ("PUT", "/node/team", fleet.declared("team", write.serial)),
            fleet.PATCH: ("PATCH", "/node/patched", fleet.patch(write.serial)),
            fleet.IDLE_HTTP: ("PUT", f"/node/{fleet.STILL}", fleet.declared(fleet.STILL, 0)),
        }[write.writer]
        gateway, query = self._random.randrange(2), {"comment": write.comment}
        try:
            async with self._rig.request(gateway, method, path, json=body, params=query) as reply:
                answer = await reply.json(content_type=None)
        except CUT_OFF as error:
            write.detail = repr(error)
            return
        if reply.status < 300:
            write.outcome = ACKNOWLEDGED
            write.revision, write.changed = answer["revision"], answer["changed"]
        else:
            write.outcome = UNKNOWN if answer["code"] == "outcome-unknown" else REFUSED
            write.detail = f"{reply.status} {answer['code']}: {answer['detail']}"

    async def _call_function(self, write: Write) -> None:
        if write.writer == fleet.CLI:
            document = json.dumps(fleet.declared("typed", write.serial))
            call = f"kvclass_put 1 {_PREFIX} typed '{document}'"
        else:
            call = f"kvclass_add_member 1 {_PREFIX} base site"
        process = await asyncio.create_subprocess_exec(
            *(self._cli, "-h", LOOPBACK, "-p", str(self._rig.primary.port)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=environment(),
        )
        script = f"FCALL {call} COMMENT {write.comment}\nWAIT 1 500\n"
        output = (await process.communicate(script.encode()))[0].decode()
        if confirmed := re.fullmatch(r"(\d+)\n1\n", output):
            write.outcome, write.revision = ACKNOWLEDGED, int(confirmed[1])
        else:
            write.outcome = REFUSED if output.startswith(("OOM", "UNAVAILABLE")) else UNKNOWN
            write.detail = output

    async def read(self, gateway: int, subjects: tuple[str, ...]) -> None:
        while True:
            await self.read_once(gateway, self._random.choice(subjects))
            await self._pause(_READ_PAUSE_SECONDS)

    async def read_once(self, gateway: int, subject: str) -> None:
        read = Read(subject, gateway, self._history.now(), 0, NO_REPLY)
        host = fleet.STILL if subject == fleet.BAD_TOKEN else subject
        headers = {"Authorization": "Bearer never-issued"} if subject == fleet.BAD_TOKEN else {}
        path = _PATHS.get(subject, f"/enc/{host}?format=json")
        try:
            async with self._rig.request(
                gateway, "GET", path, headers=headers, timeout=_LOOKUP_TIMEOUT
            ) as reply:
                read.body = await reply.json(content_type=None)
        except CUT_OFF as error:
            read.body = repr(error)
        else:
            read.status = reply.status
            read.revision = int(reply.headers.get("X-Kvclass-Revision", 0))
            read.stale = reply.headers.get("X-Kvclass-Stale") == "true"
        read.end = self._history.now()
        self._history.reads.append(read)

    async def watch(self, watcher: str) -> None:
        """Resumes on the other gateway whenever its stream ends."""
        query = {} if watcher.startswith(fleet.EVERYTHING) else {"node": watcher}
        headers: dict[str, str] = {}
        for attempt in itertools.count(fleet.WATCHERS.index(watcher)):
            options = {"params": query, "headers": headers, "timeout": aiohttp.ClientTimeout()}
            with contextlib.suppress(*CUT_OFF):
                async with self._rig.request(attempt % 2, "GET", "/watch", **options) as reply:
                    while (block := await reply.content.readuntil(b"\n\n")).endswith(b"\n\n"):
                        told = dict(re.findall(r"^(\w+): ?(.*)$", block.decode(), re.MULTILINE))
                        if "event" in told:
                            self._note_event(watcher, told)
                        if "id" in told:
                            headers["Last-Event-ID"] = told["id"]
            await pause(0.2)  # Long enough to have something to catch up on.

    def _note_event(self, watcher: str, told: dict[str, str]) -> None:
        now, data = self._history.now(), json.loads(told["data"])
        self._history.events.append(Event(watcher, now, told["event"], told.get("id"), data))

    async def audit(self) -> None:
        while True:
            with contextlib.suppress(RedisError, OSError):
                await self.copy_revisions()
            await pause(0.2)

    async def copy_revisions(self) -> str:
        """Straight from the primary, before they are trimmed or undone. Gives its position."""
        client, known = self._rig.primary.client, self._history.revisions
        position: str = await client.hget(f"{_PREFIX}:meta", "position")
        for count in (30, None):
            entries = await client.xrevrange(f"{_PREFIX}:history", count=count)
            found = [_revision(*entry) for entry in entries]
            if count is None or any(revision.id in known for revision in found):
                known.update((revision.id, revision) for revision in found)
                break
        return position

    async def _pause(self, mean_seconds: float) -> None:
        await pause(self._random.uniform(0, 2 * mean_seconds))


def _revision(entry_id: str, fields: dict[str, Any]) -> Revision:
    number = int(entry_id.partition("-")[0])
    items = json.loads(fields["change"])
    nodes = sorted(item["node_id"] for item in items if "node_id" in item)
    previous = f"{number - 1}-{fields['previous']}"
    revision = Revision(f"{number}-{fields['tag']}", previous, fields["comment"], nodes)
    if fields["change_id"].startswith("chg-"):
        revision.change_id, revision.actor = fields["change_id"], fields["actor"]
        revision.approved_by = fields.get("approved_by", "")
        staged = [item["after"] or {} for item in items if "staged_id" in item]
        revision.reached = [host for after in staged for host in after.get("reached", ())]
    return revision
