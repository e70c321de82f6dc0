"""What an import would change, by node and key, beside what others have changed."""

from collections.abc import Iterator, Sequence

from kvclass.access.secrets import REDACTED
from kvclass.importers.merging import Merged
from kvclass.inheritance.difference import ABSENT
from kvclass.model import names
from kvclass.model.nodes import UNSAID_SETTINGS, AttributeSettings, Document, Node
from kvclass.model.values import same
from kvclass.sources.declarations import NODE, changes_between, in_words, shown_values
from kvclass.sources.ownership import records_in


def compare(merged: Merged, drift: Sequence[Document]) -> Document:
    """`change` and `drift`. Drift that the import would undo has `overwritten`."""
    change = [*_settings(merged), *_nodes(merged)]
    changing = {(it.get("node_id"), it["key"]) for it in change}
    deleted = {it["node_id"] for it in change if it["key"] == in_words(NODE) and "before" in it}
    listed = []
    for it in drift:
        name = it["node_id"]
        node = merged.store.nodes.get(name)
        # Otherwise neither the store nor the input counts it as the source's any more.
        if name in merged.given.nodes or (node and it["source"] in records_in(node.meta)):
            listed.append({**it, "overwritten": name in deleted or (name, it["key"]) in changing})
    return {"change": change, "drift": listed}


def _nodes(merged: Merged) -> Iterator[Document]:
    given, store = merged.given, merged.store
    secrets = {it.get("attribute_id", "") for it in store.settings.values() if it.get("sensitive")}
    for item, _ in given.settings.values():
        if isinstance(item, AttributeSettings) and item.sensitive:
            secrets.add(item.attribute_id)
    written = (names.node_id(it["node_id"]) for it, _ in merged.plan.writes if "node_id" in it)
    for name in sorted(written):
        wanted = given.nodes[name].item
        old, new = store.nodes.get(name), wanted if isinstance(wanted, Node) else None
        for it, (before, after) in changes_between(old, new).items():
            # A token that may not see a value cannot tell whether it differs.
            is_unseen = before == REDACTED and after is not ABSENT
            if it == NODE or (new and not is_unseen):
                shown = shown_values(frozenset(secrets), it, before, after)
                yield {"node_id": name, "key": in_words(it), **shown}


def _settings(merged: Merged) -> Iterator[Document]:
    for subject, (item, _) in merged.given.settings.items():
        stored = UNSAID_SETTINGS | merged.store.settings.get(subject, {})
        (id_key, name), *settings = item._asdict().items()
        for key, value in settings:
            if value is not None and not same(value, stored[key]):
                yield {id_key: name, "key": key, "before": stored[key], "after": value}
