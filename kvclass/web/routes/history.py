"""/history: what was changed, by whom, and undoing it."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from kvclass.access.narrowing import MembershipTrail, narrowed_change
from kvclass.access.secrets import redacted_change
from kvclass.changes.revert import Revert
from kvclass.errors import NotFound
from kvclass.history import past
from kvclass.history.filters import NodeTrail
from kvclass.history.membership import ClassTrail
from kvclass.history.renames import renames_first, with_class_rename
from kvclass.history.summary import MOST_ITEMS
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.records import Revision
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.past import hidden_now, revision_asked
from kvclass.web.http.replies import reply, stream_list
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, VALUE, WRITTEN, Schema, all_of, any_of
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

_REVISION = Schema({
    "revision": COUNT, "time": Schema(str, format="date-time"), "actor": str, "comment": str,
    "change_id": str, "unchecked?": bool, "approved_by?": str, "override?": bool, "undoes?": bool,
    "more?": COUNT, "name_before?": NAME, "name_after?": NAME,
    "reverts?": [COUNT], "reverted_by?": COUNT,
    "joined?": [NAME], "left?": [NAME], "joined_count?": COUNT, "left_count?": COUNT,
    "change": [{"node_id?": NAME, "class_id?": NAME,
    "attribute_id?": NAME, "staged_id?": str, "renamed?": bool, "retired?": bool,
    "renamed_from?": NAME, "renamed_to?": NAME,
    "before": VALUE, "after": VALUE}],
}, name="Revision")  # fmt: skip
_MARKS = ("unchecked", "approved_by", "override", "undoes", "reverts")
_ITEMS = Param("items", "The most items to give of each change", COUNT)
_REVERTED = Param("reverted", "Also reads later history, for reverted_by", bool)

routes = Routes(Param("revision", "", COUNT, example=1))


@routes.read(
    "/history",
    Param("node", "Only what concerns this node or its ancestors", NAME),
    params.CLASS,
    Param("actor", "Only this actor's writes"),
    Param("change_id", "Only this job's writes"),
    Param("since", "Only after this revision or time", any_of(COUNT, str)),
    params.LIMIT,
    Param("before", "Only before this revision", Schema(int, minimum=1)),
    _ITEMS,
    access=policy.history,
    reply=[_REVISION],
)
async def list_history(call: Call) -> web.StreamResponse:
    """List revisions, newest first.

    `since` is a 410 if some of that period has been trimmed. With `class`, `joined` and `left` name
    the hosts that a parent, a rule or a deletion moved. With `node`, `name_before` and `name_after`
    give its name before a rename. With `items`, `more` counts those left out. The two items of a
    renamed class have `renamed_to` and `renamed_from`. A retirement or a reinstatement is a
    deletion or a creation with `retired`, and an expiry has `undoes`.
    """
    limit = call.number("limit", least=1)
    entries = await _entries(call)
    if limit is None:
        return await stream_list(call, entries)
    shown: list[Document] = []
    async for entry in entries:
        if len(shown) == limit:
            following = call.request.rel_url.update_query(before=shown[-1]["revision"])
            return reply(call, shown, headers={"Link": f'<{call.origin}{following}>; rel="next"'})
        shown.append(entry)
    return reply(call, shown)


@routes.read("/history/{revision}", _ITEMS, _REVERTED, access=policy.read, reply=_REVISION)
async def read_revision(call: Call) -> web.Response:
    """Read one revision."""
    newest = (await call.current()).position.revision
    revision = await past.one_revision(call.gateway.store, revision_number(call), newest)
    change = with_class_rename(revision.change, revision.change)
    entry = _entry(call, revision, change, call.number("items"))
    blame = call.gateway.index.blame
    if call.flag("reverted") and (by := await blame.reverter(entry["revision"], newest)):
        entry["reverted_by"] = by
    return reply(call, entry)


@routes.change(
    "POST",
    "/history/{revision}/revert",
    params.FORCE,
    reply=all_of(
        WRITTEN, {"reverted": [COUNT], "created": COUNT, "updated": COUNT, "deleted": COUNT}
    ),
)
async def revert(call: Call) -> web.Response:
    """Undo a revision with a new one."""
    result = await submit(call, Revert(revision_number(call)))
    return written(call, result, "reverted", "created", "updated", "deleted")


def revision_number(call: Call) -> int:
    given = call.request.match_info["revision"]
    if not (given.isascii() and given.isdigit() and len(given) < 19):
        raise NotFound(f"there is no revision {given!r:.60}")
    return int(given)


def _entry(
    call: Call, revision: Revision, change: list[Document], most_items: int | None, items: int = 0
) -> Document:
    """`items` is their number, where `change` has only the first."""
    items = items or len(change)
    if most_items is not None and items > most_items:
        change = renames_first(change)
    entry = {
        "revision": revision.position.revision,
        "time": time_text(revision.time),
        "actor": revision.actor,
        "comment": revision.comment,
        "change_id": revision.change_id,
        "change": redacted_change(hidden_now(call), change[:most_items]),
    }
    entry |= {key: value for key in _MARKS if (value := getattr(revision, key))}
    if most_items is not None and items > most_items:
        entry["more"] = items - most_items
    return entry


async def _entries(call: Call) -> AsyncIterator[Document]:
    """Refuses a bad request at once, before the first entry is asked for."""
    store, replica = call.gateway.store, await call.current()
    start = replica.position
    node, class_id = call.text("node"), call.text("class")
    asked = None if node is None else names.node_id(node)
    trail = None if asked is None else NodeTrail(replica.graph.copy(), asked)
    class_id = None if class_id is None else names.class_name(class_id)
    members = MembershipTrail(replica.graph, class_id) if class_id and not call.who.reads else None
    graph = replica.graph.copy() if class_id and call.who.reads else None
    wanted = {key: value for key in ("actor", "change_id") if (value := call.text(key)) is not None}
    before, most_items = call.number("before", least=1), call.number("items")
    since = await revision_asked(call, "since", start.revision)
    if since is not None:
        await past.require_kept(store, min(since, start.revision), start.revision)
    hosts = await asyncio.to_thread(ClassTrail, graph, class_id) if graph and class_id else None
    if before and before <= start.revision and not (trail or class_id):
        kept = await store.revisions(before - 1, before - 1, 1)
        start = kept[0].position if kept else start._replace(revision=0)

    async def matching() -> AsyncIterator[Document]:
        async for revision in past.newest_first(store, start, since or 0):
            name_after = trail.name if trail else None
            change = trail.step_back(revision.change) if trail else revision.change
            moved: dict[str, set[str]] = {}
            if members:
                change = members.step_back(change)
            elif hosts:
                of_node = set(map(id, change))
                change, moved["joined"], moved["left"] = hosts.step_back(revision.change)
                change = [item for item in change if id(item) in of_node]
            else:
                change = narrowed_change(call.who, replica.graph, change)
            in_page = before is None or revision.position.revision < before
            if change and in_page and all(getattr(revision, key) == wanted[key] for key in wanted):
                if call.who.reads:
                    change = with_class_rename(change, revision.change)
                entry = _entry(call, revision, change, most_items)
                if trail and call.who.reads and trail.name != asked:
                    entry |= {"name_before": trail.name, "name_after": name_after}
                for way, moving in moved.items():
                    entry |= {way: sorted(moving)[:most_items], f"{way}_count": len(moving)}
                yield entry

    async def summarised() -> AsyncIterator[Document]:
        async for revision, items in call.gateway.history_summary.newest_first(start, since or 0):
            yield _entry(call, revision, revision.change, most_items, items)

    is_filtered = trail or class_id or wanted or not call.who.reads
    is_short = most_items is not None and most_items <= MOST_ITEMS
    return summarised() if is_short and not is_filtered else matching()
