"""`kvclass report`: counts by field, and saved reports."""

from collections.abc import Callable, Sequence

import click

from kvclass.cli import output
from kvclass.cli.lint import exceptions
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, gateway_options, kind_option, wants_json
from kvclass.cli.output import wants_csv
from kvclass.cli.queries import (
    QueryCommand,
    at_option,
    field_list,
    pointing_into,
    show_rows,
)
from kvclass.cli.writing import immediate_write_options, outcome, write
from kvclass.client import WriteResult
from kvclass.client.shapes import Document

_by_option = click.option(
    "--by",
    multiple=True,
    required=True,
    callback=field_list,
    metavar="A,B",
    help="The fields to group by.",
)
_query_argument = click.argument("terms", nargs=-1, metavar="[QUERY]...")


class Reports(click.Group):
    """`--by` with no subcommand before it means `count`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for word in args:
            if word in self.commands:
                break
            if word.partition("=")[0] == "--by":
                return super().parse_args(ctx, ["count", *args])
        return super().parse_args(ctx, args)


@click.group(cls=Reports)
@gateway_options
def report() -> None:
    """Count hosts by any fields: kvclass report --by site,tier [QUERY]"""


@report.command(cls=QueryCommand)
@_query_argument
@_by_option
@kind_option
@at_option
@list_options
def count(terms: tuple[str, ...], by: list[str], kind: str | None, at: str | None) -> None:
    """Count the hosts that match. The word `count` may be left out."""
    query = " ".join(terms)
    with pointing_into(query):
        _show(by, connect().report(by, query, kind=kind, at=at))


@report.command(cls=QueryCommand)
@click.argument("name")
@_query_argument
@_by_option
@kind_option
@click.option("--description", metavar="TEXT", help="What the report is for.")
@immediate_write_options
def save(
    name: str, terms: tuple[str, ...], by: list[str], kind: str | None, description: str | None
) -> None:
    """Keep a report under a name, or replace it."""
    client, query = connect(), " ".join(terms)
    with pointing_into(query):
        write(
            lambda options: client.save_report(
                name, by, query, kind=kind, description=description, **options
            ),
            _outcome(name, "updated"),
            makes_revision=False,
        )


@report.command("list")
@list_options
def list_saved() -> None:
    """List the saved reports."""
    saved = connect().saved_reports()
    if wants_csv() or not wants_json():
        rows = [{**row, "by": ",".join(row["by"])} for row in saved]
        show_rows(["name", "by", "q", "kind", "description"], rows, "No report is saved.")
    else:
        output.show_json(saved)


@report.command()
@click.argument("name")
@at_option
@list_options
def run(name: str, at: str | None) -> None:
    """Run a saved report."""
    client = connect()
    _show(client.saved_report(name)["by"], client.run_report(name, at=at))


@report.command()
@click.argument("name")
@immediate_write_options
def delete(name: str) -> None:
    """Delete a saved report."""
    client = connect()
    write(
        lambda options: client.delete_report(name, **options),
        _outcome(name, "deleted"),
        makes_revision=False,
    )


report.add_command(exceptions)


def _outcome(name: str, verb: str) -> Callable[[WriteResult], str]:
    return outcome(f"report {name}", verb)


def _show(by: Sequence[str], result: Document) -> None:
    output.warn(result.get("warning", []))
    if wants_csv() or not wants_json():
        columns = [*dict.fromkeys(by), "count"]
        show_rows(columns, result["row"], "Nothing matches.")
        if output.on_terminal() and result["row"] and not wants_csv():
            output.say(f"{result['total']:,} in all")
    else:
        output.show_json(result | {"row": output.limited(result["row"])})
