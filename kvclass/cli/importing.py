"""`kvclass import`"""

from collections.abc import Callable, Mapping
from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.import_input import ImportInput, input_options, listing_mistakes
from kvclass.cli.options import connect, shared
from kvclass.cli.progress import progress
from kvclass.cli.writing import hint, write, write_options
from kvclass.client import Client, WriteOptions, WriteResult
from kvclass.errors import KvclassError, OverwritesDrift, counted
from kvclass.formats.files import Documents
from kvclass.importers.plan import Plan, make_plan
from kvclass.importers.sending import Sender, preview
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP


@click.command("import")
@input_options
@click.option(
    "--force",
    is_flag=True,
    help="Overwrite what others changed, or go on with a likely mistake, such as a large prune.",
)
@write_options
def import_documents(force: bool, **given: Any) -> None:
    """Create, replace and delete nodes from files or folders.

    PATH holds JSON Lines, JSON or YAML documents in any order, or another tool's files; - is
    standard input. Nothing is written unless all of it is sound, and running it again changes
    nothing.
    """
    client = connect()
    files = ImportInput(
        client, is_sure=force or shared("max_affected") is not None, force=force, **given
    )
    manner, merged = files.manner, files.merged()

    def plan_again() -> Plan:
        nonlocal merged
        output.note("someone changed a node meanwhile; planning again")
        merged = files.merged()
        return merged.plan

    def send(options: WriteOptions) -> dict[str, Any]:
        result: dict[str, Any] = {**_send(client, merged.plan, options, plan_again)}
        result["warning"] = merged.warnings + result["warning"]
        if manner.is_foreign:
            overrides = merged.overrides
            result |= {"format": files.format_name, "skipped": files.site.skipped}
            result |= {"verified": overrides.verified, "override": overrides.by_host}
        return result

    # Agreeing to a large prune is not agreeing to lose `default` under its hosts.
    force = force and not (manner.prune and _drops_default(merged.plan))
    with hint(OverwritesDrift, "--force; `kvclass diff` lists them"):
        _offer_undo(write(send, _summary, force=force))


def _drops_default(plan: Plan) -> bool:
    return any(
        document.get("node_id") == DEFAULT_GROUP and document.get("kind") != GROUP
        for document, _ in plan.writes
    )


def write_plan(
    client: Client,
    plan: Plan,
    describe: Callable[[WriteResult], str],
    *,
    always_ask: bool = False,
    force: bool = False,
) -> None:
    _offer_undo(
        write(
            lambda options: _send(client, plan, options),
            describe,
            always_ask=always_ask,
            force=force,
        )
    )


def plan_of(client: Client, documents: Documents) -> Plan:
    with listing_mistakes():
        return make_plan(documents, client.export() if documents.items else ())


def _offer_undo(result: Mapping[str, Any]) -> None:
    if result["changed"] and not result.get("dry_run") and result.get("state", "done") == "done":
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
