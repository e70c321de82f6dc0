"""`kvclass node`"""

from collections.abc import Iterator

import click

from kvclass.cli import output
from kvclass.cli.lazy_commands import LazyCommands
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, gateway_options, kind_option, wants_json
from kvclass.client.shapes import Document
from kvclass.formats import yaml_text
from kvclass.model import names

_OTHERS = {
    "delete": "kvclass.cli.node_write:delete",
    "diff": "kvclass.cli.node_diff:diff",
    "edit": "kvclass.cli.node_edit:edit",
    "facts": "kvclass.cli.node_facts:facts",
    "put": "kvclass.cli.node_write:put",
    "reinstate": "kvclass.cli.node_retire:reinstate",
    "rename": "kvclass.cli.node_write:rename",
    "retire": "kvclass.cli.node_retire:retire",
    "retired": "kvclass.cli.node_retire:retired",
    "runs": "kvclass.cli.runs:runs",
    "set": "kvclass.cli.node_set:set_node",
}


@click.group(commands=LazyCommands(_OTHERS))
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
    uris = [document["parent"]] if isinstance(document["parent"], str) else document["parent"]
    document["parent"] = list(map(names.node_reference, uris))
    if output.on_terminal():
        output.show_table(["field", "value"], _rows(document))
    else:
        click.echo(output.printable_data(yaml_text.dump(document)).encode(), nl=False)


def _rows(document: Document) -> Iterator[tuple[str, object]]:
    from kvclass.model.values import one_or_list  # Slow to import, and a pipe does without it.

    for field, value in document.items():
        if field == "class_parameter":
            value = {f"{c}::{key}": v for c, given in value.items() for key, v in given.items()}
        if isinstance(value, dict):
            value = [f"{key} = {output.value_text(item)}" for key, item in value.items()]
        for position, line in enumerate(one_or_list(value)):
            yield "" if position else field, line
