"""Tells a resolved entry that was read and sent back from a document that somebody wrote.

Stored as it is, such an entry would drop the node's cancels, unsets and `meta`, and make all that
it inherits its own.
"""

from kvclass.access.secrets import redacted
from kvclass.changes.base import Context
from kvclass.errors import Invalid, some
from kvclass.model import values
from kvclass.model.nodes import ENTRY_FIELDS, GROUP, Document, Entry, Node
from kvclass.model.values import one_or_list

_ALWAYS_THERE = frozenset({"node_id", "parent", "class", "attribute"})
_NEVER_THERE = frozenset({"cancel", "unset", "meta"})


def looks_resolved(document: Document) -> bool:
    """By its form alone. A declared view names its parents, and always says its kind."""
    return (
        document.get("kind", GROUP) == GROUP
        and document.keys() >= _ALWAYS_THERE
        and _NEVER_THERE.isdisjoint(document)
        and all("/" in str(parent) for parent in one_or_list(document["parent"]))
    )


def is_sent_back(context: Context, given: Node) -> bool:
    """For a document that `looks_resolved`: whether it is unedited. An edited one is refused."""
    node = context.graph.nodes.get(given.node_id)
    if node is None:
        return False
    entry = redacted(context.hidden, context.graph.entry(node))
    said, resolved = _statements(given.document()), _statements(entry)
    own = _statements(redacted(context.hidden, node.document()))
    if said == resolved and list(given.parent) == entry["parent"] and _same_fields(given, entry):
        if node.cancel or node.unset or node.meta:
            context.warn(
                f"{node.node_id} stays as it is: this is its resolved view, not view=declared"
            )
        return True
    inherited = {key: text for key, text in resolved.items() if own.get(key) != text}
    repeated = sorted(key for key, text in inherited.items() if said.get(key) == text)
    # With nothing inherited in it, an edited entry cannot be told from a new document.
    unseen = node.cancel or node.unset or node.meta or own.keys() - resolved.keys() - said.keys()
    if repeated or (unseen and not inherited):
        loss = "drop what that view does not show, such as cancels, unsets and meta"
        if repeated:
            loss = f"make what it inherits its own ({some(repeated)})"
        raise Invalid(
            f"this looks like the resolved view of {node.node_id}, and storing it would {loss}. "
            "Start from view=declared, or use PATCH. To replace the node all the same, "
            'add "meta": {}'
        )
    return False


def _statements(document: Document) -> dict[str, str]:
    """What a node can inherit, each with its value as text."""
    found = {f"{key} {name}": "" for key in ("parent", "class") for name in document[key]}
    found |= {f"attribute {name}": values.text(it) for name, it in document["attribute"].items()}
    for class_id, given in document.get("class_parameter", {}).items():
        found |= {f"parameter {class_id}::{name}": values.text(it) for name, it in given.items()}
    if environment := document.get("environment"):
        found["environment"] = environment
    return found


def _same_fields(given: Node, entry: Entry) -> bool:
    keys = ("kind", *ENTRY_FIELDS)
    return all((getattr(given, key) or None) == entry.get(key) for key in keys)
