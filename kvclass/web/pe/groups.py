"""PE's routes for groups, pins and whole hierarchies."""

import time
import uuid
from collections.abc import Callable

from aiohttp import web

from kvclass import limits, names
from kvclass.access.secrets import sensitive_names
from kvclass.model import Document, Node
from kvclass.pe import rules
from kvclass.pe.errors import Refusal, schema_violation
from kvclass.pe.groups import Group, read_group, read_id, with_delta, with_id
from kvclass.pe.tree import Tree, read_hierarchy
from kvclass.store import operations
from kvclass.store.records import Outcome
from kvclass.times import time_text
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.pe.replies import BASE, pe_reply
from kvclass.web.pe.secrets import as_seen_by
from kvclass.web.routing import Routes
from kvclass.web.writes import advise, commit_once, note_of, retrying, written

routes = Routes()

# Changes the tree, given the time, and returns the reply's status and body.
Edit = Callable[[Tree, str], tuple[int, Json]]


@routes.read(BASE + "/groups", "inherited", "limit", "offset", "token")
async def list_groups(call: Call) -> web.Response:
    offset, limit = call.number("offset"), call.number("limit", 1)
    tree = await _visible_tree(call)
    page = list(tree.groups.values())[offset:][:limit]
    return pe_reply(call, [_shown(call, tree, group) for group in page])


@routes.read(BASE + "/groups/{group}", "inherited", "token")
async def get_group(call: Call) -> web.Response:
    group_id, tree = _group_id(call), await _visible_tree(call)
    return pe_reply(call, _shown(call, tree, tree.require(group_id)))


@routes.write("POST", BASE + "/groups", "token")
async def create_group(call: Call) -> web.Response:
    group = await call.body(_read_new_group)

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        if group["id"] in tree.groups:
            raise Refusal("uniqueness-violation", f"there is a group {group['id']} already")
        tree.put(group, now)
        return 303, None

    response = await _change(call, edit)
    if not call.dry_run:
        response.headers["Location"] = f"{BASE}/groups/{group['id']}"
    return response


@routes.write("PUT", BASE + "/groups/{group}", "token")
async def put_group(call: Call) -> web.Response:
    group_id = _group_id(call)
    group = await call.body(lambda given: read_group(with_id(given, group_id)))
    return await _change(
        call, lambda tree, now: (201 if tree.put(group, now) else 200, tree.groups[group_id])
    )


@routes.write("POST", BASE + "/groups/{group}", "token")
async def apply_delta(call: Call) -> web.Response:
    group_id = _group_id(call)
    delta = await call.body(lambda given: with_id(given, group_id))

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        tree.put(with_delta(tree.require(group_id), delta), now)
        return 200, tree.groups[group_id]

    return await _change(call, edit)


@routes.write("DELETE", BASE + "/groups/{group}", "token")
async def delete_group(call: Call) -> web.Response:
    group_id = _group_id(call)

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        tree.delete(group_id)
        return 204, None

    return await _change(call, edit)


@routes.write("POST", BASE + "/groups/{group}/pin", "nodes", "token")
async def pin(call: Call) -> web.Response:
    return await _change_pins(call, rules.pinned)


@routes.write("POST", BASE + "/groups/{group}/unpin", "nodes", "token")
async def unpin(call: Call) -> web.Response:
    return await _change_pins(call, rules.unpinned)


@routes.write("POST", BASE + "/commands/unpin-from-all", "nodes", "token")
async def unpin_from_all(call: Call) -> web.Response:
    certnames = {names.fold(name): name for name in await _certnames(call)}

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        left: dict[str, list[Document]] = {}
        for group in list(tree.groups.values()):
            held = certnames.keys() & map(names.fold, rules.pins(group.get("rule")))
            if held:
                tree.put(with_delta(group, {"rule": rules.unpinned(group["rule"], held)}), now)
            for name in held:
                summary = {key: group[key] for key in ("id", "name", "environment")}
                left.setdefault(certnames[name], []).append(summary)
        return 200, {"nodes": [{"name": name, "groups": left[name]} for name in sorted(left)]}

    return await _change(call, edit)


@routes.write("POST", BASE + "/import-hierarchy", "token")
async def import_hierarchy(call: Call) -> web.Response:
    groups = await call.body(read_hierarchy, max_bytes=limits.BATCH_BYTES)
    if len(groups) > limits.BATCH_DOCUMENTS:
        raise schema_violation(f"the groups are over the limit of {limits.BATCH_DOCUMENTS:,}")

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        tree.replace(groups, now)
        return 204, None

    return await _change(call, edit)


@routes.read(BASE + "/validate/group", "token", methods=("POST",))
async def validate_group(call: Call) -> web.Response:
    """A dry run of the PUT, so the two refuse alike. For admins: a refusal may quote secrets."""
    group = await call.body(_read_new_group)
    call.dry_run = True

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        tree.put(group, now)
        return 200, None

    await _change(call, edit)
    return pe_reply(call, group)


@routes.read(BASE + "/update-classes", "environment", "token", methods=("POST",))
async def update_classes(call: Call) -> web.Response:
    """Deploy scripts call this. kvclass takes any class, so it has no list to refresh."""
    return pe_reply(call, status=201)


def _read_new_group(given: Json) -> Group:
    if isinstance(given, dict) and given.get("id") is None:
        given = {**given, "id": str(uuid.uuid4())}
    return read_group(given)


def _group_id(call: Call) -> str:
    return read_id(call.request.match_info["group"])


async def _visible_tree(call: Call) -> Tree:
    return Tree(as_seen_by(call.who, (await call.current()).graph).nodes)


def _shown(call: Call, tree: Tree, group: Group) -> Group:
    return group if call.text("inherited") in (None, "0", "false") else tree.with_inherited(group)


async def _change_pins(call: Call, change: Callable[[Json, list[str]], Json]) -> web.Response:
    group_id, certnames = _group_id(call), await _certnames(call)

    def edit(tree: Tree, now: str) -> tuple[int, Json]:
        group = tree.require(group_id)
        tree.put(with_delta(group, {"rule": change(group.get("rule"), certnames)}), now)
        return 204, None

    return await _change(call, edit)


async def _certnames(call: Call) -> list[str]:
    body, in_query = await call.body(lambda given: given, optional=True), call.text("nodes")
    if not isinstance(body, dict) or body.keys() - {"nodes"}:
        raise schema_violation('the body must be {"nodes": [NAME, ...]}')
    if in_query is None and "nodes" not in body:
        raise Refusal("missing-parameters", "give nodes, in the query or the body", status=400)
    if not isinstance(body.get("nodes", []), list):
        raise schema_violation("nodes must be a list of names")
    certnames = [*filter(None, (in_query or "").split(",")), *body.get("nodes", ())]
    for name in certnames:
        names.node_id(name)
    return certnames


async def _change(call: Call, edit: Edit) -> web.Response:
    """One revision. It rests on all nodes: a child added meanwhile would keep a stale match."""
    note = note_of(call)

    async def attempt() -> tuple[int, Json, Outcome, list[str]]:
        graph = (await call.current()).graph
        tree = Tree(graph.nodes, sensitive_names(graph))
        status, body = edit(tree, time_text(time.time()))
        items = tree.writes()
        outcome = await commit_once(call, operations.batch(items), {}, note, rests_on_all=True)
        return status, body, outcome, [item.node_id for item in items if isinstance(item, Node)]

    status, body, outcome, node_ids = await retrying(attempt)
    await advise(call, outcome, node_ids)
    return written(call, outcome) if call.dry_run else pe_reply(call, body, status)
