"""`kvclass job`"""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import click

from kvclass.cli import output
from kvclass.cli.jobs import showing
from kvclass.cli.listing import csv_option
from kvclass.cli.options import (
    Decorated,
    audit_notes,
    audit_options,
    connect,
    gateway_options,
    wants_json,
)
from kvclass.cli.writing import can_ask
from kvclass.client.shapes import Document
from kvclass.errors import Conflict, Invalid, KvclassError, NotFound, counted
from kvclass.jobs.client import Jobs
from kvclass.jobs.shapes import Status

_LISTED = 50


def _not_empty(ctx: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    if given is not None and not given.strip():  # An unset shell variable must not select all.
        raise click.BadParameter("it is empty")
    return given


def _filter_options(command: Decorated) -> Decorated:
    statuses = click.Choice(get_args(Status), case_sensitive=False)
    for decorate in (
        click.option("--status", type=statuses, help="Jobs with this status."),
        click.option("--host", metavar="NAME", callback=_not_empty, help="Jobs for this host."),
        click.option("--queue", metavar="NAME", callback=_not_empty, help="Jobs of this queue."),
    ):
        command = decorate(command)
    return command


_ids_argument = click.argument("ids", nargs=-1, metavar="[ID]...")
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only list the jobs.")


@click.group()
@gateway_options
def job() -> None:
    """List, show, retry and delete the jobs of queues."""


@job.command("list")
@click.option(
    "--limit", type=click.IntRange(1), default=_LISTED, show_default=True, help="The most to list."
)
@csv_option
@_filter_options
@gateway_options
def list_jobs(limit: int, **filters: str | None) -> None:
    """List jobs, newest first."""
    found = _matching(Jobs(connect()), filters, limit + 1)
    _list(found[:limit])
    if len(found) > limit:
        output.note(f"these are the newest {limit:,}; --limit lists more")


@job.command()
@_ids_argument
@_filter_options
@gateway_options
def show(ids: tuple[str, ...], **filters: str | None) -> None:
    """Show jobs, with each handler's status, time and output."""
    jobs = Jobs(connect())
    _check_selection(ids, filters)
    found = [jobs.job(job_id) for job_id in ids or _ids(_matching(jobs, filters))]
    if wants_json():
        output.show_json(found[0] if len(ids) == 1 else found)
        return
    for number, one in enumerate(found):
        if number:
            output.say("")
        showing.show_job(one)


@job.command()
@_ids_argument
@_dry_run_option
@_filter_options
@audit_options
def retry(ids: tuple[str, ...], dry_run: bool, **filters: str | None) -> None:
    """Run FAILED jobs again, from the first handler and with the queue's current files."""
    jobs = Jobs(connect())
    _check_selection(ids, filters)
    if filters["status"] not in (None, "FAILED"):
        raise click.UsageError("only FAILED jobs can be retried")
    failed = [] if ids else _matching(jobs, filters | {"status": "FAILED"})
    chosen = ids or [one["job_id"] for one in reversed(failed) if not one["dry_run"]]
    _apply(jobs, jobs.retry, chosen, "retried", dry_run)


@job.command()
@_ids_argument
@_dry_run_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask before deleting a selection.")
@_filter_options
@audit_options
def delete(ids: tuple[str, ...], dry_run: bool, yes: bool, **filters: str | None) -> None:
    """Delete jobs. Those that a FAILED job held then run."""
    jobs = Jobs(connect())
    _check_selection(ids, filters)
    # Newest first, or a held job could start just before its own turn to be deleted.
    chosen = sorted(ids, key=_in_order_made, reverse=True) or _ids(_matching(jobs, filters))
    ask = chosen and can_ask() and not (ids or yes or dry_run)
    if ask and not click.confirm(f"Delete {counted(len(chosen), 'job')}?", err=True):
        raise KvclassError("not confirmed; nothing was deleted")
    _apply(jobs, jobs.delete_job, chosen, "deleted", dry_run)


def _check_selection(ids: Sequence[str], filters: dict[str, str | None]) -> None:
    if bool(ids) == any(filters.values()):
        raise click.UsageError("give either IDs, or some of --queue, --host and --status")
    if not all(ids):
        raise click.UsageError("an ID is empty")


def _matching(jobs: Jobs, filters: dict[str, Any], limit: int | None = None) -> list[Document]:
    found = list(jobs.jobs(**filters, limit=limit))
    if not found and filters["queue"]:
        jobs.queue(filters["queue"])  # A mistyped name must not pass for "nothing failed".
    return found


def _ids(found: list[Document]) -> list[str]:
    return [one["job_id"] for one in found]


def _in_order_made(job_id: str) -> tuple[int, str]:
    return len(job_id), job_id


def _list(found: list[Document]) -> None:
    if wants_json():
        output.show_json(found)
    else:
        showing.show_jobs(found)


def _apply(
    jobs: Jobs, act: Callable[..., object], ids: Sequence[str], done: str, dry_run: bool
) -> None:
    """A job that is refused does not keep the others from their turn."""
    if dry_run:
        _list([jobs.job(job_id) for job_id in ids])
        output.note(f"dry run, nothing was {done}")
        return
    accepted, refused = [], {}
    for job_id in dict.fromkeys(ids):
        try:
            act(job_id, **audit_notes())
        except (NotFound, Conflict, Invalid) as error:
            refused[job_id] = error.detail
            output.note(f"error: {error.detail}")
        else:
            accepted.append(job_id)
    output.show_result(
        {done: accepted, "refused": refused}, f"{counted(len(accepted), 'job')} {done}"
    )
    if refused:
        raise click.exceptions.Exit(1)
