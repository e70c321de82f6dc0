"""/class: classes and their members."""

from collections import Counter
from operator import itemgetter

from aiohttp import web

from kvclass.access.narrowing import may_read
from kvclass.access.scopes import fits
from kvclass.changes.base import Change, Result
from kvclass.changes.by_query import AddMembersByQuery
from kvclass.changes.class_sync import SyncMembers
from kvclass.changes.classes import (
    AddMember,
    ClassWithMembers,
    DeleteClass,
    MembersPatch,
    PatchMembers,
    RemoveMember,
    SetMembers,
)
from kvclass.changes.preconditions import class_etag
from kvclass.errors import Forbidden, NotFound, StillInherited, some
from kvclass.formats import documents
from kvclass.model import limits
from kvclass.model.nodes import GROUP, HOST, UNSAID_SETTINGS, Document
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    COUNT,
    NAME,
    WRITTEN,
    all_of,
    enum,
)
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

_UNKNOWN = Param("unknown", "What to do with unknown members", enum("refuse", "skip", "create"))
_ALLOW_EMPTY = Param("allow_empty", "Lets a PUT leave no members", bool)
_CANCEL = Param("cancel", "Makes a node that is removed cancel the class", bool)
_UNCANCEL = Param("uncancel", "Only ends the node's cancel, and declares nothing", bool)
_MEMBERS = {"added": COUNT, "removed": COUNT, "skipped": [NAME], "unknown": [NAME]}

routes = Routes()

_UNSAID = {name: UNSAID_SETTINGS[name] for name in ("description", "puppet")}


@routes.read(
    "/class",
    params.KIND,
    Param("contains", "Only classes with this in their name"),
    Param("settings", "Adds each class's description and puppet", bool),
    params.OFFSET,
    *params.PAGING,
    access=policy.read | policy.any_class,
    reply=[{"class_id": NAME, "count": COUNT, "description?": str, "puppet?": bool}],
    formats="json yaml csv",
)
async def list_classes(call: Call) -> web.Response:
    """List classes and count their members."""
    kind, part = _kind(call, HOST), (call.text("contains") or "").lower()
    graph = (await call.current()).graph
    counts = Counter(dict.fromkeys(graph.class_settings, 0))
    if kind != HOST:
        for group in graph.of_kind(GROUP):
            counts.update(graph.entry(group)["class"])
    if kind != GROUP:
        counts.update(await call.gateway.store.member_counts(graph.staged_classes()))
    rows: list[Document] = [
        {"class_id": name, "count": count}
        for name, count in sorted(counts.items())
        if part in name.lower() and (call.who.reads or fits(call.who.classes, name))
    ]
    shown, headers = page(call, rows, itemgetter("class_id"))
    columns = ["class_id", "count"]
    if call.flag("settings"):
        columns += _UNSAID
        shown = [
            {**row, **_UNSAID, **graph.class_settings.get(row["class_id"], {})} for row in shown
        ]
    return await table_reply(call, columns, shown, headers=headers)


@routes.read(
    "/class/{class}",
    params.KIND,
    params.VIEW,
    params.OFFSET,
    *params.PAGING,
    access=policy.read | policy.own_class,
    reply={
        "class_id": NAME,
        "count": COUNT,
        "member": [NAME],
        "description?": str,
        "puppet?": bool,
    },
)
async def read_class(call: Call) -> web.Response:
    """Read a class and its members."""
    class_id, tag = call.class_id, {}
    if call.choice("view", ("resolved", "declared"), "resolved") == "declared":
        graph = (await call.current()).graph
        tag["ETag"] = class_etag(graph, class_id)
        nodes = graph.of_kind(_kind(call, "all"))
        members = [node.node_id for node in nodes if class_id in node.classes]
    else:
        async with index_snapshot(call) as (snapshot, graph):
            members = snapshot.members(class_id, _kind(call, HOST))
    settings = graph.class_settings.get(class_id)
    if settings is None and class_id in graph.staged_classes():
        settings = {}
    if settings is None:
        raise NotFound(f"there is no class {class_id!r}")
    shown, headers = page(call, members)
    document = {"class_id": class_id, "count": len(members), "member": shown, **settings}
    return reply(call, document, headers=headers | tag)


