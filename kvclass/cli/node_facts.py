"""`kvclass node facts`"""

from typing import BinaryIO

import click

from kvclass.cli import output
from kvclass.cli.options import connect, wants_json
from kvclass.cli.writing import immediate_write_options, write
from kvclass.errors import NotFound
from kvclass.formats import yaml_text
from kvclass.host.fact_paths import fact_values
from kvclass.model.values import Json


@click.command()
@click.argument("name")
@click.argument("path", required=False)
@click.option("--set", "file", type=click.File("rb"), help="Store the facts in this file instead.")
@click.option(
    "--source",
    type=click.Choice(["agent", "puppet"]),
    help="Whose facts --set replaces; the agent's by default.",
)
@immediate_write_options
def facts(name: str, path: str | None, file: BinaryIO | None, source: str | None) -> None:
    """Show a host's facts, or the one at a dotted PATH."""
    if file and path:
        raise click.UsageError("--set replaces all facts, and takes no PATH")
    if source and not file:
        raise click.UsageError("--source goes with --set")
    if file:
        _store(name, file.read(), source)
        return
    shown: Json = connect().facts(name)
    if path:
        found = fact_values(shown, path)
        if not found:
            raise NotFound(f"{name} has no fact {path!r}")
        shown = found[0] if len(found) == 1 else found
    if wants_json():
        output.show_json(shown)
    elif isinstance(shown, str):
        output.say(shown)
    else:
        click.echo(output.printable_data(yaml_text.dump(shown)), nl=False)


def _store(name: str, data: bytes, source: str | None) -> None:
    from kvclass.facts.reading import read_facts  # Slow to import.

    upload = read_facts(data)
    output.warn(upload.warnings)
    body = {"fact": upload.facts, "trusted": upload.trusted}
    write(
        lambda options: connect().put_facts(name, body, source=source, **options),
        lambda result: (
            f"{name}: facts stored; it matches {', '.join(result['matched']) or 'no rule'}"
        ),
    )
