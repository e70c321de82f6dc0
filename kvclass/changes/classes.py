"""Changes to one class: its members and its settings."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.preconditions import check_class
from kvclass.errors import Invalid, OverLimit, some
from kvclass.formats import documents
from kvclass.formats.structs import Body, told
from kvclass.model import limits, names
from kvclass.model.nodes import ClassSettings, Document, Node
from kvclass.model.values import Json, one_or_list
from kvclass.render.omissions import omissions
from kvclass.store import operations

Unknown = Annotated[str, msgspec.Meta(pattern="^(refuse|skip|create)$")]
# `read_members` checks each, and says more of a bad one than a check of its type could.
Member = Annotated[Any, msgspec.Meta(extra_json_schema={"type": "string"})]


class ClassWithMembers(documents.ClassDocument):
    member: list[Member] | UnsetType = UNSET
    count: Annotated[Any, told("ignored, so that what was read can be sent back")] = None


class MembersPatch(Body):
    what = "a class's patch"
    add: list[Member] = msgspec.field(default_factory=list)
    remove: list[Member] = msgspec.field(default_factory=list)


class AddMember(Change):
    """The node declares the class, and no longer cancels it."""

    class_id: str
    node_id: str
    uncancel: bool = False  # Only the latter.

    async def build(self, context: Context) -> Write:
        class_id = names.class_name(self.class_id)
        warn_of_name(context, class_id)
        node_id = names.node_id(self.node_id)
        return Write(operations.add_member(class_id, node_id, uncancel=self.uncancel))


class RemoveMember(Change):
    class_id: str
    node_id: str
    cancel: bool = False

    async def build(self, context: Context) -> Write:
        class_id, node_id = names.class_name(self.class_id), names.node_id(self.node_id)
        return Write(operations.remove_member(class_id, node_id, cancel=self.cancel))


class SetMembers(Change):
    """Takes a class's document: `member`, `description` and `puppet`, each optional."""

    class_id: str
    given: Json
    replace: bool = False  # Hosts that are not listed lose their declaration.
    unknown: Unknown = "refuse"
    allow_empty: bool = False
    force: bool = False  # The list may remove most of the hosts.

    async def build(self, context: Context) -> Write:
        settings, members = read_class(self.given, names.class_name(self.class_id))
        position = check_class(context, settings.class_id)
        warn_of_name(context, settings.class_id)
        members = members and _without_retired(context, members)
        keys = ("replace", "unknown", "allow_empty", "force")
        how: Document = {key: getattr(self, key) for key in keys}
        return Write(operations.set_members(settings, members, how), position=position)


class PatchMembers(Change):
    """Takes `{add, remove}`. It adds as `SetMembers` does, and removes as `RemoveMember` does."""

    class_id: str
    given: Json
    unknown: Unknown = "refuse"
    cancel: bool = False

    async def build(self, context: Context) -> Write:
        class_id = names.class_name(self.class_id)
        patch = MembersPatch.read(self.given)
        add, remove = read_members(patch.add, "add"), read_members(patch.remove, "remove")
        if both := sorted(set(add).intersection(remove)):
            raise Invalid(f"{some(both)} cannot be both added and removed")
        position = check_class(context, class_id)
        add, remove = _without_retired(context, add), _without_retired(context, remove)
        how: Document = {"unknown": self.unknown}
        if remove:
            how |= {"remove": remove, "cancel": self.cancel}
        if add or not remove:
            warn_of_name(context, class_id)
        operation = operations.set_members(ClassSettings(class_id, None, None), add, how)
        return Write(operation._replace(only_removes=bool(remove) and not add), position=position)


class DeleteClass(Change):
    """Takes the class, its cancels and its parameters from every node."""

    class_id: str

    async def build(self, context: Context) -> Write:
        class_id = names.class_name(self.class_id)
        return Write(operations.delete_class(class_id), position=check_class(context, class_id))


def read_class(document: Json, class_id: str) -> tuple[ClassSettings, list[str] | None]:
    settings = ClassWithMembers.read(document).settings(class_id)
    if "member" not in document:
        return settings, None
    return settings, read_members(document["member"], "member")


def read_members(listed: Json, key: str) -> list[str]:
    given = one_or_list(listed)
    if len(given) > limits.CLASS_MEMBERS:
        raise OverLimit(f"{len(given)} members are over the limit of {limits.CLASS_MEMBERS:,}")
    try:
        return list(dict.fromkeys(map(names.node_reference, given)))
    except Invalid as error:
        raise type(error)(f"in {key}: {error.detail}") from None


def retired_among(context: Context, listed: Iterable[str]) -> frozenset[str]:
    """To be left out, with a warning: another tool's list may name a host long after it is gone."""
    if retired := context.graph.retired.intersection(listed):
        context.warn(f"left out because they are retired: {some(sorted(retired))}")
    return retired


def _without_retired(context: Context, listed: list[str]) -> list[str]:
    retired = retired_among(context, listed)
    return [name for name in listed if name not in retired] if retired else listed


def warn_of_name(context: Context, class_id: str) -> None:
    context.warn(*omissions(Node("any", classes=(class_id,)).document()))
