"""The writes that Lua takes, in the form it takes them: each value as opaque JSON text."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kvclass.model import values
from kvclass.model.nodes import (
    FIELDS,
    UNSAID_SETTINGS,
    AttributeSettings,
    BatchItem,
    ClassSettings,
    Deletion,
    Document,
    Node,
    by_name,
)


class Operation(NamedTuple):
    name: str
    request: dict[str, Any]
    only_removes: bool = False
    packed: bytes = b""  # Facts, which are not text.
    replicated: bool = True  # Whether its reply waits for the replicas.

    @property
    def documents(self) -> int:
        return len(self.request.get("put", ())) + len(self.request.get("delete", ()))

    @property
    def leaves_matching(self) -> bool:
        """Whether hosts may have to be matched against the rules afterwards."""
        return self.name == "batch" or self.request.get("unknown") == "create"


def _declarations(node: Node) -> dict[str, Any]:
    text = values.text
    classes = dict.fromkeys(node.classes, True)
    attributes: dict[str, Any] = {name: text(value) for name, value in node.attribute.items()}
    if node.cancel:
        classes.update(dict.fromkeys(node.cancel, False))
    if node.unset:
        attributes.update(dict.fromkeys(node.unset, False))
    declared = {
        "id": node.node_id,
        "parent": node.parent,
        "class": classes,
        "attribute": attributes,
        "parameter": {name: text(by_name(given)) for name, given in node.class_parameter.items()},
        "field": {key: text(value) for key in FIELDS if (value := getattr(node, key))},
    }
    if node.kind:
        declared["kind"] = node.kind
    return declared


def _settings(given: ClassSettings | AttributeSettings) -> dict[str, str]:
    named = list(given._asdict().items())[1:]
    return {name: values.text(value) for name, value in named if value is not None}


def batch(
    items: Iterable[BatchItem],
    *,
    force: bool = False,
    must_exist: bool = False,
    keep_matched: bool = True,
) -> Operation:
    """`force` lets `default` go while hosts depend on it.

    Hosts keep the groups that they match, unless `keep_matched` is off: then those of `items` hold.
    """
    puts, deletions, classes, attributes = [], [], {}, {}
    for item in items:
        if isinstance(item, Node):
            puts.append(_declarations(item))
            if not keep_matched:
                puts[-1]["matched"] = item.matched
                if item.unclassified:
                    puts[-1]["unclassified"] = True
        elif isinstance(item, Deletion):
            deletions.append(item.node_id)
        elif isinstance(item, ClassSettings):
            classes[item.class_id] = _settings(item)
        else:
            attributes[item.attribute_id] = _settings(item)
    request = {"put": puts, "delete": deletions, "class": classes, "attribute": attributes}
    options = {"force": force, "must_exist": must_exist, "may_change_match": True}
    return Operation("batch", {**request, **options}, not (puts or classes or attributes))


def transition(
    nodes: Iterable[tuple[str, Node | None, Node | None]],
    classes: Mapping[str, Document | None] | None = None,
    attributes: Mapping[str, Document | None] | None = None,
    renames: Iterable[tuple[str, str]] = (),
    revive: Iterable[str] = (),
    retire: Iterable[str] = (),
) -> Operation:
    """Takes each node from its old state to its new, and gives settings their whole records.

    Nodes that only move, or change their state of one class, are sent as lists of names, which
    Lua takes at a fraction of the cost.
    """
    items: list[BatchItem] = []
    moves: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    states: dict[tuple[str, str, str], list[str]] = {}
    for name, old, new in nodes:
        if new is None:
            items.append(Deletion(name))
        elif old and _differ_only_in(old, new, "parent", "matched"):
            moves.setdefault((new.parent, new.matched), []).append(name)
        elif old and _differ_only_in(old, new, "classes", "cancel") and (state := _state(old, new)):
            states.setdefault(state, []).append(name)
        else:
            items.append(new)
    unlisted = [name for name, record in (classes or {}).items() if record is None]
    for name, record in (classes or {}).items():
        if record is not None:
            items.append(ClassSettings(name, record.get("description", ""), "puppet" not in record))
    for name, record in (attributes or {}).items():
        whole: Document = UNSAID_SETTINGS | (record or {})
        items.append(
            AttributeSettings(name, *map(whole.__getitem__, AttributeSettings._fields[1:]))
        )
    request = batch(items, force=True, keep_matched=False).request | {
        "move": [{"parent": p, "matched": m, "ids": ids} for (p, m), ids in moves.items()],
        "class_state": [{"class": c, key: s, "ids": ids} for (c, key, s), ids in states.items()],
        "unlist": unlisted,
        "revive": list(revive),
        "retire": list(retire),
        "rename": [{"from": old, "to": new} for old, new in renames],
    }
    return Operation("batch", request)


def _differ_only_in(old: Node, new: Node, *fields: str) -> bool:
    patched = old._replace(**{field: getattr(new, field) for field in fields})
    return patched == new and values.same(patched.document(), new.document())


def _state(old: Node, new: Node) -> tuple[str, str, str] | None:
    """The one class on which the two differ, with its new `state`, or the class it changes `to`."""
    given, cancelled = {*old.classes} ^ {*new.classes}, {*old.cancel} ^ {*new.cancel}
    differing = given | cancelled
    if len(differing) == 1:
        name = differing.pop()
        state = "give" if name in new.classes else "cancel" if name in new.cancel else "none"
        return name, "state", state
    gone = differing.intersection(old.classes + old.cancel)
    is_swap = len(differing) == 2 and len(gone) == 1 and not (given and cancelled)
    if is_swap and differing.isdisjoint(old.class_parameter):
        return min(gone), "to", min(differing - gone)
    return None


def put_facts(
    node_id: str,
    packed: bytes,
    trusted: Document | None,
    matched: tuple[str, ...] | None,
    rules_at: int,
    version: int | None,
) -> Operation:
    """`matched` holds for the rules at `rules_at`, and for `version` of the stored facts.

    It is None for a host that is held back, and keeps the groups it has.
    """
    request: Document = {"node": node_id, "rules_at": rules_at}
    if matched is not None:
        request["matched"] = matched
    if trusted is not None:
        request["trusted"] = values.text(trusted)
    if version is not None:
        request["version"] = version
    return Operation("put_facts", request, packed=packed)


def rematch(
    matches: Iterable[tuple[str, tuple[str, ...]]],
    rules_at: int,
    facts_at: int,
    applied: int | None,
    stay: Iterable[str] = (),
) -> Operation:
    """See lua/edit_matches.lua."""
    hosts: dict[tuple[str, ...], list[str]] = {}
    for name, matched in matches:
        hosts.setdefault(matched, []).append(name)
    moves = [{"matched": matched, "ids": ids} for matched, ids in hosts.items()]
    request = {"move": moves, "stay": list(stay), "rules_at": rules_at, "facts_at": facts_at}
    return Operation("rematch", request if applied is None else {**request, "applied": applied})


def stage(
    change_id: str, edits: Mapping[str, tuple[Document, Document]], *, is_restored: bool = False
) -> Operation:
    """`edits` has each node's `before` and `after`."""
    nodes: dict[str, list[str]] = {}
    for name, (before, after) in edits.items():
        nodes.setdefault(values.text({"before": before, "after": after}), []).append(name)
    return Operation("stage", {"change": change_id, "edit": nodes, "is_restored": is_restored})


