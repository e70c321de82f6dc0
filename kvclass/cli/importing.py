"""`kvclass import`"""

import gc
import sys
from collections.abc import Callable
from pathlib import Path

import click

from kvclass.cli import output
from kvclass.cli.options import connect, wants_json
from kvclass.cli.progress import progress
from kvclass.cli.writing import write, write_options
from kvclass.client import Client, WriteOptions, WriteResult
from kvclass.errors import KvclassError
from kvclass.formats import files
from kvclass.importers.plan import BadInput, Plan, make_plan
from kvclass.importers.sending import Sender, preview

Reader = Callable[[bytes, str], files.Documents]  # Takes a file's bytes and name.


@click.command("import")
@click.argument("path", type=click.Path(allow_dash=True, readable=False))
@click.option(
    "--from",
    "source",
    type=click.Choice(["pe", "rules"], case_sensitive=False),
    help="Read this format instead of kvclass's own documents.",
)
@write_options
def import_documents(path: str, source: str | None) -> None:
    """Create, replace and delete nodes from a file or a folder.

    PATH holds JSON Lines, JSON or YAML documents in any order; - is standard input. Nothing is
    written unless all of it is sound, and running it again changes nothing.
    """
    if not path:  # An unset shell variable must not import the current folder.
        raise click.UsageError("PATH is empty")
    client = connect()
    write_plan(client, _plan(client, path, source), _counts)


def write_plan(
    client: Client, plan: Plan, describe: Callable[[WriteResult], str], *, always_ask: bool = False
) -> None:
    result = write(lambda options: _send(client, plan, options), describe, always_ask=always_ask)
    if result["changed"] and not result.get("dry_run"):
        output.note(f"to undo all of it: kvclass revert {result['revision']}")


def _reader(client: Client, source: str | None) -> Reader:
    if source == "pe":
        from kvclass.importers.pe import read_groups

        return lambda data, name: read_groups(data, name, client.export(kind="group"))
    if source == "rules":
        from kvclass.importers.rules import read_rules

        return read_rules
    return files.read_stream


def _read(client: Client, path: str, source: str | None) -> files.Documents:
    reader = _reader(client, source)
    if path == "-":
        return reader(sys.stdin.buffer.read(), "standard input")
    return reader(Path(path).read_bytes(), path) if source else files.read_documents(Path(path))


def _plan(client: Client, path: str, source: str | None) -> Plan:
    # All that is built here is kept, so the collector would only scan it again and again.
    gc.disable()
    try:
        documents = _read(client, path, source)
        output.warn(documents.warnings)
        return plan_of(client, documents)
    finally:
        gc.enable()


def plan_of(client: Client, documents: files.Documents) -> Plan:
    try:
        return make_plan(documents, client.export() if documents.items else ())
    except BadInput as error:
        if wants_json():
            output.show_json(error.extra)
        for mistake in error.mistakes:
            output.note(mistake)
        raise


def _send(client: Client, plan: Plan, options: WriteOptions) -> WriteResult:
    if options.get("dry_run"):
        return preview(client, plan, options)
    with progress("writing", len(plan.writes)) as on_progress:
        sender = Sender(client, plan, on_progress)
        try:
            return sender.send(options)
        except (KvclassError, KeyboardInterrupt):
            if sender.written:
                output.warn(sender.total["warning"])
                output.note(
                    f"stopped after {sender.written:,} of {len(plan.writes):,} documents, at"
                    f" revision {sender.total['revision']}: {_counts(sender.total)}."
                    " Those stay written; run the same command again to finish, or"
                    f" `kvclass revert {sender.total['revision']}` to undo them."
                )
            raise


def _counts(result: WriteResult) -> str:
    deleted = f"{result['deleted']:,} deleted, " if result["deleted"] else ""
    written = f"{result['created']:,} created, {result['updated']:,} updated, {deleted}"
    return f"{written}{result['unchanged']:,} unchanged"
