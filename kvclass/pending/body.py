"""What is kept of a change until it is made, and how that follows renames and deletions."""

import msgspec
import orjson

from kvclass.changes import classes
from kvclass.changes.base import Change, Options, Outlook
from kvclass.changes.batch import Batch, Import
from kvclass.changes.by_query import AddMembersByQuery, SetAttributeByQuery
from kvclass.changes.class_rename import RenameClass
from kvclass.changes.class_sync import SyncMembers
from kvclass.changes.edits import ApplyEdits, Edits
from kvclass.changes.kinds import AnyChange
from kvclass.changes.nodes import DeleteNode, PatchNode, PutNode, RemoveAttribute, SetAttribute
from kvclass.changes.rename import RenameNode
from kvclass.changes.retiring import RetireByQuery, RetireHost
from kvclass.fleet.replica import Replica
from kvclass.history import past
from kvclass.history.past import Fates
from kvclass.inheritance import flat
from kvclass.model import values
from kvclass.model.names import class_name
from kvclass.model.nodes import HOST, Document
from kvclass.pending.baseline import Baseline
from kvclass.store.store import Store

# These carry whole documents. Only their edits are kept, so that other writes to the node stay.
_OF_DOCUMENTS = (PutNode, PatchNode, DeleteNode, SetAttribute, RemoveAttribute, Batch, Import)
# These find their nodes by themselves, and may find more when they are made.
_OPEN_ENDED = (
    AddMembersByQuery,
    SetAttributeByQuery,
    classes.DeleteClass,
    RenameClass,
    RenameNode,
    RetireByQuery,
)


class Body(msgspec.Struct):
    change: AnyChange
    options: Options
    baseline: Baseline

    @property
    def is_open_ended(self) -> bool:
        return isinstance(self.change, _OPEN_ENDED)

    def document(self) -> Document:
        document: Document = msgspec.to_builtins(self, enc_hook=dict)
        return document


def kept(change: Change, outlook: Outlook, keys: dict[str, list[str]]) -> Change:
    if not isinstance(change, _OF_DOCUMENTS):
        return change
    edits, source = {}, change.source if isinstance(change, Batch | Import) else None
    for subject, edited in keys.items():
        texts = flat.of_subject(outlook.real, subject)
        edits[subject] = {key: texts.get(key) for key in edited}
    return ApplyEdits(edits, isinstance(change, Import), source)


async def followed(body: Body, store: Store, replica: Replica) -> Body | None:
    """With the present names, and without its hosts that are gone. None if all are."""
    body = await _following_classes(body, store, replica)
    found, nodes = body.baseline.found, replica.graph.nodes
    created = {name for name, texts in found.items() if texts["kind"] is None}
    sides = (found, body.change.edits) if isinstance(body.change, ApplyEdits) else (found,)
    parents = {it for side in sides for texts in side.values() for it in _parents(texts)}
    missing = [name for name in (found.keys() | parents) - created if name not in nodes]
    if not missing:
        return body
    fates = await past.fates(store, replica, missing, body.baseline.revision)
    for name in missing:
        if fates[name] is None and found.get(name, {}).get("kind") != values.text(HOST):
            del fates[name]  # A group that is gone is a conflict.
    baseline = msgspec.structs.replace(body.baseline, found=_edits_with(found, fates))
    return (
        Body(_change_with(body.change, fates), body.options, baseline) if baseline.found else None
    )


async def _following_classes(body: Body, store: Store, replica: Replica) -> Body:
    baseline, change, replace = body.baseline, body.change, msgspec.structs.replace
    missing = [name for name in baseline.classes if name not in replica.graph.class_settings]
    if not missing:
        return body
    fates = await past.fates(store, replica, missing, baseline.revision, past.class_moves)
    new = {old: now for old, now in fates.items() if now}  # A class that is gone is a conflict.
    baseline = replace(
        baseline,
        found=_with_classes(baseline.found, new),
        classes=[new.get(name, name) for name in baseline.classes],
        kinds=[
            (kind, new.get(name, name) if "class" in kind else name, parameter)
            for kind, name, parameter in baseline.kinds
        ],
    )
    if isinstance(change, ApplyEdits):
        change = replace(change, edits=_with_classes(change.edits, new))
    elif now := new.get(class_name(it) if (it := getattr(change, "class_id", "")) else ""):
        change = replace(change, class_id=now)
        if isinstance(given := getattr(change, "given", None), dict) and "class_id" in given:
            change = replace(change, given=given | {"class_id": now})
    return Body(change, body.options, baseline)


def _with_classes(edits: Edits, new: dict[str, str]) -> Edits:
    result = {}
    for subject, texts in edits.items():
        section, _, name = subject.partition("/")
        class_id, _, parameter = name.rpartition("::")
        if section == "class" and name in new:
            subject = f"class/{new[name]}"
        elif section == "attribute" and class_id in new:  # As in a rename, the old mark stays.
            result[f"attribute/{new[class_id]}::{parameter}"] = texts
        result[subject] = {_key_with(key, new): text for key, text in texts.items()}
    return result


def _key_with(key: str, new: dict[str, str]) -> str:
    match key.split("\t"):
        case [("class" | "parameter") as section, name, *rest]:
            return flat.key_of(section, new.get(name, name), *rest)
    return key


def _parents(texts: flat.Texts) -> list[str]:
    parents: list[str] = orjson.loads(texts.get("parent") or "[]")
    return parents


def _edits_with(edits: Edits, fates: Fates) -> Edits:
    result = {}
    for subject, texts in edits.items():
        if parents := [fates.get(name) or name for name in _parents(texts)]:
            texts = texts | {"parent": values.text(parents)}
        if name := fates.get(subject, subject):
            result[name] = texts
    return result


def _change_with(change: AnyChange, fates: Fates) -> AnyChange:
    replace = msgspec.structs.replace
    if isinstance(change, ApplyEdits):
        return replace(change, edits=_edits_with(change.edits, fates))
    if isinstance(change, classes.AddMember | classes.RemoveMember | RenameNode | RetireHost):
        return replace(change, node_id=fates.get(change.node_id) or change.node_id)
    if isinstance(change, classes.SetMembers | classes.PatchMembers | SyncMembers):
        given = dict(change.given)
        for key in given.keys() & {"member", "add", "remove"}:
            listed = classes.read_members(given[key], key)
            given[key] = [now for name in listed if (now := fates.get(name, name))]
        return replace(change, given=given)
    return change