def reach(change_id: str, hosts: list[str]) -> Operation:
    return Operation("reach", {"change": change_id, "host": hosts})


def complete(change_id: str) -> Operation:
    return Operation("complete", {"change": change_id})


def withdraw(change_id: str) -> Operation:
    return Operation("withdraw", {"change": change_id}, only_removes=True)


def add_member(class_id: str, node_id: str, *, uncancel: bool = False) -> Operation:
    return Operation("add_member", {"class": class_id, "node": node_id, "uncancel": uncancel})


def remove_member(class_id: str, node_id: str, *, cancel: bool) -> Operation:
    request = {"class": class_id, "node": node_id, "cancel": cancel}
    return Operation("remove_member", request, only_removes=True)


def set_members(settings: ClassSettings, members: list[str] | None, options: Document) -> Operation:
    """`options` are the other keys of the request in lua/edit_classes.lua."""
    request = {"class": settings.class_id, "settings": _settings(settings), **options}
    return Operation("set_members", request if members is None else {**request, "member": members})


def delete_class(class_id: str) -> Operation:
    return Operation("delete_class", {"class": class_id}, only_removes=True)


def rename_class(old: str, new: ClassSettings, marks: Iterable[AttributeSettings]) -> Operation:
    request = {"class": old, "to": new.class_id, "settings": _settings(new)}
    attributes = {mark.attribute_id: _settings(mark) for mark in marks}
    return Operation("rename_class", {**request, "attribute": attributes})
