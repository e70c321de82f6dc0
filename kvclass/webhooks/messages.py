"""What a webhook says. A message holds names and counts, and never a value of any node."""

import hashlib
import html
import re
import secrets
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from kvclass.access.scopes import fits
from kvclass.errors import counted, some
from kvclass.history.preview import Preview
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.changes import StoredChange
from kvclass.store.records import Revision
from kvclass.store.webhooks import Settings

_MOST_NAMES = 1000
_MOST_DIFFERENCES = 50
_MOST_SLACK_DIFFERENCES = 10
_OF_CLASSES = ("gain_class", "lose_class", "class_parameter", "plain_tag", "puppet_class")
_CLASS_KEYS = ("class", "cancel", "class_parameter")


class News(NamedTuple):
    """A message, and all that it concerns; None where that is not known."""

    message: Document
    nodes: Collection[str] | None = None
    classes: Collection[str] | None = None

    def is_for(self, settings: Settings) -> bool:
        event = self.message["event"]
        return (
            (not settings.event or any(f"{event}.".startswith(f"{it}.") for it in settings.event))
            and _passes(settings.node, self.nodes)
            and _passes(settings.classes, self.classes)
        )


def _passes(patterns: tuple[str, ...], names: Collection[str] | None) -> bool:
    return not patterns or names is None or any(fits(patterns, name) for name in names)


def of_revision(revision: Revision, effect: Preview, before: Graph, after: Graph) -> News:
    edited, classes = _edited(revision.change), _classes_of(effect.difference, revision.change)
    for name in effect.affected.keys() & edited["node"]:
        if (name in before.nodes) != (name in after.nodes):  # It joins or leaves all its classes.
            graph = after if name in after.nodes else before
            held = graph.view(graph.nodes[name]).classes
            classes.update(each for each, is_in in held.items() if is_in)
    message = _message(str(revision.position), "revision", revision.time) | {
        "revision": revision.position.revision,
        "actor": revision.actor,
        "comment": revision.comment,
        "change_id": revision.change_id or None,
        **_effect(len(effect.affected), effect.difference, list(effect.affected), edited),
    }
    return News(message, {*edited["node"], *effect.affected}, classes)


def of_step(step: Document, change: StoredChange | None, made: News | None) -> News:
    """`made` is the revision that was made with the step."""
    event = "approved" if step["event"] == "approved" else step["state"]
    message = _message(str(step), f"change.{event}", step["time"]) | {
        "change_id": step["change_id"],
        "step": step["event"],
        "state": step["state"],
        "actor": step.get("actor"),
        "proposer": change and change.record.proposer.name,
        "comment": step.get("comment") or (change.record.comment if change else ""),
        "cause": step.get("cause"),
    }
    whole = _of_stored_effect((change and change.effect) or {})
    if not made:
        return whole._replace(message=message | whole.message)
    # The last step of a rollout moves no host, yet concerns all whom the change concerns.
    nodes, classes = _joined(made.nodes, whole.nodes), _joined(made.classes, whole.classes)
    return News(made.message | message, nodes, classes)


def _of_stored_effect(effect: Document) -> News:
    differences, affected = effect.get("difference", []), effect.get("affected", 0)
    edited = _edited(effect.get("edit", []))
    hosts = sorted({host["node_id"] for each in differences for host in each["example"]})
    is_whole = effect and not (effect.get("more_differences") or effect.get("more_edits"))
    kinds = {it["kind"] for it in differences}
    names_classes = is_whole and kinds.isdisjoint(("created", "deleted", "retired"))
    return News(
        {"revision": None, **_effect(affected, differences, hosts, edited)},
        {*edited["node"], *hosts} if is_whole and len(hosts) == affected else None,
        _classes_of(differences, effect["edit"]) if names_classes else None,
    )


def _joined(one: Collection[str] | None, other: Collection[str] | None) -> set[str] | None:
    return None if one is None or other is None else {*one, *other}


def notice(event: str, cause: str) -> Document:
    """A message about the webhook itself, which no filter holds back."""
    return _message(secrets.token_hex(), event, time.time()) | {"cause": cause}


def overflow() -> Document:
    return notice("gap", "too many messages were waiting, so later ones were dropped")


def _message(identity: str, event: str, when: float) -> Document:
    digest = hashlib.sha256(identity.encode()).hexdigest()[:24]
    return {"id": f"msg_{digest}", "event": event, "time": time_text(when)}


def _edited(change: list[Document]) -> dict[str, list[str]]:
    return {
        kind: sorted({item[f"{kind}_id"] for item in change if f"{kind}_id" in item})
        for kind in ("node", "class", "attribute")
    }


def _classes_of(differences: Iterable[Document], change: list[Document]) -> set[str]:
    classes = {each["name"] for each in differences if each["kind"] in _OF_CLASSES}
    for item in change:
        if "class_id" in item:
            classes.add(item["class_id"])
        elif "node_id" in item:
            old, new = item["before"] or {}, item["after"] or {}
            for key in _CLASS_KEYS:
                classes |= set(old.get(key) or ()) ^ set(new.get(key) or ())
    return classes


def _effect(
    affected: int, differences: list[Document], hosts: list[str], edited: dict[str, list[str]]
) -> Document:
    shown = [
        {key: each[key] for key in ("kind", "name", "parameter", "count", "summary") if key in each}
        | {"example": [example["node_id"] for example in each["example"][:3]]}
        for each in differences[:_MOST_DIFFERENCES]
    ]
    return {
        "affected": affected,
        "difference": shown,
        "more_differences": len(differences) - len(shown),
        "host": hosts[:_MOST_NAMES],
        "edited": {kind: names[:_MOST_NAMES] for kind, names in edited.items()},
    }


def slack_text(message: Document) -> str:
    event = message["event"]
    if event == "revision":
        line = f"Revision {message['revision']}"
    elif event.startswith("change."):
        step, state = message["step"], message["state"]
        told = step if step == state else f"now {state}; {step}"
        line = f"Change {message['change_id']}: {told.replace('_', ' ')}"
    else:
        return f"kvclass: {message['cause']}"
    if message["actor"]:
        line += f" by {_literal(message['actor'])}"
    lines = [f"{line}, {counted(message['affected'], 'host')} affected"]
    lines += [_literal(message[key]) for key in ("comment", "cause") if message.get(key)]
    if names := [name for some_names in message["edited"].values() for name in some_names]:
        lines.append(f"Edited: {_literal(some(names))}")
    shown = message["difference"][:_MOST_SLACK_DIFFERENCES]
    lines += [f"• {_literal(each['summary'])}" for each in shown]
    if more := len(message["difference"]) - len(shown) + message["more_differences"]:
        lines.append(f"and {more:,} more")
    return "\n".join(lines)


def _literal(text: str) -> str:
    """Slack has no escape for `*` or `_`, but obeys neither in code. A backtick would end that."""
    one_line = re.sub(r"\s+", " ", text).replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}")
    return f"`{html.escape(one_line, quote=False)}`"
