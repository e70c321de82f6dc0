"""`kvclass queue run`"""

import time
from functools import partial
from typing import get_args

import click

from kvclass.cli import output
from kvclass.cli.jobs import showing
from kvclass.cli.options import audit_notes, audit_options, connect, wants_json
from kvclass.cli.queries import pointing_into
from kvclass.cli.writing import can_ask
from kvclass.client.shapes import Document
from kvclass.errors import KvclassError, counted
from kvclass.host.backoff import pauses
from kvclass.jobs.client import Jobs
from kvclass.jobs.shapes import Event

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_PATIENCE_SECONDS = 10


@click.command()
@click.argument("name")
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option("--search", metavar="QUERY", help="Run for the hosts that match this.")
@click.option("--check", is_flag=True, help="Have each handler say what it would do.")
@click.option(
    "--event",
    type=click.Choice(get_args(Event), case_sensitive=False),
    help="What the handlers are told has happened. Default: manual.",
)
@click.option("--wait", is_flag=True, help="Show each job when it ends; exit 1 unless all pass.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before running for unnamed hosts.")
@audit_options
def run(
    name: str,
    hosts: tuple[str, ...],
    search: str | None,
    check: bool,
    event: str | None,
    wait: bool,
    yes: bool,
) -> None:
    """Start a job for each HOST, or else for every host that the queue's `when` matches."""
    if hosts and search is not None:
        raise click.UsageError("give either HOST or --search")
    if search is not None and not search.strip():  # An unset shell variable.
        raise click.UsageError("QUERY is empty, which would match every host")
    jobs = Jobs(connect())
    start = partial(
        jobs.run, name, hosts or None, search=search, check=check, event=event, **audit_notes()
    )
    with pointing_into(search or ""):
        ask = can_ask() and not (hosts or yes or check)
        result = start(max_affected=_agreed_count(name, start(dry_run=True)) if ask else None)
    output.warn(result.get("warning", []))
    if wait:
        _wait(jobs, name, result["job"])
    elif wants_json():
        output.show_json(result)
    else:
        for job_id in result["job"]:
            output.say(job_id)
        output.note(f"{name}: {counted(len(result['job']), 'job')} made")
        if paused := jobs.queue(name)["paused"]:
            output.warn([showing.pause_advice(name, paused)])


def _agreed_count(name: str, foreseen: Document) -> int:
    hosts: int = foreseen["affected"]
    question = output.printable(f"Run {name} for {counted(hosts, 'host')}?")
    if hosts and not click.confirm(question, err=True):
        raise KvclassError("not confirmed; no job was made")
    return hosts


def _wait(jobs: Jobs, name: str, job_ids: list[str]) -> None:
    seen = []
    for job_id in job_ids:
        job, obstacle = _outcome(jobs, job_id)
        seen.append(job)
        if not wants_json():
            output.say(f"job {job_id} for {job['host']}: {job['status']}")
            showing.show_work(job)
        if obstacle:
            output.note(obstacle)
    if wants_json():
        output.show_json(seen)
    passed = sum(job["status"] == "PASSED" for job in seen)
    summary = f"{name}: {passed:,} of {counted(len(job_ids), 'job')} passed"
    if passed < len(job_ids):
        raise KvclassError(summary)
    output.note(summary)


def _outcome(jobs: Jobs, job_id: str) -> tuple[Document, str | None]:
    """The job once it has ended, or as it is, with the reason why waiting would be for ever."""
    waits, hint_at = pauses(_FIRST_PAUSE, _LONGEST_PAUSE, 1.5), time.monotonic() + _PATIENCE_SECONDS
    while (job := jobs.job(job_id))["status"] not in ("PASSED", "FAILED"):
        if job["status"] == "WAITING":
            if obstacle := _obstacle(jobs, job):
                return job, obstacle
            if not job["attempt"] and time.monotonic() > hint_at:
                output.note(f"job {job_id} has not started; is `kvclass worker` running?")
                hint_at = float("inf")
        time.sleep(next(waits))
    return job, None


def _obstacle(jobs: Jobs, job: Document) -> str | None:
    if paused := jobs.queue(job["queue"])["paused"]:
        raise KvclassError(showing.pause_advice(job["queue"], paused))
    for failed in jobs.jobs(queue=job["queue"], host=job["host"], status="FAILED"):
        if not failed["dry_run"] and failed["job_id"] != job["job_id"]:
            return f"it waits until the FAILED job {failed['job_id']} is retried or deleted"
    return None
