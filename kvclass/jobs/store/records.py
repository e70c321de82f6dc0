"""What Lua keeps of queues and jobs, turned into what callers get."""

from typing import Any, NamedTuple, get_args

import orjson

from kvclass.access.scopes import JOB_ACTOR
from kvclass.jobs.settings import Settings
from kvclass.jobs.shapes import Status
from kvclass.jobs.store.packs import Pack
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.records import Note, Revision

_CAUSES = "queue:"


class Leased(NamedTuple):
    job_id: str
    queue: str
    host: str
    dry_run: bool
    secrets: bool
    note: Note  # For the revision that writes its outputs.

    @classmethod
    def of(cls, job: Document) -> "Leased":
        # The revision itself names the queues that led to it, since the job may be gone by the
        # time that it is dispatched.
        causes = "/".join(filter(None, (job.get("causes"), job["queue"])))
        note = Note(JOB_ACTOR + job["id"], f"outputs of the queue {job['queue']}", _CAUSES + causes)
        return cls(job["id"], job["queue"], job["host"], "dry_run" in job, "secrets" in job, note)


def causes_of(revision: Revision) -> list[str]:
    """The queues whose outputs led to it. Anyone may choose a change id, but not this actor."""
    if not revision.actor.startswith(JOB_ACTOR):
        return []
    return revision.change_id.removeprefix(_CAUSES).split("/")


def batch_text(
    pack: Pack, revision: int, *, secrets: bool, dry_run: bool = False, causes: str = ""
) -> bytes:
    shared = {"revision": revision, "secrets": secrets, "dry_run": dry_run, "causes": causes}
    return orjson.dumps({"jobs": pack.jobs, **shared})


def _time(milliseconds: float | None) -> str | None:
    return None if milliseconds is None else time_text(milliseconds / 1000)


def summary(job: Document) -> Document:
    return {
        "job_id": job["id"],
        "queue": job["queue"],
        "host": job["host"],
        "event": job["event"],
        "revision": int(job["revision"]),
        "status": job["status"],
        "attempt": int(job["attempt"]),
        "dry_run": "dry_run" in job,
        "worker": job.get("worker"),
        **{name: _time(job.get(name)) for name in ("created", "started", "finished")},
        "message": job.get("message", ""),
        "secrets": "secrets" in job,
    }


class StoredQueue(NamedTuple):
    record: Document
    counts: list[int]
    cursor: str

    @classmethod
    def parse(cls, reply: Any) -> "StoredQueue":
        text, counts, cursor = reply
        return cls(orjson.loads(text), counts, cursor.decode())

    def settings(self, revision: int | None = None) -> Settings:
        """As they are, or as they were at a revision that is still to be dispatched."""
        formers = self.record.get("former", ()) if revision else ()
        source = next((each for each in formers if each["last"] >= revision), self.record)
        settings: Settings = orjson.loads(source["settings"])
        return settings

    def document(self) -> Document:
        paused = self.record.get("paused")
        return {
            "name": self.record["name"],
            **self.settings(),
            "manifest": self.record["manifest"],
            "handler": orjson.loads(self.record["handler"]),
            "paused": paused and {"reason": paused["reason"], "since": _time(paused["since"])},
            "count": dict(zip(get_args(Status), self.counts, strict=True)),
        }
