"""`kvclass code`"""

from pathlib import Path

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import Decorated, connect, gateway_options, wants_json
from kvclass.cli.writing import immediate_write_options, outcome, write
from kvclass.client import WriteResult
from kvclass.client.shapes import Document
from kvclass.code.reading import UnreadableCode, read_environment
from kvclass.errors import some


@click.group()
@gateway_options
def code() -> None:
    """Tell kvclass the Puppet code, so that it refuses writes which would fail a compile."""


def _code_options(command: Decorated) -> Decorated:
    for decorate in (
        click.option(
            "--ruby",
            metavar="PROGRAM",
            help="The Ruby that has Puppet. Default: that of Puppet's package, else ruby.",
        ),
        click.option("--basemodulepath", metavar="PATH", help="In place of Puppet's own setting."),
        click.option("--environment", required=True, metavar="NAME", help="Whose code it is."),
        click.argument(
            "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
        ),
    ):
        command = decorate(command)
    return command


def _read(folder: Path, environment: str, basemodulepath: str | None, ruby: str | None) -> Document:
    try:
        document, module_path = read_environment(folder, environment, basemodulepath, ruby)
    except UnreadableCode as error:
        for mistake in error.mistakes:
            output.note(mistake)
        raise
    if not wants_json():
        output.note(f"module path: {':'.join(module_path) or 'none'}")
    return document


@code.command()
@_code_options
@immediate_write_options
def sync(folder: Path, environment: str, basemodulepath: str | None, ruby: str | None) -> None:
    """Store the classes, parameters and type aliases of the Puppet environment in DIR."""
    document = _read(folder, environment, basemodulepath, ruby)

    def describe(result: WriteResult) -> str:
        counts = f"classes: {len(document['class']):,}, type aliases: {len(document['alias']):,}"
        return f"{outcome(environment)(result)}; {counts}"

    write(
        lambda options: connect().put_environment(environment, document, **options),
        describe,
        makes_revision=False,
    )


@code.command()
@_code_options
@list_options
def check(folder: Path, environment: str, basemodulepath: str | None, ruby: str | None) -> None:
    """List the hosts that the code in DIR would break. The exit status is 1 if there are any."""
    document = _read(folder, environment, basemodulepath, ruby)
    found = connect().check_environment(environment, document)
    output.warn(found["warning"])
    found["cause"] = output.limited(found["cause"])
    rows = [(one["message"], one["hosts"], some(one["node"], 10)) for one in found["cause"]]
    output.show_listing(found, ("Cause", "Hosts", "Names"), rows, "this code breaks no host")
    if found["hosts"]:
        click.get_current_context().exit(1)


@code.command("list")
@list_options
def list_environments() -> None:
    """List the environments whose code is known."""
    found = connect().environments()
    rows = [(one["environment"], one["classes"], one["aliases"]) for one in found]
    output.show_listing(found, ("Environment", "Classes", "Aliases"), rows, "no code is known")


@code.command()
@click.argument("environment")
@immediate_write_options
def delete(environment: str) -> None:
    """Forget an environment's code, so that its hosts are no longer checked."""
    write(
        lambda options: connect().delete_environment(environment, **options),
        outcome(environment, "deleted"),
        makes_revision=False,
    )
