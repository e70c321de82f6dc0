"""What an import must pass when it names its source: the scope `source:`, and drift."""

from collections.abc import Sequence

from kvclass.access.secrets import REDACTED
from kvclass.changes.base import Context
from kvclass.errors import Forbidden, OverwritesDrift, some
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import AttributeSettings, BatchItem, Deletion, Node
from kvclass.model.times import time_text
from kvclass.sources.declarations import Declaration, changes_between, in_words, is_secret
from kvclass.sources.drift import Drift, Edit, current_ledger
from kvclass.sources.ownership import Source


async def check_import(
    context: Context, graph: Graph, source: str, items: Sequence[BatchItem]
) -> dict[str, str | None]:
    """Gives the versions of the nodes, on which the checks rest. `graph` is as an export has it."""
    who, force = context.who, context.options.force
    wanted = {
        item.node_id: item if isinstance(item, Node) else None
        for item in items
        if isinstance(item, Node | Deletion)
    }
    versions = context.versions(wanted)
    stored = {name: graph.nodes.get(name) for name in wanted}
    if source in who.sources and not (who.is_admin or context.only_plans):
        _keep_secrets(context, items)
        async for name, new in in_turns(wanted.items()):
            old = stored[name]
            is_new = old is None or (new is not None and not graph.is_exported(old))
            if cause := Source(source).trespass(None if is_new else old, new):
                raise Forbidden(f"{name}: the source {source} may not {cause}; it needs admin")
    ledger = await current_ledger(context.follower)
    lost: list[str] = []
    kept: list[str] = []
    for drift in ledger.drift(graph, wanted):
        if drift.source == source:
            changed = _changed(context, stored[drift.node_id], wanted[drift.node_id])
            (lost if drift.declaration in changed else kept).append(_told(drift))
    lost += (
        f"{subject}: {key}, {_by(edit)}"
        for subject, key, edit in ledger.overwritten_settings(graph, source, items)
    )
    if lost and not force:
        raise OverwritesDrift(
            f"this would overwrite what others changed since the last import of {source}: "
            f"{some(lost, separator='; ')}; put that into the input, or add force=true",
            retry_with="force=true",
        )
    context.warn(*(f"overwrites {it}" for it in lost), *(f"keeps {it}" for it in kept))
    if not (ledger.reaches(source) or force):
        _refuse_unknown_drift(context, source, stored, wanted)
    return versions


def _changed(context: Context, old: Node | None, new: Node | None) -> set[Declaration]:
    """A hidden value that is given counts as changed, or the answer would confirm a guess."""
    hidden = context.hidden
    changed = changes_between(old, new, lambda it: is_secret(hidden, it))
    return {it for it, (_, after) in changed.items() if after != REDACTED}


def _told(drift: Drift) -> str:
    return f"{drift.node_id}: {in_words(drift.declaration)}, {_by(drift.edit)}"


def _by(edit: Edit) -> str:
    who = edit.actor or "someone"
    return f"changed by {who} at {time_text(edit.time)} in revision {edit.revision}"


def _refuse_unknown_drift(
    context: Context, source: str, stored: dict[str, Node | None], wanted: dict[str, Node | None]
) -> None:
    doubtful = [
        f"{name}: {in_words(it)}"
        for name, old in stored.items()
        for it in sorted(changes_between(old, wanted[name]).keys() & Source(source).written(old))
        if not is_secret(context.hidden, it)
    ]
    if doubtful:
        raise OverwritesDrift(
            f"history no longer reaches back to the last import of {source}, so others may have "
            f"changed {some(doubtful, separator='; ')}; if not, add force=true",
            retry_with="force=true",
        )


def _keep_secrets(context: Context, items: Sequence[BatchItem]) -> None:
    for item in items:
        if isinstance(item, AttributeSettings):
            was = context.graph.attribute_settings.get(item.attribute_id, {})
            opens = item.sensitive is False or (item.by_facts and not was.get("by_facts"))
            if was.get("sensitive") and opens:
                raise Forbidden(
                    f"only an admin may lift the protection of {item.attribute_id}; "
                    "it needs the scope admin"
                )


def refuse_guessing_schemas(context: Context, items: Sequence[BatchItem]) -> None:
    """Whether a hidden value fits schemas of one's own choice tells it, a letter at a time."""
    hidden = context.hidden
    for item in items if hidden else ():
        if isinstance(item, AttributeSettings) and item.schema and item.attribute_id in hidden:
            stored = context.graph.attribute_settings[item.attribute_id].get("schema")
            if not values.same(item.schema, stored):
                raise Forbidden(
                    f"{item.attribute_id} is sensitive, so changing its schema "
                    "needs the scope admin"
                )
