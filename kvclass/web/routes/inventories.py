"""/inventory/ansible and /inventory/prometheus."""

from collections.abc import Iterator, Sequence

import orjson
from aiohttp import web

from kvclass.access.secrets import without_secrets
from kvclass.errors import Invalid, Malformed, NotFound, some
from kvclass.fleet.lookups import entry_for
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import HOST, Node
from kvclass.pe.conflicts import Conflicts, may_conflict
from kvclass.query.parser import parse
from kvclass.render import ansible, prometheus
from kvclass.render.ansible_names import host_fault, is_setting
from kvclass.render.identifiers import is_address
from kvclass.search.doubts import doubts
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import (
    JSON_TYPE,
    STORE,
    declares_nothing,
    store_mark,
    stream,
    warning_headers,
)
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import (
    NAME,
    Schema,
)
from kvclass.web.routes.search import index_snapshot
from kvclass.web.routing import Routes

routes = Routes()

_NODE_EXPORTER_PORT = 9100


@routes.read(
    "/inventory/ansible",
    params.Q,
    params.KIND,
    Param("host", "Only this host", NAME),
    Param("allow", "The ansible_* attributes to trust, with commas between"),
    access=policy.read,
    media={"application/json": {"_meta": {"hostvars": dict}, "all": {"hosts": [NAME]}}},
    formats="json",
)
async def ansible_inventory(call: Call) -> web.StreamResponse:
    """Ansible's dynamic inventory; a 404 while the store has no hosts."""
    allowed = _allowed_settings(call)
    graph, chosen = await _chosen(call)
    if (given := call.text("host")) is not None:
        chosen = [_one_host(graph, chosen, names.node_id(given))]
    chosen = await _without_conflicts(call, graph, chosen)
    # `enc` may look up any host, and so has its secrets already.
    hidden = frozenset() if call.who.enc else graph.sensitive
    if hidden:
        call.warnings.append("sensitive values are left out: the token lacks the scope enc")

    def hosts() -> Iterator[ansible.Host]:
        ancestors: dict[tuple[str, ...], tuple[str, ...]] = {}  # By parents.
        for node in map(graph.nodes.__getitem__, chosen):
            # As for a lookup: a host that has only sent facts must not be given empty variables.
            if graph.is_classified(node):
                entry, withheld = without_secrets(hidden, graph.entry(node))
                if (parents := tuple(entry["parent"])) not in ancestors:
                    ancestors[parents] = tuple(graph.ancestors(node))
                yield ansible.Host(entry, ancestors[parents], withheld)

    return await _send(call, ansible.inventory(hosts(), allowed))


@routes.read(
    "/inventory/prometheus",
    params.Q,
    params.KIND,
    Param("port", "The port to scrape", Schema(int, minimum=1, maximum=65535, default=9100)),
    access=policy.read,
    media={
        "application/json": [{"targets": [str], "labels": Schema(dict, additionalProperties=str)}]
    },
    formats="json",
)
async def prometheus_targets(call: Call) -> web.StreamResponse:
    """Targets for Prometheus's http_sd; a 404 while the store has no hosts."""
    port = call.number("port", least=1) or _NODE_EXPORTER_PORT
    if port > 65_535:
        raise Malformed(f"port must be from 1 to 65535, not {port}")
    graph, chosen = await _chosen(call)

    def target(node: Node, ancestors: set[str]) -> bytes:
        if not is_address(node.node_id):
            return b""
        # Not even an admin gets secrets here: Prometheus shows labels to all who can open it.
        entry, _ = without_secrets(graph.sensitive, graph.entry(node))
        return b"," + orjson.dumps(prometheus.target_group(entry, ancestors, port))

    def targets() -> Iterator[bytes]:
        form = ("prometheus", port)
        pieces = call.gateway.rendered.pieces(graph, chosen, form, target)
        yield b"[" + next(filter(None, pieces), b"").removeprefix(b",")
        yield from pieces
        yield b"]\n"

    return await _send(call, targets())


async def _chosen(call: Call) -> tuple[Graph, Sequence[str]]:
    """The fleet, which stands still, and the sorted names that match."""
    call.choice("format", ("json",), "json")
    query, kind = parse(call.text("q") or ""), call.kind()
    async with index_snapshot(call) as (snapshot, graph):
        graph = graph.copy()
        if not snapshot.tables.of_kind(HOST):
            raise NotFound("the store has no hosts, so there is no inventory")
        if declares_nothing(graph):
            raise NotFound("the store holds only facts, so there is no inventory")
        found = await snapshot.select(query, snapshot.tables.of_kind(kind))
        # Neither Ansible nor Prometheus would show a warning, and both would act on the hosts.
        if doubted := await doubts(snapshot, query):
            raise Invalid(f"q is too doubtful for an inventory: {some(doubted, separator='; ')}")
        if not found:
            call.warnings.append("no host matches the query")
        return graph, snapshot.tables.numbering.sorted_names(found)


async def _without_conflicts(call: Call, graph: Graph, chosen: Sequence[str]) -> Sequence[str]:
    """As its lookup fails, a host whose PE groups disagree is given no variables to run with."""
    if not may_conflict(graph.rule_groups):
        return chosen
    conflicts = Conflicts(graph)
    failing = {name async for name in in_turns(chosen) if conflicts.of(graph.nodes[name])}
    if failing:
        call.warnings.append(f"left out, since their PE groups disagree: {some(sorted(failing))}")
    return [name for name in chosen if name not in failing]


def _one_host(graph: Graph, chosen: Sequence[str], name: str) -> str:
    node = graph.require(name)
    if node.kind == HOST or name not in chosen:  # Only `kind` lets a group be chosen.
        entry_for(graph, node)
    if fault := host_fault(name) or (name not in chosen and "it is not among the matching hosts"):
        raise NotFound(f"{name!r} is not in the inventory: {fault}")
    return name


def _allowed_settings(call: Call) -> frozenset[str]:
    allowed = frozenset(filter(None, map(str.strip, (call.text("allow") or "").split(","))))
    for name in sorted(allowed):
        if not (is_setting(name) and name.isidentifier()):
            raise Malformed(f"allow takes whole names such as ansible_become, not {name!r:.60}")
    return allowed


async def _send(call: Call, pieces: Iterator[bytes]) -> web.StreamResponse:
    # One header, because kvclass-inventory keeps only the last of each name.
    call.warnings = ["; ".join(call.warnings)] if call.warnings else []
    return await stream(
        call, JSON_TYPE, pieces, {**dict(warning_headers(call)), STORE: store_mark(call)}
    )
