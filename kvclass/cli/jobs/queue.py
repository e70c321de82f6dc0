"""`kvclass queue`"""

from typing import get_args

import click

from kvclass.cli import output
from kvclass.cli.jobs import showing
from kvclass.cli.jobs.push import push
from kvclass.cli.jobs.run import run
from kvclass.cli.listing import list_options
from kvclass.cli.options import audit_notes, audit_options, connect, gateway_options, wants_json
from kvclass.cli.writing import can_ask, hint
from kvclass.client.shapes import Document
from kvclass.errors import Conflict, KvclassError, counted
from kvclass.jobs.client import Jobs
from kvclass.jobs.settings import QueueSettings
from kvclass.jobs.shapes import Status

_STATUSES = get_args(Status)


@click.group(commands=[push, run])
@gateway_options
def queue() -> None:
    """Load and steer the queues that act on changes."""


@queue.command("list")
@list_options
def list_queues() -> None:
    """List the queues, and count their jobs."""
    found = Jobs(connect()).queues()
    rows = (
        (
            row["name"],
            "paused" if row["paused"] else "active",
            *(row["count"][status] for status in _STATUSES),
            row["when"],
        )
        for row in found
    )
    output.show_listing(
        found, ["queue", "state", *map(str.lower, _STATUSES), "when"], rows, "no queues"
    )


@queue.command()
@click.argument("name")
@gateway_options
def show(name: str) -> None:
    """Show a queue's settings and handlers, and count its jobs."""
    found = Jobs(connect()).queue(name)
    if wants_json():
        output.show_json(found)
        return
    rows = [(key, output.value_text(found[key])) for key in QueueSettings.__struct_fields__]
    rows += [("handler", path) for path in found["handler"]]
    rows += [(status.lower(), found["count"][status]) for status in _STATUSES]
    output.show_table(["field", "value"], [("name", found["name"]), *rows])
    if found["paused"]:
        output.warn([showing.pause_advice(name, found["paused"])])


@queue.command()
@click.argument("name")
@audit_options
def pause(name: str) -> None:
    """Start no more jobs until `queue confirm`. New jobs are kept.

    `queue show` repeats the comment.
    """
    _report(Jobs(connect()).pause(name, **audit_notes()), f"{name}: paused")


@queue.command()
@click.argument("name")
@click.option("--discard", is_flag=True, help="Drop the jobs that the pause holds.")
@audit_options
def confirm(name: str, discard: bool) -> None:
    """End a pause, and let the jobs that it holds run."""
    result = Jobs(connect()).confirm(name, discard=discard, **audit_notes())
    held = f"{counted(result['jobs'], 'job')} {'discarded' if discard else 'released'}"
    told = f"resumed; {held}" if result["changed"] else "not paused"
    _report(result, f"{name}: {told}")


@queue.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Drop its Terraform states too. Nothing is destroyed.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@audit_options
def delete(name: str, force: bool, yes: bool) -> None:
    """Delete a queue and its jobs."""
    jobs = Jobs(connect())
    with hint(Conflict, "--force"):
        if can_ask() and not yes:
            jobs.delete_queue(name, force=force, dry_run=True)  # A refusal needs no question.
            total = counted(sum(jobs.queue(name)["count"].values()), "job")
            states = ", and any Terraform state of its hosts" if force else ""
            question = f"Delete {name} and its {total}{states}?"
            if not click.confirm(output.printable(question), err=True):
                raise KvclassError("not confirmed; nothing was deleted")
        _report(jobs.delete_queue(name, **audit_notes() | {"force": force}), f"{name}: deleted")


def _report(result: Document, told: str) -> None:
    output.warn(result.get("warning", []))
    output.show_result(result, told)
