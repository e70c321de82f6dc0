"""`kvclass search`."""

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, kind_option, wants_json
from kvclass.cli.output import wants_csv
from kvclass.cli.queries import (
    QueryCommand,
    at_option,
    field_list,
    pointing_into,
    show_rows,
)


@click.command(cls=QueryCommand)
@click.argument("terms", nargs=-1, required=True, metavar="QUERY...")
@click.option("--fields", multiple=True, callback=field_list, metavar="A,B", help="Show these too.")
@click.option("--count", is_flag=True, help="Print only the number of matches.")
@kind_option
@at_option
@list_options
def search(
    terms: tuple[str, ...], fields: list[str], count: bool, kind: str | None, at: str | None
) -> None:
    """List the hosts that match a query, such as: site:ams -class:ntp"""
    if count and fields:
        raise click.UsageError("give either --count or --fields")
    query = " ".join(terms)
    with pointing_into(query):
        if count:
            _show_count(query, kind, at)
        elif fields:
            _show_fields(query, fields, kind, at)
        else:
            _show_names(query, kind, at)


def _show_count(query: str, kind: str | None, at: str | None) -> None:
    found = connect().search_count(query, kind=kind, at=at)
    output.warn(found.get("warning", []))
    if wants_csv():
        show_rows(["count"], [found], "")
    elif wants_json():
        output.show_json(found)
    else:
        output.say(str(found["count"]))


def _show_fields(query: str, fields: list[str], kind: str | None, at: str | None) -> None:
    rows = connect().search(query, fields=fields, kind=kind, at=at)
    output.warn(rows.warning)
    if wants_csv() or not wants_json():
        show_rows(list(dict.fromkeys(["name", *fields])), rows, "Nothing matches.")
    else:
        output.show_json(rows)


def _show_names(query: str, kind: str | None, at: str | None) -> None:
    found = connect().search_names(query, kind=kind, at=at)
    output.warn(found.warning)
    if wants_csv() or not wants_json():
        show_rows(["name"], [{"name": name} for name in found], "Nothing matches.")
    else:
        output.show_json(found)
