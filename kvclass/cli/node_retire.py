"""`kvclass node retire`, `reinstate` and `retired`"""

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, shared
from kvclass.cli.queries import pointing_into
from kvclass.cli.writing import can_ask, hint, outcome, write, write_options
from kvclass.errors import UnknownParent, counted
from kvclass.model import names


@click.command()
@click.argument("name", required=False)
@click.option("--search", "query", metavar="QUERY", help="Retire every host that matches.")
@write_options
def retire(name: str | None, query: str | None) -> None:
    """Take a host out of the fleet, so that checking in does not bring it back.

    With --search, as in 'looked_up:>30d', it always asks first; in a pipe it needs --yes.
    """
    if name is not None and query is None:
        host = names.node_reference(name)
        write(lambda options: connect().retire(host, **options), outcome(host, "retired"))
        return
    if name is not None or query is None:
        raise click.UsageError("give either NAME or --search QUERY")
    if not (can_ask() or shared("yes") or shared("dry_run")):
        raise click.UsageError("there is no terminal to ask on; give --yes, or --dry-run")
    with pointing_into(query):
        write(
            lambda options: connect().retire_matches(query, **options),
            lambda result: f"{counted(result['hosts'], 'host')} retired",
            always_ask=True,
        )


@click.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Go on without the parents that have gone since.")
@write_options
def reinstate(name: str, force: bool) -> None:
    """Bring a retired host back, with its declarations, facts and runs."""
    host = names.node_reference(name)
    with hint(UnknownParent, "--force"):
        write(
            lambda options: connect().reinstate(host, **options),
            outcome(host, "reinstated"),
            force=force,
        )


@click.command()
@list_options
def retired() -> None:
    """List the retired hosts, with who retired each, when and why."""
    found, columns = connect().retired(), ["name", "time", "actor", "comment", "revision"]
    rows = ([row[column] for column in columns] for row in found)
    output.show_listing(found, columns, rows, "No host is retired.")
