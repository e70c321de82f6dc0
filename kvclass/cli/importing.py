"""`kvclass import`"""

import contextlib
import functools
import gc
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.mistakes import list_mistakes
from kvclass.cli.options import connect, shared
from kvclass.cli.progress import progress
from kvclass.cli.sheet_options import sheet_options
from kvclass.cli.writing import write, write_options
from kvclass.client import Client, WriteOptions, WriteResult
from kvclass.errors import KvclassError, counted
from kvclass.formats import files
from kvclass.formats.table import Choices
from kvclass.importers.detection import OWN, read_any, read_as
from kvclass.importers.formats import FORMATS
from kvclass.importers.merging import Merged, MergeOptions, merge
from kvclass.importers.plan import BadInput, Plan, make_plan
from kvclass.importers.reading import Request, Site
from kvclass.importers.sending import Sender, preview
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP

_SOURCE_NAME = re.compile(r"[\w.:/@-]{1,100}")


@click.command("import")
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
)
@click.option(
    "--from",
    "format_name",
    type=click.Choice(sorted(FORMATS), case_sensitive=False),
    help="The format, if it is not to be recognised.",
)
@click.option("--node", metavar="HOST", help="hENC: the host whose files these are.")
@click.option(
    "--layout", metavar="PATTERN", multiple=True, help="hENC: a level of the tree; repeat it."
)
@sheet_options
@click.option("--skip-vaulted", is_flag=True, help="Ansible: go on without encrypted vars files.")
@click.option(
    "--source", metavar="NAME", help="Record what is written, and later change only that."
)
@click.option(
    "--prune", is_flag=True, help="Remove the source's nodes that the input no longer has."
)
@click.option(
    "--adopt", is_flag=True, help="Count the named nodes and classes as the source's own."
)
@click.option(
    "--force",
    is_flag=True,
    help="Write what looks like a mistake, such as a prune of most of the source.",
)
@write_options
def import_documents(
    paths: tuple[str, ...],
    format_name: str | None,
    node: str | None,
    layout: tuple[str, ...],
    sheet: str | None,
    host_column: str | None,
    hidden_rows: str | None,
    skip_vaulted: bool,
    source: str | None,
    prune: bool,
    adopt: bool,
    force: bool,
) -> None:
    """Create, replace and delete nodes from files or folders.

    PATH holds JSON Lines, JSON or YAML documents in any order, or another tool's files; - is
    standard input. Nothing is written unless all of it is sound, and running it again changes
    nothing.
    """
    if not all(paths):  # An unset shell variable must not import the current folder.
        raise click.UsageError("PATH is empty")
    if source is not None and not _SOURCE_NAME.fullmatch(source):
        raise click.UsageError("--source takes a name of up to 100 letters, digits and ._-:/@")
    if (prune or adopt) and not source:
        raise click.UsageError(f"--{'prune' if prune else 'adopt'} needs --source NAME")
    client = connect()
    resolved = functools.partial(client.export, resolved=True)
    choices = Choices(sheet, host_column, hidden_rows)
    stored = functools.cache(lambda: list(client.export()))
    with _without_collector():
        request = Request(
            tuple(map(Path, paths)), node, layout, choices, stored, skip_vaulted, resolved
        )
        name, site = _read(format_name, request)
    is_sure = force or shared("max_affected") is not None
    manner = MergeOptions(name != OWN, source, prune, adopt, node is not None, is_sure)

    def merge_with_store() -> Merged:
        with _without_collector(), _listing_mistakes():
            merged = merge(site, stored() if site.items else (), manner)
        stored.cache_clear()
        return merged

    merged = merge_with_store()

    def plan_again() -> Plan:
        nonlocal merged
        output.note("someone changed a node meanwhile; planning again")
        merged = merge_with_store()
        return merged.plan

    def send(options: WriteOptions) -> dict[str, Any]:
        result: dict[str, Any] = {**_send(client, merged.plan, options, plan_again)}
        result["warning"] = merged.warnings + result["warning"]
        if manner.is_foreign:
            overrides = merged.overrides
            result |= {"format": name, "skipped": site.skipped}
            result |= {"verified": overrides.verified, "override": overrides.by_host}
        return result

    # Agreeing to a large prune is not agreeing to lose `default` under its hosts.
    _offer_undo(write(send, _summary, force=force and not (prune and _drops_default(merged.plan))))


def _drops_default(plan: Plan) -> bool:
    return any(
        document.get("node_id") == DEFAULT_GROUP and document.get("kind") != GROUP
        for document, _ in plan.writes
    )


def write_plan(
    client: Client, plan: Plan, describe: Callable[[WriteResult], str], *, always_ask: bool = False
) -> None:
    _offer_undo(
        write(lambda options: _send(client, plan, options), describe, always_ask=always_ask)
    )


def plan_of(client: Client, documents: files.Documents) -> Plan:
    with _listing_mistakes():
        return make_plan(documents, client.export() if documents.items else ())


def _read(name: str | None, request: Request) -> tuple[str, Site]:
    if name is None and (request.node is not None or request.layout) and "henc" in FORMATS:
        name = "henc"
    if name is None:
        name, site = read_any(request)
        if name != OWN:
            output.note(f"recognised the format: {name}")
    else:
        site = read_as(name, request)
    # Ignored, an option would import more or other things than were meant.
    if (request.node is not None or request.layout) and name not in ("henc", "cfengine"):
        raise click.UsageError(f"--node and --layout are not for the format {name}")
    for option, value in request.choices._asdict().items():
        if value is not None and site.coverage is None and not site.errors:
            raise click.UsageError(f"--{option.replace('_', '-')} is not for the format {name}")
    output.warn(site.warnings)
    for skipped in site.skipped:
        output.note(f"skipped: {skipped}")
    return name, site


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """All that an import builds is kept, so the collector would only scan it again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextlib.contextmanager
def _listing_mistakes() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        list_mistakes(error)
        raise


def _offer_undo(result: Mapping[str, Any]) -> None:
    if result["changed"] and not result.get("dry_run"):
        output.note(f"to undo all of it: kvclass revert {result['revision']}")


def _summary(result: Mapping[str, Any]) -> str:
    parts = [_counts(result)]
    if verified := result.get("verified"):
        by_host = result["override"]
        overrides = counted(sum(map(len, by_host.values())), "override")
        on = f" on {counted(len(by_host), 'host')}" if by_host else ""
        parts.append(f"{counted(verified, 'host')} verified, with {overrides}{on}")
    if skipped := result.get("skipped"):
        parts.append(f"{len(skipped):,} skipped")
    return "; ".join(parts)


def _send(
    client: Client, plan: Plan, options: WriteOptions, plan_again: Callable[[], Plan] | None = None
) -> WriteResult:
    if options.get("dry_run"):
        return preview(client, plan, options)
    with progress("writing", len(plan.writes)) as on_progress:
        sender = Sender(client, plan, on_progress, plan_again)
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


def _counts(result: Mapping[str, Any]) -> str:
    deleted = f"{result['deleted']:,} deleted, " if result["deleted"] else ""
    written = f"{result['created']:,} created, {result['updated']:,} updated, {deleted}"
    return f"{written}{result['unchanged']:,} unchanged"
