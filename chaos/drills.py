"""Accidents that could lose data, each played out on the private store and then looked at."""

import hashlib
import json
import os
import random
from collections.abc import AsyncIterator, Callable
from typing import Any

from chaos.private_store import PrivateStore
from chaos.processes import Stuck, until

# What was looked at, what had to be there, and what was.
Finding = tuple[str, Any, Any]
Findings = AsyncIterator[Finding]


class Drills:
    def __init__(self, store: PrivateStore, seed: int) -> None:
        self._store, self._call = store, store.call
        self._random = random.Random(seed)
        self._count = 0

    async def run(self, kind: str) -> list[Finding]:
        self._count += 1
        if self._store.gateway.has_ended():
            await self._start()
        return [finding async for finding in DRILLS[kind](self)]

    async def cut_file(self) -> Findings:
        """The append-only file loses its end. `serve` must not start until it is put back."""
        log = max(self._store.data.glob("appendonlydir/*.incr.aof"), key=os.path.getmtime)
        size = log.stat().st_size
        hosts = await self._add_hosts()
        kept = self._random.randint(size, (size + log.stat().st_size) // 2)
        await self._store.crash()
        whole = log.read_bytes()
        os.truncate(log, kept)
        started = await self._store.start()
        yield "whether serve starts on the cut file", False, started
        if not started:
            log.write_bytes(whole + b"*3\r\n$3\r\nSET\r\n$4\r\nto")  # A torn write is no loss.
            await self._start()
        yield "the class", hosts, await self._members()

    async def unsynced_redis(self) -> Findings:
        """`appendonly` is turned off before a crash. No acknowledged write may be lost."""
        hosts = await self._add_hosts()
        await self._store.ask_redis("CONFIG", "SET", "appendonly", "no")
        late = f"{self._name}-late"
        if (await self._store.send("PUT", f"/node/{late}", {"class": [self._name]})).status < 300:
            hosts.append(late)
        yield "a lookup's status", 200, (await self._store.send("GET", f"/enc/{hosts[0]}")).status
        await self._store.crash()
        await self._start()
        yield "the class", hosts, await self._members()

    async def shared_change_id(self) -> Findings:
        """Two actors use one change id. Reverting one must leave the other's write."""
        hosts = await self._add_hosts(2)
        for host in hosts:
            token = await self._call(
                "POST", "/token", {"name": host, "scope": [f"class:{self._name}"]}
            )
            path = f"/class/{self._name}/member/{host}?change_id={self._name}"
            last = await self._call("DELETE", path, token=token["token"])
        await self._call("POST", f"/history/{last['revision']}/revert")
        yield "the class, after one actor's revert", hosts[1:], await self._members()

    async def shrinking_list(self) -> Findings:
        """A class is sent a list with only one of its members, which must be refused."""
        hosts = await self._add_hosts(self._random.randint(15, 54))
        reply = await self._store.send("PUT", f"/class/{self._name}", {"member": hosts[:1]})
        yield "whether the short list is refused", True, 400 <= reply.status < 500
        yield "the class", hosts, await self._members()

    async def revert_deletion(self) -> Findings:
        """A deleted host checks in before the revert. All must return, with trusted facts."""
        hosts = await self._add_hosts()
        host, facts = self._random.choice(hosts), {"os": "linux"}
        trusted = {"certname": host}
        await self._call("PUT", f"/node/{host}/facts", {"facts": facts, "trusted": trusted})
        deletion = await self._call(
            "POST", "/batch", [{"node_id": h, "delete": True} for h in hosts]
        )
        await self._call("PUT", f"/node/{host}/facts", facts)
        reply = await self._store.send("POST", f"/history/{deletion['revision']}/revert")
        yield "the revert's status", 200, reply.status
        yield "the class", hosts, await self._members()
        stored = await self._call("GET", f"/node/{host}/facts?view=full")
        yield "the trusted facts", trusted, stored["trusted"]

    async def restore_under_queue(self) -> Findings:
        """A restore undoes what made jobs. The queue must pause, and reuse no job id."""
        queue = f"/queue/{self._name}"
        file = {"path": "10-a.py", "sha256": await self._store_file(b"pass"), "executable": False}
        manifest = json.dumps({"handler": [file["path"]], "file": [file]}).encode()
        settings = {"when": f"class:{self._name}", "manifest": await self._store_file(manifest)}
        await self._call("PUT", queue, settings)
        await self._call("PUT", f"/node/{self._name}", {})
        backup = (await self._store.send("GET", "/backup")).body
        hosts = await self._add_hosts()

        async def has_jobs() -> bool:
            return bool((await self._call("GET", queue))["count"]["WAITING"] == len(hosts))

        await until("the queue's jobs", has_jobs)
        given = {job["job_id"] for job in await self._call("GET", "/job")}
        await self._call("POST", "/restore?force=true", backup)
        yield "whether the queue is paused", True, bool((await self._call("GET", queue))["paused"])
        new = (await self._call("POST", f"{queue}/run", {"host": [self._name]}))["job"]
        yield "the job ids that came twice", [], sorted(given.intersection(new))
        await self._call("DELETE", queue)

    @property
    def _name(self) -> str:
        """Of this drill's class. Its hosts' names start with it."""
        return f"drill{self._count}"

    async def _start(self) -> None:
        if not await self._store.start():
            raise Stuck("the private gateway does not start")

    async def _add_hosts(self, count: int = 0) -> list[str]:
        hosts = [f"{self._name}-{n:02}" for n in range(count or self._random.randint(3, 20))]
        for host in hosts:
            await self._call("PUT", f"/node/{host}", {"class": [self._name]})
        return hosts

    async def _members(self) -> list[str]:
        return sorted(await self._call("GET", f"/search?q=class:{self._name}&view=names"))

    async def _store_file(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        await self._call("PUT", f"/handler/{digest}", data)
        return digest


DRILLS: dict[str, Callable[[Drills], Findings]] = {
    "cut-file": Drills.cut_file,
    "unsynced-redis": Drills.unsynced_redis,
    "shared-change-id": Drills.shared_change_id,
    "shrinking-list": Drills.shrinking_list,
    "revert-deletion": Drills.revert_deletion,
    "restore-under-queue": Drills.restore_under_queue,
}
