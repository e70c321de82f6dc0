"""A stored change as one caller may see it."""

from kvclass.access.narrowing import narrowed_change, narrowed_differences
from kvclass.access.scopes import Principal
from kvclass.access.secrets import redacted_change, redacted_differences
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.pending import verbs
from kvclass.pending.rollouts import showing as rollouts
from kvclass.store.changes import StoredChange


def document(who: Principal, graph: Graph, stored: StoredChange, *, in_full: bool) -> Document:
    """`stored` was read with its effect. In full, it also has the declarations that it edits."""
    record, effect = stored.record, dict(stored.effect or {})
    secrets = graph.sensitive.union(effect.pop("secrets"))
    hidden = frozenset() if who.is_admin else secrets
    edit, restated = redacted_change(hidden, effect.pop("edit")), effect.pop("restated")
    more_edits, difference = effect.pop("more_edits"), effect.pop("difference")
    difference = redacted_differences(hidden, difference)
    if not who.approves:
        edit = narrowed_change(who, graph, edit)
        difference = narrowed_differences(who, graph, difference)
    sees_detail = not hidden or verbs.is_proposer(who, stored)
    events = [_event(each, sees_detail) for each in stored.events]
    if stored.state == "rolled_back" and not (who.reads or who.approves):
        events[-1]["cause"] = events[-1]["cause"].partition(":")[0]  # The rest names hosts.
    shown = {
        "change_id": stored.change_id,
        "state": stored.state,
        "version": stored.version,
        "actor": record.proposer.name,
        "comment": record.comment,
        "kind": record.kind,
        "created": time_text(record.created),
        "start": record.start and time_text(record.start),
        "until": record.until and time_text(record.until),
        "lasts": record.lasts,
        "needs_approval": record.needs_approval,
        "approved_by": record.approved_by,
        "approver_token_made_by": record.approver_token_made_by,
        **effect,
        "affected": record.affected,  # A rollout counts them again at each stage.
        "reached": record.reached
        if stored.state not in ("expired", "aborted", "rolled_back")
        else 0,
        "difference": difference,
        "rollout": rollouts.document(who, graph, stored),
        "cause": events[-1].get("cause") if events else None,
        "event": events,
        "may": [name for name in verbs.VERBS if verbs.refusal(who, stored, name) is None],
    }
    return (
        shown | {"edit": edit, "more_edits": more_edits, "restated": restated} if in_full else shown
    )


def _event(stored: Document, sees_detail: bool) -> Document:
    shown = stored | {"time": time_text(stored["time"])}
    detail = shown.pop("detail", None)
    return shown | {"cause": detail} if detail and sees_detail else shown
