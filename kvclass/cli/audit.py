"""`kvclass audit`"""

import click

from kvclass.cli import output
from kvclass.cli.listing import csv_option
from kvclass.cli.options import connect, gateway_options, wants_json

_COLUMNS = ("time", "actor", "action", "subject", "comment", "detail")


@click.command()
@click.option("--action", metavar="NAME", help="Such as token.revoke, or a family such as token.")
@click.option("--actor", metavar="NAME", help="Only what this token or person did.")
@click.option("--subject", metavar="NAME", help="Only what was done to this name.")
@click.option("--since", metavar="WHEN", help="A time, or an age such as 7d.")
@click.option("--limit", type=click.IntRange(1), default=100, help="The most events. Default: 100.")
@csv_option
@gateway_options
def audit(limit: int, **filters: str | None) -> None:
    """List who did what to tokens, sessions, the freeze and queues, newest first."""
    found = connect().audit(limit=limit + 1, before=None, **filters)
    events = found[:limit]
    rows = [
        [*(event[key] for key in _COLUMNS[:-1]), output.value_text(event["detail"])]
        for event in events
    ]
    if wants_json():
        output.show_json(events)
    else:
        output.show_table(_COLUMNS, rows, empty="no events")
    if len(found) > limit:
        output.note(f"these are the newest {limit:,}; --limit lists more")
