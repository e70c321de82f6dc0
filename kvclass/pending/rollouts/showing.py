"""A rollout, as a part of its change's record."""

import msgspec

from kvclass.access.narrowing import may_read
from kvclass.access.scopes import Principal
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.pending.stages.watching import starts_of
from kvclass.store.changes import StoredChange
from kvclass.store.rollouts import Progress, Tally


def document(who: Principal, graph: Graph, stored: StoredChange) -> Document | None:
    """None for a change that does not go in stages."""
    plan, progress = stored.record.plan, stored.record.progress or Progress()
    if plan is None:
        return None
    starts = {stage: time_text(it.time) for stage, it in starts_of(stored).items()}
    tallies = dict(enumerate(progress.tallies, 1))
    stages = [
        {"size": size, "began": starts.get(stage)}
        | msgspec.to_builtins(tallies.get(stage, Tally()))
        for stage, size in enumerate(plan.sizes, 1)
    ]
    failures = [
        failure
        for failure in progress.failures
        if who.approves or may_read(who, graph, failure.node_id)
    ]
    return msgspec.structs.asdict(plan) | {
        "stages": stages,
        "stage": progress.stage,
        "waits_for": (stored.is_under_way and progress.waits_for) or None,
        "failure": msgspec.to_builtins(failures),
        "failed_class": progress.failed_class,
    }