@routes.change(
    "POST",
    "/class/{class}",
    _UNKNOWN,
    _ALLOW_EMPTY,
    Param("q", "Adds the hosts that match; not with member"),
    access=policy.add_members,
    summary="Create or edit a class, adding the listed members or the hosts that match a query",
    etag=True,
    optional_body=ClassWithMembers,
    reply=all_of(WRITTEN, {**_MEMBERS, "hosts?": COUNT}),
    status=201,
)
@routes.change(
    "PUT",
    "/class/{class}",
    _UNKNOWN,
    _ALLOW_EMPTY,
    params.FORCE,
    Param("source", "Only the hosts that this source added can lose the class"),
    access=policy.own_class,
    etag=True,
    optional_body=ClassWithMembers,
    reply=all_of(WRITTEN, {**_MEMBERS, "hosts?": COUNT}),
    status=201,
)
async def write_class(call: Call) -> web.Response:
    """Create or edit a class, replacing the hosts that declare it."""
    class_id, q = call.class_id, call.text("q")
    unknown = call.choice("unknown", ("refuse", "skip", "create"), "refuse")
    replace, allow_empty = call.request.method == "PUT", call.flag("allow_empty")
    # A token's own limit says nothing about this list.
    force = call.flag("force") or call.text("max_affected") is not None
    given = await call.body(
        lambda document: document,
        text_keys=documents.TEXT_KEYS,
        max_bytes=limits.BATCH_BYTES,
        optional=True,
    )
    if q is not None:
        return _members_written(
            call, await submit(call, AddMembersByQuery(class_id, q, given)), "hosts"
        )
    change: Change = SetMembers(class_id, given, replace, unknown, allow_empty, force)
    if (source := call.text("source")) is not None:
        change = SyncMembers(class_id, given, source, unknown, allow_empty, force)
    return _members_written(call, await submit(call, change))


@routes.change(
    "PATCH",
    "/class/{class}",
    _UNKNOWN,
    _CANCEL,
    access=policy.own_class | policy.any_node,
    etag=True,
    body=MembersPatch,
    reply=all_of(WRITTEN, _MEMBERS),
    status=201,
)
async def patch_class(call: Call) -> web.Response:
    """Add and remove members in one revision."""
    unknown = call.choice("unknown", ("refuse", "skip", "create"), "refuse")
    given = await call.body(
        lambda it: it, text_keys=MembersPatch.__struct_fields__, max_bytes=limits.BATCH_BYTES
    )
    change = PatchMembers(call.class_id, given, unknown, call.flag("cancel"))
    return _members_written(call, await _removing(call, change))


def _members_written(call: Call, result: Result, *fields: str) -> web.Response:
    class_id = call.class_id
    if result.skipped:
        call.warnings.append(f"left out because they cancel {class_id}: {some(result.skipped)}")
    if result.unknown:
        call.warnings.append(f"left out because they are unknown: {some(result.unknown)}")
    return written(call, result, *_MEMBERS, *fields, created=result.is_new)


@routes.change("DELETE", "/class/{class}", etag=True)
async def delete_class(call: Call) -> web.Response:
    """Remove a class from every node."""
    return written(call, await submit(call, DeleteClass(call.class_id)))


@routes.change("PUT", "/class/{class}/member/{node}", _UNCANCEL, access=policy.edit_membership)
async def add_member(call: Call) -> web.Response:
    """Declare a class on a node."""
    addition = AddMember(call.class_id, call.node_id, call.flag("uncancel"))
    return written(call, await submit(call, addition))


@routes.change("DELETE", "/class/{class}/member/{node}", _CANCEL, access=policy.edit_membership)
async def remove_member(call: Call) -> web.Response:
    """Take a class from a node."""
    removal = RemoveMember(call.class_id, call.node_id, call.flag("cancel"))
    return written(call, await _removing(call, removal))


async def _removing(call: Call, change: Change) -> Result:
    """A refusal names the group that gives the class only to those who may read it."""
    try:
        return await submit(call, change)
    except StillInherited as error:
        source = error.extra["source"]
        if may_read(call.who, (await call.current()).graph, source):
            raise
        raise StillInherited(error.detail.replace(f" from {source};", ";")) from None


def _kind(call: Call, default: str) -> str:
    if call.who.reads:
        return call.kind(default)
    if call.kind() != HOST:
        raise Forbidden("a class: scope covers hosts, not groups; it needs the scope read")
    return HOST
