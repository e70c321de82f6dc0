"""/host-list: checks a pasted or uploaded list of hosts against the fleet, and stores nothing."""

import functools

from aiohttp import web

from kvclass.access.narrowing import may_list
from kvclass.access.scopes import Principal
from kvclass.errors import Malformed, OverLimit, some
from kvclass.formats.host_table import read_table, sift_hosts
from kvclass.formats.pasted_hosts import read_pasted
from kvclass.formats.table import HIDDEN_ROWS, Choices
from kvclass.inheritance.graph import Graph
from kvclass.model import limits, names
from kvclass.model.near_names import NearNames
from kvclass.model.nodes import HOST, Document
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import NAME, enum
from kvclass.web.routing import Routes

routes = Routes()

_MOST_REMARKS = 100


@routes.read(
    "/host-list",
    Param("name", "The file's name; without one the body is pasted text"),
    Param("class", "Leaves out the rows that say no to this class"),
    Param("sheet", "The workbook's sheet"),
    Param("host_column", "The heading of the column that names the host"),
    Param(
        "hidden_rows",
        "What to do with a workbook's hidden and filtered rows",
        enum("skip", "include"),
    ),
    methods="POST",
    access=policy.list_nodes,
    reply={
        "host": [NAME],
        "unknown": [{"name": NAME, "did_you_mean": [NAME]}],
        "invalid": [str],
        "warning": [str],
    },
    upload=True,
)
async def check_host_list(call: Call) -> web.Response:
    """Check pasted names or a CSV, TSV or xlsx file against the fleet; stores nothing.

    The first 100 unknown names get suggestions. A table that can be read in more than one way is a
    422, in which `choose` names the parameter that settles it and `choices` lists its values.
    """
    name, sheet = call.text("name") or None, call.text("sheet") or None
    if name:
        names.plain_name(name, "the file's name")
    elif sheet:
        raise Malformed("sheet is for an uploaded workbook; give its name too")
    hidden_rows = call.choice("hidden_rows", HIDDEN_ROWS, "") or None
    choices = Choices(sheet, call.text("host_column") or None, hidden_rows)
    class_id = names.class_name(given) if (given := call.text("class")) else None
    data = await call.raw_body(limits.HOST_LIST_BYTES)
    graph = (await call.current()).graph.copy()
    check = functools.partial(_checked, call.who, graph, data, name, choices, class_id)
    # A small workbook can hold a large sheet.
    return reply(call, await call.gateway.bodies.parse(limits.HOST_LIST_BYTES, check))


def _checked(
    who: Principal,
    graph: Graph,
    data: bytes,
    file_name: str | None,
    choices: Choices,
    class_id: str | None,
) -> Document:
    """What the caller may not list counts as unknown, and is never suggested."""
    kinds = {name: node.kind for name, node in graph.nodes.items() if may_list(who, graph, node)}
    hosts = {name for name, kind in kinds.items() if kind == HOST}
    if file_name is None or file_name.lower().endswith(".txt"):
        table = read_pasted(data, file_name or "list", hosts, choices)
    else:
        table = read_table(data, file_name, choices)
    if len(table.rows) > limits.CLASS_MEMBERS + 1:
        raise OverLimit(f"the list is over the limit of {limits.CLASS_MEMBERS:,} hosts")
    (listed, warnings), invalid = sift_hosts(table, choices.host_column, class_id, hosts)
    invalid += [
        f"{name} is a group, not a host" for name in listed if kinds.get(name, HOST) != HOST
    ]
    if retired := sorted(graph.retired.intersection(listed) if who.reads or who.classes else ()):
        warnings.append(f"left out because they are retired: {some(retired)}")
    known, near = kinds.keys() | retired, NearNames(hosts)
    unknown = [name for name in listed if name not in known]
    return {
        "host": [name for name in listed if name in hosts],
        "unknown": [
            {"name": name, "did_you_mean": near.to(name) if place < _MOST_REMARKS else []}
            for place, name in enumerate(unknown)
        ],
        "invalid": _first(invalid),
        "warning": _first(warnings),
    }


def _first(remarks: list[str]) -> list[str]:
    more = len(remarks) - _MOST_REMARKS
    return [*remarks[:_MOST_REMARKS], f"and {more:,} more"] if more > 0 else remarks
