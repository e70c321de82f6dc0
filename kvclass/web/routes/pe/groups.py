"""PE's routes for groups, pins and whole hierarchies."""

import uuid

from aiohttp import web

from kvclass.access.pe_secrets import as_seen_by
from kvclass.changes.base import Result
from kvclass.changes.pe import (
    DeleteGroup,
    EditGroup,
    ImportHierarchy,
    PinNodes,
    PutGroup,
    UnpinNodes,
)
from kvclass.model import limits, names
from kvclass.model.values import Json
from kvclass.pe.errors import Refusal, schema_violation
from kvclass.pe.groups import Group, read_group, read_id, with_id
from kvclass.pe.tree import Tree
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.pe_replies import BASE, pe_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, OPTIONAL_TEXT, Schema
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

_PE_GROUP_PARTS = Schema({
    "id?": str, "name?": str, "parent?": str, "environment?": str, "environment_trumps?": bool,
    "description?": OPTIONAL_TEXT, "rule?": Schema(type=["array", "null"]), "classes?": dict,
    "config_data?": dict, "variables?": dict, "serial_number?": int, "last_edited?": str,
}, name="PeGroupParts")  # fmt: skip
_PE_GROUP = Schema(
    name="PeGroup",
    allOf=[_PE_GROUP_PARTS, Schema(dict, required=["id", "name", "parent", "classes"])],
)
_NODES = Param("nodes", "Names with commas between them")
_INHERITED = Param("inherited", "Folds in the ancestors' values, unless 0 or false")

routes = Routes(Param("group", "", example="00000000-0000-4000-8000-000000000000"))


@routes.read(
    BASE + "/groups",
    _INHERITED,
    Param("limit", "The most groups to give", Schema(int, minimum=1)),
    Param("offset", "How many groups to skip", COUNT),
    params.TOKEN,
    access=policy.read,
    reply=[_PE_GROUP],
)
async def list_groups(call: Call) -> web.Response:
    """Every PE group."""
    offset, limit = call.number("offset"), call.number("limit", 1)
    tree = await _visible_tree(call)
    page = list(tree.groups.values())[offset:][:limit]
    return pe_reply(call, [_shown(call, tree, group) for group in page])


@routes.read(
    BASE + "/groups/{group}", _INHERITED, params.TOKEN, access=policy.read, reply=_PE_GROUP
)
async def get_group(call: Call) -> web.Response:
    """One PE group."""
    group_id, tree = _group_id(call), await _visible_tree(call)
    return pe_reply(call, _shown(call, tree, tree.require(group_id)))


@routes.change("POST", BASE + "/groups", params.TOKEN, body=_PE_GROUP_PARTS, status=303)
async def create_group(call: Call) -> web.Response:
    """Creates a PE group, and points to it in Location."""
    group = await call.body(_with_new_id)
    response = _replied(call, await submit(call, PutGroup(group, must_be_new=True)), 303)
    if response.status == 303:
        response.headers["Location"] = f"{BASE}/groups/{read_id(group['id'])}"
    return response


@routes.change(
    "PUT", BASE + "/groups/{group}", params.TOKEN, body=_PE_GROUP_PARTS, reply=_PE_GROUP, status=201
)
async def put_group(call: Call) -> web.Response:
    """Creates or overwrites a PE group."""
    group_id = _group_id(call)
    result = await submit(call, PutGroup(await call.body(lambda given: with_id(given, group_id))))
    return _replied(call, result, 201 if result.is_new else 200)


@routes.change(
    "POST", BASE + "/groups/{group}", params.TOKEN, body=_PE_GROUP_PARTS, reply=_PE_GROUP
)
async def apply_delta(call: Call) -> web.Response:
    """Applies a delta to a PE group."""
    change = EditGroup(_group_id(call), await call.body(lambda given: given))
    return _replied(call, await submit(call, change), 200)


@routes.change("DELETE", BASE + "/groups/{group}", params.TOKEN, status=204)
async def delete_group(call: Call) -> web.Response:
    """Deletes a PE group."""
    return _replied(call, await submit(call, DeleteGroup(_group_id(call))), 204)


@routes.change(
    "POST",
    BASE + "/groups/{group}/pin",
    _NODES,
    params.TOKEN,
    optional_body={"nodes": [NAME]},
    status=204,
)
async def pin(call: Call) -> web.Response:
    """Adds names to a PE group's rule."""
    return _replied(
        call, await submit(call, PinNodes(_group_id(call), await _certnames(call))), 204
    )


@routes.change(
    "POST",
    BASE + "/groups/{group}/unpin",
    _NODES,
    params.TOKEN,
    optional_body={"nodes": [NAME]},
    status=204,
)
async def unpin(call: Call) -> web.Response:
    """Takes names out of a PE group's rule."""
    change = UnpinNodes(_group_id(call), await _certnames(call))
    return _replied(call, await submit(call, change), 204)


@routes.change(
    "POST",
    BASE + "/commands/unpin-from-all",
    _NODES,
    params.TOKEN,
    optional_body={"nodes": [NAME]},
    reply={"nodes": [{"name": NAME, "groups": [dict]}]},
)
async def unpin_from_all(call: Call) -> web.Response:
    """Takes names out of every PE group's rule."""
    return _replied(call, await submit(call, UnpinNodes(None, await _certnames(call))), 200)


@routes.change("POST", BASE + "/import-hierarchy", params.TOKEN, body=[_PE_GROUP], status=204)
async def import_hierarchy(call: Call) -> web.Response:
    """Replaces all PE groups."""
    change = await call.body(ImportHierarchy, max_bytes=limits.BATCH_BYTES)
    return _replied(call, await submit(call, change), 204)


@routes.read(
    BASE + "/validate/group",
    params.TOKEN,
    methods="POST",
    access=policy.plan,
    body=_PE_GROUP_PARTS,
    reply=_PE_GROUP,
)
async def validate_group(call: Call) -> web.Response:
    """Checks a PE group against the others; stores nothing.

    A dry run of the PUT, so the two refuse alike.
    """
    group = await call.body(_with_new_id)
    call.dry_run = True
    await submit(call, PutGroup(group))
    return pe_reply(call, read_group(group))


@routes.read(
    BASE + "/update-classes",
    Param("environment", "A Puppet environment"),
    params.TOKEN,
    methods="POST",
    status=201,
)
async def update_classes(call: Call) -> web.Response:
    """Does nothing, so that PE's deploy scripts work; `kvclass code sync` updates the classes."""
    return pe_reply(call, status=201)


def _with_new_id(given: Json) -> Json:
    needs_id = isinstance(given, dict) and given.get("id") is None
    return {**given, "id": str(uuid.uuid4())} if needs_id else given


def _group_id(call: Call) -> str:
    return read_id(call.request.match_info["group"])


async def _visible_tree(call: Call) -> Tree:
    return Tree(as_seen_by(call.who, (await call.current()).graph).nodes)


def _shown(call: Call, tree: Tree, group: Group) -> Group:
    return group if call.text("inherited") in (None, "0", "false") else tree.with_inherited(group)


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


def _replied(call: Call, result: Result, status: int) -> web.Response:
    if call.dry_run or result.change_id:
        return written(call, result)
    return pe_reply(call, result.pe_reply if status in (200, 201) else None, status)
