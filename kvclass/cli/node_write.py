"""`kvclass node put`, `rename` and `delete`"""

import contextlib
import sys
from typing import BinaryIO

import click

from kvclass.cli import typed
from kvclass.cli.options import connect, existing_option
from kvclass.cli.writing import force_option, hint, outcome, write, write_options
from kvclass.errors import HasChildren
from kvclass.model import limits, names


@click.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@existing_option
@force_option
@write_options
def put(name: str, file: BinaryIO | None, existing: bool, force: bool) -> None:
    """Create or replace a node from a YAML or JSON document.

    Without FILE, the document is read from standard input.
    """
    if file is None and sys.stdin.isatty():
        raise click.UsageError("give a FILE, or use `kvclass node set` or `kvclass node edit`")
    name = names.node_reference(name)
    file = file or sys.stdin.buffer
    source = "standard input" if file is sys.stdin.buffer else file.name
    data = file.read(limits.DOCUMENT_TEXT_BYTES + 1)
    document = typed.node_document(data, source)
    client = connect()
    if existing:
        client.declared(name)  # Its refusal of an unknown name says more than a 412.
    tag = "*" if existing else None
    write(
        lambda options: client.put_node(name, document, if_match=tag, **options),
        outcome(name),
        force=force,
    )


@click.command()
@click.argument("old")
@click.argument("new")
@write_options
def rename(old: str, new: str) -> None:
    """Give a host or a group another name. Its children follow."""
    old, new = names.node_reference(old), names.node_reference(new)
    write(
        lambda options: connect().rename_node(old, new, **options),
        outcome(old, f"renamed to {new}"),
    )


@click.command()
@click.argument("name", required=False)
@click.option("--search", "query", metavar="QUERY", help="Delete every host that matches.")
@click.option("--force", is_flag=True, help="Delete the default group though hosts depend on it.")
@write_options
def delete(name: str | None, query: str | None, force: bool) -> None:
    """Delete a node that has no children, or the hosts that a search finds.

    With --search it always asks first; in a pipe it needs --yes.
    """
    if query is not None and name is None and not force:
        from kvclass.cli.node_delete import delete_matches  # Slow to import.

        delete_matches(query)
        return
    if name is None or query is not None:
        raise click.UsageError("give either NAME [--force], or --search QUERY")
    name = names.node_reference(name)
    can_force = name == names.DEFAULT_GROUP and not force
    with hint(HasChildren, "--force") if can_force else contextlib.nullcontext():
        write(
            lambda options: connect().delete_node(name, **options),
            outcome(name, "deleted"),
            force=force,
        )
