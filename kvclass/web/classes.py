"""/class: classes and their members."""

from collections import Counter
from operator import itemgetter

from aiohttp import web

from kvclass import documents, limits, names
from kvclass.access.scopes import fits
from kvclass.errors import Forbidden, Invalid, NotFound, OverLimit, StillInherited, some
from kvclass.model import GROUP, HOST, UNSAID_SETTINGS, ClassSettings, Document, Node
from kvclass.render.omissions import omissions
from kvclass.store import operations
from kvclass.values import Json
from kvclass.web.access.narrowing import may_read
from kvclass.web.call import Call
from kvclass.web.class_conditions import class_etag, commit_to_class, is_conditional
from kvclass.web.replies import page, reply
from kvclass.web.routing import PAGING, Routes
from kvclass.web.search_writes import commit_to_matches
from kvclass.web.tables import table_reply
from kvclass.web.writes import commit, written

routes = Routes()

# `count` comes with a GET, so that what was read can be sent back.
_CLASS_KEYS = ("class_id", "member", "description", "puppet", "count")
_UNSAID = {name: UNSAID_SETTINGS[name] for name in ("description", "puppet")}


@routes.read("/class", "kind", "contains", "settings", "offset", *PAGING)
async def list_classes(call: Call) -> web.Response:
    kind, part = _kind(call, HOST), (call.text("contains") or "").lower()
    graph = (await call.current()).graph
    counts = Counter(dict.fromkeys(graph.class_settings, 0))
    if kind != HOST:
        for group in graph.of_kind(GROUP):
            counts.update(graph.entry(group)["class"])
    if kind != GROUP:
        counts.update(await call.gateway.store.member_counts())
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


@routes.read("/class/{class}", "kind", "view", "offset", *PAGING)
async def read_class(call: Call) -> web.Response:
    class_id = call.class_id
    graph = (await call.current()).graph
    settings = graph.class_settings.get(class_id)
    if settings is None:
        raise NotFound(f"there is no class {class_id!r}")
    tag = {}
    if call.choice("view", ("resolved", "declared"), "resolved") == "declared":
        tag["ETag"] = class_etag(graph, class_id)
        nodes = graph.of_kind(_kind(call, "all"))
        members = [node.node_id for node in nodes if class_id in node.classes]
    else:
        groups = graph.of_kind(GROUP) if _kind(call, HOST) != HOST else []
        members = [group.node_id for group in groups if graph.view(group).classes.get(class_id)]
        if _kind(call, HOST) != GROUP:
            members = sorted(members + await call.gateway.store.members(class_id))
    shown, headers = page(call, members)
    document = {"class_id": class_id, "count": len(members), "member": shown, **settings}
    return reply(call, document, headers=headers | tag)


@routes.write("POST", "/class/{class}", "unknown", "allow_empty", "q")
@routes.write("PUT", "/class/{class}", "unknown", "allow_empty")
async def write_class(call: Call) -> web.Response:
    class_id = call.class_id
    options: dict[str, str | bool] = {
        "replace": call.request.method == "PUT",
        "unknown": call.choice("unknown", ("refuse", "skip", "create"), "refuse"),
        "allow_empty": call.flag("allow_empty"),
    }
    settings, members = await call.body(
        lambda document: _read_class(document, class_id),
        text_keys=documents.TEXT_KEYS,
        max_bytes=limits.BATCH_BYTES,
        optional=True,
    )
    details = ["added", "removed", "skipped", "unknown"]
    if call.text("q") is None:
        outcome = await commit_to_class(call, operations.set_members(settings, members, options))
    elif is_conditional(call):
        raise Invalid("If-Match and If-None-Match cannot go with q")
    elif members is None:
        outcome = await commit_to_matches(
            call,
            lambda hosts: operations.set_members(settings, [it.node_id for it in hosts], options),
        )
        details.append("hosts")
    else:
        raise Invalid("give either q or member, not both")
    if skipped := outcome.details["skipped"]:
        call.warnings.append(f"left out because they cancel {class_id}: {some(skipped)}")
    if unknown := outcome.details["unknown"]:
        call.warnings.append(f"left out because they are unknown: {some(unknown)}")
    _warn_of_omissions(call, class_id)
    return written(call, outcome, *details, created=outcome.details["is_new"])


@routes.write("DELETE", "/class/{class}")
async def delete_class(call: Call) -> web.Response:
    return written(call, await commit_to_class(call, operations.delete_class(call.class_id)))


@routes.write("PUT", "/class/{class}/member/{node}")
async def add_member(call: Call) -> web.Response:
    outcome = await commit(call, operations.add_member(call.class_id, call.node_id))
    _warn_of_omissions(call, call.class_id)
    return written(call, outcome)


@routes.write("DELETE", "/class/{class}/member/{node}", "cancel")
async def remove_member(call: Call) -> web.Response:
    removal = operations.remove_member(call.class_id, call.node_id, cancel=call.flag("cancel"))
    try:
        return written(call, await commit(call, removal))
    except StillInherited as error:
        if may_read(call.who, (await call.current()).graph, error.extra["source"]):
            raise
        raise StillInherited(
            f"{call.node_id} would still inherit {call.class_id}; "
            "to make it an exception, cancel the class"
        ) from None


def _kind(call: Call, default: str) -> str:
    if call.who.reads:
        return call.kind(default)
    if call.kind() != HOST:
        raise Forbidden("a class: scope covers hosts, not groups")
    return HOST


def _read_class(document: Json, class_id: str) -> tuple[ClassSettings, list[str] | None]:
    documents.expect_keys(document, _CLASS_KEYS, "a class document")
    settings = documents.read_class_settings(document, class_id)
    if "member" not in document:
        return settings, None
    given = documents.one_or_list(document["member"])
    if len(given) > limits.CLASS_MEMBERS:
        raise OverLimit(f"{len(given)} members are over the limit of {limits.CLASS_MEMBERS:,}")
    try:
        return settings, list(dict.fromkeys(map(names.node_reference, given)))
    except Invalid as error:
        raise type(error)(f"in member: {error.detail}") from None


def _warn_of_omissions(call: Call, class_id: str) -> None:
    call.warnings += omissions(Node("any", classes=(class_id,)).document())
