"""`kvclass backup` and `kvclass restore`"""

import sys

import click

from kvclass.cli import output
from kvclass.cli.options import audit_notes, audit_options, connect, gateway_options
from kvclass.cli.writing import hint
from kvclass.errors import Conflict, counted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@gateway_options
def backup(file: str) -> None:
    """Copy the whole store to FILE, while writes go on."""
    if file == "-":
        raise click.UsageError("a backup needs a file, not standard output")
    result = connect().backup(file)
    output.show_result(result, f"{file}: revision {result['revision']}, {result['bytes']:,} bytes")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--force", is_flag=True, help="Replace a store that has nodes.")
@click.option("--dry-run", is_flag=True, help="Verify the file, and change nothing.")
@audit_options
def restore(file: str, force: bool, dry_run: bool) -> None:
    """Replace the whole store with the backup in FILE."""
    client = connect()
    if not (force or dry_run) and sys.stdin.isatty():
        found = client.restore(file, force=True, dry_run=True)
        if found["replaced"]:
            now = counted(found["replaced"], "node")
            question = f"Replace {now} with the {found['nodes']:,} of {found['time']}?"
            force = click.confirm(question, abort=True, err=True)
    with hint(Conflict, "--force"):
        result = client.restore(file, **audit_notes() | {"force": force, "dry_run": dry_run})
    output.warn(result["warning"])
    verb, nodes = "would restore" if dry_run else "restored", result["nodes"]
    when = f"revision {result['revision']} of {result['time']}"
    output.show_result(result, f"{verb} {counted(nodes, 'node')}: {when}")
