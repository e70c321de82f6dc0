"""Every kind of change, and how one is read from its JSON form."""

import msgspec

from kvclass.changes.batch import Batch, Import, SetAttributeSettings
from kvclass.changes.by_query import AddMembersByQuery, SetAttributeByQuery
from kvclass.changes.class_rename import RenameClass
from kvclass.changes.class_sync import SyncMembers
from kvclass.changes.classes import AddMember, DeleteClass, PatchMembers, RemoveMember, SetMembers
from kvclass.changes.edits import ApplyEdits
from kvclass.changes.facts import PutFacts
from kvclass.changes.nodes import (
    DeleteNode,
    PatchNode,
    PutNode,
    RemoveAttribute,
    SetAttribute,
    SetOutputs,
)
from kvclass.changes.pe import (
    DeleteGroup,
    EditGroup,
    ImportHierarchy,
    PinNodes,
    PutGroup,
    UnpinNodes,
)
from kvclass.changes.rename import RenameNode
from kvclass.changes.retiring import ReinstateHost, RetireByQuery, RetireHost
from kvclass.changes.revert import Revert
from kvclass.errors import Invalid
from kvclass.model.values import Json

AnyChange = (
    PutNode | PatchNode | DeleteNode | RenameNode | SetAttribute | RemoveAttribute | SetOutputs
    | Batch | Import | SetAttributeSettings | SetAttributeByQuery | Revert | PutFacts
    | ApplyEdits
    | AddMember | RemoveMember | SetMembers | PatchMembers | AddMembersByQuery
    | RetireHost | RetireByQuery | ReinstateHost
    | DeleteClass | RenameClass | SyncMembers
    | PutGroup | EditGroup | DeleteGroup | PinNodes | UnpinNodes | ImportHierarchy
)  # fmt: skip


def read_change(document: Json) -> AnyChange:
    try:
        change: AnyChange = msgspec.convert(document, AnyChange)
    except msgspec.ValidationError as error:
        raise Invalid(f"this is not a change: {error}") from None
    return change
