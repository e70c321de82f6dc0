"""Jobs: reading them, leasing them to workers, and taking their reports."""

import asyncio
import os
import random
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from kvclass.errors import Invalid
from kvclass.fleet.turns import in_turns
from kvclass.jobs.shapes import Job, Report
from kvclass.jobs.store import packs
from kvclass.jobs.store.queues import QueueStore
from kvclass.jobs.store.records import Leased, summary
from kvclass.model.nodes import Document
from kvclass.store.store import Store

Held = Mapping[str, Any]  # With `job_id` and `lease`.

_LEASE_SECONDS = 15.0
_MOST_PER_CLAIM = 500
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.02, 0.25
_MESSAGE_CHARACTERS = 500
_ABOVE_ALL_IDS = "9" * 14


class JobStore(QueueStore):
    def __init__(self, store: Store, lease_seconds: float | None = None) -> None:
        super().__init__(store)
        self.lease_seconds = lease_seconds or float(
            os.environ.get("KVCLASS_JOB_LEASE_SECONDS") or _LEASE_SECONDS
        )
        self._lease_milliseconds = int(self.lease_seconds * 1000)

    async def jobs(
        self,
        queue: str | None = None,
        host: str | None = None,
        status: str | None = None,
        limit: int = 100,
        before: str | None = None,
    ) -> tuple[list[Document], str | None]:
        """Newest first, and the `before` of the next page if there is one."""
        if before and not re.fullmatch(r"[0-9]{1,14}", before):
            raise Invalid(f"before takes a job's id, not {before!r}")
        filters = (queue or "", host or "", status or "")
        texts = await self._script.read("jobs", *filters, limit + 1, before or _ABOVE_ALL_IDS)
        page = [summary(orjson.loads(text)) async for text in in_turns(texts[:limit])]
        return page, page[-1]["job_id"] if page and len(texts) > limit else None

    async def job(self, job_id: str) -> Document:
        text, pack, report = await self._script.read("job", job_id)
        job = orjson.loads(text)
        before, after = orjson.loads(packs.rows(pack)[int(job["row"])]) if pack else (None, None)
        handlers, outputs = packs.expanded(report) if report else ([], {})
        entries: Document = {"before": before, "after": after}
        return summary(job) | entries | {"handler": handlers, "outputs": outputs}

    async def retry(self, job_id: str) -> None:
        await self._script.write("retry", job_id)

    async def delete_job(self, job_id: str) -> None:
        await self._script.write("delete_job", job_id, self._lease_milliseconds)

    async def claim(
        self,
        worker: str,
        count: int,
        wait: float = 0,
        queues: Sequence[str] = (),
        local: bool = False,
    ) -> list[Job]:
        """Waits up to `wait` seconds for the first job. Without `queues`, any will do."""
        deadline, pause = time.monotonic() + wait, _FIRST_POLL_SECONDS
        while True:
            claim = {
                "worker": worker,
                "count": min(count, _MOST_PER_CLAIM),
                "is_local": local,
                "lease": secrets.token_hex(8),
                "milliseconds": self._lease_milliseconds,
                "turn": random.getrandbits(16),  # So that no queue is always last.
            }
            reply = await self._script.write(
                "claim", orjson.dumps(claim), *queues, replicated=False
            )
            left = deadline - time.monotonic()
            if reply[0] or left <= 0:
                return await self._claimed(*reply)
            await asyncio.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)

    async def _claimed(
        self, records: list[bytes], sources: list[bytes], packed: list[list[bytes]]
    ) -> list[Job]:
        queues = {queue["name"]: queue for queue in map(orjson.loads, sources)}
        timeouts = {name: orjson.loads(queues[name]["settings"])["timeout"] for name in queues}
        rows = {name.decode(): packs.rows(data) async for name, data in in_turns(packed)}
        claimed = []
        async for job in in_turns(map(orjson.loads, records)):
            before, after = orjson.loads(rows[job["pack"]][int(job["row"])])
            claimed.append(
                Job(
                    job_id=job["id"],
                    lease=job["lease"],
                    lease_seconds=self.lease_seconds,
                    queue=job["queue"],
                    manifest=queues[job["queue"]]["manifest"],
                    host=job["host"],
                    event=job["event"],
                    revision=int(job["revision"]),
                    before=before,
                    after=after,
                    attempt=int(job["attempt"]),
                    dry_run="dry_run" in job,
                    secrets="secrets" in job,
                    timeout=timeouts[job["queue"]],
                )
            )
        return claimed

    async def report(
        self,
        worker: str,
        reports: Sequence[Report] = (),
        extend: Sequence[Held] = (),
        release: Sequence[Held] = (),
    ) -> list[str]:
        """Gives the ids whose lease is lost. It is the lease that counts, not the worker's name."""
        rows, details = [], []
        async for report in in_turns(reports):
            handlers = report["handler"]
            message = handlers[-1]["message"][:_MESSAGE_CHARACTERS] if handlers else ""
            rows.append(_row("report", report) | {"status": report["status"], "message": message})
            details.append(packs.compressed([handlers, report.get("outputs", {})]))
        rows += [_row("extend", held) for held in extend]
        rows += [_row("release", held) for held in release]
        lost = await self._script.write("report", orjson.dumps(rows), *details) if rows else []
        return [job_id.decode() for job_id in dict.fromkeys(lost)]

    async def leased(self, job_id: str, lease: str) -> Leased | None:
        text = await self._link.read("HGET", self._script.key("records"), job_id)
        job = orjson.loads(text) if text else {}
        return Leased.of(job) if job.get("lease") == lease else None

    async def state(self, job_id: str, lease: str, handler: str) -> bytes | None:
        data: bytes | None = await self._script.read("state", job_id, lease, handler)
        return data

    async def put_state(self, job_id: str, lease: str, handler: str, data: bytes) -> None:
        await self._script.write("put_state", job_id, lease, handler, data)

    async def delete_state(self, job_id: str, lease: str, handler: str) -> None:
        await self._script.write("delete_state", job_id, lease, handler)


def _row(act: str, held: Held) -> Document:
    return {"act": act, "id": held["job_id"], "lease": held["lease"]}
