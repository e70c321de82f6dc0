"""If-Match and If-None-Match on a class."""

import orjson

from kvclass.errors import PreconditionFailed
from kvclass.fleet.lookups import etag_of
from kvclass.inheritance.graph import Graph
from kvclass.model import HOST
from kvclass.store.operations import Operation
from kvclass.store.records import Outcome
from kvclass.web.call import Call
from kvclass.web.replies import lists_etag
from kvclass.web.writes import commit, commit_once, note_of, retrying


def class_etag(graph: Graph, class_id: str) -> str:
    """Covers what a PUT can undo: the settings, and which hosts declare the class."""
    nodes = graph.nodes.values()
    hosts = sorted(it.node_id for it in nodes if class_id in it.classes and it.kind == HOST)
    settings = graph.class_settings[class_id]
    return etag_of(orjson.dumps([settings, hosts], option=orjson.OPT_SORT_KEYS))


def is_conditional(call: Call) -> bool:
    return "If-Match" in call.request.headers or "If-None-Match" in call.request.headers


async def commit_to_class(call: Call, operation: Operation) -> Outcome:
    if not is_conditional(call):
        return await commit(call, operation)
    note = note_of(call)

    async def attempt() -> Outcome:
        _check(call, (await call.current()).graph)
        # Any host may join the class meanwhile, so the check rests on them all.
        return await commit_once(call, operation, {}, note, rests_on_all=True)

    return await retrying(attempt)


def _check(call: Call, graph: Graph) -> None:
    class_id, headers = call.class_id, call.request.headers
    expected, unwanted = headers.get("If-Match"), headers.get("If-None-Match")
    etag = class_etag(graph, class_id) if class_id in graph.class_settings else None
    if expected is not None and not (etag and lists_etag(expected, etag)):
        cause = "has changed since it was read" if etag else "does not exist"
        raise PreconditionFailed(f"the class {class_id} {cause}")
    if unwanted is not None and etag and lists_etag(unwanted, etag):
        raise PreconditionFailed(f"the class {class_id} already exists")
