"""/lint and /report/exceptions."""

from collections import Counter

from aiohttp import web

from kvclass.access.secrets import hidden_from, redacted_exceptions
from kvclass.analysis.host_overrides import COLUMNS
from kvclass.analysis.lint import lint
from kvclass.facts.packing import Packed
from kvclass.model.nodes import HOST
from kvclass.pending.temporary_notes import with_notes
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.http.tables import table_format, table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, TEMPORARY, VALUE, Schema, any_of, enum
from kvclass.web.routing import Routes

_FINDING = Schema({"check": str, "message": str, "node": [NAME], "count": COUNT}, name="Finding")

routes = Routes()

_SAMPLED_HOSTS = 200
_NOTE_COLUMNS = ("until", "actor", "comment")


@routes.read("/lint", access=policy.read, reply=[_FINDING])
async def findings(call: Call) -> web.Response:
    """Declarations that are probably mistakes."""
    graph = (await call.current()).graph.copy()
    hosts = [host.node_id for host in graph.of_kind(HOST)]
    fact_names: set[str] = set()
    async for chunk in call.gateway.store.facts.scan(hosts[:: 1 + len(hosts) // _SAMPLED_HOSTS]):
        fact_names.update(*(Packed(blob) for _, blob, _ in chunk if blob))
    codes = call.gateway.follower.environments
    return reply(call, await lint(graph, codes, fact_names, hidden_from(call.who, graph)))


@routes.read(
    "/report/exceptions",
    Param("view", "What to give", enum("rows", "count")),
    *params.PAGING,
    access=policy.read,
    reply=any_of(
        [
            {
                "host": NAME,
                "kind": str,
                "name": str,
                "value": VALUE,
                "inherited": VALUE,
                "source": NAME,
                "temporary?": TEMPORARY,
            }
        ],
        {"hosts": COUNT, "count": COUNT, "kind": Schema(dict, additionalProperties=COUNT)},
    ),
    formats="json yaml csv",
)
async def exceptions(call: Call) -> web.Response:
    """Where hosts depart from what they inherit.

    Pages count hosts, so that one host's rows stay together.
    """
    view = call.choice("view", ("rows", "count"), "rows")
    replica = await call.current()
    hidden = hidden_from(call.who, replica.graph)
    by_host = await call.gateway.host_overrides.by_host(replica)
    if view == "count":
        kinds = Counter(row["kind"] for rows in by_host.values() for row in rows)
        return reply(call, {"hosts": len(by_host), "count": kinds.total(), "kind": dict(kinds)})
    hosts, headers = page(call, list(by_host))
    found = (row for name in hosts for row in by_host[name])
    rows = await with_notes(call.gateway.changes, list(redacted_exceptions(hidden, found)))
    if table_format(call) == "csv" and any("temporary" in row for row in rows):
        rows = [row | row.get("temporary", dict.fromkeys(_NOTE_COLUMNS)) for row in rows]
        return await table_reply(call, (*COLUMNS, *_NOTE_COLUMNS), rows, headers=headers)
    return await table_reply(call, COLUMNS, rows, headers=headers)
