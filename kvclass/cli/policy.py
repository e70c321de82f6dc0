"""`kvclass policy`"""

from typing import BinaryIO

import click

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options, shared, wants_json
from kvclass.cli.rollouts import ROLLOUT_OPTIONS
from kvclass.formats import reading, yaml_text
from kvclass.model import limits
from kvclass.model.nodes import Document

_comment_option = click.option("--comment", "-m", metavar="TEXT", help="Why, for the audit trail.")


@click.group(invoke_without_command=True)
@gateway_options
def policy() -> None:
    """Show or set which writes need approval, or go in stages."""
    if click.get_current_context().invoked_subcommand is None:
        _show()


@policy.command()
@gateway_options
def show() -> None:
    """Print the policy as YAML, which `put` takes back."""
    _show()


@policy.command()
@click.argument("file", type=click.File("rb"))
@_comment_option
@gateway_options
def put(file: BinaryIO, comment: str | None) -> None:
    """Replace the policy with a YAML or JSON document; - is standard input."""
    data = file.read(limits.DOCUMENT_BYTES + 1)
    parsed = reading.parse(data, text_keys=("node",), max_bytes=limits.DOCUMENT_BYTES)
    output.warn(parsed.warnings)
    _put(parsed.value, comment)


@policy.command("approve")
@click.option(
    "--node",
    metavar="GLOB",
    multiple=True,
    help="Edits of such nodes and of their ancestors; may be repeated.",
)
@click.option(
    "--above", type=click.IntRange(0), metavar="N", help="Writes that affect more than N hosts."
)
@click.option("--none", is_flag=True, help="No write.")
@_comment_option
@gateway_options
def approve(node: tuple[str, ...], above: int | None, none: bool, comment: str | None) -> None:
    """Say which writes need approval, in place of those that did."""
    if none == bool(node or above is not None):
        raise click.UsageError("give --node or --above, or else --none")
    _put(connect().policy() | {"approve": {"node": node, "above": above}}, comment)


@policy.command()
@click.option(
    "--above", type=click.IntRange(0), metavar="N", help="Writes that affect more than N hosts."
)
@click.option("--none", is_flag=True, help="No write.")
@_comment_option
@gateway_options
def stage(above: int | None, none: bool, comment: str | None) -> None:
    """Say which writes go in stages by default, and in which."""
    given = {key: shared(key) for key in ("stages", "spread", "quorum", "soak", "max_failed")}
    given = {key: value for key, value in (given | {"above": above}).items() if value is not None}
    if none == bool(given):
        raise click.UsageError("give --above and --stages, or else --none")
    _put(connect().policy() | {"stage": given}, comment)


for _option in ROLLOUT_OPTIONS:
    _option(stage)


def _show() -> None:
    found = connect().policy()
    if wants_json():
        output.show_json(found)
    else:
        click.echo(output.printable_data(yaml_text.dump(found)).encode(), nl=False)


def _put(document: Document, comment: str | None) -> None:
    result = connect().put_policy(document, comment=comment)
    output.warn(result["warning"])
    output.show_result(result, f"policy: {'updated' if result['changed'] else 'unchanged'}")
