"""The routes of queues, jobs and workers, on top of a `Client`."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Unpack, cast
from urllib.parse import unquote_plus

from kvclass.client import Client, UnexpectedReply, WriteOptions
from kvclass.client.base import segment, with_query, without_none
from kvclass.client.shapes import Document
from kvclass.errors import NoRoute, NotFound
from kvclass.jobs.shapes import Job, Report

_BYTES = {"Content-Type": "application/octet-stream"}
_PAGE = 1000


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Jobs:
    def __init__(self, client: Client) -> None:
        self.client = client

    def put_file(self, data: bytes) -> str:
        """Gives the SHA-256 that it is stored under."""
        sha = sha256(data)
        self.client._transport.write("PUT", f"/handler/{sha}", data, _BYTES)
        return sha

    def file(self, sha: str) -> bytes:
        """Raises UnexpectedReply unless the bytes have that SHA-256."""
        data = self.client._transport.read("/handler/" + segment(sha)).body
        if sha256(data) != sha:
            raise UnexpectedReply(f"the file sent for {sha} has another SHA-256")
        return data

    def queues(self) -> list[Document]:
        return cast(list[Document], self.client._get("/queue"))

    def queue(self, name: str) -> Document:
        return cast(Document, self.client._get(_queue_path(name)))

    def put_queue(
        self, name: str, settings: Mapping[str, Any], manifest: str, **options: Unpack[WriteOptions]
    ) -> Document:
        """Raises Invalid, with `missing` in its `extra`, while files are not stored."""
        return self._write("PUT", _queue_path(name), options, {**settings, "manifest": manifest})

    def delete_queue(self, name: str, **options: Unpack[WriteOptions]) -> Document:
        """Raises Conflict while it keeps Terraform states, unless `force` drops them."""
        return self._write("DELETE", _queue_path(name), options)

    def run(
        self,
        name: str,
        hosts: Iterable[str] | None = None,
        *,
        search: str | None = None,
        check: bool = False,
        event: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Document:
        """The result's `job` has the ids. Without hosts or a search: all that match `when`."""
        host = None if hosts is None else [hosts] if isinstance(hosts, str) else list(hosts)
        body = without_none(host=host, q=search, check=check or None, event=event)
        return self._write("POST", _queue_path(name) + "/run", options, body)

    def pause(self, name: str, **options: Unpack[WriteOptions]) -> Document:
        return self._write("POST", _queue_path(name) + "/pause", options)

    def confirm(
        self, name: str, *, discard: bool = False, **options: Unpack[WriteOptions]
    ) -> Document:
        return self._write("POST", _queue_path(name) + "/confirm", options, discard=discard)

    def jobs(
        self,
        *,
        queue: str | None = None,
        host: str | None = None,
        status: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Document]:
        """Newest first; all of them, unless there is a `limit`."""
        query = {"queue": queue, "host": host, "status": status}
        return islice(self._pages({**query, "limit": min(limit or _PAGE, _PAGE)}), limit)

    def _pages(self, query: dict[str, object]) -> Iterator[Document]:
        while True:
            reply = self.client._transport.read(with_query("/job", query))
            yield from reply.json()
            following = re.search(
                r'[?&]before=([^&>]+)[^>]*>; *rel="next"', reply.headers.get("link", "")
            )
            if not following:
                return
            query["before"] = unquote_plus(following[1])

    def job(self, job_id: str) -> Document:
        return cast(Document, self.client._get(_job_path(job_id)))

    def retry(self, job_id: str, **options: Unpack[WriteOptions]) -> Document:
        return self._write("POST", _job_path(job_id) + "/retry", options)

    def delete_job(self, job_id: str, **options: Unpack[WriteOptions]) -> Document:
        return self._write("DELETE", _job_path(job_id), options)

    def claim(
        self,
        worker: str,
        count: int,
        wait: float,
        queues: Iterable[str] = (),
        local: bool = False,
        on_warning: Callable[[str], None] = lambda warning: None,
    ) -> list[Job]:
        """`wait` must be shorter than the client's timeout."""
        body = without_none(
            worker=worker, count=count, wait=wait, queue=list(queues) or None, local=local or None
        )
        answer = self._write("POST", "/work/claim", {}, body)
        for warning in answer.get("warning", ()):
            on_warning(warning)
        return cast(list[Job], answer["job"])

    def report(
        self,
        worker: str,
        reports: Iterable[Report] = (),
        extend: Iterable[Job] = (),
        release: Iterable[Job] = (),
    ) -> list[str]:
        """Gives the ids of the jobs whose lease is no longer held. Safe to send twice."""
        body = {
            "worker": worker,
            "report": list(reports),
            "extend": [_lease(job) for job in extend],
            "release": [_lease(job) for job in release],
        }
        return cast(list[str], self._write("POST", "/work/report", {}, body)["lost"])

    def state(self, job: Job, handler: str) -> bytes | None:
        try:
            return self.client._transport.read(_state_path(job, handler)).body
        except NoRoute:
            raise  # Taken for "no state", it would have everything made a second time.
        except NotFound:
            return None

    def put_state(self, job: Job, handler: str, data: bytes) -> None:
        self.client._transport.write("PUT", _state_path(job, handler), data, _BYTES)

    def delete_state(self, job: Job, handler: str) -> None:
        try:
            self.client._transport.write("DELETE", _state_path(job, handler), None, {})
        except NoRoute:
            raise
        except NotFound:
            pass

    def _write(
        self, method: str, path: str, options: WriteOptions, *body: Any, **query: Any
    ) -> Document:
        return cast(Document, self.client._write(method, path, options, *body, **query))


def _queue_path(name: str) -> str:
    return "/queue/" + segment(name)


def _job_path(job_id: str) -> str:
    return "/job/" + segment(job_id)


def _state_path(job: Job, handler: str) -> str:
    path = "/work/state/" + segment(job["job_id"])
    return with_query(path, {"lease": job["lease"], "handler": handler})


def _lease(job: Job) -> dict[str, str]:
    return {"job_id": job["job_id"], "lease": job["lease"]}
