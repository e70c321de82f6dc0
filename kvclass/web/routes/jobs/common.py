"""What the routes share."""

from kvclass.jobs.store import JobStore
from kvclass.model.names import plain_name
from kvclass.web.http.call import Call

BYTES = {"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff"}


def store_of(call: Call) -> JobStore:
    return call.gateway.jobs


def job_id_of(call: Call) -> str:
    return plain_name(call.request.match_info["job"], "a job's id")
