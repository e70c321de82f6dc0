"""Whether every start, stage and expiry of a stored change will come."""

from collections.abc import Iterator

import orjson

from kvclass.store.changes import Dumped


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
    for subject, text in zip(held[::2], held[1::2], strict=True):
        try:
            owners = {owner for owner, _ in orjson.loads(text).values()}
        except (ValueError, TypeError, AttributeError):
            yield f"the record of the temporary edits of {subject} is damaged"
            continue
        for owner in sorted(owners):
            if subject not in subjects.get(f"temporary:{owner}", ()):
                yield f"{subject} has a temporary edit that the change {owner} will not undo"
