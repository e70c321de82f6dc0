"""What a write would do to the fleet, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from kvclass.errors import counted, some
from kvclass.model.nodes import Document

_MOST_DIFFERENCES = 20
_LONGEST_VALUE = 80


def lines(preview: Mapping[str, Any]) -> Iterator[str]:
    """What changes for hosts, and then the groups that change."""
    yield from _host_lines(preview)
    groups = preview.get("group", [])
    for group in groups[:_MOST_DIFFERENCES]:
        keys = f": {some(group['key'])}" if group["change"] == "changed" else ""
        yield f"group {group['node_id']} is {group['change']}{keys}"
    if more := len(groups[_MOST_DIFFERENCES:]) + preview.get("more_groups", 0):
        yield f"... and {more:,} more groups"


def creates_a_node(preview: Mapping[str, Any]) -> bool:
    kinds = [difference["kind"] for difference in preview.get("difference", [])]
    return "created" in kinds + [group["change"] for group in preview.get("group", [])]


def _host_lines(preview: Mapping[str, Any]) -> Iterator[str]:
    """A headline, then each kind of difference with a few of its hosts."""
    differences = preview.get("difference", [])
    shown = differences[:_MOST_DIFFERENCES]
    headline = [shown[0]["summary"] if len(differences) == 1 else _affected(preview)]
    if spared := preview.get("unaffected"):
        headline.append(f"{spared:,} {'is' if spared == 1 else 'are'} not affected")
    yield "; ".join(headline)
    for difference in shown:
        if len(differences) > 1:
            yield f"  {difference['summary']}"
        examples = difference["example"]
        yield from (f"    {_example(example)}" for example in examples)
        if examples and (more := difference["count"] - len(examples)):
            yield f"    ... and {more:,} more"
    unsent = preview.get("more_differences", 0)
    if more := len(differences) - len(shown) + unsent:
        listed = f"the first {len(differences):,}" if unsent else "them"
        yield f"  ... and {more:,} more kinds of difference; --dry-run --json lists {listed}"


def _affected(preview: Mapping[str, Any]) -> str:
    return f"{counted(preview.get('affected', 0), 'host')} affected"


def _example(example: Document) -> str:
    if "before" not in example and "after" not in example:
        return str(example["node_id"])
    before, after = (
        _short(example[side]) if side in example else "(none)" for side in ("before", "after")
    )
    return f"{example['node_id']}: {before} -> {after}"


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
