"""`kvclass attribute`"""

from typing import BinaryIO

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, gateway_options, kind_option, wants_json
from kvclass.cli.writing import outcome, write, write_options
from kvclass.formats import reading
from kvclass.formats.documents import MERGES


@click.group()
@gateway_options
def attribute() -> None:
    """Show attributes across the fleet, and set how they merge."""


@attribute.command("list")
@kind_option
@list_options
def list_attributes(kind: str | None) -> None:
    """List the attributes, with how many hosts have each."""
    found = connect().attributes(kind=kind)
    rows = ((row["attribute_id"], row["count"]) for row in found)
    output.show_listing(found, ["attribute", "nodes"], rows, empty="no attributes")


@attribute.command()
@click.argument("key")
@kind_option
@list_options
def show(key: str, kind: str | None) -> None:
    """Show each host's value, as JSON."""
    found = connect().attribute(key, kind=kind)
    found["value"] = dict(output.limited(found["value"].items()))
    if wants_json():
        output.show_json(found)
        return
    if output.on_terminal() and not output.wants_csv():
        output.say(f"{key} (merge: {found.get('merge', 'replace')})")
    rows = ((node, output.value_text(value)) for node, value in found["value"].items())
    output.show_table(["node", "value"], rows, empty="no values")


@attribute.command("set")
@click.argument("key")
@click.option(
    "--merge",
    type=click.Choice(MERGES, case_sensitive=False),
    help="replace: the last value wins, as it does by default; deep: hashes merge; "
    "unique: lists join.",
)
@click.option(
    "--sensitive/--no-sensitive",
    default=None,
    help="Show its values, and class parameters of that name, only in lookups and to admins.",
)
@click.option(
    "--by-facts/--no-by-facts",
    default=None,
    help="Let a rule on fact.* alone give its sensitive values. A host can claim any fact.",
)
@click.option(
    "--schema",
    type=click.File("rb"),
    metavar="FILE",
    help="A JSON Schema, as JSON or YAML, that its resolved values must fit.",
)
@click.option("--no-schema", is_flag=True, help="Remove its schema.")
@write_options
def set_attribute(
    key: str,
    merge: str | None,
    sensitive: bool | None,
    by_facts: bool | None,
    schema: BinaryIO | None,
    no_schema: bool,
) -> None:
    """Set how a value combines with an inherited one, whether it is sensitive, and its schema.

    To give a node a value, use `kvclass node set NAME --attribute KEY=VALUE`.
    """
    if schema and no_schema:
        raise click.UsageError("give only one of --schema and --no-schema")
    given = reading.parse(schema.read()).value if schema else no_schema or None
    if merge is None and sensitive is None and by_facts is None and given is None:
        raise click.UsageError("give --merge, --[no-]sensitive, --[no-]by-facts or --[no-]schema")
    write(
        lambda options: connect().configure_attribute(
            key, merge=merge, sensitive=sensitive, by_facts=by_facts, schema=given, **options
        ),
        outcome(key),
    )
