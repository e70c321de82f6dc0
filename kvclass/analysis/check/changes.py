"""Whether every start, stage and expiry of a stored change will come."""

from collections.abc import Iterator

import orjson

from kvclass.model.names import DEFAULT_GROUP
from kvclass.store.changes import Dumped, Expiring, read_expiring


def problems(dumped: Dumped) -> Iterator[str]:
    content = {key: [item.decode() for item in items or ()] for key, _, items in dumped.keys}
    due, held = set(content["change_due"][::2]), content["temporary"]
    for state in ("scheduled", "rolling", "temporary"):
        for change_id in content[f"change_states:{state}"][::2]:
            if "record" not in content[f"change:{change_id}"][::2]:
                yield f"the {state} change {change_id} has lost its record"
            elif change_id not in due:
                yield f"the {state} change {change_id} has lost its time; abort it"
    subjects = {key: set(items) for key, items in content.items() if key.startswith("temporary:")}
    links = set(content["temporary_parents"][::2])
    for subject, text in zip(held[::2], held[1::2], strict=True):
        try:
            entries = read_expiring(orjson.loads(text))
            owners, parents = {it.change_id for it in entries.values()}, _former_parents(entries)
        except (ValueError, TypeError, AttributeError):
            yield f"the record of the temporary edits of {subject} is damaged"
            continue
        for owner in sorted(owners):
            if subject not in subjects.get(f"temporary:{owner}", ()):
                yield f"{subject} has a temporary edit that the change {owner} will not undo"
        for parent in parents:
            if f"{parent}\t{subject}" not in links:
                yield f"the policy cannot see that an expiry puts {subject} back under {parent}"


def _former_parents(entries: dict[str, Expiring]) -> list[str]:
    if "parent" not in entries or ("kind" in entries and not entries["kind"].old):
        return []
    return list(orjson.loads(entries["parent"].old or "[]")) or [DEFAULT_GROUP]
