"""`kvclass node`"""

import contextlib
import sys
from collections.abc import Iterator
from typing import BinaryIO

import click

from kvclass.cli import output, typed
from kvclass.cli.listing import list_options
from kvclass.cli.node_diff import diff
from kvclass.cli.node_edit import edit
from kvclass.cli.node_facts import facts
from kvclass.cli.node_retire import reinstate, retire, retired
from kvclass.cli.node_set import set_node
from kvclass.cli.options import connect, existing_option, gateway_options, kind_option, wants_json
from kvclass.cli.runs import runs
from kvclass.cli.writing import force_option, hint, outcome, write, write_options
from kvclass.errors import HasChildren
from kvclass.formats import yaml_text
from kvclass.model import limits, names
from kvclass.model.nodes import Document
from kvclass.model.values import one_or_list


@click.group(commands=[set_node, retire, reinstate, retired, diff, edit, facts, runs])
@gateway_options
def node() -> None:
    """Show and change hosts and groups."""


@node.command("list")
@kind_option
@list_options
def list_nodes(kind: str | None) -> None:
    """List the names of all nodes."""
    found = connect().nodes(kind=kind)
    output.show_listing(found, ["node"], ([name] for name in found), empty="no nodes")


@node.command()
@click.argument("name")
@click.option("--declared", is_flag=True, help="Only what the node itself says.")
@click.option("--at", metavar="WHEN", help="As it was at a revision, a time, or an age like 7d.")
@gateway_options
def show(name: str, declared: bool, at: str | None) -> None:
    """Show a node, with all that it inherits.

    In a pipe this prints YAML; `put` takes the --declared form back.
    """
    client = connect()
    document = client.declared(name, at=at).document if declared else client.node(name, at=at)
    if wants_json():
        output.show_json(document)
        return
    document["parent"] = [names.node_reference(uri) for uri in one_or_list(document["parent"])]
    if output.on_terminal():
        output.show_table(["field", "value"], _rows(document))
    else:
        click.echo(output.printable_data(yaml_text.dump(document)).encode(), nl=False)


def _rows(document: Document) -> Iterator[tuple[str, object]]:
    for field, value in document.items():
        if field == "class_parameter":
            value = {f"{c}::{key}": v for c, given in value.items() for key, v in given.items()}
        if isinstance(value, dict):
            value = [f"{key} = {output.value_text(item)}" for key, item in value.items()]
        for position, line in enumerate(one_or_list(value)):
            yield "" if position else field, line


@node.command()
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


@node.command()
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


@node.command()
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
