"""The options of a rollout, and its progress in words."""

from collections.abc import Iterator

from kvclass.cli.options import shared_option
from kvclass.model.nodes import Document

ROLLOUT_OPTIONS = (
    shared_option(
        "--stages",
        metavar="SIZES",
        help="Reach these shares or numbers of hosts first, as in 1%,10%,50%. Their runs decide.",
    ),
    shared_option("--spread", metavar="FIELD", help="Each stage takes hosts of every value of it."),
    shared_option(
        "--quorum",
        metavar="SHARE",
        help="The healthy hosts of a stage that must report a good run. Default: 90%.",
    ),
    shared_option(
        "--soak",
        metavar="SPAN",
        help="How long a stage then lasts. Default: until a second run, and 10m at least.",
    ),
    shared_option(
        "--max-failed",
        metavar="N",
        help="Roll back when more hosts than this fail or go silent. Default: 2%.",
    ),
)
_COUNTS = ("reached", "applied", "failing", "silent", "failing_before")
_MOST_HOSTS = 20


def progress(change: Document) -> str:
    """In one line. Empty unless a rollout is under way."""
    rollout = change["rollout"]
    if not (rollout and rollout["stage"] and change["state"] in ("rolling", "paused")):
        return ""
    stage, stages = rollout["stage"], rollout["stages"]
    counts = _counts({key: sum(it[key] for it in stages) for key in _COUNTS})
    waits = f"; waiting for {rollout['waits_for']}" if rollout["waits_for"] else ""
    return f"stage {stage} of {len(stages)} ({stages[stage - 1]['size']}): {counts}{waits}"


def lines(change: Document) -> Iterator[str]:
    if not (rollout := change["rollout"]):
        return
    given = (key for key in ("spread", "quorum", "soak", "max_failed") if rollout[key])
    yield "in stages, with " + ", ".join(f"{key} {rollout[key]}" for key in given)
    for number, stage in enumerate(rollout["stages"], 1):
        idle = "skipped" if number < rollout["stage"] else "not begun"
        yield f"  {number}. {stage['size']}: {_counts(stage) if stage['began'] else idle}"
    if line := progress(change):
        yield line
    for host in rollout["failure"][:_MOST_HOSTS]:
        yield f"  {host['node_id']}: {host['status']} {', '.join(host['failed_class'])}".rstrip()
    for name, hosts in rollout["failed_class"].items():
        yield f"  the class {name} failed on {hosts:,}"


def _counts(stage: Document) -> str:
    shown = (key for key in _COUNTS if stage[key] or key in ("reached", "applied"))
    return ", ".join(f"{stage[key]:,} {key.replace('_', ' ')}" for key in shown)
