"""The parts of a stored change's moves that sending it and making it share."""

import time

import msgspec

from kvclass.access.secrets import redacted_change, redacted_differences
from kvclass.changes.base import Context, Outlook, Result
from kvclass.inheritance import flat
from kvclass.inheritance.staged import Edit
from kvclass.model.nodes import Document
from kvclass.pending.terms import Services
from kvclass.store.changes import Record, StoredChange
from kvclass.store.rollouts import Progress

_MOST_EDITS_SHOWN = 200


def event(word: str, actor: str | None = None, **more: object) -> Document:
    """What happened to a change. Lua adds the time, the new state and the write's revision."""
    told = {key: value for key, value in more.items() if value}
    return {"event": word, **({} if actor is None else {"actor": actor}), **told}


def made(
    stored: StoredChange, outlook: Outlook, effect: Document | None, body: Document | None = None
) -> Document:
    """The move that goes with a change's write."""
    record, actor = stored.record, None if stored.version else stored.record.proposer.name
    if outlook.is_staged:
        record = msgspec.structs.replace(record, progress=Progress())
        return stored.move(
            "rolling", event("staged", actor), due=time.time(), record=record, effect=effect
        )
    until = time.time() + record.lasts if record.lasts else record.until
    record = msgspec.structs.replace(record, until=until, reached=record.affected)
    told = event("made", actor)
    state = "temporary" if until else "done"
    return stored.move(state, told, due=until, record=record, effect=effect, body=body)


def effect_of(context: Context, outlook: Outlook, keys: dict[str, list[str]]) -> Document:
    """To be shown with the record. `secrets` are hidden even if they are not marked by then."""
    hidden, effect = context.hidden, outlook.found.document()
    items = [_item(outlook, subject) for subject in sorted(keys)[:_MOST_EDITS_SHOWN]]
    renames = [
        {"renamed": True, "before": old, "after": new} for new, old in outlook.renames.items()
    ]
    restated = [
        {"subject": subject, "declaration": flat.in_words(key)}
        for subject in sorted(outlook.taken)[:_MOST_EDITS_SHOWN]
        for key in outlook.taken[subject]
    ]
    # The plan of an actor who may not see secrets has stand-ins for them.
    return effect | {
        "difference": redacted_differences(hidden, effect["difference"]),
        "edit": redacted_change(hidden, items) + renames,
        "more_edits": max(0, len(keys) - _MOST_EDITS_SHOWN),
        "restated": restated,
        "secrets": sorted(outlook.before.sensitive | outlook.after.sensitive),
    }


def _item(outlook: Outlook, subject: str) -> Document:
    """In the form of history's."""
    graphs = (outlook.before, outlook.after)
    if places := [place for graph in graphs if (place := flat.settings_of(graph, subject))]:
        before, after = (table.get(name) for table, name in places)
        return {f"{subject.partition('/')[0]}_id": places[0][1], "before": before, "after": after}
    old, new = (graph.nodes.get(subject) for graph in graphs)
    sides = (
        Edit.between(old, new) if old and new else (old and old.document(), new and new.document())
    )
    before, after = (side and {k: v for k, v in side.items() if k != "node_id"} for side in sides)
    return {"node_id": subject, "before": before, "after": after}


def with_affected(stored: StoredChange, outlook: Outlook, **more: object) -> StoredChange:
    affected = len(outlook.found.affected)
    record: Record = msgspec.structs.replace(stored.record, affected=affected, **more)
    return stored._replace(record=record)


async def audit_override(services: Services, actor: str, comment: str, result: Result) -> None:
    if result.overridden or result.withdrawn:
        await services.audit.record(
            actor,
            "write.override",
            result.change_id,
            comment,
            cause=result.overridden or f"it aborted {', '.join(result.withdrawn)}",
            revision=result.position.revision,
        )
