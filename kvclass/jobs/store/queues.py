"""Queues, and the files that they run."""

import hashlib
from collections.abc import Sequence

import orjson

from kvclass.errors import Invalid, NotFound, some
from kvclass.inheritance.graph import Graph
from kvclass.jobs.settings import Settings, check_queue_name
from kvclass.jobs.shapes import Event
from kvclass.jobs.store.manifests import read_manifest
from kvclass.jobs.store.packs import Sides, packed
from kvclass.jobs.store.records import StoredQueue, batch_text
from kvclass.jobs.store.script import Script
from kvclass.model.nodes import Document
from kvclass.store.store import BULK_SECONDS, Store


def _lacking(missing: list[str]) -> Invalid:
    return Invalid(f"these files are not stored yet: {some(missing, 3)}", missing=missing)


class QueueStore:
    def __init__(self, store: Store) -> None:
        self._link = store.link
        self._script = Script(store)

    async def put_file(self, data: bytes) -> str:
        sha = hashlib.sha256(data).hexdigest()
        await self._script.write("put_file", sha, data)
        return sha

    async def file(self, sha: str) -> bytes:
        key = self._script.key("files")
        data: bytes | None = await self._link.read("HGET", key, sha, seconds=BULK_SECONDS)
        if data is None:
            raise NotFound(f"there is no file with the SHA-256 {sha}")
        return data

    async def put_queue(self, name: str, settings: Settings, manifest: str) -> bool:
        """Gives whether it is new. A new queue acts on the revisions from now on."""
        check_queue_name(name)
        try:
            listed = read_manifest(await self.file(manifest))
        except NotFound:
            raise _lacking([manifest]) from None
        record = {
            "name": name,
            "manifest": manifest,
            "remote": settings["remote"],
            "retries": settings["retries"],
            "limit": settings["limit"],
            # As text, which Lua's JSON library leaves as it is.
            "settings": orjson.dumps(settings).decode(),
            "handler": orjson.dumps(listed["handler"]).decode(),
        }
        used = " ".join(sorted({manifest, *(file["sha256"] for file in listed["file"])}))
        created, missing = await self._script.write("put_queue", orjson.dumps(record), used)
        if missing:
            raise _lacking([sha.decode() for sha in missing])
        return bool(created)

    async def delete_queue(self, name: str, force: bool = False, dry_run: bool = False) -> None:
        """With its jobs, some at a time. Only `force` drops states."""
        while not await self._script.write("delete_queue", name, int(force), int(dry_run)):
            pass

    async def queue(self, name: str) -> Document:
        return StoredQueue.parse(await self._script.read("queue", name)).document()

    async def queues(self) -> list[Document]:
        *_, found = await self._script.read("queues")
        return [StoredQueue.parse(each).document() for each in found]

    async def remote_manifests(self) -> list[tuple[str, str]]:
        """Each queue's name with a manifest that its remote workers may need now."""
        *_, found = await self._script.read("queues")
        needed = []
        for queue in map(StoredQueue.parse, found):
            record = queue.record
            if record["remote"]:
                needed.append((record["name"], record["manifest"]))
                if "replaced" in record and queue.document()["count"]["RUNNING"]:
                    needed.append((record["name"], record["replaced"]))
        return needed

    async def pause(self, name: str, reason: str) -> None:
        await self._script.write("pause", name, reason)

    async def confirm(self, name: str, discard: bool = False) -> int:
        """Ends a pause. Gives how many waiting jobs it released, or dropped."""
        done, total = False, 0
        while not done:
            done, count = await self._script.write("confirm", name, int(discard))
            total += count
        return total

    async def run(
        self,
        name: str,
        graph: Graph,
        revision: int,
        hosts: Sequence[str],
        event: Event = "manual",
        dry_run: bool = False,
    ) -> list[str]:
        """Makes jobs by hand, whatever the limit. `graph` must not move meanwhile."""
        secrets = (await self.queue(name))["secrets"]
        sides = Sides(
            None if event == "enter" else graph,
            None if event == "leave" else graph,
            frozenset() if secrets else graph.sensitive,
        )
        ids: list[str] = []
        async for pack in packed(((host, event) for host in hosts), sides):
            batch = batch_text(pack, revision, secrets=secrets, dry_run=dry_run)
            first = await self._script.write("run", name, batch, pack.data)
            ids += map(str, range(first, first + len(pack.jobs)))
        return ids
